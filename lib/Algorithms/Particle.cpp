#include "Algorithms/Particle.h"

#include "Effects/ControlFlow/StepNames.h"
#include "Effects/NameObserver.h"
#include "Effects/Site.h"
#include "Inference/Options.h"
#include "JIT/Survey/Strict.h"
#include "ppl/Effects/Effects.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace ppl::detail {

namespace {

std::set<std::string> subsampledPlates(const Message &site) {
  std::set<std::string> names;
  for (const CondIndepStackFrame &plate : site.condIndepStack)
    if (subsamples(plate))
      names.insert(plate.name);
  return names;
}

void checkGuideSite(const Message &own, const Message *site) {
  if (own.isObserved)
    refuse(own, ErrorKind::BadUsage, "the guide observes the site; observe it in the model");
  const bool inModel = site && site->type == MessageType::Sample;
  if (own.infer.isAuxiliary) {
    if (inModel)
      refuse(own, ErrorKind::BadUsage,
             "the guide's site is auxiliary, but the model has it too; rename one of them");
    return;
  }
  if (!inModel)
    refuse(own, ErrorKind::BadUsage,
           "the guide has the site, but the model does not; check its name, or mark it with "
           "{.infer = {.isAuxiliary = true}}");
  if (!isLatent(*site))
    refuse(own, ErrorKind::BadUsage,
           "the guide draws the site, but it is not latent in the model; take it out of the guide");
  const Distribution &p = site->fn, &q = own.fn;
  if (!compatible(p.eventShape(), q.eventShape()) || !compatible(p.batchShape(), q.batchShape()))
    refuse(own, ErrorKind::ShapeMismatch,
           fmt::format("the guide has batch shape {} and event shape {}, but the model has {} and "
                       "{}; give the site the same plates and toEvent() in both",
                       q.batchShape().str(), q.eventShape().str(), p.batchShape().str(),
                       p.eventShape().str()));
  if (subsampledPlates(own) != subsampledPlates(*site))
    refuse(own, ErrorKind::BadPlate,
           "the site is in a subsampled plate in only one of the model and the guide; give it the "
           "same plates in both");
}

void checkGuided(const Message &site, bool enumerates) {
  if (!site.infer.enumerate)
    refuse(site, ErrorKind::BadUsage,
           "the site is latent in the model, but the guide lacks it; add it to the guide, observe "
           "it, or mark it for enumeration");
  if (!enumerates)
    refuse(site, ErrorKind::BadUsage,
           "the site is marked for enumeration, and the guide lacks it; use traceEnumElbo(), or "
           "add it to the guide");
}

/// A plate in the guide alone would not scale or subsample the model's sites.
void checkPlates(const Particle &particle) {
  std::set<std::string> plates;
  for (const Message &site : particle.model) {
    if (siteIsSubsample(site))
      plates.insert(plainName(site));
    for (const CondIndepStackFrame &plate : site.condIndepStack)
      plates.insert(plate.name);
  }
  for (const Message &own : particle.guide)
    if (siteIsSubsample(own) && !plates.contains(plainName(own)))
      refuse(own, ErrorKind::BadPlate,
             "the guide has this plate, but the model does not; give both the same plates");
}

Particle run(const Model &model, const Model &guide, const Data &data, bool enumerates,
             bool strict) {
  Particle particle;
  NameObserver names;
  const TraceOptions dense{.graphType = GraphType::Dense};
  particle.guide = trace(guide, dense).getTrace(data);
  particle.model = trace(replay(model, particle.guide), dense).getTrace(data);
  // A misspelt name is the cause of whatever else does not fit.
  if (strict)
    names.requireMatched(particle.model);
  auto isRandom = [](const Message *site) {
    return site && hasTerm(*site) && !siteIsFactor(*site);
  };
  for (const Message &own : particle.guide)
    if (isRandom(&own) && !particle.model.contains(own.name))
      checkGuideSite(own, nullptr);
  // In the model's order, since a value of the wrong shape spoils the sites after it.
  for (const Message &site : particle.model)
    if (const Message *own = particle.guide.find(site.name); isRandom(own))
      checkGuideSite(*own, &site);
    else if (isLatent(site))
      checkGuided(site, enumerates);
  if (strict) {
    checkPlates(particle);
    for (const Trace *sites : {&particle.model, &particle.guide})
      checkStrictly(Survey::of(*sites, data));
  }
  return particle;
}

/// One run gives the expectation that a run for each value would.
class AllAtOnce : public Messenger {
public:
  void processSample(Message &message) override {
    if (message.infer.enumerate)
      message.infer.enumerate = Enumerate::Parallel;
  }
};

} // namespace

bool subsamples(const CondIndepStackFrame &plate) { return differ(plate.size, plate.fullSize); }

void refuse(const Message &site, ErrorKind kind, const std::string &cause) {
  throw Error(kind, cause, site.location).atSite(site.name);
}

Particle drawParticle(const Model &model, const Model &guide, const Data &data, bool strict) {
  return run(model, guide, data, /*enumerates=*/false, strict);
}

Particle enumerateParticle(const Model &model, const Model &guide, const Data &data, bool strict) {
  // A plain run shows which batch axes are taken, and has shapes that can be compared.
  const Particle plain = run(model, guide, data, /*enumerates=*/true, strict);
  int64_t rank = 0;
  for (const Trace *trace : {&plain.guide, &plain.model})
    for (const Message &site : *trace)
      if (hasTerm(site))
        rank = std::max({rank, site.logProb().rank(), plateShape(site).rank()});

  Particle particle;
  {
    auto scope = with(trace(), enumerate(-1 - rank), AllAtOnce());
    guide(data);
    particle.guide = scope->trace();
  }
  auto scope = with(trace(), enumerate(), AllAtOnce(), replay(particle.guide));
  model(data);
  particle.model = scope->trace();
  return particle;
}

Loss averaged(int64_t particles, Loss one) {
  requireOption(particles >= 1, "particles", particles, "at least 1");
  if (particles == 1)
    return one;
  return [particles, one = std::move(one)](const Model &model, const Model &guide,
                                           const Data &data) {
    LossEstimate total(0.0);
    for (int64_t i = 0; i < particles; ++i) {
      const LossEstimate next = one(model, guide, data);
      total.value += next.value / particles;
      for (const std::string &name : next.updates.keys())
        total.updates.set(name, (total.updates.contains(name) ? total.updates.given(name) : 0.0) +
                                    next.updates.given(name) / particles);
    }
    return total;
  };
}

Tensor gradientOf(const Tensor &x) { return x - detach(x); }

} // namespace ppl::detail
