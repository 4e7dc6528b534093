#include "ppl/Effects/Seed.h"

namespace ppl {

void SeedMessenger::enter() {
  outer_ = getRngState();
  setRngSeed(rngSeed_);
}

void SeedMessenger::exit() noexcept { setRngState(outer_); }

} // namespace ppl
