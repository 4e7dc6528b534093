//   ppl.sample "y" from %d scale(%a)    =>    ppl.sample "y" from %d scale(%a, %scale)

#include "Dialect/PPL/Transforms/Handlers.h"
#include "Dialect/PPL/Transforms/Rewrite.h"

namespace ppl::ir {

void scaleSites(ModelOp model, mlir::Value scale, bool strict) {
  forEachScoredSite(model, strict, [&](auto site) { site.getScalesMutable().append(scale); });
}

#define GEN_PASS_DEF_SCALE
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

struct ScalePass : impl::ScaleBase<ScalePass> {
  using Base::Base;

  void runOnOperation() override {
    auto rewrite = [&](mlir::Operation *op) {
      auto model = llvm::cast<ModelOp>(op);
      if (!by.hasValue() && input.empty())
        throw Error(ErrorKind::BadScale, "--ppl-scale needs by=NUMBER or input=KEY");
      if (!(by > 0) || std::isinf(by))
        throw Error(ErrorKind::BadScale, "a scale must be positive and finite");
      if (by != 1)
        scaleSites(model, declareConstant(model, by.getValue()), true);
      if (!input.empty())
        scaleSites(model, declareData(model, input, DType::Real), strict);
    };
    if (mlir::failed(forEachModel(getOperation(), rewrite)))
      signalPassFailure();
  }
};

} // namespace
} // namespace ppl::ir
