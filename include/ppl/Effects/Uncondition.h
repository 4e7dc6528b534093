#pragma once

#include "ppl/Effects/Handler.h"

namespace ppl {

/// Makes observed sites latent, so that they are drawn. Each gets `infer.wasObserved`, and its
/// observation in `infer.obs`. Factors and deterministic sites become latent too, and add to the
/// log density what they did before.
class UnconditionMessenger : public Messenger {
public:
  void processSample(Message &message) override;
};

[[nodiscard]] inline Handler<UnconditionMessenger> uncondition() {
  return Handler(UnconditionMessenger());
}
template <class F>
[[nodiscard]] Handled<UnconditionMessenger, F> uncondition(F model) {
  return {UnconditionMessenger(), std::move(model)};
}

} // namespace ppl
