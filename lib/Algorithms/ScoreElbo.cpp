// The estimators that give each site without rsample() a score-function term.

#include "Algorithms/Particle.h"
#include "Distributions/Axes.h"
#include "Effects/ControlFlow/StepNames.h"
#include "Effects/Site.h"
#include "ppl/Effects/Primitives.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

namespace ppl {

using namespace detail;

namespace {

bool needsScore(const Message &site) { return isLatent(site) && !site.fn.hasRsample(); }

/// Sums the terms of a site over all batch axes but the plates that it shares with another. The
/// elements of such a plate are independent, so each is a cost of its own element alone.
Tensor sumInto(const Message &target, const Message &site, const Tensor &terms) {
  std::vector<int64_t> axes;
  for (int64_t dim = -terms.rank(); dim < 0; ++dim) {
    auto own = std::ranges::find(site.condIndepStack, dim, &CondIndepStackFrame::dim);
    auto other = std::ranges::find(target.condIndepStack, dim, &CondIndepStackFrame::dim);
    if (own == site.condIndepStack.end() || other == target.condIndepStack.end() ||
        own->name != other->name)
      axes.push_back(dim);
  }
  const Tensor total = sum(terms, axes, {.keepDims = true});
  return reshape(total, total.shape().last(std::min(total.rank(), plateShape(target).rank())));
}

bool samePlates(const Message &a, const Message &b) {
  return std::ranges::equal(a.condIndepStack, b.condIndepStack, [](const auto &x, const auto &y) {
    return x.name == y.name && x.dim == y.dim;
  });
}

/// The terms of the ELBO, first the guide's and then the model's, and the cost of each site.
class Costs {
public:
  using Selection = std::vector<bool>;

  explicit Costs(const Particle &particle) : particle_(particle) {
    // The slope of log q at a fixed draw has mean zero, and would only add noise.
    for (const Message &site : particle.guide)
      terms_.push_back(!hasTerm(site)     ? Tensor()
                       : needsScore(site) ? -detach(site.logProb())
                                          : -site.logProb());
    for (const Message &site : particle.model)
      terms_.push_back(hasTerm(site) ? site.logProb() : Tensor());
  }

  Tensor total() const {
    Tensor total = particle_.summedOut;
    for (size_t i = 0; i < terms_.size(); ++i)
      if (terms_[i].defined())
        total += sumOverSteps(siteAt(i), sum(terms_[i]));
    return total;
  }

  Selection all() const { return Selection(terms_.size(), true); }

  /// The cost of a site of the guide from the terms that edges lead to.
  Tensor downstream(const Message &site) {
    Selection reached = reachedFrom(site);
    if (!isLooped(site))
      return of(site, reached);

    // Of the site's own scan, and of the model's that goes with it, only this and later steps
    // count.
    const Message *twin = keepsStepWithModel(site, reached) ? &particle_.model[site.name] : nullptr;
    Tensor byStep = 0.0;
    for (size_t i = 0; i < terms_.size(); ++i) {
      const Message &other = siteAt(i);
      if (!reached[i] || !terms_[i].defined() ||
          !(sharedScans(other, site) || (twin && sharedScans(other, *twin))))
        continue;
      reached[i] = false;
      Tensor terms =
          overSteps(other, expand(sumInto(site, other, detach(terms_[i])), plateShape(site)));
      for (size_t depth = 1; depth < other.steps.size(); ++depth)
        terms = sum(terms, 1);
      byStep += terms;
    }
    return of(site, reached) + flip(cumsum(flip(byStep, 0), 0), 0)[site.steps.front()];
  }

  /// The sum of some terms, along the plates of a site. It goes on from the last sum if it can, so
  /// that a chain of sites, taken backwards, adds each term once.
  Tensor of(const Message &site, const Selection &selection) {
    if (!last_.site || !samePlates(site, *last_.site) ||
        !std::ranges::equal(last_.selection, selection, std::less_equal<>()))
      last_ = {&site, Selection(terms_.size()),
               zeros(plateShape(site)) + detach(particle_.summedOut)};
    for (size_t i = 0; i < terms_.size(); ++i)
      if (selection[i] && !last_.selection[i] && terms_[i].defined())
        last_.cost += sumOverSteps(siteAt(i), sumInto(site, siteAt(i), detach(terms_[i])));
    last_.selection = selection;
    return last_.cost;
  }

private:
  const Message &siteAt(size_t i) const {
    const Trace &guide = particle_.guide;
    return i < guide.size() ? guide.nodes()[i] : particle_.model.nodes()[i - guide.size()];
  }

  Selection reachedFrom(const Message &site) {
    if (edges_.empty())
      findEdges();
    Selection reached(terms_.size());
    for (std::vector<size_t> next{static_cast<size_t>(&site - &siteAt(0))}; !next.empty();) {
      const size_t from = next.back();
      next.pop_back();
      if (!reached[from])
        next.insert(next.end(), edges_[from].begin(), edges_[from].end());
      reached[from] = true;
    }
    return reached;
  }

  /// Whether no step of a looped site leads to an earlier one of the model: the draws that it leads
  /// to are replayed in the same step of one scan, or after that scan.
  bool keepsStepWithModel(const Message &site, const Selection &reached) const {
    const Message *twin = particle_.model.find(site.name);
    for (size_t i = 0; twin && i < particle_.guide.size(); ++i) {
      const Message &own = siteAt(i), *other = particle_.model.find(own.name);
      if (reached[i] && isLatent(own) && other &&
          (sharedScans(own, site) ? !sharedScans(*other, *twin)
                                  : sharedScans(*other, *twin) || other < twin))
        return false;
    }
    return twin != nullptr;
  }

