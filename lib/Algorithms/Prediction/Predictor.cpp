// A prediction runs the model up to twice. The first run leaves the enumerated sites open, to score
// the observations and to infer those sites. The second gives every site a value, and replicates
// the observed ones. A site is drawn from the same noise in both.

#include "Algorithms/Prediction/Predictor.h"

#include "Algorithms/Particle.h"
#include "Algorithms/Prediction/SurveyModel.h"
#include "Algorithms/SummedOut.h"
#include "Distributions/Axes.h"
#include "Distributions/Families/Wrappers.h"
#include "Effects/ControlFlow/StepNames.h"
#include "Effects/Missing.h"
#include "Effects/Site.h"
#include "Tensor/Graph/Walks.h"
#include "ppl/Effects/Effects.h"

#include <fmt/core.h>

#include <algorithm>

namespace ppl::detail {

namespace {

using Source = Match::Source;

/// where(), but only one of the two if the condition is known to be the same throughout. A step
/// that is written out then depends on no more states than it must.
Tensor choose(const Tensor &condition, const Tensor &a, const Tensor &b) {
  const Tensor both = where(condition, a, b);
  if (condition.isAbstract() ||
      any(valueOf(condition)).item<bool>() != all(valueOf(condition)).item<bool>())
    return both;
  return expand(cast(any(valueOf(condition)).item<bool>() ? a : b, both.dtype()), both.shape());
}

/// The noise of one site's draw.
struct SiteNoise {
  /// The site when it was first drawn. The tensors are of that step.
  Message first;
  std::vector<Tensor> tensors;
};

/// While alive, gives a site the noise that it has had before, or else notes what it gets.
class SameNoise final : public NoiseAdapter {
public:
  SameNoise(const Message &site, SiteNoise &noise) : site_(site), noise_(noise) {}

private:
  Tensor answer(const Request &request) override {
    if (next_ < noise_.tensors.size())
      return inStepsOf(site_, noise_.first, noise_.tensors[next_++]);
    ++next_;
    return noise_.tensors.emplace_back(request({}));
  }

  const Message &site_;
  SiteNoise &noise_;
  size_t next_ = 0;
};

/// The values that the runs for one draw share.
class Values {
public:
  Values(const PredictionPlan &plan, Procedure::Context &context)
      : plan_(plan), example_(firstDraw(plan.draws)), context_(context) {}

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
    const SameNoise noise(site,
                          noise_.try_emplace(name, SiteNoise{{.steps = site.steps}}).first->second);
    return draw({.fn = site.fn.expand(replicateShape(site)), .mask = site.mask});
  }

  /// The leaves of the noise that a site has been drawn from.
  std::vector<Tensor> noiseOf(const Message &site) const {
    std::vector<Tensor> leaves;
    if (const auto found = noise_.find(tracedName(site)); found != noise_.end())
      std::ranges::transform(found->second.tensors, std::back_inserter(leaves), sourceOf);
    return leaves;
  }

  /// The value in the steps from `end` on means nothing.
  Tensor latent(const Message &site, const Match &match, int64_t end = History::never) {
    if (match.source == Source::Prior)
      return fresh(site);
    const Placed &placed = place(site.name, match, site.steps.size());
    const Tensor value = atSteps(site, placed.value);
    return placed.isFitted.defined() && !match.isWholeBefore(end)
               ? choose(atSteps(site, placed.isFitted), value, fresh(site))
               : value;
  }

  SummedOut summed;
  Data inferred;

private:
  /// What the source of a latent gives, in the shape of a draw for the new data.
  struct Placed {
    Tensor value;
    /// Where that value holds. Undefined if everywhere.
    Tensor isFitted;
  };

  const Placed &place(const std::string &name, const Match &match, size_t scans) {
    Placed &placed = placed_[name];
    auto &[value, isFitted] = placed;
    if (value.defined())
      return placed;
    value = match.source == Source::Draws ? argument(name) : inferred.given(name);
    const Shape unit(std::vector<int64_t>(value.rank(), 1));
    for (int64_t axis = 0; axis < value.rank(); ++axis) {
      const std::vector<int64_t> &places = match.places[axis];
      const bool isKept = std::ranges::count(places, newPlace) == 0;
      if (isKept && value.size(axis).peek() == std::ssize(places) &&
          std::ranges::adjacent_find(places, std::greater_equal()) == places.end())
        continue;
      const Tensor positions = tensor(places, unit.with(axis, std::ssize(places)));
      value = gather(value, axis, maximum(positions, 0));
      if (!isKept)
        isFitted = isFitted.defined() ? isFitted & (positions >= 0) : positions >= 0;
    }
    if (isFitted.defined())
      isFitted = expand(isFitted,
                        value.shape().first(scans) + isFitted.shape().last(value.rank() - scans));
    return placed;
  }

