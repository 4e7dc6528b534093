#pragma once

#include "ppl/Distributions/Random.h"
#include "ppl/Effects/Handler.h"

namespace ppl {

/// Seeds this thread's random state on entry, and puts the earlier state back on exit.
class SeedMessenger : public Messenger {
public:
  explicit SeedMessenger(uint64_t rngSeed) : rngSeed_(rngSeed) {}

  uint64_t rngSeed() const { return rngSeed_; }

  void enter() override;
  void exit() noexcept override;

private:
  uint64_t rngSeed_;
  RngState outer_;
};

[[nodiscard]] inline Handler<SeedMessenger> seed(uint64_t rngSeed) {
  return Handler(SeedMessenger(rngSeed));
}
template <class F>
[[nodiscard]] Handled<SeedMessenger, F> seed(F model, uint64_t rngSeed) {
  return {SeedMessenger(rngSeed), std::move(model)};
}

} // namespace ppl
