#pragma once

#include <cstdint>

namespace ppl::detail {

/// The seed of one call in a run. Runs with neighbouring seeds share none.
inline uint64_t seedOfCall(uint64_t seed, int64_t call) {
  return seed * 0x9e3779b97f4a7c15 + static_cast<uint64_t>(call);
}

} // namespace ppl::detail
