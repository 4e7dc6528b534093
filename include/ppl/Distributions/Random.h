#pragma once

// Each thread has its own random state. Until it is seeded, it starts from the system's entropy.

#include <cstdint>

namespace ppl {

/// A position in a stream of the counter-based generator Philox.
struct RngState {
  /// The number of 64-bit words drawn so far.
  uint64_t position = 0;
  uint64_t seed = 0;

  bool operator==(const RngState &) const = default;
};

/// Starts this thread's stream afresh. A seed always gives the same draws on one machine.
void setRngSeed(uint64_t seed);

/// Saves and restores this thread's state.
RngState getRngState();
void setRngState(const RngState &state);

} // namespace ppl
