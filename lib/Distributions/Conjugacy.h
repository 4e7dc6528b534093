#pragma once

// Integrating out a latent whose prior is conjugate to all that depends on it. For any value z,
//
//   log p(y) = log p(z) + log p(y | z) - log p(z | y),
//
// so only the posterior is needed. The value taken is its mean, where the terms cancel least.

#include "ppl/Distributions/Distribution.h"

namespace ppl::detail {

/// A site. Its scale and its mask may be undefined.
struct ScoredValue {
  std::string site;
  Location location;
  Distribution fn;
  Tensor value;
  Tensor scale;
  Tensor mask;
};

struct Conjugate {
  /// The posterior mean, in the latent's shape. Detached, since log p(y) does not depend on it.
  Tensor point;
  /// log p(point | y), in the latent's batch shape.
  Tensor logPosterior;
};

/// Gives a Conjugate for each latent, whose value is a placeholder. Throws NotConjugate at the site
/// at fault, unless each other site depends on at most one latent and is conjugate to it.
std::vector<Conjugate> conjugates(std::span<const ScoredValue> latents,
                                  std::span<const ScoredValue> others);

} // namespace ppl::detail
