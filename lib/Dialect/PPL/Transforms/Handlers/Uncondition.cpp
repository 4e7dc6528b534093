//   %y = ppl.sample "y" from %d observed(%value)    =>    %y = ppl.sample "y" from %d

#include "Dialect/PPL/IR/SiteShapes.h"
#include "Dialect/PPL/Transforms/Handlers/HandlerPass.h"

namespace ppl::ir {

#define GEN_PASS_DEF_UNCONDITION
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

class UnconditionPass : public HandlerPass<impl::UnconditionBase<UnconditionPass>> {
public:
  using HandlerPass::HandlerPass;

private:
  std::string findMisuse() const override { return ""; }

  void apply(ModelOp model) override {
    rewriteSites(model, [](Emitter &emitter, Site site) {
      site.unobserved = site.kind == Site::Kind::Deterministic;
      if (site.observed || (site.kind == Site::Kind::Deterministic && site.given.defined())) {
        site.given = {};
        site.observed = site.exact = site.trusted = false;
        site.result = makeResult(site, site.result.dtype());
      }
      return emitter.site(site);
    });
  }
};

} // namespace
} // namespace ppl::ir
