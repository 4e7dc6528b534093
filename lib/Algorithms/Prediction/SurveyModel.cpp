#include "Algorithms/Prediction/SurveyModel.h"

#include "Distributions/Axes.h"
#include "Effects/ControlFlow/ScanRecorder.h"
#include "Effects/NameObserver.h"
#include "Effects/Site.h"
#include "JIT/Functions/NoisePlan.h"
#include "JIT/Functions/RecordedRun.h"
#include "JIT/Survey/Strict.h"
#include "ppl/Effects/Effects.h"

#include <algorithm>

namespace ppl::detail {

namespace {

class Blanks : public StepBlindMessenger {
public:
  Blanks(NewRows &rows, const Data &params, std::set<std::string> &observed)
      : rows_(rows), params_(params), observed_(observed) {}

  void processParam(Message &param) override {
    if (!param.value.defined() && params_.contains(param.name))
      param.value = params_.given(param.name);
  }

  void processSample(Message &site) override {
    if (site.kind != SiteKind::Random || (site.value.defined() && !site.isObserved))
      return;
    if (site.isObserved && isGiven(site, rows_))
      return;
    if (site.isObserved)
      observed_.merge(rows_.absentIn(site.value));
    site.value = ScanRecorder::current()->unknown(site.fn.dtype(),
                                                  replicateShape(site) + site.fn.eventShape());
  }

private:
  NewRows &rows_;
  const Data &params_;
  std::set<std::string> &observed_;
};

bool fits(const Message &site) {
  const Shape &shape = site.value.shape(), &event = site.fn.eventShape();
  if (shape.rank() < event.rank() || !compatible(shape.last(event.rank()), event))
    return false;
  const std::optional<Shape> batch =
      tryBroadcast(site.fn.batchShape(), shape.dropLast(event.rank()));
  return batch && std::ranges::none_of(site.condIndepStack, [&](const CondIndepStackFrame &plate) {
           return plate.dim && batch->rank() >= -*plate.dim &&
                  differ((*batch)[*plate.dim], plate.size);
         });
}

/// A stand-in is for what the model observes. Any other use of one would be a wrong number.
void checkAbsent(const Survey &survey, NewRows &rows, const std::set<std::string> &observed) {
  if (rows.absent().empty())
    return;
  // Only a run through the steps shows which sites a stand-in reaches by way of a scan.
  for (const ir::Scan &scan : survey.scans) {
    std::vector<Tensor> handedOn = scan.outputs;
    for (const Carry &carry : scan.loop.carries)
      handedOn.insert(handedOn.end(), {carry.init, carry.next});
    for (const Tensor &tensor : handedOn)
      if (!rows.absentIn(tensor).empty())
        ScanRecorder::current()->requireSteps("a scan hands on a value that the data lacks");
  }
  std::set<std::string> read;
  for (const Survey::Site &site : survey.sites) {
    // Factors and masks matter only to the log likelihood, which needs every observation anyway.
    if (site.kind == ir::Site::Kind::Factor)
      read.merge(rows.absentIn(site.own));
    else if (const auto keys = rows.absentIn(site.formula()); !keys.empty())
      throw rows.missing(*keys.begin()).atSite(site.name, site.location);
  }
  for (const std::string &key : rows.absent()) {
    // With a record, a key that the fit did not read is one that only picks a minibatch.
    const bool isExpected = rows.hasRecord() ? rows.fit().find(key) || !read.contains(key)
                                             : survey.find(key) != nullptr;
    if (!observed.contains(key) && !isExpected)
      throw rows.missing(key);
  }
}

Survey surveyOnce(const Model &model, NewRows &rows, const Data &params, bool strict) {
  RecordedRun run(rows.data(), rows.captured(), &rows);
  NoisePlan unused;
  NoisePlan::Recorder noise(unused);
  Stack::current().validates = false;
  Stack::current().wholePlates = true;
  NameObserver names;
  std::set<std::string> observed;
  TraceMessenger tracer;
  try {
    auto scope = with(tracer, Blanks(rows, params, observed));
    model(run.input);
  } catch (const Error &error) {
    // Most likely, the model has stumbled on a stand-in.
    for (const std::string &key : rows.absent())
      if (!observed.contains(key) && !rows.fit().find(key) && error.kind() != ErrorKind::MissingKey)
        throw rows.missing(key).addNote("Without it, the model fails: " + error.cause());
    throw;
  }
  const Trace sites = showLoopedSites(tracer.trace());
  Survey survey = Survey::of(sites, rows.data());
  checkAbsent(survey, rows, observed);
  if (strict) {
    names.requireMatched(sites);
    checkStrictly(survey);
  }
  return survey;
}

} // namespace

Shape replicateShape(const Message &site) {
  if (!site.value.defined() || !fits(site))
    return site.fn.batchShape();
  return broadcastShapes(site.fn.batchShape(), site.value.shape().dropLast(site.fn.eventRank()));
}

bool isGiven(const Message &site, NewRows &rows) {
  return site.value.defined() && fits(site) && rows.absentIn(site.value).empty();
}

Survey surveyModel(const Model &model, NewRows &rows, const Data &params, bool strict) {
  Survey survey;
  keepingScans([&](ScanRecorder &scans) {
    // The readers of a survey follow axes through the results of a scan, as they do in a program.
    scans.hideAllUnknownResults();
    survey = surveyOnce(model, rows, params, strict);
  });
  return survey;
}

} // namespace ppl::detail
