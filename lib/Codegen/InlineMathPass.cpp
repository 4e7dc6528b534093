//   math.exp %x : vector<8xf64>    =>    a range reduction and a polynomial, on the same vector

#include "Codegen/Math/InlineMath.h"
#include "Codegen/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace ppl::codegen {

#define GEN_PASS_DEF_INLINEMATH
#include "Codegen/Passes.h.inc"

namespace {

bool isOnDoubles(mlir::Operation *op) {
  mlir::Type type = op->getResult(0).getType();
  auto vector = llvm::dyn_cast<mlir::VectorType>(type);
  return vector ? vector.getRank() == 1 && vector.getElementType().isF64() : type.isF64();
}

struct InlineMathPass : impl::InlineMathBase<InlineMathPass> {
  using Base::Base;

  void runOnOperation() override {
    // Expanding may add declarations to the module, so the ops are found first.
    llvm::SmallVector<mlir::Operation *> calls;
    for (auto function : getOperation().getOps<mlir::func::FuncOp>())
      function.walk([&](mlir::Operation *op) {
        if (op->getNumResults() == 1 && op->getNumRegions() == 0 && isOnDoubles(op))
          calls.push_back(op);
      });
    for (mlir::Operation *op : calls)
      expandMath(op, {.avx512 = avx512});
  }
};

} // namespace
} // namespace ppl::codegen
