#include "Inference/Nuts/Sampler.h"

#include "Inference/Start.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace ppl::detail {
namespace {

constexpr double divergentEnergyError = 1000;
/// Keeps sums of weights finite. A chain at equilibrium never gains this much.
constexpr double largestLogWeight = 600;
constexpr double stepJitter = 0.1;

bool diverges(double logWeight) {
  return !std::isfinite(logWeight) || logWeight < -divergentEnergyError;
}

double weightOf(double logWeight) { return std::exp(std::min(logWeight, largestLogWeight)); }

} // namespace

Sampler::Sampler(const Density &density, std::span<const double> start, int maxDepth, Philox random,
                 const Halt &halt)
    : density_(density), halt_(halt), dimension_(start.size()), maxDepth_(maxDepth),
      depthLimit_(maxDepth), random_(random), geometry_(dimension_),
      vectors_(15 + 3 * static_cast<size_t>(maxDepth), dimension_) {
  auto take = [&, taken = size_t{0}]() mutable { return vectors_[taken++]; };
  for (Point *point : {&current_, &candidate_, &latest_})
    *point = {take(), take()};
  for (End &end : ends_)
    end = {take(), take(), take(), take()};
  momentumSum_ = take();
  for (Level &level : std::span(levels_).first(maxDepth))
    level = {take(), take(), take(), {}};
  moveTo(start);
}

void Sampler::moveTo(std::span<const double> point) {
  std::ranges::copy(point, current_.position);
  current_.logDensity = density_.logDensity(point, {current_.gradient, dimension_});
  if (!std::isfinite(current_.logDensity) || !allFinite({current_.gradient, dimension_}))
    current_.logDensity = -HUGE_VAL;
  ++gradients_;
}

/// Draws a momentum, and prepares the first step in each direction.
void Sampler::begin(double stepSize) {
  std::generate_n(momentumSum_, dimension_, [&] { return random_.normal(); });
  ends_[0].step = stepSize;
  ends_[1].step = -stepSize;
  for (End &end : ends_) {
    end.distance = 0;
    end.energy = startEnergy_ = geometry_.leap({current_.position, current_.gradient, momentumSum_,
                                                0, end.step, end.momentum, end.ahead, end.next}) -
                                current_.logDensity;
  }
  current_.energy = startEnergy_;
  current_.distance = 0;
}

/// Evaluates the next point at one end as latest_, and returns the log of its weight.
inline double Sampler::advance(End &end, double *momentum) {
  std::swap(latest_.position, end.next);
  std::swap(end.behind, end.ahead);
  latest_.logDensity =
      density_.logDensity({latest_.position, dimension_}, {latest_.gradient, dimension_});
  latest_.energy = geometry_.leap({latest_.position, latest_.gradient, end.behind, end.step / 2,
                                   end.step, momentum, end.ahead, end.next}) -
                   latest_.logDensity;
  latest_.distance = ++end.distance;
  ++gradients_;
  return startEnergy_ - latest_.energy;
}

/// Replaces latest_ by the end of the refined step. Returns false if the tree must end before it.
bool Sampler::refine(End &end, double *momentum, Transition &transition) {
  const int64_t before = refiner_.gradients();
  const Refiner::Outcome outcome =
      refiner_.refine(latest_.position, end.behind, end.step, [this] { return halted(); });
  gradients_ += refiner_.gradients() - before;
  transition.steps += refiner_.gradients() - before;
  transition.divergent = outcome == Refiner::Outcome::Failed;
  if (transition.divergent || diverges(end.energy - latest_.energy))
    ++(transition.divergent ? refinements_.failed : refinements_.succeeded);
  if (outcome != Refiner::Outcome::Refined)
    return false;

  const Refiner::State &refined = refiner_.result();
  std::copy_n(refined.position, dimension_, latest_.position);
  std::copy_n(refined.gradient, dimension_, latest_.gradient);
  latest_.logDensity = refined.logDensity;
  latest_.energy = refined.energy;
  geometry_.leap({refined.position, refined.gradient, refined.momentum, 0, end.step, momentum,
                  end.ahead, end.next});
  return true;
}

