#include "Algorithms/Expectations.h"
#include "Algorithms/Particle.h"
#include "Distributions/Guards.h"
#include "Effects/Site.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

namespace ppl {

using namespace detail;

namespace {

/// The closed forms hold a site's prior fixed while the site varies, which is right only if what
/// the prior depends on was drawn first.
void checkMeanField(const Particle &particle) {
  const Message *previous = nullptr;
  for (const Message &own : particle.guide) {
    if (!isLatent(own))
      continue;
    if (!own.fn.hasRsample())
      refuse(own, ErrorKind::Unsupported,
             "traceMeanFieldElbo() needs a distribution with rsample(); use traceGraphElbo() or "
             "traceEnumElbo()");
    const Message *site = particle.model.find(own.name);
    if (site && previous && site < previous)
      refuse(own, ErrorKind::BadUsage,
             fmt::format("the guide draws the site after '{}', and the model before; "
                         "traceMeanFieldElbo() needs the same order in both",
                         previous->name));
    // Sites that share a scan in only one of the two come in another order, step by step.
    if (site && previous &&
        sharedScans(*site, *previous) != sharedScans(own, particle.guide[previous->name]))
      ScanRecorder::current()->requireSteps(
          "the model and the guide do not have their sites in the same scans");
    previous = site ? site : previous;
  }
}

/// totalOf(), with the mean of the log density in its place.
Tensor weighted(const Message &site, const Tensor &expectation) {
  const Tensor terms = guarded(conjunction(site.fn.requirements(site.mask)), expectation);
  return sumOverSteps(
      site, sum(scaledAt(site, site.mask.defined() ? where(site.mask, terms, 0.0) : terms)));
}

/// The model's term of a site less the guide's.
Tensor difference(const Message &site, const Message &own) {
  const Tensor prior = expectedLogDensity(own.fn, site.fn);
  if (!prior.defined())
    return totalOf(site) - totalOf(own);
  return weighted(site, inStepsOf(site, own, prior)) -
         weighted(own, expectedLogDensity(own.fn, own.fn));
}

} // namespace

Loss traceMeanFieldElbo(ElboOptions options) {
  return averaged(options.particles, [=](const Model &model, const Model &guide, const Data &data) {
    const Particle particle = drawParticle(model, guide, data, options.strict);
    checkMeanField(particle);
    Tensor elbo = 0.0;
    for (const Message &site : particle.model)
      if (hasTerm(site))
        elbo += isLatent(site) ? difference(site, particle.guide[site.name]) : totalOf(site);
    for (const Message &own : particle.guide)
      if (hasTerm(own) && own.infer.isAuxiliary)
        elbo -= totalOf(own);
    return -elbo;
  });
}

} // namespace ppl
