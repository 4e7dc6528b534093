#pragma once

// Seeds for the stages of a job. A user gives them all the same seed, often by default, and noise
// that one stage shared with another would tie a prediction to the draw that it is made from.

#include <cstdint>

namespace ppl::detail {

/// A hash of two words, by SplitMix64's finaliser. Stored digests rest on it, so it never changes.
constexpr uint64_t mix(uint64_t hash, uint64_t word) {
  uint64_t x = (hash + 1) * 0x9e3779b97f4a7c15 + word;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

/// The chains of nuts() need none: their keys are the first words of the seed's own stream.
enum class Purpose : uint8_t {
  Laplace,
  FirstParams,
  GuideStart,
  SviSteps,
  GuideDraws,
  PriorPrediction,
  Prediction,
  Pathfinder,
};

/// The seed of a stream that no other purpose, and no setRngSeed(seed), has.
constexpr uint64_t seedFor(Purpose purpose, uint64_t seed) {
  return mix(mix(0, static_cast<uint64_t>(purpose)), seed);
}

} // namespace ppl::detail
