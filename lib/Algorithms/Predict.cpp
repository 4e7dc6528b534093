#include "ppl/Algorithms/Predict.h"

#include "Algorithms/RunRows.h"
#include "Effects/Steps.h"
#include "Inference/Options.h"
#include "Tensor/Failure.h"
#include "ppl/Effects/Effects.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

#include <set>

namespace ppl {

using namespace detail;

namespace {

/// The values of one posterior draw, each of which becomes an argument when a site first needs it.
class OneDraw {
public:
  OneDraw(const Draws &draws, const Names &resample, const Procedure::Declare &declare)
      : example_(draws.size() > 0 ? draws.draw(0) : Data()), resample_(resample),
        declare_(declare) {}

  /// Undefined if the site is to be drawn.
  Tensor valueFor(const Message &site) {
    latents.insert(site.name);
    if (resample_.contains(site.name) || !example_.contains(site.name))
      return {};
    auto [entry, isNew] = values_.try_emplace(site.name);
    if (const Tensor like = example_.given(site.name); isNew)
      entry->second = Data{{site.name, cast(declare_(site.name, like.shape()), like.dtype())}};
    Tensor value = entry->second.valueFor(site);
    if (!compatible(value.shape(), site.fn.shape()))
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("a draw has the shape {}, but for this data the site has {}; name it "
                              "in resample to draw it from its prior",
                              value.shape().str(), site.fn.shape().str()));
    return value;
  }

  bool gives(std::string_view name) const { return values_.contains(std::string(name)); }
  bool resamples(const std::string &name) const { return resample_.contains(name); }

  /// The latent sites that have been met.
  std::set<std::string> latents;

private:
  Data example_;
  const Names &resample_;
  const Procedure::Declare &declare_;
  std::map<std::string, SiteValues> values_;
};

class Predictor : public Messenger {
public:
  Predictor(OneDraw &draw, bool observes) : draw_(draw), observes_(observes) {}

  void processSample(Message &site) override {
    if (site.kind != SiteKind::Random)
      return;
    if (site.isObserved && !observes_) {
      site.isObserved = site.done = false;
      site.value = {};
    } else if (!site.value.defined()) {
      site.value = draw_.valueFor(site);
      if (observes_ && !site.value.defined() && !draw_.resamples(site.name))
        throw Error(ErrorKind::MissingKey,
                    "the log likelihood needs this latent, but there are no draws of it; have "
                    "enumerated sites drawn too, or name it in resample");
    }
  }

private:
  OneDraw &draw_;
  bool observes_;
};

Trace traceUnder(const Model &model, const Data &data, OneDraw &draw, bool observes) {
  TraceMessenger tracer;
  auto scope = with(tracer, Predictor(draw, observes));
  model(data);
  return tracer.getTrace();
}

void addLogLikelihoods(const Trace &trace, Data &results) {
  const Data terms = stackSites(trace, [](const Message &site) {
    const bool isObservation =
        site.type == MessageType::Sample && site.kind == SiteKind::Random && site.isObserved;
    return isObservation ? site.unscaledLogProb() : Tensor();
  });
  if (terms.empty())
    throw Error(ErrorKind::BadUsage, "the model observes nothing, so it has no log likelihood");
  for (const std::string &name : terms.keys()) {
    const std::string own = name + "_log_lik";
    if (results.contains(own))
      throw Error(ErrorKind::DuplicateSite, "the log likelihood of '" + name + "' needs this name")
          .atSite(own);
    results.set(own, terms.given(name));
  }
}

Data predictOnce(const Model &model, const Draws &draws, const PredictOptions &options,
                 const Data &data, const Procedure::Declare &declare) {
  OneDraw draw(draws, options.resample, declare);
  Data results = stackSites(traceUnder(model, data, draw, false), [&](const Message &site) {
    const bool isNew = site.kind == SiteKind::Random && !draw.gives(plainName(site));
    return site.type == MessageType::Sample && (isNew || site.kind == SiteKind::Deterministic)
               ? site.value
               : Tensor();
  });
  const std::vector<std::string> latents(draw.latents.begin(), draw.latents.end());
  for (const std::string &name : options.resample)
    if (!draw.latents.contains(name))
      throw Error(ErrorKind::UnknownSite,
                  fmt::format("resample names '{}', which is no latent site of the model{}", name,
                              suggestNearest(name, latents)));
  if (draws.size() > 0 &&
      std::ranges::none_of(latents, [&](const std::string &name) { return draws.contains(name); }))
    throw Error(ErrorKind::UnknownSite, "the draws have none of the model's latent sites");
  if (options.logLikelihood)
    addLogLikelihoods(traceUnder(model, data, draw, true), results);
  if (results.empty())
    throw Error(ErrorKind::BadUsage, "the draws have every site, so there is nothing to predict");
  return results;
}

Draws predictChains(const Model &model, const Draws &draws, const std::vector<int64_t> &lengths,
                    const Data &data, const PredictOptions &options) {
  // A failure is explained on the thread that meets it, which has another current store.
  ParamStore &store = ParamStore::current();
  const Procedure procedure(
      [&](const Data &inside, const Procedure::Declare &declare) {
        auto scope = with(store);
        return predictOnce(model, draws, options, inside, declare);
      },
      data,
      {.captured = data.empty() ? Recording::Captured::MustAgree : Recording::Captured::Replaced});
  std::vector<Draws::Chain> chains;
  bool stopped = false;
  for (size_t chain = 0; chain < lengths.size(); ++chain) {
    const Data arguments = draws.size() > 0 ? draws.chains()[chain].values : Data();
    Draws::Chain &made = chains.emplace_back();
    made.values = runRows(procedure, arguments, lengths[chain],
                          {.chain = static_cast<int>(chain),
                           .progress = options.progress,
                           .seed = options.seed,
                           .stopToken = options.stopToken,
                           .threads = options.threads});
    stopped |= made.size() < lengths[chain];
  }
  return Draws(std::move(chains), stopped);
}

} // namespace

Draws predict(const Model &model, const Draws &draws, const Data &data,
              const PredictOptions &options) {
  if (draws.size() == 0)
    throw Error(ErrorKind::BadUsage, "there are no draws to predict from");
  std::vector<int64_t> lengths;
  for (const Draws::Chain &chain : draws.chains())
    lengths.push_back(chain.size());
  return predictChains(model, draws, lengths, data, options);
}

Draws predict(const Model &model, const Data &data, const PredictOptions &options) {
  requireOption(options.draws >= 1, "draws", options.draws, "at least 1");
  return predictChains(model, {}, {options.draws}, data, options);
}

} // namespace ppl
