#pragma once

#include "Algorithms/Particle.h"
#include "Effects/SiteAxes.h"

namespace ppl::detail {

/// The axes of an enumerated particle, which the guide and the model share. The graph has no
/// factors, and the guide's variables come first.
class ParticleAxes : public SiteAxes {
public:
  explicit ParticleAxes(const Particle &particle);

  AxisId firstModelVariable() const { return firstModelVariable_; }

  /// Terms of a site, in full along its plates. They are summed along axes that stand for nothing,
  /// which only terms that depend on no variable may have.
  Named named(const Message &site, Tensor terms) const;
  /// The same of summedTerm().
  Factor factor(const Message &site) const;

private:
  AxisId firstModelVariable_ = 0;
};

} // namespace ppl::detail
