//   ppl.sample "y" from %d mask(%a)    =>    ppl.sample "y" from %d mask(%a, %mask)

#include "Dialect/PPL/Transforms/Handlers.h"
#include "Dialect/PPL/Transforms/Rewrite.h"

namespace ppl::ir {

void maskSites(ModelOp model, mlir::Value mask, bool strict) {
  forEachScoredSite(model, strict, [&](auto site) { site.getMasksMutable().append(mask); });
}

#define GEN_PASS_DEF_MASK
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

struct MaskPass : impl::MaskBase<MaskPass> {
  using Base::Base;

  void runOnOperation() override {
    auto rewrite = [&](mlir::Operation *op) {
      auto model = llvm::cast<ModelOp>(op);
      if (!keep.hasValue() && input.empty())
        throw Error(ErrorKind::BadUsage, "--ppl-mask needs keep=false or input=KEY");
      if (!keep)
        maskSites(model, declareConstant(model, false), true);
      if (!input.empty())
        maskSites(model, declareData(model, input, DType::Bool), strict);
    };
    if (mlir::failed(forEachModel(getOperation(), rewrite)))
      signalPassFailure();
  }
};

} // namespace
} // namespace ppl::ir
