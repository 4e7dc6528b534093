#pragma once

#include "mlir/IR/AffineExpr.h"
#include "mlir/IR/Operation.h"

namespace ppl::loop {

/// An extent, offset or stride that may depend on the data's open lengths. An open one's typical
/// value is never 0 or 1, so passes may test for those. Other values may only guide choices.
struct Count {
  Count(int64_t number = 0) : typical(number) {}
  Count(int64_t guess, mlir::AffineExpr formula);

  bool isOpen() const { return exact != nullptr; }
  mlir::AffineExpr in(mlir::MLIRContext *context) const;
  Count divideCeil(int64_t divisor) const;

  friend Count operator+(const Count &a, const Count &b);
  friend Count operator*(const Count &a, const Count &b);
  friend bool operator==(const Count &, const Count &) = default;

  int64_t typical;
  /// The formula, with a symbol for each open length, or null if the typical value is exact.
  mlir::AffineExpr exact;
};

using Counts = llvm::SmallVector<Count>;

llvm::SmallVector<int64_t> typicalOf(llvm::ArrayRef<Count> counts);

mlir::AffineMapAttr formulasOf(mlir::MLIRContext *context, llvm::ArrayRef<Count> counts);

/// Reads an op's counts. If any is open, the attribute `open.NAME` has the formulas of all.
Counts readCounts(mlir::Operation *op, llvm::StringRef name, llvm::ArrayRef<int64_t> typical);
inline Count readCount(mlir::Operation *op, llvm::StringRef name, uint64_t typical) {
  return readCounts(op, name, static_cast<int64_t>(typical)).front();
}
/// Sets the attribute `open.NAME`, or removes it if no count is open. The caller sets the rest.
void noteCounts(mlir::Operation *op, llvm::StringRef name, llvm::ArrayRef<Count> counts);

} // namespace ppl::loop
