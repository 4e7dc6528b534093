//   %y = ppl.sample "y" from %d    =>    %y = ppl.sample "y" from %d observed(%value) exact

#include "Dialect/PPL/Transforms/Handlers.h"
#include "Dialect/PPL/Transforms/Rewrite.h"

namespace ppl::ir {

void conditionSites(ModelOp model, ValueSource values) {
  for (mlir::Operation &op : *model.getBody()) {
    if (auto site = llvm::dyn_cast<SampleOp>(op)) {
      mlir::Value value = values(site.getName(), valueTypeOf(site));
      if (!value)
        continue;
      // The model was traced with a value of the distribution's shape, unless it had its own.
      if (!site.getObserved() && !site.getReplayed())
        site.setExact(true);
      site.setTrusted(false);
      site.getReplayedMutable().clear();
      site.getObservedMutable().assign(value);
    } else if (auto site = llvm::dyn_cast<DeterministicOp>(op)) {
      mlir::Value value = values(site.getName(), site.getType());
      if (!value)
        continue;
      if (!site.getLike())
        site.getLikeMutable().assign(site.getValue());
      site.getValueMutable().assign(value);
    }
  }
}

#define GEN_PASS_DEF_CONDITION
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

struct ConditionPass : impl::ConditionBase<ConditionPass> {
  using Base::Base;

  void runOnOperation() override {
    auto rewrite = [&](mlir::Operation *op) {
      auto model = llvm::cast<ModelOp>(op);
      NamedEntries entries(model, *sites);
      if (strict)
        entries.requireSites();
      conditionSites(model, entries);
    };
    if (mlir::failed(forEachModel(getOperation(), rewrite)))
      signalPassFailure();
  }
};

} // namespace
} // namespace ppl::ir
