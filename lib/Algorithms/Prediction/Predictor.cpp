// A prediction runs the model up to twice. The first run leaves the enumerated sites open, to score
// the observations and to infer those sites. The second gives every site a value, and replicates
// the observed ones. What the first has drawn from a prior, the second keeps.

#include "Algorithms/Prediction/Predictor.h"

#include "Algorithms/Particle.h"
#include "Algorithms/Prediction/SummedOut.h"
#include "Algorithms/Prediction/SurveyModel.h"
#include "Distributions/Axes.h"
#include "Distributions/Families/Wrappers.h"
#include "Effects/ControlFlow/StepNames.h"
#include "Effects/Missing.h"
#include "Effects/Site.h"
#include "Effects/Stack.h"
#include "Tensor/Graph/Walks.h"
#include "ppl/Effects/Effects.h"

#include <fmt/core.h>

#include <algorithm>

namespace ppl::detail {

namespace {

using Source = Match::Source;

/// The values that the runs for one draw share.
class Values {
public:
  Values(const PredictionPlan &plan, const Procedure::Declare &declare)
      : plan_(plan), example_(firstDraw(plan.draws)), declare_(declare) {}

  /// Undefined if the fit does not have it.
  Tensor param(const std::string &name) {
    if (example_.contains(name))
      return argument(name);
    const Data &params = plan_.rows.fit().params;
    return params.contains(name) ? params.given(name) : Tensor();
  }

  /// A draw from a site's distribution, which is the same in both runs unless a state decides it.
  Tensor fresh(const Message &site) {
    const std::string name = tracedName(site);
    if (const auto known = fresh_.find(name); known != fresh_.end())
      return known->second;
    Tensor value = draw({.fn = site.fn.expand(replicateShape(site)), .mask = site.mask});
    if (!summed.reads(value))
      fresh_[name] = value;
    return value;
  }

  Tensor latent(const Message &site, const Match &match) {
    const size_t depth = site.steps.size();
    bool isKnown = match.source != Source::Prior;
    for (size_t i = 0; i < depth && isKnown; ++i)
      isKnown = match.places[i][site.steps[i].item<int64_t>()] != newPlace;
    if (!isKnown)
      return fresh(site);

    Tensor value =
        match.source == Source::Draws ? argument(site.name) : inferred.given(tracedName(site));
    for (size_t i = 0; i < depth && match.source == Source::Draws; ++i)
      value = value[site.steps[i]];
    Tensor isFitted;
    for (int64_t axis = 0; axis < value.rank(); ++axis) {
      const std::vector<int64_t> &places = match.places[depth + axis];
      const bool isKept = std::ranges::count(places, newPlace) == 0;
      if (isKept && value.size(axis).peek() == std::ssize(places) &&
          std::ranges::adjacent_find(places, std::greater_equal()) == places.end())
        continue;
      const Tensor positions = tensor(
          places, Shape(std::vector<int64_t>(value.rank(), 1)).with(axis, std::ssize(places)));
      value = gather(value, axis, maximum(positions, 0));
      if (!isKept)
        isFitted = isFitted.defined() ? isFitted & (positions >= 0) : positions >= 0;
    }
    return isFitted.defined() ? where(isFitted, value, fresh(site)) : value;
  }

  SummedOut summed;
  Data inferred;

private:
  Tensor argument(const std::string &name) {
    Tensor &value = arguments_[name];
    if (const Tensor like = example_.given(name); !value.defined())
      value = cast(declare_(name, like.shape()), like.dtype());
    return value;
  }

