// The ELBO is the guide's expectation of a sum of costs. The model's own variables are summed out
// of those first, inside the logarithm. Then the guide is run backwards, and each of its variables
// is averaged out of the costs that hold it.

#include "Algorithms/ParticleAxes.h"
#include "Effects/Site.h"
#include "ppl/Tensor/Operations.h"

#include <algorithm>
#include <ranges>

namespace ppl {

using namespace detail;

namespace {

AxisIds platesOf(const Named &table) { return without(table.axes, variablesOf({table, {}})); }

Named sumAlong(const Named &table, const AxisIds &axes) {
  std::vector<int64_t> positions;
  for (AxisId axis : axes)
    positions.push_back(table.position(axis));
  return {without(table.axes, axes), sum(table.value, positions)};
}

class Expectation {
public:
  explicit Expectation(const Particle &particle) : axes_(particle), graph_(axes_.graph()) {
    for (const Message &site : particle.model)
      if (hasTerm(site))
        addModelTerm(site);
    for (Named &cost : graph_.sumFrom(axes_.firstModelVariable()))
      addCost(std::move(cost));
    for (const Message &site : std::views::reverse(particle.guide.nodes()))
      if (hasTerm(site))
        averageOver(site);
  }

  Tensor total() const {
    Tensor total = 0.0;
    for (const Named &cost : costs_)
      total += sum(cost.value);
    return total;
  }

private:
  /// Adds to a cost in the same plates, if that makes no larger table.
  void addCost(Named cost) {
    auto other = std::ranges::find_if(costs_, [&](const Named &other) {
      return platesOf(other) == platesOf(cost) && (std::ranges::includes(other.axes, cost.axes) ||
                                                   std::ranges::includes(cost.axes, other.axes));
    });
    if (other == costs_.end())
      costs_.push_back(std::move(cost));
    else
      *other = zip(*other, cost, std::plus<>());
  }

  void addModelTerm(const Message &site) {
    auto isModels = [&](AxisId variable) { return variable >= axes_.firstModelVariable(); };
    if (auto own = axes_.variable(site); own && isModels(*own) && site.infer.numSamples)
      refuse(site, ErrorKind::Unsupported,
             "draws from the model's own site cannot be summed out exactly; add the site to the "
             "guide, or use traceTmcElbo()");
    const Factor factor = axes_.factor(site);
    if (std::ranges::none_of(variablesOf(factor.table), isModels))
      addCost(axes_.named(site, site.logProb()));
    else
      graph_.addFactor(factor);
  }

  void averageOver(const Message &site) {
    const std::optional<AxisId> own = axes_.variable(site);
    const bool isDrawn = isLatent(site) && (!own || site.infer.numSamples);
    const bool needsScore = isDrawn && !site.fn.hasRsample();
    addCost(axes_.named(site, needsScore ? -detach(site.logProb()) : -site.logProb()));
    if (needsScore)
      addScore(axes_.named(site, site.scoreParts().scoreFunction));
    if (!own)
      return;

    Named weights = axes_.factor(site).table.logs();
    if (!isDrawn)
      weights.value = exp(weights.value);
    else if (variablesOf({weights, {}}).size() == 1 || site.infer.expand.value_or(false))
      weights = {{*own}, ones(*site.infer.numSamples) / *site.infer.numSamples};
    else
      refuse(site, ErrorKind::Unsupported,
             "the site depends on an enumerated one, so it needs draws for each of that one's "
             "values; mark it with .expand = true, or use traceTmcElbo()");
    for (Named &cost : std::exchange(costs_, {})) {
      if (cost.has(*own)) {
        graph_.checkSize(unite(weights.axes, cost.axes));
        // The cost of an impossible value may be infinite.
        auto weigh = [](const Tensor &p, const Tensor &x) { return where(p == 0, 0.0, p * x); };
        cost = sumAlong(zip(weights, cost, weigh), {*own});
      }
      addCost(std::move(cost));
    }
  }

  /// Gives each cost the score-function term of a draw.
  void addScore(const Named &score) {
    for (Named &cost : costs_) {
      const AxisIds apart = without(platesOf(score), platesOf(cost));
      // The draw varies with its enumerated parents, so nothing outside their plates depends on it.
      auto isApart = [&](AxisId parent) {
        return !std::ranges::includes(platesOf(cost), graph_.variable(parent).plates);
      };
      if (std::ranges::none_of(variablesOf({score, {}}), isApart))
        cost = zip(cost, sumAlong(score, apart), [](const Tensor &x, const Tensor &logProb) {
          return x + gradientOf(logProb) * detach(x);
        });
    }
  }

  ParticleAxes axes_;
  /// With the model's terms that hold its own variables.
  FactorGraph graph_;
  /// Each is in full along its plates.
  std::vector<Named> costs_;
};

} // namespace

Loss traceEnumElbo(ElboOptions options) {
  return enumerating(options,
                     [](const Particle &particle) { return Expectation(particle).total(); });
}

} // namespace ppl
