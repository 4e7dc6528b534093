#include "Inference/Nuts/Sampler.h"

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

} // namespace

Sampler::Sampler(const Density &density, std::span<const double> start, int maxDepth, Philox random,
                 const Halt &halt)
    : density_(density), halt_(halt), dimension_(start.size()), maxDepth_(maxDepth),
      random_(random), geometry_(dimension_),
      vectors_(13 + 3 * static_cast<size_t>(maxDepth), dimension_) {
  auto take = [&, taken = size_t{0}]() mutable { return vectors_[taken++]; };
  for (Point *point : {&current_, &candidate_, &latest_})
    *point = {take(), take()};
  for (End &end : ends_)
    end = {take(), take(), take()};
  momentumSum_ = take();
  for (Level &level : std::span(levels_).first(maxDepth))
    level = {take(), take(), take(), {}};

  std::ranges::copy(start, current_.position);
  current_.logDensity = density.logDensity(start, {current_.gradient, dimension_});
}

/// Draws a momentum, and prepares the first step in each direction.
void Sampler::begin(double stepSize) {
  std::generate_n(momentumSum_, dimension_, [&] { return random_.normal(); });
  ends_[0].step = stepSize;
  ends_[1].step = -stepSize;
  for (End &end : ends_) {
    end.distance = 0;
    startEnergy_ = geometry_.leap({current_.position, current_.gradient, momentumSum_, 0, end.step,
                                   end.momentum, end.ahead, end.next}) -
                   current_.logDensity;
  }
  current_.energy = startEnergy_;
  current_.distance = 0;
}

/// Evaluates the next point at one end as latest_, and returns the log of its weight.
inline double Sampler::advance(End &end, double *momentum) {
  std::swap(latest_.position, end.next);
  latest_.logDensity =
      density_.logDensity({latest_.position, dimension_}, {latest_.gradient, dimension_});
  latest_.energy = geometry_.leap({latest_.position, latest_.gradient, end.ahead, end.step / 2,
                                   end.step, momentum, end.ahead, end.next}) -
                   latest_.logDensity;
  latest_.distance = ++end.distance;
  ++gradients_;
  return startEnergy_ - latest_.energy;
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
    const double logWeight = advance(end, momentum);
    ++transition.steps;
    if (diverges(logWeight)) {
      transition.divergent = true;
      return {};
    }

    const double own = std::exp(std::min(logWeight, largestLogWeight));
    const double acceptance = std::min(own, 1.0);
    transition.acceptance += acceptance;
    transition.symmetricAcceptance += 2 * acceptance / (1 + own);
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
  for (uint64_t directions = random_(); transition.depth < maxDepth_; directions >>= 1) {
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
  transition.acceptance /= static_cast<double>(transition.steps);
  transition.symmetricAcceptance /= static_cast<double>(transition.steps);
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
