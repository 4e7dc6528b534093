#include "Distributions/Guards.h"

#include "Distributions/Axes.h"
#include "Distributions/LogSpace.h"
#include "Distributions/Supports/Constraints.h"
#include "Tensor/Graph/Node.h"

namespace ppl::detail {

std::vector<Requirement> excuse(std::vector<Requirement> requirements, const Tensor &mask) {
  if (!mask.defined())
    return requirements;
  const Tensor hidden = !mask;
  for (Requirement &requirement : requirements)
    if (!isAlwaysTrue(requirement.holds))
      requirement.holds = requirement.holds | withTrailingAxes(hidden, requirement.innerRank);
  return requirements;
}

std::vector<Requirement> intoEvent(std::vector<Requirement> requirements, int64_t dims) {
  for (Requirement &requirement : requirements)
    requirement.innerRank += dims;
  return requirements;
}

std::vector<Requirement> concatenate(std::vector<Requirement> a,
                                     const std::vector<Requirement> &b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Tensor conjunction(const std::vector<Requirement> &requirements, Tensor condition) {
  for (const Requirement &requirement : requirements) {
    if (isAlwaysTrue(requirement.holds))
      continue;
    const Tensor holds = requirement.holdsByBatch();
    condition = condition.defined() ? condition & holds : holds;
  }
  return condition;
}

Tensor guarded(const Tensor &condition, const Tensor &logDensity) {
  return condition.defined() ? where(condition, logDensity, -infinity) : logDensity;
}

Tensor logDensityAnywhere(const Distribution &distribution, const Tensor &value) {
  const Tensor logDensity = distribution.logDensity(value);
  if (isUnconstrained(distribution.support()))
    return logDensity;
  return guarded(conjunction(distribution.valueRequirements(value)), logDensity);
}

Tensor logTailAnywhere(const Distribution &distribution, const Tensor &value, Tail tail) {
  const Constraint support = distribution.support();
  const Bounds bounds = extentOf(support);
  const double below = tail == Tail::Lower ? -infinity : 0.0;
  const double above = tail == Tail::Lower ? 0.0 : -infinity;
  const Tensor x = support.isDiscrete() ? floor(value) : value;
  Tensor inside = distribution.family().logTail(x, tail);
  if (support.isDiscrete())
    inside = where(isNan(x), x, inside);
  const Tensor isBelow = support.isDiscrete() || hasAtoms(support)
                             ? x < bounds.lower || x == -infinity
                             : x <= bounds.lower;
  return where(isBelow, below, where(x >= bounds.upper, above, inside));
}

// It is measured from the side with less beyond it.
Tensor logMassBetween(const Distribution &distribution, const Tensor &from, const Tensor &to) {
  auto at = [&](const Tensor &x, Tail tail) { return logTailAnywhere(distribution, x, tail); };
  if (literalOf(to) == infinity)
    return at(from, Tail::Upper);
  if (literalOf(from) == -infinity)
    return at(to, Tail::Lower);
  const Tensor left = at(from, Tail::Lower), right = at(to, Tail::Upper);
  const Tensor isLeft = left <= right;
  return logDiffExp(where(isLeft, at(to, Tail::Lower), at(from, Tail::Upper)),
                    where(isLeft, left, right));
}

} // namespace ppl::detail
