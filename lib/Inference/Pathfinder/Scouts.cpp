#include "Inference/Pathfinder/Scouts.h"

#include "Inference/Coordinates/CoefficientFit.h"
#include "Inference/Start.h"

namespace ppl::detail {
namespace {

/// Three starts in four may lead to a minor mode, as when two rates can trade places.
constexpr int mostScouts = 16;
/// Log densities that differ by less than this count as equal.
constexpr double samePeak = 2;

} // namespace

Path settleCoordinates(Coordinates &coordinates, Path path, const PathOptions &options,
                       Philox &random) {
  constexpr int rounds = 2, draws = 4;
  int64_t gradients = 0;
  for (int round = 0; round < rounds && coordinates.hasCharts(); ++round) {
    std::vector<Coordinates::Point> points;
    for (Eigen::VectorXd x; points.size() < draws;) {
      path.normal.draw(random, x);
      points.emplace_back(x.begin(), x.end());
    }
    const CoefficientFit fit =
        fitCoefficients(coordinates, points, path.normal.scale.data(), random);
    const std::vector<double> before(coordinates.coefficients().begin(),
                                     coordinates.coefficients().end());
    const Coordinates::Point q = coordinates.restore(path.point);
    coordinates.setCoefficients(fit.coefficients);
    Path next;
    if (const Coordinates::Point z = coordinates.express(q); isFiniteAt(coordinates.density(), z))
      next = followPath(coordinates.density(), z, options, random);
    gradients += fit.gradients + 1 + next.gradients;
    // The mass is the same in any coordinates, so the bounds tell which suit a normal law better.
    if (next.bound > path.bound - samePeak) {
      path = std::move(next);
    } else {
      coordinates.setCoefficients(before);
      break;
    }
  }
  path.gradients = gradients;
  return path;
}

std::optional<Coordinates::Point> startIn(const Coordinates &coordinates, const Init &init,
                                          uint64_t seed, std::span<const double> q) {
  const Density &density = coordinates.density();
  if (!coordinates.transport())
    return coordinates.express(q);
  if (init.from == Start::Uniform && init.values.empty())
    if (Coordinates::Point z = density.startingPoint(init, seed); isFiniteAt(density, z))
      return z;
  const Coordinates::Point z = coordinates.express(q);
  return isFiniteAt(density, z) ? std::optional(z) : std::nullopt;
}

Scouts::Scouts(Coordinates &coordinates, std::function<bool()> isHalted, Philox &random)
    : coordinates_(coordinates), options_{.boundDraws = 4,
                                          .spacing = 4,
                                          .maxIterations = 250,
                                          .tolerance = 0.01,
                                          .isHalted = std::move(isHalted)},
      random_(random) {}

void Scouts::explore(const Coordinates::Point &first, const Density &original, const Init &init,
                     int64_t budget) {
  PathOptions options = options_;
  for (int sent = 0; sent < mostScouts && gradients_ < budget && !options.isHalted(); ++sent) {
    std::optional<Coordinates::Point> start = first;
    if (sent > 0) {
      const uint64_t seed = random_();
      const std::optional<std::vector<double>> q = tryStart(original, init, seed);
      start = q ? startIn(coordinates_, init, seed, *q) : std::nullopt;
    }
    if (!start)
      continue;
    Path path = followPath(coordinates_.density(), *start, options, random_);
    gradients_ += path.gradients;
    if (path.found()) {
      options.floor = path.peak + samePeak;
      Coordinates::Point q = coordinates_.restore(path.point);
      reports_.push_back({std::move(path), std::move(q)});
    }
  }
}

Path Scouts::settleAt(const Report &report) {
  coordinates_.resetCoefficients();
  Path path = settleCoordinates(coordinates_, report.path, options_, random_);
  gradients_ += path.gradients;
  return path;
}

} // namespace ppl::detail
