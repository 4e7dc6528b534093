//   %s = ppl.sample "s" from %d    =>    %u = ppl.input "s"
//                                        %s = ppl.sample "s" from %d replayed(exp %u) trusted
//                                        ppl.factor "log Jacobian of s" (%u)

#include "Dialect/PPL/IR/SiteShapes.h"
#include "Dialect/PPL/Transforms/Rewrite.h"
#include "Distributions/Families/SiteFamilies.h"
#include "Tensor/Graph/Node.h"
#include "ppl/Distributions/Transform.h"
#include "ppl/Tensor/Shaping.h"

namespace ppl::ir {

namespace {

class Unconstrainer : public Emitter {
public:
  Unconstrainer(mlir::MLIRContext *context, const UnconstrainOptions &options)
      : Emitter(context), options_(options) {}

  Tensor site(const Site &old) override {
    if (!old.isFree() || old.isEnumerated())
      return Emitter::site(old);
    Site site = old;
    bool isParam = site.kind == Site::Kind::Param;
    if (isParam && !options_.freeParams)
      site.given = site.own;
    else if (auto point = isParam ? std::nullopt : site.fn.point())
      site.given = *point;
    else
      makeCoordinates(site, options_.jacobian && !isParam);
    site.result = makeResult(site, old.result.dtype());
    return Emitter::site(site);
  }

private:
  void makeCoordinates(Site &site, bool jacobian) {
    if (site.fn.defined() && core::isSubsample(site.fn))
      throw Error(
          ErrorKind::DiscreteLatent,
          "the plate draws a random subsample, so the log density would be random too; give "
          "it its indices, as .subsample or by replay");
    if (site.support->isDiscrete())
      throw Error(
          ErrorKind::DiscreteLatent,
          std::string("the site is discrete and has no value, so there is no gradient by it; ") +
              (site.fn.hasEnumerateSupport()
                   ? "have it summed out with {.infer = {.enumerate = Enumerate::Parallel}}, "
                     "configEnumerate or --ppl-config-enumerate, "
                   : "") +
              "observe it with condition, or give it a value with replay");
    const Shape &shape = site.result.shape();
    if (!options_.bijections) {
      site.given = declare(site.name, shape);
      return;
    }
    Transform bijection = bijectTo(*site.support);
    Tensor free = declare(site.name, bijection.inverseShape(shape));
    site.given = expand(bijection.forward(free), shape);
    site.trusted = true;
    if (jacobian)
      Emitter::site({.kind = Site::Kind::Factor,
                     .name = "log Jacobian of " + site.name,
                     .location = site.location,
                     .own = bijection.logDetJacobian(free)});
  }

  /// An input for all steps of the scans that are open, at the present one.
  Tensor declare(const std::string &name, const Shape &shape) {
    return atSteps(input(name, makeUnknown(DType::Real, stepShape(loops()) + shape)), loops());
  }

  UnconstrainOptions options_;
};

} // namespace

#define GEN_PASS_DEF_UNCONSTRAIN
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

struct UnconstrainPass : impl::UnconstrainBase<UnconstrainPass> {
  using Base::Base;

  void runOnOperation() override {
    if (mlir::failed(rewriteModels<Unconstrainer>(
            getOperation(), UnconstrainOptions{bijections, freeParams, jacobian})))
      signalPassFailure();
  }
};

} // namespace
} // namespace ppl::ir