  /// Those of both traces, and one from each site of the guide to the model's. The sites of a scan
  /// all lead to each other, through the next step.
  void findEdges() {
    const Trace &guide = particle_.guide, &model = particle_.model;
    auto position = [&](const Trace &trace, const std::string &name) -> size_t {
      return (trace.find(name) - trace.nodes().data()) + (&trace == &model ? guide.size() : 0);
    };
    edges_.resize(terms_.size());
    for (const Trace *trace : {&guide, &model})
      for (const auto &[from, to] : trace->edges())
        edges_[position(*trace, from)].push_back(position(*trace, to));
    for (size_t i = 0; i < terms_.size(); ++i)
      for (size_t j = 0; isLooped(siteAt(i)) && j < terms_.size(); ++j)
        if (sharedScans(siteAt(i), siteAt(j)))
          edges_[i].push_back(j);
    for (const Message &site : guide)
      if (isLatent(site) && model.contains(site.name))
        edges_[position(guide, site.name)].push_back(position(model, site.name));
  }

  const Particle &particle_;
  std::vector<Tensor> terms_;
  std::vector<std::vector<size_t>> edges_;
  struct {
    const Message *site = nullptr;
    Selection selection;
    Tensor cost;
  } last_;
};

/// Zero, with the gradient of the expected cost by the distribution of a site.
Tensor scoreTerm(const Message &site, const Tensor &cost) {
  return sumOverSteps(site,
                      sum(gradientOf(sumInto(site, site, site.scoreParts().scoreFunction)) * cost));
}

Tensor ownBaseline(const Message &site) {
  auto found = site.infer.user.find("baseline");
  if (found == site.infer.user.end())
    return {};
  const auto *baseline = std::get_if<Tensor>(&found->second);
  if (!baseline || !broadcastsTo(baseline->shape(), plateShape(site)))
    refuse(site, ErrorKind::ShapeMismatch,
           fmt::format("the baseline must be a tensor that broadcasts to {}, the shape of the "
                       "site's plates",
                       plateShape(site).str()));
  return *baseline;
}

/// The baselines of the sites of one particle, which are visited from the last to the first.
class Baselines {
public:
  explicit Baselines(const GraphElboOptions &options) : options_(options) {}

  /// The baseline of a site. What moves a learned one towards the cost is added to the loss.
  Tensor track(const Message &site, const Tensor &cost, Tensor &loss) {
    Tensor baseline = ownBaseline(site);
    const Baseline kind = baseline.defined() ? Baseline::Learned : options_.baseline;
    if (kind == Baseline::None)
      return 0.0;
    if (!baseline.defined())
      baseline = atSteps(site, param(nameFor(plainName(site)), [&] { return zerosFor(site); }));
    if (kind == Baseline::Learned)
      loss += gradientOf(sumOverSteps(site, sum(square(cost - baseline))));
    else
      averages_.set(site.name, cost + options_.baselineDecay * (detach(baseline) - cost));
    return detach(baseline);
  }

  Data updates(const Trace &guide) const {
    const Data stacked = stackSites(guide, [&](const Message &site) {
      return averages_.contains(site.name) ? averages_.given(site.name) : Tensor();
    });
    Data updates;
    for (const std::string &site : stacked.keys())
      updates.set(nameFor(site), stacked.given(site));
    return updates;
  }

private:
  static std::string nameFor(const std::string &site) { return site + ".baseline"; }

  /// For each step and each element of the plates. A site that is not looped is in its last step.
  static Tensor zerosFor(const Message &site) {
    if (isLooped(site))
      return zeros(Shape(overSteps(site, zeros(plateShape(site))).shape().peek()));
    Shape lengths;
    for (const Tensor &step : site.steps)
      lengths.append(step.item<int64_t>() + 1);
    return zeros(lengths + plateShape(site));
  }

  const GraphElboOptions &options_;
  Data averages_;
};

} // namespace

Tensor detail::scoreElbo(const Particle &particle) {
  Costs costs(particle);
  Tensor elbo = costs.total();
  for (const Message &site : particle.guide)
    if (needsScore(site))
      elbo += scoreTerm(site, costs.of(site, costs.all()));
  return elbo;
}

Loss traceElbo(ElboOptions options) {
  return averaged(options.particles, [=](const Model &model, const Model &guide, const Data &data) {
    return -scoreElbo(drawParticle(model, guide, data, options.strict));
  });
}

Loss traceGraphElbo(GraphElboOptions options) {
  if (!(options.baselineDecay >= 0 && options.baselineDecay < 1))
    throw Error(
        ErrorKind::BadUsage,
        fmt::format("baselineDecay is {}, but must be from 0 to below 1", options.baselineDecay));
  return averaged(options.particles, [=](const Model &model, const Model &guide, const Data &data) {
    const Particle particle = drawParticle(model, guide, data, options.strict);
    Costs costs(particle);
    Baselines baselines(options);
    Tensor loss = -costs.total();
    for (const Message &site : std::views::reverse(particle.guide.nodes())) {
      if (!needsScore(site))
        continue;
      const Tensor cost = costs.downstream(site);
      const Tensor baseline = baselines.track(site, cost, loss);
      loss -= scoreTerm(site, cost - baseline);
    }
    return LossEstimate(loss, baselines.updates(particle.guide));
  });
}

} // namespace ppl
