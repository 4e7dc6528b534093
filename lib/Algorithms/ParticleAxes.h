#pragma once

#include "Algorithms/Particle.h"
#include "Elimination/FactorGraph.h"

namespace ppl::detail {

/// Names for the batch axes of an enumerated particle, which the guide and the model share.
class ParticleAxes {
public:
  explicit ParticleAxes(const Particle &particle);

  /// It has the plates and the variables, and no factors.
  const FactorGraph &graph() const { return graph_; }
  AxisIds plates(const Message &site) const;
  /// That of the site's own values, if it is enumerated.
  std::optional<AxisId> variable(const Message &site) const;
  /// Whether the guide has enumerated a variable, rather than the model.
  bool isGuides(AxisId variable) const { return variable < guideVariables_; }

  /// Terms of a site, in full along its plates. They are summed along axes that stand for nothing,
  /// which only terms that depend on no variable may have.
  Named named(const Message &site, Tensor terms) const;
  /// The same of the site's log probability, unscaled. If the site takes all values of its support,
  /// they sum to 1 even under a false mask.
  Factor factor(const Message &site) const;

private:
  void add(const Message &site);

  FactorGraph graph_;
  std::map<std::string, AxisId> plates_;
  /// By the numbers of EnumeratedDims::ids.
  std::map<int64_t, AxisId> variables_;
  AxisId guideVariables_ = 0;
};

} // namespace ppl::detail
