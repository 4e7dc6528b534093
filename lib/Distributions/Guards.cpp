#include "Distributions/Guards.h"

#include "Distributions/Axes.h"
#include "Distributions/Supports/Constraints.h"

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
  const Bounds bounds = extentOf(distribution.support());
  const double below = tail == Tail::Lower ? -infinity : 0.0;
  const double above = tail == Tail::Lower ? 0.0 : -infinity;
  return where(value <= bounds.lower, below,
               where(value >= bounds.upper, above, distribution.family().logTail(value, tail)));
}

} // namespace ppl::detail
