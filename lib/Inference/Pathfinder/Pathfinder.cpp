#include "ppl/Inference/Pathfinder.h"

#include "Inference/Comparison/ParetoSmoothing.h"
#include "Inference/Options.h"
#include "Inference/Pathfinder/Scouts.h"
#include "Inference/Start.h"
#include "Inference/SummedOutDraws.h"
#include "Tensor/Graph/Node.h"
#include "Tensor/Random/Streams.h"
#include "Tensor/Team.h"

#include <numeric>

namespace ppl {

using namespace detail;

namespace {

/// The fewest proposals of a path, from which the tail of the weights can be judged.
constexpr int64_t fewestProposals = 1000;

/// One path, from which any of its proposals can be made again, so that none is stored.
class Proposer {
public:
  Proposer(const Density &density, const PathfinderOptions &options, uint64_t seed, int64_t count)
      : coordinates_(density, options.plain ? nullptr : density.transport()), seed_(seed) {
    const std::vector<double> q = findStart(density, options.init, seed);
    std::optional<Coordinates::Point> start = startIn(coordinates_, options.init, seed, q);
    if (!start)
      coordinates_.dropTransport();
    Philox random(mix(seed, 0));
    // Later iterates differ less and less, so they need not each be scored.
    const PathOptions climb{.spacing = 1.1,
                            .maxIterations = options.maxIterations,
                            .isHalted = [&] { return options.stopToken.stop_requested(); }};
    path = followPath(coordinates_.density(), start.value_or(q), climb, random);
    if (!path.found())
      return;
    const int64_t before = path.gradients;
    path = settleCoordinates(coordinates_, std::move(path), climb, random);
    path.gradients += before + count;
    std::vector<double> gradient(coordinates_.density().dimension());
    for (Eigen::VectorXd z; std::ssize(logWeights) < count;) {
      const double own = propose(std::ssize(logWeights), z);
      const double weight =
          coordinates_.density().logDensity({z.data(), gradient.size()}, gradient) - own;
      logWeights.push_back(std::isfinite(weight) ? weight : -HUGE_VAL);
    }
  }

  /// `seed` is for the latents that are integrated out.
  void restore(int64_t number, uint64_t seed, std::span<double> q) const {
    Eigen::VectorXd z;
    propose(number, z);
    coordinates_.restore({z.data(), static_cast<size_t>(z.size())}, seed, q);
  }

  Path path;
  std::vector<double> logWeights;

private:
  double propose(int64_t number, Eigen::VectorXd &z) const {
    Philox random(mix(seed_, number + 1));
    return path.normal.draw(random, z);
  }

  Coordinates coordinates_;
  uint64_t seed_;
};

} // namespace

PathfinderResult pathfinder(const Density &density, const PathfinderOptions &options) {
  requireOption(options.draws >= 0, "draws", options.draws, "0 or more");
  requireOption(options.maxIterations >= 1, "maxIterations", options.maxIterations, "at least 1");
  requireOption(options.paths >= 1, "paths", options.paths, "at least 1");
  requireOption(options.threads >= 0, "threads", options.threads, "0 or more");
  requireJacobian(density, "Pathfinder");
  const uint64_t seed = seedFor(Purpose::Pathfinder, options.seed);
  const int64_t each = std::max<int64_t>(options.draws, fewestProposals);
  const size_t dimension = density.dimension();
  checkSizes({int64_t{options.draws}, dimension});
  if (!options.plain)
    density.transport();

  std::vector<std::optional<Proposer>> paths(options.paths);
  std::vector<std::exception_ptr> errors(options.paths);
  Team(options.threads).run(options.paths, [&](int64_t number) {
    try {
      paths[number].emplace(density, options, mix(seed, number), each);
    } catch (...) {
      errors[number] = std::current_exception();
    }
  });
  for (const std::exception_ptr &error : errors)
    if (error)
      std::rethrow_exception(error);

  PathfinderResult result;
  std::vector<const Proposer *> found;
  std::vector<double> pooled;
  for (const std::optional<Proposer> &own : paths) {
    result.elbos.push_back(own->path.bound);
    result.gradients += own->path.gradients;
    if (own->path.found())
      found.push_back(&*own);
    pooled.insert(pooled.end(), own->logWeights.begin(), own->logWeights.end());
  }
  if (found.empty() && options.stopToken.stop_requested())
    return {.draws = Draws({}, true), .elbos = result.elbos, .logEvidence = NAN, .paretoK = NAN};
  if (found.empty())
    throw Error(ErrorKind::BadStart,
                "no path found a normal approximation within which the density is finite; the "
                "density may be flat, or have an edge near its peak, which NUTS can still sample");

  Eigen::ArrayXd weights = Eigen::ArrayXd::Map(pooled.data(), std::ssize(pooled));
  result.logEvidence = logSumOfExps(weights) - std::log(static_cast<double>(weights.size()));
  result.paretoK = paretoSmooth(weights, 1);
  weights = weights.exp();
  std::partial_sum(weights.begin(), weights.end(), weights.begin());
  Philox random(seed);
  std::vector<double> points(options.draws * dimension);
  for (int64_t draw = 0; draw < options.draws; ++draw) {
    const double share = random.uniform() * weights[weights.size() - 1];
    const int64_t chosen =
        std::lower_bound(weights.begin(), weights.end(), share) - weights.begin();
    found[chosen / each]->restore(chosen % each, random(),
                                  std::span(points).subspan(draw * dimension, dimension));
  }
  if (options.draws > 0)
    result.draws =
        independentDraws(density, tensor(points, {int64_t{options.draws}, dimension}), random);
  return result;
}

} // namespace ppl
