#include "Inference/Runs/ChainRunner.h"

#include "Inference/Nuts/Warmup.h"
#include "Inference/Runs/ChainRecord.h"
#include "Inference/Start.h"
#include "Tensor/Primitives/Fault.h"
#include "Tensor/Random/Streams.h"

#include <fmt/core.h>

namespace ppl::detail {

ChainSeeds::ChainSeeds(const RunSettings &run, int chain) {
  Philox seeds(Philox(run.seed, chain)());
  for (uint64_t *seed : {&start, &sampler, &summedOut, &warmup, &integrated})
    *seed = seeds();
}

bool sharesCoordinates(const Adaptation &adaptation, const Density &density) {
  if (adaptation.rewrites.empty())
    return true;
  const Transport *transport = density.transport();
  return transport && transport->layout().notes == adaptation.rewrites &&
         Coordinates::coefficientCount(transport->layout()) == adaptation.coefficients.size() &&
         std::cmp_equal(transport->layout().dimension, adaptation.inverseMetric.size(0).peek());
}

void requireFit(const Adaptation &adaptation, const Density &density) {
  if (!sharesCoordinates(adaptation, density))
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("the earlier fit was tuned to coordinates that this model and data do "
                            "not have, so that adaptation cannot be reused. In that fit, {}",
                            adaptation.rewrites.front()));
  const size_t dimension =
      adaptation.rewrites.empty() ? density.dimension() : density.transport()->layout().dimension;
  const Shape shape = adaptation.inverseMetric.shape();
  if (shape != Shape{dimension} && shape != Shape{dimension, dimension})
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("the earlier fit's metric has the shape {}, but the model now has {} "
                            "coordinates, so that adaptation cannot be reused",
                            shape.str(), dimension));
  if (!(adaptation.stepSize > 0) || std::isinf(adaptation.stepSize))
    throw Error(ErrorKind::BadParameter,
                fmt::format("the earlier fit's step size is {}", adaptation.stepSize));
  Geometry(dimension).load(adaptation);
}

ChainRunner::ChainRunner(const Density &density, Draws::Chain &chain, std::span<const double> start,
                         const Halt &halt, Observer observer)
    : density_(density), chain_(chain), run_(*chain.state->run), seeds_(run_, chain.state->chain),
      observer_(std::move(observer)),
      progress_{.chain = chain.state->chain,
                .done = chain.state->bookmark
                            ? run_.warmup + chain.state->bookmark->draws * run_.thin
                            : 0,
                .phase = Progress::Phase::Warmup,
                .total = run_.warmup + run_.draws * run_.thin},
      given_(adaptationToStartFrom()),
      coordinates_(density, (given_ ? !given_->rewrites.empty() : run_.hasFullWarmup())
                                ? density.transport()
                                : nullptr),
      sampler_([&] {
        // This may drop the transport, so it must come before the density is taken.
        const Coordinates::Point z = enter(start);
        const std::optional<Bookmark> &mark = chain.state->bookmark;
        return Sampler(coordinates_.density(), z, run_.maxTreeDepth,
                       Philox(seeds_.sampler, mark ? mark->randomPosition : 0), halt);
      }()) {}

ChainRunner::~ChainRunner() { chain_.gradients += sampler_.gradients(); }

const Adaptation *ChainRunner::adaptationToStartFrom() const {
  if (chain_.state->bookmark)
    return &*chain_.adaptation;
  const WarmStart *earlier = run_.warmStartOf(progress_.chain);
  return earlier && sharesCoordinates(earlier->adaptation, density_) ? &earlier->adaptation
                                                                     : nullptr;
}

/// The chain's first point in its coordinates.
Coordinates::Point ChainRunner::enter(std::span<const double> start) {
  if (given_)
    coordinates_.setCoefficients(given_->coefficients);
  if (const std::optional<Bookmark> &mark = chain_.state->bookmark)
    return coordinates_.transport() ? mark->rewritten : mark->position;
  if (!coordinates_.transport())
    return coordinates_.express(start);
  if (given_) {
    if (Coordinates::Point z = coordinates_.express(start); isFiniteAt(coordinates_.density(), z))
      return z;
  } else if (auto z = startIn(coordinates_, run_.initOf(progress_.chain), seeds_.start, start)) {
    return *z;
  }
  given_ = nullptr;
  coordinates_.dropTransport();
  return coordinates_.express(start);
}

bool ChainRunner::warmUp() {
  if (chain_.state->bookmark)
    return true;
  std::optional<Adaptation> found = given_ ? std::optional(*given_) : std::nullopt;
  if (!given_ || run_.warmup > 0) {
    Warmup warmup(sampler_, coordinates_, run_, given_, seeds_.warmup);
    // Values that the user has given say where to start, and in which mode.
    if (const Init &init = run_.initOf(progress_.chain);
        !given_ && run_.hasFullWarmup() && init.values.empty())
      warmup.scout(density_, init);
    while (progress_.done < run_.warmup)
      if (const std::optional<Transition> transition = warmup.iterate())
        observer_(progress_, *transition);
      else
        break;
    found = warmup.result();
    chain_.gradients += warmup.gradients();
  }
  // A halt may have cut short the last iteration's search for a step size, so discard the result.
  if (sampler_.halted())
    return false;

  const std::span<const double> z(sampler_.position(), sampler_.dimension());
  ChainState state = *chain_.state;
  Bookmark &mark = state.bookmark.emplace();
  mark.position.resize(density_.dimension());
  mark.logDensity =
      sampler_.logDensity() - coordinates_.restore(z, seeds_.integrated, mark.position);
  mark.randomPosition = sampler_.randomPosition();
  if (coordinates_.transport())
    mark.rewritten.assign(z.begin(), z.end());
  chain_.state = std::make_shared<ChainState>(std::move(state));
  chain_.adaptation = std::move(found);
  return true;
}

void ChainRunner::draw(ChainRecord &record) {
  // Set all of this from the adaptation even after warm-up, so that resuming gives the same draws.
  const Adaptation &adaptation = *chain_.adaptation;
  sampler_.geometry().load(adaptation);
  sampler_.limitDepth(run_.maxTreeDepth);
  sampler_.setRefines(adaptation.refinesSteps && !run_.plain);
  progress_.phase = Progress::Phase::Sampling;
  bool divergent = false;
  const SolveTally &tally = SolveTally::ofThread();
  int64_t failures = tally.failures;
  while (progress_.done < progress_.total) {
    const std::optional<Transition> transition = sampler_.transition(adaptation.stepSize);
    if (!transition)
      return;
    divergent |= transition->divergent;
    if ((progress_.done + 1 - run_.warmup) % run_.thin == 0) {
      Transition kept = *transition;
      kept.divergent = std::exchange(divergent, false);
      kept.failedSolves = tally.failures - failures;
      record.add(sampler_, coordinates_, mix(seeds_.integrated, progress_.done), kept);
      failures = tally.failures;
    }
    observer_(progress_, *transition);
  }
}

} // namespace ppl::detail
