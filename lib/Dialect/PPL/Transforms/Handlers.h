#pragma once

// Handlers as rewrites of site ops. The passes take their values from the data by key, and compile
// gives them any value that is defined before the first site.

#include "Dialect/PPL/IR/Ops.h"
#include "ppl/Tensor/Tensor.h"

#include "llvm/ADT/StringMap.h"

namespace ppl::ir {

/// The value for the site of this name, whose own value has this type; null if there is none.
using ValueSource = llvm::function_ref<mlir::Value(llvm::StringRef, mlir::RankedTensorType)>;

void conditionSites(ModelOp model, ValueSource values);
void replaySites(ModelOp model, ValueSource values, ValueSource params);
void scaleSites(ModelOp model, mlir::Value scale, bool strict);
void maskSites(ModelOp model, mlir::Value mask, bool strict);

/// The type of a sample site's value, as reals: a masked element of a discrete site may be NaN.
inline mlir::RankedTensorType valueTypeOf(SampleOp site) {
  return site.getType().clone(mlir::Float64Type::get(site.getContext()));
}

/// Calls `rewrite` on each op that adds to the log density, as its own type.
template <class Rewrite>
void forEachScoredSite(ModelOp model, bool strict, Rewrite rewrite) {
  auto visit = [&](auto site) {
    if (!site)
      return;
    rewrite(site);
    if (!strict)
      site.setWidens(true);
  };
  for (mlir::Operation &op : *model.getBody()) {
    visit(llvm::dyn_cast<SampleOp>(op));
    visit(llvm::dyn_cast<FactorOp>(op));
  }
}

/// An entry of the data, declared at the start of the model unless it is already.
mlir::Value declareData(ModelOp model, llvm::StringRef key, mlir::Type type);
/// The same with an open rank.
mlir::Value declareData(ModelOp model, llvm::StringRef key, DType dtype);
mlir::Value declareConstant(ModelOp model, const Tensor &value);

/// The list in a pass's option, `y,z=key`, as a ValueSource.
class NamedEntries {
public:
  NamedEntries(ModelOp model, llvm::ArrayRef<std::string> list);

  mlir::Value operator()(llvm::StringRef site, mlir::RankedTensorType type) const;

  /// Throws ErrorKind::UnknownSite unless each name is that of one of the model's params, or of one
  /// of its other sites.
  void requireParams() const { require(true); }
  void requireSites() const { require(false); }

private:
  void require(bool params) const;

  mutable ModelOp model_;
  std::vector<std::string> names_;
  llvm::StringMap<std::string> keys_;
};

} // namespace ppl::ir