  const PredictionPlan &plan_;
  Data example_;
  const Procedure::Declare &declare_;
  std::map<std::string, Tensor> arguments_, fresh_;
};

/// Whether each event of an observed value is NaN, or an undefined tensor if none can be.
Tensor gapsOf(const Message &site) {
  if (site.value.dtype() != DType::Real)
    return {};
  Tensor gaps = findGaps(site.fn, site.value);
  return gaps.isAbstract() || any(valueOf(gaps)).item<bool>() ? gaps : Tensor();
}

/// What the two runs do alike. Each leaves in `nodes` the sites that it has something to say of.
class Run : public Messenger {
public:
  Run(const PredictionPlan &plan, Values &values) : plan(plan), values(values) {}

  void processParam(Message &param) override {
    if (!param.value.defined())
      param.value = values.param(param.name);
  }

  void processSample(Message &site) override {
    if (site.kind == SiteKind::Random && site.isObserved) {
      observed(site);
      // Its value may be a placeholder of the user's, so only the log likelihood checks it.
      site.done = site.stop = true;
    } else if (site.kind == SiteKind::Random && !site.value.defined()) {
      latent(site, plan.matches.at(site.name));
    } else if (site.kind != SiteKind::PlateIndices) {
      other(site);
    }
  }

  Trace nodes;

protected:
  virtual void observed(Message &site) = 0;
  virtual void latent(Message &site, const Match &match) = 0;
  /// A factor, a deterministic site, or a latent to which a handler has given a value.
  virtual void other(const Message &site) = 0;

  void add(Message node) {
    node.name = tracedName(node);
    nodes.addNode(std::move(node));
  }

  /// The given value of an observed site, and its replicate wherever none is given.
  Tensor passed(const Message &site) {
    if (!isGiven(site, plan.rows))
      return values.fresh(site);
    const Tensor gaps = gapsOf(site);
    if (!gaps.defined())
      return site.value;
    const Tensor replicate = values.fresh(site);
    return cast(where(withTrailingAxes(gaps, site.fn.eventRank()), replicate, site.value),
                replicate.dtype());
  }

  const PredictionPlan &plan;
  Values &values;
};

class Scorer final : public Run {
public:
  using Run::Run;

  /// The log likelihood of each observed site and each factor.
  Data logLikelihoods() {
    const Data summed = values.summed.pointwise();
    const Data terms = stackSites(nodes, [&](const Message &site) {
      if (!site.isObserved)
        return Tensor();
      if (!summed.contains(site.name))
        return termsOf(site);
      return where(site.mask.defined() ? site.mask : true, summed.given(site.name), 0.0);
    });
    if (terms.empty())
      throw Error(ErrorKind::BadUsage, "the model observes nothing, so it has no log likelihood");
    std::vector<Tensor> roots;
    for (const std::string &name : terms.keys())
      roots.push_back(resolved(terms.given(name)));
    for (const Tensor &tensor : topologicalOrder(roots))
      if (const auto site = lacking_.find(rawNode(tensor)); site != lacking_.end())
        refuse(site->second, ErrorKind::MissingKey,
               "the log likelihood needs this latent, but there are no draws of it; name it in "
               "resample to draw it from its prior");
    return terms;
  }

private:
  Tensor termsOf(Message site) const {
    const int64_t independent = site.fn.eventRank() - withoutWrappers(site.fn).eventRank();
    if (plan.splitsEvents && site.fn.batchShape().empty() && site.steps.empty() && independent > 0)
      site.fn = withoutMasks(site.fn).toEvent(-independent);
    return site.unscaledLogProb();
  }

  void observed(Message &site) override {
    if (isGiven(site, plan.rows))
      score(site);
    else if (plan.logLikelihood)
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("the log likelihood needs a value of shape {}, but the one given has "
                              "{}; read it from the data, so that it follows the rows",
                              site.fn.shape().str(), site.value.shape().str()));
    site.value = passed(site);
  }

  void checkFollowsData(const Message &site) const {
    const Data &data = plan.rows.data();
    if (site.steps.empty() && !site.value.isTracked() && data.contains(site.name) &&
        !plan.rows.fit().find(site.name) && !sameValue(site.value, valueOf(data[site.name])))
      throw Error(ErrorKind::BadData,
                  "the model holds its own value for the site, and would score that and not the "
                  "data's entry of the same name; read the value from the data");
  }

