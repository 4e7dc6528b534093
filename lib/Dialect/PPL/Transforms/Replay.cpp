//   %z = ppl.sample "z" from %d    =>    %z = ppl.sample "z" from %d replayed(%value) exact

#include "Dialect/PPL/Transforms/Handlers.h"
#include "Dialect/PPL/Transforms/Rewrite.h"

namespace ppl::ir {

void replaySites(ModelOp model, ValueSource values, ValueSource params) {
  for (mlir::Operation &op : *model.getBody()) {
    if (auto site = llvm::dyn_cast<SampleOp>(op); site && !site.getObserved()) {
      mlir::Value value = values(site.getName(), valueTypeOf(site));
      if (!value)
        continue;
      if (!site.getReplayed())
        site.setExact(true);
      site.setTrusted(false);
      site.getReplayedMutable().assign(value);
    } else if (auto param = llvm::dyn_cast<ParamOp>(op)) {
      if (mlir::Value value = params(param.getName(), param.getType()))
        param.getReplayedMutable().assign(value);
    }
  }
}

#define GEN_PASS_DEF_REPLAY
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

struct ReplayPass : impl::ReplayBase<ReplayPass> {
  using Base::Base;

  void runOnOperation() override {
    auto rewrite = [&](mlir::Operation *op) {
      auto model = llvm::cast<ModelOp>(op);
      NamedEntries siteEntries(model, *sites);
      NamedEntries paramEntries(model, *params);
      if (strict) {
        siteEntries.requireSites();
        paramEntries.requireParams();
      }
      replaySites(model, siteEntries, paramEntries);
    };
    if (mlir::failed(forEachModel(getOperation(), rewrite)))
      signalPassFailure();
  }
};

} // namespace
} // namespace ppl::ir