  Tensor argument(const std::string &name) {
    Tensor &value = arguments_[name];
    if (const Tensor like = example_.given(name); !value.defined())
      value = cast(context_.declare(name, like.shape()), like.dtype());
    return value;
  }

  const PredictionPlan &plan_;
  Data example_;
  Procedure::Context &context_;
  std::map<std::string, Tensor> arguments_;
  std::map<std::string, Placed> placed_;
  std::map<std::string, SiteNoise> noise_;
};

/// Whether each event of an observed value is NaN, or an undefined tensor if none can be. The
/// answer for a site of a scan is of that kind in all its steps.
Tensor gapsOf(const Message &site, const History &history) {
  if (site.value.dtype() != DType::Real ||
      (!site.steps.empty() && history.firstGap(site.name) == History::never))
    return {};
  Tensor gaps = findGaps(site.fn, site.value);
  return !site.steps.empty() || gaps.isAbstract() || any(valueOf(gaps)).item<bool>() ? gaps
                                                                                     : Tensor();
}

/// What the two runs do alike. Each leaves in `nodes` the sites that it has something to say of.
class Run : public StepBlindMessenger {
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
    const LoopedSitesShown shown;
    nodes.addNode(std::move(node));
  }

  /// The given value of an observed site, and its replicate wherever none is given. In the steps
  /// from `end` on, a gap may get any number.
  Tensor passed(const Message &site, const std::function<Tensor()> &replicate,
                int64_t end = History::never) {
    const bool isFilled = end != History::never && plan.history.firstGap(site.name) >= end;
    if (!isGiven(site, plan.rows))
      return replicate();
    const Tensor gaps = gapsOf(site, plan.history);
    if (!gaps.defined())
      return site.value;
    const Tensor filling = isFilled ? cast(0, site.fn.dtype()) : replicate();
    return cast(choose(withTrailingAxes(gaps, site.fn.eventRank()), filling, site.value),
                filling.dtype());
  }

  const PredictionPlan &plan;
  Values &values;
};

class Scorer final : public Run {
public:
  using Run::Run;

  void processSample(Message &site) override {
    if (const int64_t end = plan.history.end(site.name); end != History::never)
      site.maskBy(site.steps.front() < end);
    Run::processSample(site);
  }

  /// The log likelihood of each observed site and each factor.
  Data logLikelihoods() {
    const Data summed = values.summed.pointwise(nodes);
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
    site.value = passed(site, [&] { return values.fresh(site); }, plan.history.end(site.name));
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
    if (const Tensor gaps = gapsOf(site, plan.history); gaps.defined())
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
    const int64_t end = plan.history.end(site.name);
    site.value = match.isSummed ? values.summed.open(site) : values.latent(site, match, end);
    // A value that the fit has given says something of the states that its prior depends on.
    if (match.isSummed || match.isWholeBefore(end))
      add(site);
    if (!match.isLacking)
      return;
    // Stacking the steps of a scan makes the value anew, but keeps its noise.
    for (const Tensor &leaf : values.noiseOf(site))
      lacking_.try_emplace(rawNode(leaf), site);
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
    Tensor replicate;
    try {
      replicate = values.fresh(site);
    } catch (const Error &error) {
      // A parameter with an improper prior may be fixed, but it has no replicate.
      if (error.kind() != ErrorKind::Unsupported || !isGiven(site, plan.rows))
        throw;
      return;
    }
    report(site, replicate);
    site.value = plan.draws.size() == 0 ? replicate : passed(site, [&] { return replicate; });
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

Data predictOnce(const PredictionPlan &plan, const Data &data, Procedure::Context &context) {
  Stack::current().wholePlates = true;
  Values values(plan, context);
  const bool infers = plan.replicates && std::ranges::any_of(plan.matches, [](const auto &entry) {
                        return entry.second.source == Source::Inferred;
                      });
  Data terms;
  if (infers || plan.logLikelihood) {
    Scorer scorer(plan, values);
    run(plan.model, data, scorer);
    values.summed.close();
    if (infers)
      values.inferred = context.settle([&] { return values.summed.draw(scorer.nodes); });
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
  ScanRecorder::current()->stackChecks();
  return plan.rows.withFittedStatistics(results, Recording::current()->undecided);
}

} // namespace ppl::detail
