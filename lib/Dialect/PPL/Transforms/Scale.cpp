//   ppl.sample "y" from %d scale(%a)    =>    ppl.sample "y" from %d scale(%a, %scale)

#include "Dialect/PPL/Transforms/HandlerPass.h"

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
    return by > 0 && std::isfinite(by) ? "" : "needs a number that is positive and finite";
  }

  void apply(ModelOp model) override {
    if (by != 1)
      scaleSites(model, declareConstant(model, by.getValue()), true);
    if (!input.empty())
      scaleSites(model, declareData(model, input, DType::Real), strict);
  }
};

} // namespace
} // namespace ppl::ir
