//   ppl.sample "y" from %d mask(%a)    =>    ppl.sample "y" from %d mask(%a, %mask)

#include "Dialect/PPL/Transforms/Handlers/HandlerPass.h"

namespace ppl::ir {

void maskSites(ModelOp model, mlir::Value mask, bool strict) {
  forEachScoredSite(model, strict, [&](auto site) { site.getMasksMutable().append(mask); });
}

#define GEN_PASS_DEF_MASK
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

class MaskPass : public HandlerPass<impl::MaskBase<MaskPass>> {
public:
  using HandlerPass::HandlerPass;

private:
  std::string findMisuse() const override {
    return keep.hasValue() == !input.empty() ? "needs either keep=BOOLEAN or input=KEY" : "";
  }

  void apply(ModelOp model) override {
    if (!keep)
      maskSites(model, declareConstant(model, false), true);
    if (!input.empty())
      maskSites(model, declareData(model, input, DType::Bool), strict);
  }
};

} // namespace
} // namespace ppl::ir
