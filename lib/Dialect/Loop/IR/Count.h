#pragma once

#include "mlir/IR/AffineExpr.h"
#include "mlir/IR/Operation.h"

namespace ppl::loop {

/// A number of an op that may follow the open lengths of the data. Such a number is never typically
/// 0 or 1, so a pass may test for those. It may use any other typical value only to choose.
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
  /// In a symbol for each length, or null if the typical value is exact.
  mlir::AffineExpr exact;
};

using Counts = llvm::SmallVector<Count>;

llvm::SmallVector<int64_t> typicalOf(llvm::ArrayRef<Count> counts);

mlir::AffineMapAttr formulasOf(mlir::MLIRContext *context, llvm::ArrayRef<Count> counts);

/// The numbers that an op has under a name. If any is open, its attribute `open.NAME` has them all.
Counts readCounts(mlir::Operation *op, llvm::StringRef name, llvm::ArrayRef<int64_t> typical);
inline Count readCount(mlir::Operation *op, llvm::StringRef name, uint64_t typical) {
  return readCounts(op, name, static_cast<int64_t>(typical)).front();
}
/// Sets or removes that attribute. The typical values are the caller's to set.
void noteCounts(mlir::Operation *op, llvm::StringRef name, llvm::ArrayRef<Count> counts);

} // namespace ppl::loop
