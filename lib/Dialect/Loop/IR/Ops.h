#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"

#include "Dialect/Loop/IR/Dialect.h.inc"
#include "Dialect/Loop/IR/Enums.h.inc"

#define GET_OP_CLASSES
#include "Dialect/Loop/IR/Ops.h.inc"

namespace ppl::loop {

/// Where a load, a store or a fold points.
struct Address {
  struct Term {
    int64_t stride;
    mlir::Value index;
  };

  template <class AccessOp>
  static Address of(AccessOp op) {
    Address address{op.getBuffer(), static_cast<int64_t>(op.getOffset()), {}};
    for (auto [stride, index] : llvm::zip(op.getStrides(), op.getIndices()))
      address.terms.push_back({stride, index});
    return address;
  }

  /// Makes a load or a store point here.
  template <class AccessOp>
  void assignTo(AccessOp op) const {
    op.getBufferMutable().assign(buffer);
    op.setOffset(offset);
    op.setStrides(strides());
    op.getIndicesMutable().assign(indices());
  }

  llvm::SmallVector<int64_t> strides() const;
  llvm::SmallVector<mlir::Value> indices() const;
  /// How far the address moves with each iteration of a loop, if no computed index moves it too.
  std::optional<int64_t> strideAlong(ForOp loop) const;

  mlir::Value load(mlir::OpBuilder &builder, mlir::Location location) const;
  mlir::Value fold(mlir::OpBuilder &builder, mlir::Location location) const;
  void store(mlir::OpBuilder &builder, mlir::Location location, mlir::Value value,
             std::optional<Combine> combine) const;

  mlir::Value buffer;
  int64_t offset = 0;
  llvm::SmallVector<Term> terms;
};

mlir::Value createLocal(mlir::OpBuilder &builder, mlir::Location location, mlir::Type element,
                        int64_t size, std::optional<Combine> combine, int64_t lanes = 1);
int64_t sizeOf(mlir::Value buffer);

inline bool isLogarithm(std::optional<Combine> combine) {
  return combine == Combine::Log || combine == Combine::Log1p;
}

/// Of a local that sums logarithms, and otherwise nothing.
std::optional<Combine> logarithmOf(mlir::Value buffer);

/// The loop with threads round an op, or null. Each of its iterations has locals of its own.
ForOp threadedLoopRound(mlir::Operation *op);

/// The outermost loop from `loop` on across which a store keeps combining into the same elements.
ForOp outermostRepeating(const Address &address, ForOp loop);

} // namespace ppl::loop
