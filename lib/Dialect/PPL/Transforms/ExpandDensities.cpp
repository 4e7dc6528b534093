//   ppl.sample "y" from Normal(%loc, %scale) observed(%y)
//     =>    ppl.check parameter (%scale > 0)
//           ppl.factor "y" (-((%y - %loc) / %scale)^2 / 2 - log %scale - c)

#include "Dialect/PPL/Transforms/Rewrite.h"
#include "Dialect/PPL/Transforms/SiteDensity.h"
#include "ppl/Tensor/Elementwise.h"

namespace ppl::ir {

namespace {

class Expander : public Emitter {
public:
  using Emitter::Emitter;

  Tensor site(const Site &site) override {
    if (site.isFree())
      throw Error(ErrorKind::BadProgram,
                  site.enumerate ? "the site has no value; run --ppl-enumerate first"
                                 : "the site has no value; run --ppl-unconstrain first");
    if (site.kind != Site::Kind::Sample && site.kind != Site::Kind::Factor)
      return site.result;
    SiteDensity density = expandSite(site);
    for (const Check &condition : density.checks)
      check(condition);
    Site factor = site;
    factor.kind = Site::Kind::Factor;
    factor.own = site.subtracted ? -density.terms : density.terms;
    factor.subtracted = false;
    factor.given = factor.result = Tensor();
    Emitter::site(factor);
    return site.result;
  }
};

} // namespace

#define GEN_PASS_DEF_EXPANDDENSITIES
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

struct ExpandDensitiesPass : impl::ExpandDensitiesBase<ExpandDensitiesPass> {
  using Base::Base;

  void runOnOperation() override {
    if (mlir::failed(rewriteModels<Expander>(getOperation())))
      signalPassFailure();
  }
};

} // namespace
} // namespace ppl::ir
