//   math.exp %x : vector<8xf64>    =>    a range reduction and a polynomial, on the same vector

#include "Codegen/Math/InlineMath.h"
#include "Codegen/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/StringSwitch.h"

namespace ppl::codegen {

#define GEN_PASS_DEF_INLINEMATH
#include "Codegen/Passes.h.inc"

namespace {

std::optional<MathFunction> functionOf(mlir::Operation *op) {
  using enum MathFunction;
  return llvm::StringSwitch<std::optional<MathFunction>>(op->getName().getStringRef())
      .Case("math.cos", Cos)
      .Case("math.erf", Erf)
      .Case("math.erfc", Erfc)
      .Case("math.exp", Exp)
      .Case("math.expm1", Expm1)
      .Case("math.log", Log)
      .Case("math.log1p", Log1p)
      .Case("math.powf", Pow)
      .Case("math.sin", Sin)
      .Case("math.tanh", Tanh)
      .Case("ppl.digamma", Digamma)
      .Case("ppl.lgamma", Lgamma)
      .Case("ppl.log_ndtr", LogNdtr)
      .Case("ppl.log_ndtr_slope", LogNdtrSlope)
      .Case("ppl.polygamma", Polygamma)
      .Case("ppl.sigmoid", Sigmoid)
      .Case("ppl.softplus", Softplus)
      .Default(std::nullopt);
}

bool isOnDoubles(mlir::Operation *op) {
  mlir::Type type = op->getResult(0).getType();
  auto vector = llvm::dyn_cast<mlir::VectorType>(type);
  return vector ? vector.getRank() == 1 && vector.getElementType().isF64() &&
                      llvm::isPowerOf2_64(vector.getNumElements())
                : type.isF64();
}

struct InlineMathPass : impl::InlineMathBase<InlineMathPass> {
  using Base::Base;

  void runOnOperation() override {
    // Expanding may add declarations to the module, so the ops are found first.
    llvm::SmallVector<mlir::Operation *> calls;
    for (auto function : getOperation().getOps<mlir::func::FuncOp>())
      function.walk([&](mlir::Operation *op) {
        if (functionOf(op) && isOnDoubles(op))
          calls.push_back(op);
      });
    for (mlir::Operation *op : calls) {
      mlir::OpBuilder builder(op);
      auto order = op->getAttrOfType<mlir::IntegerAttr>("order");
      op->getResult(0).replaceAllUsesWith(expandMath(builder, op->getLoc(), *functionOf(op),
                                                     op->getOperands(), {.avx512 = avx512},
                                                     order ? order.getInt() : 0));
      op->erase();
    }
  }
};

} // namespace
} // namespace ppl::codegen
