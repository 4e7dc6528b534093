#pragma once

#include "ppl/Effects/TraceMessenger.h"

namespace ppl {

/// A guide that runs inside its model: each latent site is drawn from what getPosterior() makes of
/// its prior. One run gives the traces of both.
class GuideMessenger : public TraceMessenger {
public:
  /// A tensor stands for a Delta at it.
  using Posterior = std::variant<Distribution, Tensor>;

  /// It will never have other fields, so `auto [p, q]` may take it apart.
  struct Traces {
    Trace model;
    Trace guide;
  };

  /// Called for each latent site, in the model's order. The result is expanded to the prior's batch
  /// shape, and must have its event shape. Params may be declared here.
  virtual Posterior getPosterior(const std::string &name, const Distribution &prior) = 0;

  /// The value of an earlier sample or deterministic site of this run.
  Tensor upstreamValue(const Key &name) const { return trace()[name].value; }
  /// Of the last run, without the index sites of plates. The model's has the priors, the
  /// observations and the params; the guide's has the latent sites alone.
  Traces getTraces() const;

  /// Runs a model under this guide, and returns the values of its sample sites.
  template <class F, class... Args>
  Data run(F &&model, Args &&...args) {
    detail::Installation installation(*this);
    static_cast<void>(call(model, std::forward<Args>(args)...));
    return values();
  }

  void processSample(Message &message) override;
  void postprocessSample(Message &message) override;

private:
  Data values() const;
};

} // namespace ppl
