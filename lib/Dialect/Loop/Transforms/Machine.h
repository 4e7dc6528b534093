#pragma once

#include <array>
#include <cstdint>

namespace ppl::loop {

/// What the cost model knows of a processor. All of it follows from the width of the vectors, and
/// so from the target's features: every machine of a kind gets the same code and the same bits.
/// The figures are typical of x86-64 cores since 2017. Times are in cycles.
struct Machine {
  struct Cache {
    double bytes;
    double bytesPerCycle;
  };

  /// SSE2 has a width of 2, AVX2 of 4 and AVX-512 of 8.
  explicit Machine(int64_t lanes)
      : width(lanes), hasMaskRegisters(lanes >= 8), registers(lanes >= 8 ? 32 : 16) {}

  /// The nearest level of memory that holds this much.
  const Cache &cacheFor(double bytes) const {
    for (const Cache &cache : caches)
      if (bytes <= cache.bytes)
        return cache;
    return caches.back();
  }

  /// Doubles in a register.
  int64_t width;
  bool hasMaskRegisters;
  double registers;

  // Instructions in a cycle: of all kinds, and of each.
  double issueRate = 4;
  double arithmeticRate = 2;
  double loadRate = 2;
  double storeRate = 1;
  /// How long the divider is busy with a register.
  double division = 4 + static_cast<double>(width) / 2;
  /// How many plain stores a masked one is worth.
  double maskedStore = hasMaskRegisters ? 1 : 8;

  /// Of a sum or a product.
  double latency = 4;
  /// From a store to a load of the same place.
  double forwarding = 8;
  /// How many instructions ahead the processor looks for one that is ready.
  double window = 64;

  /// The last is main memory.
  std::array<Cache, 4> caches{{{32 << 10, 128}, {512 << 10, 24}, {16 << 20, 12}, {0x1p60, 5}}};
};

} // namespace ppl::loop
