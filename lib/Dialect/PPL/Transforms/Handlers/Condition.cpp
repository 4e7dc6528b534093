//   %y = ppl.sample "y" from %d    =>    %y = ppl.sample "y" from %d observed(%value) exact

#include "Dialect/PPL/Transforms/Handlers/HandlerPass.h"
#include "Effects/Missing.h"
#include "ppl/Tensor/Elementwise.h"

namespace ppl::ir {

bool replaceValue(DeterministicOp site, ValueSource values) {
  mlir::Value value = valueFor(site, site.getType(), values);
  if (!value)
    return false;
  if (!site.getLike())
    site.getLikeMutable().assign(site.getValue());
  site.getValueMutable().assign(value);
  return true;
}

void conditionSites(ModelOp model, ValueSource values) {
  for (mlir::Operation *op : sitesOf(model)) {
    if (auto site = llvm::dyn_cast<SampleOp>(op)) {
      mlir::Value value = valueFor(site, valueTypeOf(site), values);
      if (!value)
        continue;
      // The users of a free site were traced with the distribution's shape, so the value needs it.
      if (!site.getObserved() && !site.getReplayed())
        site.setExact(true);
      site.setTrusted(false);
      site.getReplayedMutable().clear();
      site.getObservedMutable().assign(value);
    } else if (auto site = llvm::dyn_cast<DeterministicOp>(op)) {
      if (replaceValue(site, values))
        site.setUnobserved(false);
    }
  }
}

#define GEN_PASS_DEF_CONDITION
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

class ConditionPass : public HandlerPass<impl::ConditionBase<ConditionPass>> {
public:
  using HandlerPass::HandlerPass;

private:
  std::string findMisuse() const override {
    return strict && sites.empty() && !skipMissing ? "needs sites=NAME" : "";
  }

  void apply(ModelOp model) override {
    NamedEntries entries(model, *sites);
    conditionSites(model, entries);
    if (strict)
      entries.requireAllUsed();
    if (skipMissing)
      rewriteSites(model, [](Emitter &emitter, Site site) {
        if (site.observed)
          site.masks.push_back(!core::findGaps(site.fn, site.given));
        return emitter.site(site);
      });
  }
};

} // namespace
} // namespace ppl::ir
