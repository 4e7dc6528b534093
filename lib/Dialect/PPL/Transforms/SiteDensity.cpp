#include "Dialect/PPL/Transforms/SiteDensity.h"

#include "ppl/Tensor/Operations.h"

#include <limits>

namespace ppl::ir {

using namespace ppl::detail;

/// What the data alone must satisfy if a condition is to hold for any value of the latents.
static Tensor necessaryOfData(const Tensor &condition, int depth = 8) {
  const Node &node = nodeOf(condition);
  if (!dependsOnLatent(condition))
    return condition;
  if (depth == 0 || (node.op != Op::And && node.op != Op::Or))
    return true;
  Tensor a = necessaryOfData(node.operands[0], depth - 1);
  Tensor b = necessaryOfData(node.operands[1], depth - 1);
  return node.op == Op::And ? a && b : a || b;
}

SiteDensity expandSite(const Site &site, const std::function<bool(const Tensor &)> &isSoft) {
  SiteDensity density{site.own, {}};
  auto check = [&](ErrorKind kind, const std::string &statement, const Tensor &holds,
                   const Tensor &value, int64_t eventRank) {
    if (literalOf(holds) != 1)
      density.checks.push_back({kind, statement, site.name, site.location, holds, value, eventRank,
                                dependsOnStep(holds) ? site.stepNames : nullptr});
  };
  auto require = [&](const Requirement &requirement, const Tensor &holds) {
    // A NaN that an evaluation makes reaches the density by itself.
    if (!requirement.onlyNan || !dependsOnLatent(holds))
      check(requirement.kind(), requirement.statement(), holds, requirement.value,
            requirement.eventRank);
  };
  for (const Tensor &scale : site.scales)
    check(ErrorKind::BadScale, "a scale must be positive and finite", scale > 0 && isFinite(scale),
          scale, 0);
  if (site.kind == Site::Kind::Factor)
    return density;

  Tensor mask = site.mask();
  const Tensor &value = site.isFree() ? site.result : site.given;
  for (const Requirement &requirement : site.fn.requirements(mask))
    require(requirement, requirement.holds);
  density.terms = site.fn.logDensity(value);
  if (site.trusted)
    return density;
  for (const Requirement &requirement : site.fn.valueRequirements(value, mask)) {
    bool varies = dependsOnLatent(requirement.holds);
    if (isSoft && isSoft(requirement.holds) ? !requirement.onlyNan : !varies && !site.observed)
      density.terms = where(requirement.holdsByBatch(), density.terms,
                            -std::numeric_limits<double>::infinity());
    else
      require(requirement, requirement.holds);
    if (varies && site.observed && !dependsOnLatent(value))
      require(requirement, necessaryOfData(requirement.holds));
  }
  return density;
}

} // namespace ppl::ir
