// From a user's classes to traced descriptions. See Traced.h.

#include "Distributions/Axes.h"
#include "Distributions/Guards.h"
#include "Distributions/Registry.h"
#include "Distributions/Traced.h"
#include "Tensor/Graph/Node.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace ppl::detail {

namespace {

/// Each requirement becomes three arguments: where it holds, the parameter, and its ranks.
void addRequirements(const std::vector<Requirement> &requirements, Description &description) {
  for (const Requirement &requirement : requirements) {
    description.arguments.push_back(
        {fmt::format("{} must be {}", requirement.parameter, requirement.expectation),
         requirement.holds});
    description.arguments.push_back({"of", requirement.value});
    description.arguments.push_back({"ranks", Shape{requirement.eventRank, requirement.innerRank}});
  }
}

bool isBuiltIn(const Description &description, bool (*isRegistered)(std::string_view)) {
  if (isTraced(description.name))
    return true;
  if (!isRegistered(description.name))
    return false;
  return std::ranges::all_of(description.arguments, [](const Argument &argument) {
    if (const auto *base = std::get_if<Distribution>(&argument.value))
      return isBuiltIn(base->describe(), isRegisteredDistribution);
    if (const auto *set = std::get_if<Constraint>(&argument.value))
      return isBuiltIn(set->describe(), isRegisteredConstraint);
    const auto *map = std::get_if<Transform>(&argument.value);
    return !map || isBuiltIn(map->describe(), isRegisteredTransform);
  });
}

Constraint traceConstraint(const Constraint &constraint, const Shape &shape, bool withBijection);

/// Traces a transform on inputs of this shape. `codomain` is already traced, for their image.
Transform traceTransform(const Transform &transform, const Shape &shape,
                         const Constraint &codomain) {
  Tensor x = makePlaceholder(DType::Real, shape);
  Tensor y = makePlaceholder(DType::Real, transform.forwardShape(shape));
  Description description{"traced." + transform.describe().name,
                          {{"x", x},
                           {"forward", transform.forward(x)},
                           {"log_det", transform.logDetJacobian(x)},
                           {"y", y},
                           {"inverse", transform.inverse(y)},
                           {"codomain", codomain},
                           {"event_rank", transform.domainEventRank()}}};
  addRequirements(transform.rule().requirements(), description);
  return makeTracedTransform(description);
}

Constraint traceConstraint(const Constraint &constraint, const Shape &shape, bool withBijection) {
  Description own = constraint.describe();
  if (isBuiltIn(own, isRegisteredConstraint))
    return constraint;
  Tensor x = makePlaceholder(DType::Real, shape);
  Description description{"traced." + own.name,
                          {{"x", x},
                           {constraint.phrase(), constraint.check(x)},
                           {"event_rank", constraint.eventRank()},
                           {"discrete", int64_t{constraint.isDiscrete()}}}};
  std::optional<Transform> bijection;
  try {
    if (withBijection && !constraint.isDiscrete())
      bijection = bijectTo(constraint);
  } catch (const Error &error) {
    // A constraint without a bijection is still usable for an observed site.
    if (error.kind() != ErrorKind::Unsupported)
      throw;
  }
  if (bijection)
    description.arguments.push_back(
        {"bijection", traceTransform(*bijection, bijection->inverseShape(shape),
                                     makeTracedConstraint(description))});
  return makeTracedConstraint(description);
}

Distribution traceFamily(const Distribution &distribution) {
  Tensor x = makePlaceholder(distribution.dtype(), distribution.shape());
  Tensor inSupport = conjunction(distribution.valueRequirements(x));
  Description description{
      "traced." + std::string(distribution.name()),
      {{"x", x},
       {"log_density", distribution.logDensity(x)},
       {"in_support", expand(inSupport.defined() ? inSupport : true, distribution.batchShape())},
       {"support", traced(distribution.support(), distribution.shape())}}};
  if (distribution.hasEnumerateSupport())
    description.arguments.push_back({"values", distribution.family().supportValues()});
  if (std::optional<Tensor> point = distribution.point())
    description.arguments.push_back({"point", *point});
  addRequirements(distribution.requirements(), description);
  return makeTracedDistribution(description);
}

} // namespace

Constraint traced(const Constraint &constraint, const Shape &shape) {
  return traceConstraint(constraint, shape, true);
}

Distribution traced(const Distribution &distribution) {
  Description description = distribution.describe();
  if (isBuiltIn(description, isRegisteredDistribution))
    return distribution;
  // A traced family has no tails, and does not show that it is normal.
  static constexpr std::array<std::string_view, 4> needMore{"Censored", "GaussianHMM", "Hurdle",
                                                            "Truncated"};
  if (!isRegisteredDistribution(description.name) ||
      std::ranges::count(needMore, description.name) > 0)
    return traceFamily(distribution);
  Distribution base;
  for (Argument &argument : description.arguments) {
    if (auto *inner = std::get_if<Distribution>(&argument.value))
      base = *inner = traced(*inner);
    else if (auto *set = std::get_if<Constraint>(&argument.value))
      *set = traced(*set, distribution.shape());
    else if (auto *map = std::get_if<Transform>(&argument.value);
             map && !isBuiltIn(map->describe(), isRegisteredTransform))
      *map = traceTransform(*map, map->inverseShape(distribution.shape()),
                            traced(distribution.support(), distribution.shape()));
  }
  return makeDistribution(description);
}

} // namespace ppl::detail
