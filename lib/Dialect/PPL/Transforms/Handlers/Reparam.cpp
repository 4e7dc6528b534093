//   %x = ppl.sample "x" from Normal(%loc, %scale)
//     =>    %z = ppl.sample "x_decentered" from Normal(0, 1)
//           %x = ppl.deterministic "x" (%loc + %scale * %z)

#include "ppl/Effects/Reparam.h"

#include "Dialect/PPL/IR/SiteShapes.h"
#include "Dialect/PPL/Transforms/Handlers/HandlerPass.h"
#include "Effects/Stack.h"

namespace ppl::ir {

namespace {

/// Rewrites one site with the handler's own reparameterisers, and writes out the sites that they
/// ask for. Those are in the plates of the first, and have its scales and masks.
class SiteRewriter : public Messenger {
public:
  SiteRewriter(Emitter &emitter, const Site &site, const ReparamConfig &config)
      : emitter_(emitter), site_(site), config_(config) {}

  Tensor run() {
    Message message{.isObserved = site_.observed,
                    .name = site_.name,
                    .location = site_.location,
                    .fn = site_.fn,
                    .value = site_.given};
    Reparam rewrite = config_.find(message);
    ReparamResult result;
    if (rewrite) {
      core::FreshStack fresh;
      auto scope = with(*this);
      result = rewrite(message);
    }
    if (!rewrite || result.fn.defined())
      return emitter_.site(site_);
    return write({.kind = Site::Kind::Deterministic,
                  .name = site_.name,
                  .plates = site_.plates,
                  .own = result.value});
  }

  void processSample(Message &message) override {
    Site site = site_;
    site.name = message.name;
    site.fn = message.fn;
    site.given = message.value;
    site.observed = message.isObserved;
    site.exact = site.trusted = false;
    resolveShapes(site);
    site.result = makeResult(site, DType::Real);
    message.value = SiteRewriter(emitter_, site, config_).run();
    message.done = message.stop = true;
  }

  void processParam(Message &message) override {
    message.value = write({.kind = Site::Kind::Param,
                           .name = message.name,
                           .support = message.constraint,
                           .own = message.init()});
  }

private:
  Tensor write(Site site) {
    site.location = site_.location;
    site.result = makeResult(site, DType::Real);
    return emitter_.site(site);
  }

  Emitter &emitter_;
  const Site &site_;
  const ReparamConfig &config_;
};

} // namespace

#define GEN_PASS_DEF_REPARAM
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

class ReparamPass : public HandlerPass<impl::ReparamBase<ReparamPass>> {
public:
  using HandlerPass::HandlerPass;

private:
  std::string findMisuse() const override {
    if (strategy != "loc-scale" && strategy != "transform" && strategy != "auto")
      return "needs strategy=loc-scale, transform or auto";
    if (centered.hasValue() && !(parseReal(centered) >= 0 && parseReal(centered) <= 1))
      return "needs centered to be from 0 to 1, not '" + centered + "'";
    return strict && sites.empty() && strategy != "auto" ? "needs sites=NAME, or strategy=auto"
                                                         : "";
  }

  void apply(ModelOp model) override {
    if (strict)
      requireSites(model, *sites, "sample site",
                   [](mlir::Operation *op) { return llvm::isa<SampleOp>(op); });
    bool isFixed = centered.hasValue();
    ReparamConfig config([&](const Message &site) -> ppl::Reparam {
      if (!llvm::is_contained(sites, site.name) && !(sites.empty() && strategy == "auto"))
        return {};
      if (strategy == "auto")
        return (isFixed ? AutoReparam(parseReal(centered)) : AutoReparam())(site);
      if (strategy == "transform")
        return TransformReparam();
      return isFixed ? LocScaleReparam(parseReal(centered)) : LocScaleReparam();
    });
    rewriteSites(model, [&](Emitter &emitter, const Site &site) {
      return site.kind == Site::Kind::Sample ? SiteRewriter(emitter, site, config).run()
                                             : emitter.site(site);
    });
  }
};

} // namespace
} // namespace ppl::ir