  void score(Message site) {
    if (const Tensor gaps = gapsOf(site); gaps.defined())
      site.maskBy(!gaps);
    // An imputed event is a latent, which the site scores among those that were observed.
    if (const Node &filled = nodeOf(withoutViews(site.value));
        filled.op == Op::Where && plan.matches.contains(imputedName(site.name)))
      site.maskBy(!any(filled.operands[0],
                       Axes::last(std::min(site.fn.eventRank(), filled.operands[0].rank()))));
    if (plan.logLikelihood) {
      checkFollowsData(site);
      site.fn.validate(site.mask);
      site.fn.validateValue(site.value, site.mask);
    }
    add(std::move(site));
  }

  void latent(Message &site, const Match &match) override {
    site.value = match.isSummed ? values.summed.open(site) : values.latent(site, match);
    // A value that the fit has given says something of the states that its prior depends on.
    if (match.isSummed || match.isWhole())
      add(site);
    if (match.isLacking)
      lacking_.try_emplace(&nodeOf(site.value), site);
  }

  void other(const Message &site) override {
    if (site.kind == SiteKind::Random ||
        (site.kind == SiteKind::Factor && plan.rows.absentIn(site.logFactor()).empty()))
      add(site);
  }

  std::unordered_map<const Node *, Message> lacking_;
};

class Replicator final : public Run {
public:
  using Run::Run;

private:
  void report(Message site, const Tensor &value) {
    site.value = value;
    add(std::move(site));
  }

  void observed(Message &site) override {
    const bool isPrior = plan.draws.size() == 0;
    try {
      report(site, values.fresh(site));
    } catch (const Error &error) {
      // A parameter with an improper prior may be fixed, but it has no replicate.
      if (error.kind() != ErrorKind::Unsupported || !isGiven(site, plan.rows))
        throw;
      return;
    }
    site.value = isPrior ? values.fresh(site) : passed(site);
  }

  void latent(Message &site, const Match &match) override {
    site.value = values.latent(site, match);
    if (match.source != Source::Draws || !match.isWhole())
      add(site);
  }

  void other(const Message &site) override {
    if (site.kind != SiteKind::Factor)
      add(site);
  }
};

void run(const Model &model, const Data &data, Run &messenger) {
  auto scope = with(messenger);
  model(data);
}

} // namespace

Data predictOnce(const PredictionPlan &plan, const Data &data, const Procedure::Declare &declare) {
  Stack::current().wholePlates = true;
  Values values(plan, declare);
  const bool infers = plan.replicates && std::ranges::any_of(plan.matches, [](const auto &entry) {
                        return entry.second.source == Source::Inferred;
                      });
  Data terms;
  if (infers || plan.logLikelihood) {
    Scorer scorer(plan, values);
    run(plan.model, data, scorer);
    values.summed.dropChecks();
    values.summed.sumOver(scorer.nodes);
    if (infers)
      values.inferred = values.summed.draw();
    if (plan.logLikelihood)
      terms = scorer.logLikelihoods();
  }

  Data results;
  if (plan.replicates) {
    Replicator replicator(plan, values);
    run(plan.model, data, replicator);
    results = stackSites(replicator.nodes, [](const Message &site) { return site.value; });
  }
  for (const std::string &name : terms.keys()) {
    const std::string own = logLikelihoodName(name);
    if (results.contains(own))
      throw Error(ErrorKind::DuplicateSite, "the log likelihood of '" + name + "' needs this name")
          .atSite(own);
    results.set(own, terms.given(name));
  }
  if (results.empty())
    throw Error(ErrorKind::BadUsage, "the draws have every site, so there is nothing to predict");
  return plan.rows.withFittedStatistics(results, Recording::current()->undecided);
}

} // namespace ppl::detail
