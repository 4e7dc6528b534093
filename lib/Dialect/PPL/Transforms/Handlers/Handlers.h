#pragma once

// Handlers as rewrites of site ops. The passes take their values from the data by key, and compile
// gives them any value that is defined before the first site.

#include "Dialect/PPL/IR/Ops.h"

namespace ppl::ir {

/// The value for the site of this name, whose own value has this type; null if there is none. In a
/// scan, the type has an axis in front for its steps.
using ValueSource = llvm::function_ref<mlir::Value(llvm::StringRef, mlir::RankedTensorType)>;

void conditionSites(ModelOp model, ValueSource values);
/// With `onlyFree`, a site that is replayed already keeps its value.
void replaySites(ModelOp model, ValueSource values, ValueSource params, bool onlyFree = false);
/// See the option `guide` of --ppl-replay. Throws if the two do not fit together.
void linkGuide(ModelOp model, mlir::ModuleOp guide);
void scaleSites(ModelOp model, mlir::Value scale, bool strict);
void maskSites(ModelOp model, mlir::Value mask, bool strict);

/// Gives a deterministic site the value that a source has for it. Returns whether there is one.
bool replaceValue(DeterministicOp site, ValueSource values);

/// The value that a source has for a site, at the present step of each scan round it.
mlir::Value valueFor(mlir::Operation *site, mlir::RankedTensorType type, ValueSource values);

/// The type of a sample site's value, as reals: a masked element of a discrete site may be NaN.
inline mlir::RankedTensorType valueTypeOf(SampleOp site) {
  return site.getType().clone(mlir::Float64Type::get(site.getContext()));
}

/// The site ops of a model, those in scans too, in order.
llvm::SmallVector<mlir::Operation *> sitesOf(ModelOp model);

/// Calls `rewrite` on each op that has scales and masks, as its own type.
template <class Rewrite>
void forEachScoredSite(ModelOp model, bool strict, Rewrite rewrite) {
  auto visit = [&](auto site) {
    if (!site)
      return;
    rewrite(site);
    if (!strict)
      site.setWidens(true);
  };
  model.walk([&](mlir::Operation *op) {
    visit(llvm::dyn_cast<SampleOp>(op));
    visit(llvm::dyn_cast<FactorOp>(op));
    if (auto param = llvm::dyn_cast<ParamOp>(op))
      rewrite(param);
  });
}

} // namespace ppl::ir
