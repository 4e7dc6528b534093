#pragma once

// What the estimators of the ELBO share: a run of the guide, and of the model on its values.

#include "Effects/ControlFlow/ScanRecorder.h"
#include "ppl/Algorithms/Elbo.h"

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
/// The number of scans that two sites are looped in together.
size_t sharedScans(const Message &a, const Message &b);
/// Whether a plate uses fewer indices than it has.
bool subsamples(const CondIndepStackFrame &plate);

[[noreturn]] void refuse(const Message &site, ErrorKind kind, const std::string &cause);

/// Traces of a guide and of a model that fit each other. Their sites may be looped.
struct Particle {
  Trace guide;
  Trace model;
  /// The log of the sum over any marked sites of the model that the guide lacks, with the terms
  /// that depend on them. Those are not in `model`.
  Tensor summedOut = 0.0;
};

/// Every latent site takes one value, from the guide. The traces are dense. For `strict`, see
/// ElboOptions.
Particle drawParticle(const Model &model, const Model &guide, const Data &data, bool strict);
/// The estimate of traceElbo().
Tensor scoreElbo(const Particle &particle);

/// The loss of an ELBO that is computed from a particle in which the marked sites of both are
/// enumerated, along axes to the left of all others. Such axes cannot pass through a scan that
/// stays a loop. So if only the model has marks, it sums them out as compile() does, and then any
/// such ELBO is scoreElbo().
Loss enumerating(const ElboOptions &options, Tensor (*elboOf)(const Particle &));

/// traceEnumElbo() for a model and a guide that are written for one value of each site, as those
/// are that come from another framework. It works only in a Procedure.
Loss enumElboOfSingleValues(const ElboOptions &options);

/// The mean of several estimates, and of their updates.
Loss averaged(int64_t particles, Loss one);

/// Message::logProbSum(), of all the steps of a looped site.
Tensor totalOf(const Message &site);

/// Zero, with the gradient of x.
Tensor gradientOf(const Tensor &x);

} // namespace ppl::detail
