#include "Algorithms/Prediction/Prediction.h"

#include "Algorithms/Prediction/Relabel.h"
#include "Algorithms/Prediction/SurveyModel.h"
#include "Algorithms/RunRows.h"
#include "Data/DataEntries.h"
#include "JIT/Entries.h"
#include "JIT/Survey/Record.h"
#include "Tensor/Random/Streams.h"
#include "ppl/Effects/Effects.h"

#include <algorithm>

namespace ppl::detail {

namespace {

/// The values that the params have in the first draw, among those of other sites.
Data paramsOf(const Draws &draws) { return Data(draws.record().params()).merge(firstDraw(draws)); }

/// Draws that have no record may still have labels on their axes. The model shows which columns
/// index those axes, and so which labels the columns had.
FitFacts factsFromLabels(const Model &model, const Draws &draws, const Data &data) {
  NewRows rows(data, {});
  const Survey survey = surveyModel(model, rows, paramsOf(draws), /*strict=*/false);
  const AxisClasses axes(survey);
  FitFacts facts = factsOf(survey, axes);
  std::map<std::string, std::vector<std::string>> fitted;
  for (const auto &[site, classes] : axes.bySite)
    for (int64_t axis = 0; axis < std::ssize(classes); ++axis)
      for (const std::string &key : classes[axis]->columns)
        if (const std::vector<std::string> &labels = draws.labels(site, axis); !labels.empty())
          fitted[key] = labels;
  for (FitFacts::Entry &entry : facts.entries) {
    entry.labels = fitted[entry.key];
    entry.values = {};
    entry.digest.clear();
  }
  std::erase_if(facts.entries, [](const FitFacts::Entry &entry) {
    return entry.labels.empty() && entry.groups.empty();
  });
  return facts;
}

/// Predictions may be given back as draws, and must not meet the noise that made them.
uint64_t seedOf(const Draws &draws, uint64_t seed) {
  if (draws.size() == 0)
    return seedFor(Purpose::PriorPrediction, seed);
  const Data first = draws.draw(0);
  for (const std::string &site : first.keys())
    for (char digit : digestOf(first.given(site)))
      seed = mix(seed, digit);
  return seedFor(Purpose::Prediction, seed);
}

} // namespace

Prediction::Prediction(const Model &model, const Draws &draws, const Data &data,
                       const PredictOptions &options)
    : model_(model), draws_(draws), options_(options) {
  revealed(data);
  const Recording::Pause pause;
  const FitRecord &record = draws.record();
  rows_ = std::make_unique<NewRows>(!FitFacts::of(record).knowsModel() && !labelsOf(draws).empty()
                                        ? relabel(data, factsFromLabels(model, draws, data))
                                        : relabel(data, FitFacts::of(record)),
                                    record);
  survey_ = surveyModel(model, *rows_, paramsOf(draws), options.strict);
  const AxisClasses axes(survey_);
  labels_ = axes.labels;
  matches_ = matchSites(survey_, axes, draws, *rows_, options);
  history_ = findHistory(survey_, matches_);
}

Draws Prediction::replicates() {
  return run({model_, draws_, *rows_, matches_, history_, true, options_.logLikelihood});
}

Draws Prediction::logLikelihoods() {
  return run({model_, draws_, *rows_, matches_, history_, false, true, /*splitsEvents=*/true});
}

Draws Prediction::run(const PredictionPlan &plan) const {
  for (const std::string &key : rows_->absent())
    if (plan.logLikelihood && (!rows_->hasRecord() || rows_->fit().find(key)))
      throw rows_->missing(key).addNote("The log likelihood needs the values that were observed.");
  // A failure is explained on the thread that meets it, which has another current store.
  ParamStore &store = ParamStore::current();
  const Procedure procedure(
      [&](const Data &input, Procedure::Context &context) {
        auto scope = with(store);
        return predictOnce(plan, input, context);
      },
      rows_->data(),
      {.captured = rows_->captured(),
       .newData = rows_.get(),
       .scans = survey_.hasSteps() ? ScanMode::Unrolled : ScanMode::Loop});

  const std::vector<Draws::Chain> prior(1);
  const uint64_t seed = seedOf(draws_, options_.seed);
  std::vector<Draws::Chain> chains;
  bool stopped = false;
  for (const Draws::Chain &chain : draws_.size() > 0 ? draws_.chains() : prior) {
    const int64_t length = draws_.size() > 0 ? chain.size() : int64_t{options_.draws};
    const RowOptions each{.chain = static_cast<int>(chains.size()),
                          .progress = options_.progress,
                          .seed = seed,
                          .stopToken = options_.stopToken,
                          .threads = options_.threads};
    chains.push_back({.values = runRows(procedure, chain.values, length, each)});
    stopped |= chains.back().size() < length;
  }
  return Draws(std::move(chains), stopped).setLabels(labels_);
}

} // namespace ppl::detail
