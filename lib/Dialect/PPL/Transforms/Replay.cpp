//   %z = ppl.sample "z" from %d    =>    %z = ppl.sample "z" from %d replayed(%value) exact

#include "Dialect/PPL/Transforms/HandlerPass.h"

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

class ReplayPass : public HandlerPass<impl::ReplayBase<ReplayPass>> {
public:
  using HandlerPass::HandlerPass;

private:
  std::string findMisuse() const override {
    return strict && sites.empty() && params.empty() ? "needs sites=NAME or params=NAME" : "";
  }

  void apply(ModelOp model) override {
    NamedEntries siteEntries(model, *sites);
    NamedEntries paramEntries(model, *params);
    replaySites(model, siteEntries, paramEntries);
    if (strict) {
      siteEntries.requireAllUsed();
      paramEntries.requireAllUsed();
    }
  }
};

} // namespace
} // namespace ppl::ir
