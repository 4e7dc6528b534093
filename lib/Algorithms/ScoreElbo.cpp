// The estimators that give each site without rsample() a score-function term.

#include "Algorithms/Particle.h"
#include "Distributions/Axes.h"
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
    Tensor total = 0.0;
    for (const Tensor &term : terms_)
      if (term.defined())
        total += sum(term);
    return total;
  }

  Selection all() const { return Selection(terms_.size(), true); }

  /// The terms that edges lead to from a site of the guide.
  Selection downstream(const Message &site) {
    if (edges_.empty())
      findEdges();
    Selection reached(terms_.size());
    reached[&site - particle_.guide.nodes().data()] = true;
    for (size_t from = 0; from < terms_.size(); ++from)
      if (reached[from])
        for (size_t to : edges_[from])
          reached[to] = true;
    return reached;
  }

  /// The sum of some terms, along the plates of a site. It goes on from the last sum if it can, so
  /// that a chain of sites, taken backwards, adds each term once.
  Tensor of(const Message &site, const Selection &selection) {
    if (!last_.site || !samePlates(site, *last_.site) ||
        !std::ranges::equal(last_.selection, selection, std::less_equal<>()))
      last_ = {&site, Selection(terms_.size()), zeros(plateShape(site))};
    for (size_t i = 0; i < terms_.size(); ++i)
      if (selection[i] && !last_.selection[i] && terms_[i].defined())
        last_.cost += sumInto(site, siteAt(i), detach(terms_[i]));
    last_.selection = selection;
    return last_.cost;
  }

private:
  const Message &siteAt(size_t i) const {
    const Trace &guide = particle_.guide;
    return i < guide.size() ? guide.nodes()[i] : particle_.model.nodes()[i - guide.size()];
  }

  /// Those of both traces, and one from each site of the guide to the model's.
  void findEdges() {
    const Trace &guide = particle_.guide, &model = particle_.model;
    auto position = [&](const Trace &trace, const std::string &name) -> size_t {
      return (trace.find(name) - trace.nodes().data()) + (&trace == &model ? guide.size() : 0);
    };
    edges_.resize(terms_.size());
    for (const Trace *trace : {&guide, &model})
      for (const auto &[from, to] : trace->edges())
        edges_[position(*trace, from)].push_back(position(*trace, to));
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
  return sum(gradientOf(sumInto(site, site, site.scoreParts().scoreFunction)) * cost);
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

/// The baseline of a site. What moves it towards the cost goes into the estimate.
Tensor trackBaseline(const Message &site, const Tensor &cost, const GraphElboOptions &options,
                     LossEstimate &estimate) {
  const std::string name = site.name + ".baseline";
  Tensor baseline = ownBaseline(site);
  const Baseline kind = baseline.defined() ? Baseline::Learned : options.baseline;
  if (kind == Baseline::None)
    return 0.0;
  if (!baseline.defined())
    baseline = param(name, [&] { return zeros(plateShape(site)); });
  if (kind == Baseline::Learned)
    estimate.value += gradientOf(sum(square(cost - baseline)));
  else
    estimate.updates.set(name, cost + options.baselineDecay * (detach(baseline) - cost));
  return detach(baseline);
}

} // namespace

Loss traceElbo(ElboOptions options) {
  return averaged(options.particles, [=](const Model &model, const Model &guide, const Data &data) {
    const Particle particle = drawParticle(model, guide, data, options.strict);
    Costs costs(particle);
    Tensor elbo = costs.total();
    for (const Message &site : particle.guide)
      if (needsScore(site))
        elbo += scoreTerm(site, costs.of(site, costs.all()));
    return -elbo;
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
    LossEstimate estimate(-costs.total());
    for (const Message &site : std::views::reverse(particle.guide.nodes())) {
      if (!needsScore(site))
        continue;
      const Tensor cost = costs.of(site, costs.downstream(site));
      const Tensor baseline = trackBaseline(site, cost, options, estimate);
      estimate.value -= scoreTerm(site, cost - baseline);
    }
    return estimate;
  });
}

} // namespace ppl
