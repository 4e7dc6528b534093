// One conversion with upstream's patterns. Running upstream's passes one by one walks the function
// once for each dialect, and takes several times as long.

#include "Codegen/Passes.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Rewrite/PatternApplicator.h"

namespace ppl::codegen {

#define GEN_PASS_DEF_CONVERTTOLLVM
#include "Codegen/Passes.h.inc"

namespace {

/// Lowers scf ops from last to first, since lowering one moves all that follows it in its block.
void lowerControlFlow(mlir::ModuleOp module) {
  mlir::RewritePatternSet patterns(module.getContext());
  mlir::populateSCFToControlFlowConversionPatterns(patterns);
  mlir::FrozenRewritePatternSet frozen(std::move(patterns));
  mlir::PatternApplicator applicator(frozen);
  applicator.applyDefaultCostModel();
  llvm::SmallVector<mlir::Operation *> owners;
  module.walk([&](mlir::Operation *op) {
    if (op->getNumRegions() > 0 && op->getName().getDialectNamespace() == "scf")
      owners.push_back(op);
  });
  mlir::PatternRewriter rewriter(module.getContext());
  // Failures are ignored here, since the conversion that follows reports any op that is left.
  for (mlir::Operation *op : llvm::reverse(owners))
    static_cast<void>(applicator.matchAndRewrite(op, rewriter));
}

struct ConvertToLLVMPass : impl::ConvertToLLVMBase<ConvertToLLVMPass> {
  void runOnOperation() override {
    mlir::ModuleOp module = getOperation();
    for (mlir::Operation &op : llvm::make_early_inc_range(*module.getBody()))
      if (op.hasAttr("at_bind"))
        op.erase();
    lowerControlFlow(module);

    mlir::LowerToLLVMOptions options(&getContext());
    options.useBarePtrCallConv = true;
    mlir::LLVMTypeConverter types(&getContext(), options);
    mlir::RewritePatternSet patterns(&getContext());
    mlir::arith::populateArithToLLVMConversionPatterns(types, patterns);
    mlir::cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
    mlir::populateFinalizeMemRefToLLVMConversionPatterns(types, patterns);
    mlir::populateFuncToLLVMConversionPatterns(types, patterns);
    mlir::populateMathToLLVMConversionPatterns(types, patterns);
    mlir::populateVectorToLLVMConversionPatterns(types, patterns);
    mlir::LLVMConversionTarget target(getContext());
    target.addLegalOp<mlir::ModuleOp>();
    mlir::ConversionConfig config;
    config.allowPatternRollback = false;
    if (mlir::failed(mlir::applyFullConversion(module, target, std::move(patterns), config)))
      return signalPassFailure();

    llvm::SmallVector<mlir::UnrealizedConversionCastOp> casts;
    module.walk([&](mlir::UnrealizedConversionCastOp cast) { casts.push_back(cast); });
    mlir::reconcileUnrealizedCasts(casts);
  }
};

} // namespace
} // namespace ppl::codegen
