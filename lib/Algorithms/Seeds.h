#pragma once

#include "Tensor/Random/Streams.h"

namespace ppl::detail {

/// The seed of one call in a run. Runs with neighbouring seeds share none.
inline uint64_t seedOfCall(uint64_t seed, int64_t call) {
  return mix(seedFor(Purpose::SviSteps, seed), call);
}

} // namespace ppl::detail
