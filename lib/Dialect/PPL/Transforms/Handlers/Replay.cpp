//   %z = ppl.sample "z" from %d    =>    %z = ppl.sample "z" from %d replayed(%value) exact

#include "Dialect/PPL/Transforms/Handlers/HandlerPass.h"

#include "mlir/Parser/Parser.h"

namespace ppl::ir {

void replaySites(ModelOp model, ValueSource values, ValueSource params, bool onlyFree) {
  for (mlir::Operation *op : sitesOf(model)) {
    if (auto site = llvm::dyn_cast<SampleOp>(op);
        site && !site.getObserved() && !(onlyFree && site.getReplayed())) {
      mlir::Value value = valueFor(site, valueTypeOf(site), values);
      if (!value)
        continue;
      if (!site.getReplayed())
        site.setExact(true);
      site.setTrusted(false);
      site.getReplayedMutable().assign(value);
    } else if (auto point = llvm::dyn_cast<DeterministicOp>(op);
               point && point.getUnobserved() && !(onlyFree && point.getLike())) {
      replaceValue(point, values);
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
    return strict && sites.empty() && params.empty() && guide.empty()
               ? "needs sites=NAME, params=NAME or guide=FILE"
               : "";
  }

  void apply(ModelOp model) override {
    NamedEntries siteEntries(model, *sites);
    NamedEntries paramEntries(model, *params);
    replaySites(model, siteEntries, paramEntries);
    if (strict) {
      siteEntries.requireAllUsed();
      paramEntries.requireAllUsed();
    }
    if (guide.empty())
      return;
    auto linked = mlir::parseSourceFile<mlir::ModuleOp>(guide, &getContext());
    if (!linked)
      throw Error(ErrorKind::BadProgram, "the guide '" + guide + "' cannot be read");
    linkGuide(model, *linked);
  }
};

} // namespace
} // namespace ppl::ir
