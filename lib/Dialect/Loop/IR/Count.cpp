#include "Dialect/Loop/IR/Count.h"

#include "mlir/IR/AffineMap.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace ppl::loop {

/// Typical values of open counts are capped at this, so that their sums cannot overflow.
static constexpr int64_t largestTypical = int64_t{1} << 40;

Count::Count(int64_t guess, mlir::AffineExpr formula) {
  if (auto known = llvm::dyn_cast<mlir::AffineConstantExpr>(formula)) {
    typical = known.getValue();
  } else {
    typical = std::clamp<int64_t>(guess, 2, largestTypical);
    exact = formula;
  }
}

mlir::AffineExpr Count::in(mlir::MLIRContext *context) const {
  return exact ? exact : mlir::getAffineConstantExpr(typical, context);
}

Count Count::divideCeil(int64_t divisor) const {
  const int64_t quotient = llvm::divideCeilSigned(typical, divisor);
  return exact ? Count(quotient, exact.ceilDiv(divisor)) : quotient;
}

Count operator+(const Count &a, const Count &b) {
  if (!a.exact)
    return b.exact ? b + a : a.typical + b.typical;
  return {a.typical + b.typical, a.exact + b.in(a.exact.getContext())};
}

Count operator*(const Count &a, const Count &b) {
  if (!a.exact)
    return b.exact ? b * a : a.typical * b.typical;
  const double guess = static_cast<double>(a.typical) * static_cast<double>(b.typical);
  return {static_cast<int64_t>(std::clamp<double>(guess, 0, largestTypical)),
          a.exact * b.in(a.exact.getContext())};
}

llvm::SmallVector<int64_t> typicalOf(llvm::ArrayRef<Count> counts) {
  return llvm::map_to_vector(counts, [](const Count &count) { return count.typical; });
}

mlir::AffineMapAttr formulasOf(mlir::MLIRContext *context, llvm::ArrayRef<Count> counts) {
  const auto formulas =
      llvm::map_to_vector(counts, [&](const Count &count) { return count.in(context); });
  return mlir::AffineMapAttr::get(
      mlir::AffineMap::inferFromExprList({llvm::ArrayRef(formulas)}, context)[0]);
}

Counts readCounts(mlir::Operation *op, llvm::StringRef name, llvm::ArrayRef<int64_t> typical) {
  Counts counts(typical.begin(), typical.end());
  if (op->getRawDictionaryAttrs().empty())
    return counts;
  if (auto open = op->getAttrOfType<mlir::AffineMapAttr>(("open." + name).str()))
    for (auto [count, formula] : llvm::zip(counts, open.getValue().getResults()))
      count = {count.typical, formula};
  return counts;
}

void noteCounts(mlir::Operation *op, llvm::StringRef name, llvm::ArrayRef<Count> counts) {
  if (llvm::none_of(counts, std::mem_fn(&Count::isOpen))) {
    if (!op->getRawDictionaryAttrs().empty())
      op->removeDiscardableAttr(("open." + name).str());
    return;
  }
  op->setDiscardableAttr(("open." + name).str(), formulasOf(op->getContext(), counts));
}

} // namespace ppl::loop
