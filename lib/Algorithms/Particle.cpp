#include "Algorithms/Particle.h"

#include "Algorithms/Broadcaster.h"
#include "Algorithms/SummedOut.h"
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
  if (isLooped(own) != isLooped(*site))
    ScanRecorder::current()->requireSteps("only one of the model and the guide has the site '" +
                                          own.name + "' in a scan");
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

bool isSummable(const Message &site) {
  return isLatent(site) && site.infer.enumerate && !site.infer.numSamples;
}

/// Gives a value to the marked sites that no handler inside has given one.
class Marked final : public StepBlindMessenger {
public:
  explicit Marked(std::function<Tensor(const Message &)> valueOf) : valueOf_(std::move(valueOf)) {}

  void processSample(Message &site) override {
    if (isSummable(site) && !site.value.defined())
      site.value = valueOf_(site);
  }

private:
  std::function<Tensor(const Message &)> valueOf_;
};

Trace traceOf(const Model &model, const Data &data) {
  return showLoopedSites(trace(model, {.graphType = GraphType::Dense}).getTrace(data));
}

Particle run(const Model &model, const Model &guide, const Data &data, bool enumerates,
             bool strict) {
  Particle particle;
  NameObserver names;
  particle.guide = traceOf(guide, data);
  // Any state will do here, and a draw of a chain would have to be made one step after another.
  const Marked firstStates([](const Message &site) {
    return !site.steps.empty() && site.fn.hasEnumerateSupport()
               ? select(site.fn.enumerateSupport(), 0, 0)
               : Tensor();
  });
  particle.model = traceOf(Handled(firstStates, replay(model, particle.guide)), data);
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

Particle enumerateParticle(const Model &model, const Model &guide, const Data &data,
                           const Particle &plain) {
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

Particle sumOutOfModel(const Model &model, const Trace &guide, const Data &data) {
  SummedOut summed;
  const Marked opener([&](const Message &site) { return summed.open(site); });
  const Trace sites = traceOf(Handled(opener, replay(model, guide)), data);
  summed.close();
  const SummedOut::Total total = summed.total(sites);
  Particle particle{guide, {}, total.log};
  const LoopedSitesShown shown;
  for (const Message &site : sites)
    if (!total.sites.contains(site.name))
      particle.model.addNode(site);
  return particle;
}

} // namespace

bool subsamples(const CondIndepStackFrame &plate) { return differ(plate.size, plate.fullSize); }

size_t sharedScans(const Message &a, const Message &b) {
  if (!isLooped(a))
    return 0;
  return std::ranges::mismatch(a.steps, b.steps, {}, rawNode, rawNode).in1 - a.steps.begin();
}

void refuse(const Message &site, ErrorKind kind, const std::string &cause) {
  throw Error(kind, cause, site.location).atSite(site.name);
}

Particle drawParticle(const Model &model, const Model &guide, const Data &data, bool strict) {
  return run(model, guide, data, /*enumerates=*/false, strict);
}

Loss enumerating(const ElboOptions &options, Tensor (*elboOf)(const Particle &)) {
  return averaged(options.particles, [=](const Model &model, const Model &guide, const Data &data) {
    ScanRecorder *recorder = ScanRecorder::current();
    const size_t scansBefore = recorder ? recorder->count() : 0;
    // A plain run shows which batch axes are taken, and has shapes that can be compared.
    const Particle plain = run(model, guide, data, /*enumerates=*/true, options.strict);
    auto isMarked = [](const Message &site) { return isLatent(site) && site.infer.enumerate; };
    if (recorder && recorder->mode() != ScanMode::Unrolled && recorder->count() > scansBefore &&
        recorder->path().empty() && std::ranges::none_of(plain.guide, isMarked) &&
        std::ranges::count_if(plain.model, isMarked) ==
            std::ranges::count_if(plain.model, isSummable))
      return -scoreElbo(sumOutOfModel(model, plain.guide, data));
    return -elboOf(enumerateParticle(model, guide, data, plain));
  });
}

Loss enumElboOfSingleValues(const ElboOptions &options) {
  return averaged(options.particles, [=](const Model &model, const Model &guide, const Data &data) {
    const Particle plain = run(model, guide, data, /*enumerates=*/true, options.strict);
    if (std::ranges::none_of(plain.guide, isSummable))
      return LossEstimate(-scoreElbo(sumOutOfModel(model, plain.guide, data)));
    return traceEnumElbo({.strict = false})(broadcasting(model), broadcasting(guide), data);
  });
}

Loss averaged(int64_t particles, Loss one) {
  requireOption(particles >= 1, "particles", particles, "at least 1");
  if (particles == 1)
    return one;
  return
      [particles, one = std::move(one)](const Model &model, const Model &guide, const Data &data) {
        const Data means = meanOfRuns(particles, [&] {
          const LossEstimate next = one(model, guide, data);
          return Data{{"_LOSS", next.value}}.merge(next.updates);
        });
        LossEstimate estimate(means.given("_LOSS"));
        for (const std::string &name : std::span(means.keys()).subspan(1))
          estimate.updates.set(name, means.given(name));
        return estimate;
      };
}

Tensor totalOf(const Message &site) { return sumOverSteps(site, site.logProbSum()); }

Tensor gradientOf(const Tensor &x) { return x - detach(x); }

} // namespace ppl::detail
