//   %p = ppl.param "p" (%own)    =>    %p = ppl.sample "p" from %prior

#include "Dialect/PPL/IR/SiteShapes.h"
#include "Dialect/PPL/Transforms/Handlers/CallSyntax.h"
#include "Dialect/PPL/Transforms/Handlers/HandlerPass.h"

namespace ppl::ir {

#define GEN_PASS_DEF_LIFT
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

class LiftPass : public HandlerPass<impl::LiftBase<LiftPass>> {
public:
  using HandlerPass::HandlerPass;

private:
  std::string findMisuse() const override {
    return prior.empty() ? "needs prior={Family(name=value, ...)}" : "";
  }

  void apply(ModelOp model) override {
    if (strict)
      requireSites(model, *params, "param",
                   [](mlir::Operation *op) { return llvm::isa<ParamOp>(op); });
    Distribution fn;
    rewriteSites(model, [&](Emitter &emitter, Site site) {
      if (site.kind == Site::Kind::Param &&
          (params.empty() || llvm::is_contained(params, site.name))) {
        if (!fn.defined())
          fn = parseDistribution(prior, emitter);
        site.kind = Site::Kind::Sample;
        site.fn = fn;
        site.own = {};
        site.exact = false;
        site.widens |= !strict;
        resolveShapes(site);
        site.result = makeResult(site, DType::Real);
      }
      return emitter.site(site);
    });
  }
};

} // namespace
} // namespace ppl::ir
