#pragma once

// Handlers as rewrites of site ops. The passes take their values from the data by key, and compile
// gives them any value that is defined before the first site.

#include "Dialect/PPL/IR/Ops.h"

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

} // namespace ppl::ir
