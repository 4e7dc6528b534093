#include "Algorithms/Latents.h"
#include "Algorithms/Particle.h"
#include "Algorithms/Prediction/SurveyModel.h"
#include "Algorithms/RunRows.h"
#include "Algorithms/SummedOut.h"
#include "Effects/ControlFlow/StepNames.h"
#include "Inference/Options.h"
#include "JIT/Survey/Record.h"
#include "JIT/Survey/Strict.h"
#include "Tensor/Random/Streams.h"
#include "ppl/Algorithms/Svi.h"
#include "ppl/Effects/Effects.h"

#include <fmt/core.h>

#include <algorithm>

namespace ppl {

using namespace detail;

namespace {

/// Leaves open the sites that the guide leaves to enumeration, but for those that have been drawn.
class Opener : public StepBlindMessenger {
public:
  Opener(SummedOut &summed, const Data &drawn) : summed_(summed), drawn_(drawn) {}

  void processSample(Message &site) override {
    if (!isLatent(site) || site.done)
      return;
    if (!site.infer.enumerate)
      throw Error(ErrorKind::BadUsage,
                  "the site is latent in the model, but the guide lacks it; add it to the guide");
    site.value = drawn_.contains(site.name) ? drawn_.given(site.name) : summed_.open(site);
    site.done = true;
  }

private:
  SummedOut &summed_;
  const Data &drawn_;
};

Trace runModel(const Model &model, const Trace &guide, const Data &data, SummedOut &summed,
               const Data &drawn) {
  auto scope = with(trace(), Opener(summed, drawn), replay(guide));
  model(data);
  summed.close();
  return showLoopedSites(scope->trace());
}

/// A draw of the shared enumerated sites from their posterior, given the guide's draw of the rest.
Data drawShared(const Model &model, const Trace &guide, const Data &data, const Names &shared,
                Procedure::Context &context) {
  Data drawn;
  if (std::ranges::all_of(shared, [&](const std::string &name) { return guide.contains(name); }))
    return drawn;
  SummedOut summed;
  const Trace terms = runModel(model, guide, data, summed, drawn);
  return context.settle([&] {
    const Data states = summed.draw(terms);
    for (const std::string &name : shared)
      if (states.contains(name))
        drawn.set(name, states.given(name));
    return drawn;
  });
}

void requireFitted(const std::string &param, const ParamStore &store) {
  if (!store.contains(param))
    throw Error(ErrorKind::MissingKey,
                fmt::format("the param store has no '{}'; fit the guide with svi() first", param));
}

std::pair<FitRecord, AxisLabels> describeFit(const Model &model, const Model &guide,
                                             const Data &data, const ParamStore &store) {
  for (const std::string &name : sitesOf(guide, data, store, 0, /*wholePlates=*/true).paramNodes())
    requireFitted(name, store);
  const Recording::Pause pause;
  auto scope = with(ParamStore(store));
  NewRows rows(data, {});
  const Survey survey = surveyModel(model, rows, {}, /*strict=*/false);
  if (!rows.absent().empty())
    throw rows.missing(rows.absent().front());
  warnOfUnobserved(survey);
  const AxisClasses axes(survey);
  FitFacts facts = factsOf(survey, axes);
  for (const std::string &name : facts.params.keys())
    if (survey.find(name)->own.isTracked())
      requireFitted(name, store);
  return {std::move(facts).record(), axes.labels};
}

} // namespace

Draws drawFromGuide(const Model &model, const Model &guide, const Data &data,
                    const ParamStore &store, const GuideDrawOptions &options) {
  requireOption(options.draws >= 0, "draws", options.draws, "0 or more");
  const auto [record, labels] = describeFit(model, guide, data, store);
  auto drawOnce = [&, shared = record.sharedSites()](const Data &inputs,
                                                     Procedure::Context &context) {
    Stack::current().wholePlates = true;
    auto scope = with(ParamStore(store));
    const Trace own = showLoopedSites(trace(guide).getTrace(inputs));
    SummedOut summed;
    const Trace sites =
        runModel(model, own, inputs, summed, drawShared(model, own, inputs, shared, context));
    std::set<std::string> leftOut;
    for (const Message &site : sites)
      if (site.type == MessageType::Sample && summed.reads(site.value))
        leftOut.insert(plainName(site));
    return stackSites(sites, [&](const Message &site) {
      const bool counts = isLatent(site) || (site.type == MessageType::Sample &&
                                             site.kind == SiteKind::Deterministic);
      return counts && !leftOut.contains(plainName(site)) ? site.value : Tensor();
    });
  };
  Draws::Chain chain;
  if (options.draws > 0 && !options.stopToken.stop_requested())
    chain.values = runRows(Procedure(drawOnce, data, {}), {}, options.draws,
                           {.progress = options.progress,
                            .seed = seedFor(Purpose::GuideDraws, options.seed),
                            .stopToken = options.stopToken,
                            .threads = options.threads});
  const bool stopped = options.stopToken.stop_requested() && chain.size() < options.draws;
  return Draws({std::move(chain)}, stopped).setLabels(labels).setRecord(record);
}

} // namespace ppl