/// Grows a tree as large as the trajectory at one end, adds up its weight, and picks candidate_
/// from it. Gives nothing if the tree diverges, turns or is halted.
std::optional<Stretch> Sampler::grow(End &end, Transition &transition, double &weight) {
  const size_t size = vectors_.stride();
  double replaceAbove = 0;
  Stretch stretch{};
  for (uint32_t leaf = 0; leaf < uint32_t{1} << transition.depth; ++leaf) {
    if (halted())
      return {};
    // An odd leaf ends a subtree of this height, and an even leaf starts subtrees. Its momentum
    // goes into a vector that is not reused until those subtrees have been joined.
    const int height = std::countr_one(leaf);
    double *momentum = height > 0 ? levels_[height].last : levels_[std::popcount(leaf)].first;
    double logWeight = advance(end, momentum);
    ++transition.steps;
    ++transition.points;
    // The step size is tuned by the steps as they were first taken.
    double own = diverges(logWeight) ? 0 : weightOf(logWeight);
    const double acceptance = std::min(own, 1.0);
    transition.acceptance += acceptance;
    transition.symmetricAcceptance += 2 * acceptance / (1 + own);
    if (refines_ && !(std::abs(latest_.energy - end.energy) <= Refiner::tolerance)) {
      if (!refine(end, momentum, transition))
        return {};
      logWeight = startEnergy_ - latest_.energy;
      own = weightOf(logWeight);
    }
    if (diverges(logWeight)) {
      transition.divergent = true;
      return {};
    }
    end.energy = latest_.energy;

    // A candidate survives until the weight has grown by a factor r with probability 1 / r, so one
    // random number decides when it is replaced.
    weight += own;
    if (weight > replaceAbove) {
      std::swap(candidate_, latest_);
      replaceAbove = weight / random_.uniform();
    }

    stretch = {momentum, momentum, momentum};
    double *sum = levels_[height].sum;
    for (int level = 0; level < height; ++level) {
      const Stretch &earlier = levels_[level].waiting;
      if (level == 0 ? pairTurns(size, earlier.sum, momentum, sum)
                     : joinTurns(size, earlier, stretch, sum))
        return {};
      stretch = {earlier.first, momentum, sum};
    }
    levels_[height].waiting = stretch;
  }
  return stretch;
}

std::optional<Transition> Sampler::transition(double stepSize) {
  Transition transition;
  transition.stepSize = stepSize * (1 + stepJitter * (2 * random_.uniform() - 1));
  begin(transition.stepSize);
  double weight = 1;
  for (uint64_t directions = random_(); transition.depth < depthLimit_; directions >>= 1) {
    End &end = ends_[directions & 1];
    const End &other = ends_[~directions & 1];
    double added = 0;
    const std::optional<Stretch> tree = grow(end, transition, added);
    if (!tree) {
      if (halted())
        return {};
      break;
    }
    ++transition.depth;
    // Favouring the new tree leaves the density invariant, and moves further.
    if (added >= weight || added > weight * random_.uniform())
      std::swap(current_, candidate_);
    weight += added;
    if (joinTurns(vectors_.stride(), {other.momentum, end.momentum, momentumSum_}, *tree,
                  momentumSum_))
      break;
    std::copy_n(tree->last, vectors_.stride(), end.momentum);
  }
  transition.acceptance /= static_cast<double>(transition.points);
  transition.symmetricAcceptance /= static_cast<double>(transition.points);
  transition.distance = current_.distance;
  transition.energy = current_.energy;
  transition.logDensity = current_.logDensity;
  return transition;
}

double Sampler::tryStep(double stepSize) {
  begin(stepSize);
  const double logWeight = advance(ends_[0], ends_[0].momentum);
  return diverges(logWeight) ? 0 : std::exp(std::min(logWeight, 0.0));
}

} // namespace ppl::detail
