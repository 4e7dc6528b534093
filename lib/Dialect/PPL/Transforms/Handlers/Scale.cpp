//   ppl.sample "y" from %d scale(%a)    =>    ppl.sample "y" from %d scale(%a, %scale)

#include "Dialect/PPL/Transforms/Handlers/HandlerPass.h"

#include <cmath>

namespace ppl::ir {

void scaleSites(ModelOp model, mlir::Value scale, bool strict) {
  forEachScoredSite(model, strict, [&](auto site) { site.getScalesMutable().append(scale); });
}

#define GEN_PASS_DEF_SCALE
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

class ScalePass : public HandlerPass<impl::ScaleBase<ScalePass>> {
public:
  using HandlerPass::HandlerPass;

private:
  std::string findMisuse() const override {
    if (by.hasValue() == !input.empty())
      return "needs either by=NUMBER or input=KEY";
    return factor() > 0 && std::isfinite(factor())
               ? ""
               : "needs a number that is positive and finite, not '" + by + "'";
  }

  double factor() const { return by.hasValue() ? parseReal(by) : 1; }

  void apply(ModelOp model) override {
    if (factor() != 1)
      scaleSites(model, declareConstant(model, factor()), true);
    if (!input.empty())
      scaleSites(model, declareData(model, input, DType::Real), strict);
  }
};

} // namespace
} // namespace ppl::ir
