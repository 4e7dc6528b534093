#pragma once

#include <cstdint>
#include <functional>

namespace ppl {

/// How far an algorithm has come.
struct Progress {
  /// Predictions and draws from a guide count as sampling, and SVI as optimising.
  enum class Phase : uint8_t { Warmup, Sampling, Optimizing };

  /// From 0.
  int chain = 0;
  /// The chain's divergent draws since warm-up.
  int64_t divergences = 0;
  /// Iterations so far, warm-up included.
  int64_t done = 0;
  Phase phase = Phase::Optimizing;
  /// The iterations planned. An optimiser may converge sooner.
  int64_t total = 0;
  /// The latest log density, or for SVI the latest loss.
  double value = 0;
};

/// Called after an iteration, on any of the algorithm's threads, but never on two at once. An
/// exception from it ends the run and reaches the algorithm's caller.
using ProgressCallback = std::function<void(const Progress &)>;

} // namespace ppl
