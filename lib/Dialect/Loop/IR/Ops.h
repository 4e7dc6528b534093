#pragma once

#include "Dialect/Loop/IR/Count.h"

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
    Count stride;
    mlir::Value index;
  };

  template <class AccessOp>
  static Address of(AccessOp op) {
    Address address{op.getBuffer(), readCount(op, "offset", op.getOffset()), {}};
    for (auto [stride, index] :
         llvm::zip(readCounts(op, "strides", op.getStrides()), op.getIndices()))
      address.terms.push_back({stride, index});
    return address;
  }

  /// Makes a load or a store point here.
  template <class AccessOp>
  void assignTo(AccessOp op) const {
    op.getBufferMutable().assign(buffer);
    op.setOffset(offset.typical);
    op.setStrides(typicalOf(strides()));
    op.getIndicesMutable().assign(indices());
    noteIn(op);
  }

  Counts strides() const;
  bool isOpen() const;
  llvm::SmallVector<mlir::Value> indices() const;
  /// How far the address moves with each iteration of a loop, if no computed index moves it too.
  std::optional<Count> strideAlong(ForOp loop) const;

  mlir::Value load(mlir::OpBuilder &builder, mlir::Location location) const;
  mlir::Value fold(mlir::OpBuilder &builder, mlir::Location location) const;
  void store(mlir::OpBuilder &builder, mlir::Location location, mlir::Value value,
             std::optional<Combine> combine) const;

  /// Records on an access op the formulas of the offset and strides, if any is open.
  void noteIn(mlir::Operation *op) const;

  mlir::Value buffer;
  Count offset;
  llvm::SmallVector<Term> terms;
};

mlir::Value createLocal(mlir::OpBuilder &builder, mlir::Location location, mlir::Type element,
                        const Count &size, std::optional<Combine> combine, int64_t lanes = 1);
/// The typical number of elements in a buffer.
int64_t sizeOf(mlir::Value buffer);
Count exactSizeOf(mlir::Value buffer);
/// Whether a buffer is long or open, so that the code reads its size and offsets at run time.
bool isLong(mlir::Value buffer);

/// Whether some access to a buffer has an open offset or stride.
bool hasOpenUse(mlir::Value buffer);

/// A buffer for the elements of a bind result that lie on a grid.
mlir::Value createData(mlir::OpBuilder &builder, mlir::Location location, mlir::Type element,
                       llvm::StringRef key, const Count &start, llvm::ArrayRef<Count> extents,
                       llvm::ArrayRef<Count> strides);

inline bool isLogarithm(std::optional<Combine> combine) {
  return combine == Combine::Log || combine == Combine::Log1p;
}

/// Log or Log1p for a local that sums logarithms, and nothing for any other buffer.
std::optional<Combine> logarithmOf(mlir::Value buffer);

/// The threaded loop that encloses an op, or null. Each of its iterations has its own locals.
ForOp threadedLoopRound(mlir::Operation *op);

/// The outermost loop from `loop` on across which a store keeps combining into the same elements.
ForOp outermostRepeating(const Address &address, ForOp loop);

} // namespace ppl::loop
