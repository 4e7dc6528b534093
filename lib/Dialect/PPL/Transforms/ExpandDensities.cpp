//   ppl.sample "y" from Normal(%loc, %scale) observed(%y)
//     =>    ppl.check parameter (%scale > 0)
//           ppl.factor "y" (-((%y - %loc) / %scale)^2 / 2 - log %scale - c)

#include "Dialect/PPL/Transforms/Rewrite.h"
#include "Tensor/Node.h"
#include "ppl/Tensor/Operations.h"

#include <limits>

namespace ppl::ir {

namespace {

/// What the data alone must satisfy if a condition is to hold for any value of the latents.
Tensor necessaryOfData(const Tensor &condition, int depth = 8) {
  const core::Node &node = core::nodeOf(condition);
  if (!core::dependsOnLatent(condition))
    return condition;
  if (depth == 0 || (node.op != core::Op::And && node.op != core::Op::Or))
    return true;
  Tensor a = necessaryOfData(node.operands[0], depth - 1);
  Tensor b = necessaryOfData(node.operands[1], depth - 1);
  return node.op == core::Op::And ? a && b : a || b;
}

class Expander : public Emitter {
public:
  using Emitter::Emitter;

  Tensor site(const Site &site) override {
    if (site.isFree())
      throw Error(ErrorKind::BadProgram, "the site has no value; run --ppl-unconstrain first");
    for (const Tensor &scale : site.scales)
      require(site, {.kind = ErrorKind::BadScale,
                     .statement = "a scale must be positive and finite",
                     .holds = scale > 0 && isFinite(scale),
                     .value = scale});
    if (site.kind == Site::Kind::Factor)
      return Emitter::site(site);
    if (site.kind == Site::Kind::Sample) {
      Site factor = site;
      factor.kind = Site::Kind::Factor;
      factor.own = expandDensity(site);
      factor.given = factor.result = Tensor();
      Emitter::site(factor);
    }
    return site.result;
  }

private:
  Tensor expandDensity(const Site &site) {
    Tensor mask = site.mask();
    for (const Requirement &requirement : site.fn.requirements(mask))
      require(site, requirement, requirement.holds);
    Tensor density = site.fn.logDensity(site.given);
    if (site.trusted)
      return density;
    for (const Requirement &requirement : site.fn.valueRequirements(site.given, mask)) {
      if (core::dependsOnLatent(requirement.holds)) {
        require(site, requirement, requirement.holds);
        if (site.observed && !core::dependsOnLatent(site.given))
          require(site, requirement, necessaryOfData(requirement.holds));
      } else if (site.observed) {
        require(site, requirement, requirement.holds);
      } else {
        density =
            where(requirement.holdsByBatch(), density, -std::numeric_limits<double>::infinity());
      }
    }
    return density;
  }

  void require(const Site &site, const Requirement &requirement, const Tensor &holds) {
    // A NaN that an evaluation makes reaches the density by itself.
    if (!requirement.onlyNan || !core::dependsOnLatent(holds))
      require(site, {.kind = requirement.kind(),
                     .statement = requirement.statement(),
                     .holds = holds,
                     .value = requirement.value,
                     .eventRank = requirement.eventRank});
  }

  void require(const Site &site, Check condition) {
    condition.site = site.name;
    condition.location = site.location;
    if (core::literalOf(condition.holds) != 1)
      check(condition);
  }
};

} // namespace

#define GEN_PASS_DEF_EXPANDDENSITIES
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

struct ExpandDensitiesPass : impl::ExpandDensitiesBase<ExpandDensitiesPass> {
  using Base::Base;

  void runOnOperation() override {
    if (mlir::failed(rewriteModels<Expander>(getOperation())))
      signalPassFailure();
  }
};

} // namespace
} // namespace ppl::ir
