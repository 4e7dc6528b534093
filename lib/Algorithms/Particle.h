#pragma once

// What the estimators of the ELBO share: a run of the guide, and of the model on its values.

#include "ppl/Algorithms/Elbo.h"
#include "ppl/Effects/Trace.h"

namespace ppl::detail {

/// Whether a node is a random variable that is not observed.
inline bool isLatent(const Message &site) {
  return site.type == MessageType::Sample && site.kind == SiteKind::Random && !site.isObserved;
}
/// Whether a node has a term in the log density.
inline bool hasTerm(const Message &site) {
  return site.type == MessageType::Sample &&
         (site.kind == SiteKind::Random || site.kind == SiteKind::Factor);
}
/// Whether a plate uses fewer indices than it has.
bool subsamples(const CondIndepStackFrame &plate);

[[noreturn]] void refuse(const Message &site, ErrorKind kind, const std::string &cause);

/// Traces of a guide and of a model that fit each other.
struct Particle {
  Trace guide;
  Trace model;
};

/// Every latent site takes one value, from the guide. The traces are dense. For `strict`, see
/// ElboOptions.
Particle drawParticle(const Model &model, const Model &guide, const Data &data, bool strict);
/// The marked sites of both are enumerated, along axes to the left of all others.
Particle enumerateParticle(const Model &model, const Model &guide, const Data &data, bool strict);

/// The mean of several estimates, and of their updates.
Loss averaged(int64_t particles, Loss one);

/// Zero, with the gradient of x.
Tensor gradientOf(const Tensor &x);

} // namespace ppl::detail
