#include "Inference/Nuts/Warmup.h"

#include "Inference/Coordinates/CoefficientFit.h"
#include "Inference/Nuts/MetricFit.h"
#include "Inference/Start.h"

#include <algorithm>
#include <bit>
#include <numbers>

namespace ppl::detail {
namespace {

constexpr int64_t fewestDraws = 3, firstCheckpoint = 10;
/// The step size needs this many iterations under the final metric.
constexpr int64_t fewestFinalIterations = 10;
/// A metric that was given stands until a window has so many draws, and one for each direction.
constexpr int64_t drawsToReplace = 40;
/// The share of the sampler's own work that fitting directions may add.
constexpr double fitShare = 0.1;
/// The smallest subspace that is worth a fit.
constexpr size_t leastSubspace = 8;
/// The draws that fit the coefficients, and those that are carried into the new coordinates.
constexpr size_t drawsForCoefficients = 24, drawsCarried = 64;
constexpr int mostHalvings = 6;
/// A chain is moved only from a region with less than exp(-this) times the mass of another.
constexpr double negligibleLogMass = 10;

/// Whether a draw moved far enough to inform the metric. Too long a step keeps it near the last.
bool informative(const Transition &transition) {
  return transition.distance > (transition.divergent ? 4 : 0);
}

/// The draws that a window keeps. Their memory grows no faster than the dimension.
size_t capacityFor(const RunSettings &run, const Coordinates &coordinates) {
  constexpr size_t numbers = size_t{1} << 19, fewest = 32, most = 512;
  const size_t dimension = coordinates.density().dimension();
  if (run.metric == Metric::Diagonal)
    return coordinates.transport() ? fewest : 0;
  const size_t wanted = run.metric == Metric::Dense ? std::max(most, 4 * dimension)
                                                    : std::clamp(numbers / dimension, fewest, most);
  return std::min<size_t>(wanted, run.warmup + 1) / 2 * 2;
}

/// At most `count` of the draws of a window, evenly spaced.
std::vector<Coordinates::Point> someOf(const Window &window, size_t count) {
  count = std::min(count, window.kept());
  std::vector<Coordinates::Point> points;
  for (size_t i = 1; i <= count; ++i) {
    const size_t row = i * window.kept() / count - 1;
    const auto point = window.positions().subspan(row * window.dimension(), window.dimension());
    points.emplace_back(point.begin(), point.end());
  }
  return points;
}

} // namespace

Warmup::Warmup(Sampler &sampler, Coordinates &coordinates, const RunSettings &run,
               const Adaptation *earlier, uint64_t seed)
    : sampler_(sampler), coordinates_(coordinates), run_(run), random_(seed),
      scouts_(
          coordinates, [&sampler] { return sampler.halted(); }, random_),
      earlyEnd_(run.warmup / 5),
      metricEnd_(run.warmup - std::max(run.warmup * 15 / 100, fewestFinalIterations)),
      older_(sampler.dimension(), capacityFor(run, coordinates)),
      newer_(sampler.dimension(), capacityFor(run, coordinates)), stepSize_(run.targetAccept) {
  for (int64_t at = metricEnd_; at >= firstCheckpoint; at = at / 8 * 5 + at % 8 * 5 / 8)
    checkpoints_.push_back(at);
  if (earlier) {
    sampler.geometry().load(*earlier);
    stepSize_.guess(earlier->stepSize);
    trusted_ = drawsToReplace + static_cast<int64_t>(sampler.geometry().rank());
  } else if (metricEnd_ > fewestDraws) {
    // Until there are draws, a steep coordinate is taken to be a narrow one.
    for (size_t i = 0; i < sampler.dimension(); ++i)
      sampler.geometry().scale()[i] =
          1 / std::sqrt(std::clamp(std::abs(sampler.gradient()[i]), 1.0, 1e30));
  }
  stepSize_.search(sampler);
}

void Warmup::scout(const Density &original, const Init &init) {
  scouts_.explore({sampler_.position(), sampler_.position() + sampler_.dimension()}, original, init,
                  3 * run_.warmup / 2);
  if (!scouts_.reports().empty())
    startAt(scouts_.reports().front());
}

void Warmup::startAt(const Scouts::Report &report) {
  const Path path = scouts_.settleAt(report);
  sampler_.moveTo(path.point);
  // In many dimensions a peak is so far from the typical set that no step can leave it. So the
  // chain starts at a draw from the approximation, moved in until it is no lower than a typical
  // one.
  const double lowest = sampler_.logDensity() - static_cast<double>(sampler_.dimension());
  const Eigen::Map<const Eigen::VectorXd> peak(path.point.data(), std::ssize(path.point));
  Eigen::VectorXd start;
  path.normal.draw(random_, start);
  for (int halvings = 0; halvings <= mostHalvings; ++halvings) {
    sampler_.moveTo({start.data(), path.point.size()});
    if (sampler_.logDensity() >= lowest)
      break;
    start = halvings + 1 < mostHalvings ? (0.5 * (start + peak)).eval() : peak;
  }
  std::ranges::copy(path.normal.scale, sampler_.geometry().scale());
  sampler_.geometry().setDirections({}, {});
  older_.clear();
  newer_.clear();
  fitted_ = false;
  stepSize_.guess(0.25);
  stepSize_.search(sampler_);
}

std::optional<Transition> Warmup::iterate() {
  // A metric can be fitted from short trajectories, and the first ones would be the longest of all.
  sampler_.limitDepth(trusted_ > 0 || iteration_ >= earlyEnd_
                          ? Sampler::deepestTree
                          : std::bit_width(static_cast<uint64_t>(16 + 2 * iteration_)) - 1);
  if (iteration_ == earlyEnd_)
    sampler_.setRefines(!run_.plain);
  const std::optional<Transition> transition = sampler_.transition(stepSize_.current());
  if (!transition)
    return {};
  ++iteration_;
  // Early on the energy falls towards the typical set, which the symmetric statistic punishes.
  stepSize_.update(iteration_ > earlyEnd_ ? transition->symmetricAcceptance
                                          : transition->acceptance);
  // At a wall no step is short enough, and each attempt is dear.
  if (const Sampler::Refinements &tried = sampler_.refinements();
      tried.failed > firstCheckpoint + tried.succeeded)
    sampler_.setRefines(false);
  if (iteration_ <= (metricEnd_ + run_.warmup) / 2)
    refinedBeforeSettling_ = sampler_.refinements().succeeded;
  if (iteration_ > metricEnd_)
    return transition;

  if (informative(*transition))
    for (Window *window : {&older_, &newer_})
      window->add(sampler_.position(), sampler_.gradient(), sampler_.logDensity());
  if (!checkpoints_.empty() && iteration_ == checkpoints_.back())
    passCheckpoint();
  if (sampler_.geometry().rank() == 0 && older_.size() >= std::max(fewestDraws, trusted_)) {
    older_.fitDiagonal(sampler_.geometry().scale());
    if (!std::exchange(fitted_, true))
      stepSize_.search(sampler_);
  }
  stepSize_.restartAverage();
  return transition;
}

void Warmup::passCheckpoint() {
  checkpoints_.pop_back();
  if (older_.size() < std::max(fewestDraws, trusted_) || (checkpoints_.size() > 2 && rescue()))
    return;
  // The last fit of the metric has draws in the final coordinates alone.
  const bool movesCoordinates = coordinates_.transport() && checkpoints_.size() % 2 == 0 &&
                                !checkpoints_.empty() && refitCoordinates();
  if (refitMetric() || movesCoordinates)
    stepSize_.search(sampler_);
  if (!checkpoints_.empty() && newer_.size() >= fewestDraws) {
    std::swap(older_, newer_);
    newer_.clear();
  }
}

// A scout's bound is below the logarithm of the mass round it. That of the chain's own region is
// its mean log density plus its entropy, which is at most that of independent normals. A chain that
// mixes slowly understates its spread, so its log density must be far lower too.
bool Warmup::rescue() {
  if (newer_.size() < fewestDraws)
    return false;
  double logMass = newer_.meanLogDensity();
  for (size_t i = 0; i < sampler_.dimension(); ++i)
    logMass +=
        0.5 * std::log(2 * std::numbers::pi * std::numbers::e *
                       std::max(older_.variance(i), std::pow(sampler_.geometry().scale()[i], 2)));
  const double margin = negligibleLogMass + static_cast<double>(sampler_.dimension());
  for (const Scouts::Report &report : scouts_.reports()) {
    if (report.path.bound < logMass + negligibleLogMass)
      continue;
    ++gradients_;
    std::vector<double> gradient(sampler_.dimension());
    if (coordinates_.density().logDensity(coordinates_.express(report.point), gradient) >
        newer_.meanLogDensity() + margin) {
      startAt(report);
      return rescued_ = true;
    }
  }
  return false;
}

/// Returns whether they have changed.
bool Warmup::refitCoordinates() {
  const std::vector<double> before(coordinates_.coefficients().begin(),
                                   coordinates_.coefficients().end());
  CoefficientFit fit{before};
  if (coordinates_.hasCharts())
    fit = fitCoefficients(coordinates_, someOf(older_, drawsForCoefficients),
                          sampler_.geometry().scale(), random_);
  coordinates_.fitBends(older_.positions(), older_.gradients(), fit.coefficients);
  gradients_ += fit.gradients;
  if (fit.coefficients == before)
    return false;

  std::vector<Coordinates::Point> points = someOf(older_, drawsCarried);
  points.emplace_back(sampler_.position(), sampler_.position() + sampler_.dimension());
  for (Coordinates::Point &point : points)
    point = coordinates_.restore(point);
  coordinates_.setCoefficients(fit.coefficients);
  ++gradients_;
  if (!isFiniteAt(coordinates_.density(), coordinates_.express(points.back()))) {
    coordinates_.setCoefficients(before);
    return false;
  }

  older_.clear();
  newer_.clear();
  for (auto point = points.begin(); point != points.end(); ++point) {
    sampler_.moveTo(coordinates_.express(*point));
    if (!std::isfinite(sampler_.logDensity()))
      continue;
    older_.add(sampler_.position(), sampler_.gradient(), sampler_.logDensity());
    if (point - points.begin() > std::ssize(points) / 3)
      newer_.add(sampler_.position(), sampler_.gradient(), sampler_.logDensity());
  }
  // Directions in the old coordinates mean little in the new, so their next fit must not wait.
  if (sampler_.geometry().rank() > 0)
    gradientsAtFit_ = 0;
  sampler_.geometry().setDirections({}, {});
  older_.fitDiagonal(sampler_.geometry().scale());
  return true;
}

/// Returns whether the metric has directions, or had them.
bool Warmup::refitMetric() {
  Geometry &geometry = sampler_.geometry();
  const size_t dimension = sampler_.dimension(), rankBefore = geometry.rank();
  if (run_.metric == Metric::Diagonal || dimension < 2) {
    geometry.setDirections({}, {});
  } else if (run_.metric == Metric::Dense) {
    if (older_.kept() > dimension || checkpoints_.size() < 3)
      fitMetric(older_, dimension, std::nullopt, random_, geometry);
  } else {
    const double stepCost = coordinates_.density().gradientCost() + sampler_.stepCost();
    const double work = static_cast<double>(sampler_.gradients() - gradientsAtFit_) *
                        (stepCost + Geometry::costOfRank(dimension, rankBefore));
    const size_t needed = std::min(rankBefore + leastSubspace, dimension);
    const size_t subspace = affordableRank(older_, fitShare * work);
    if (subspace < needed && !(checkpoints_.empty() && older_.kept() > 2 * needed))
      return false;
    fitMetric(older_, std::max(subspace, needed), stepCost, random_, geometry);
    gradientsAtFit_ = sampler_.gradients();
  }
  return rankBefore > 0 || geometry.rank() > 0;
}

Adaptation Warmup::result() const {
  Adaptation found{
      .stepSize = stepSize_.settled(),
      .coefficients = {coordinates_.coefficients().begin(), coordinates_.coefficients().end()},
      .refinesSteps = sampler_.refines()};
  if (rescued_)
    found.notes.emplace_back("Warm-up moved a chain out of a region of negligible mass.");
  if (sampler_.refines() && sampler_.refinements().succeeded > refinedBeforeSettling_)
    found.notes.emplace_back("Steps that would diverge are taken again as shorter ones.");
  if (const Transport *transport = coordinates_.transport())
    found.rewrites = transport->layout().notes;
  sampler_.geometry().store(found, run_.metric == Metric::Dense);
  return found;
}

} // namespace ppl::detail
