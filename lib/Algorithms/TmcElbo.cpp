// Tensor Monte Carlo (Aitchison 2019): the logarithm of the mean importance weight of all
// combinations of draws, which variable elimination sums without listing them.

#include "Algorithms/ParticleAxes.h"
#include "Effects/Site.h"
#include "ppl/Tensor/Operations.h"

#include <cmath>

namespace ppl {

using namespace detail;

namespace {

/// The log density with which each value of a site was proposed. Draws that are not expanded are
/// paired with all the draws before them, but each came from one ancestor, or from a mixture.
Named proposal(const ParticleAxes &axes, const Message &site, const Tensor &logProb) {
  Named table = axes.named(site, logProb);
  const std::optional<AxisId> own = axes.variable(site);
  if (!own || site.infer.expand.value_or(false))
    return table;
  for (AxisId parent : without(variablesOf({table, {}}), {*own})) {
    const Size &count = axes.graph().variable(parent).states;
    if (site.infer.tmc.value_or(Tmc::Diagonal) == Tmc::Diagonal) {
      table = pick(table, parent, {{*own}, arange(count)});
    } else {
      table = sumOut({table, {}}, parent, count, /*keepsGate=*/false).log;
      table.value -= log(count);
    }
  }
  return table;
}

Tensor logEvidence(const Particle &particle) {
  const ParticleAxes axes(particle);
  FactorGraph graph = axes.graph();
  Tensor total = 0.0, score = 0.0;
  auto addTerm = [&](const Message &site, const Factor &factor, double sign) {
    if (variablesOf(factor.table).empty())
      total += sign * site.logProbSum();
    else
      graph.addFactor(factor);
  };
  auto divideBy = [&](const Message &site) {
    // The values of a support are summed, and not proposed.
    const bool isEnumerated = axes.variable(site).has_value();
    if (isEnumerated && !site.infer.numSamples)
      return;
    Named weights = proposal(axes, site, site.unscaledLogProb());
    weights.value = -weights.value - (isEnumerated ? std::log(*site.infer.numSamples) : 0.0);
    addTerm(site, {site.name, site.location, axes.plates(site), {weights, {}}, site.scale}, -1);
    if (!site.fn.hasRsample())
      score += sum(proposal(axes, site, site.scoreParts().scoreFunction).value);
  };

  for (const Message &site : particle.guide)
    if (hasTerm(site))
      divideBy(site);
  for (const Message &site : particle.model) {
    if (!hasTerm(site))
      continue;
    addTerm(site, axes.factor(site), 1);
    if (isLatent(site) && !particle.guide.contains(site.name))
      divideBy(site);
  }
  const FactorGraph::Total summed = graph.total();
  summed.enforceChecks();
  total += summed.log;
  return literalOf(score) ? total : total + gradientOf(score) * detach(total);
}

} // namespace

Loss traceTmcElbo(ElboOptions options) { return enumerating(options, logEvidence); }

} // namespace ppl
