#pragma once

#include "ppl/Inference/Draws.h"
#include "ppl/Model/Density.h"

#include <stop_token>

namespace ppl {

struct PathfinderOptions {
  /// How many to return.
  Integer<int64_t> draws = 1000;
  /// Each path tries up to 100 such starts.
  Init init = {};
  /// For each path. At least 1.
  Integer<int64_t> maxIterations = 1000;
  /// At least 1.
  Integer<int> paths = 4;
  /// Works in the density's own coordinates, and not in those that nuts() would choose.
  bool plain = false;
  Integer<uint64_t> seed = 0;
  /// A stop ends each path where it is. The draws then come from the approximations so far.
  std::stop_token stopToken = {};
  /// The most paths that run at once. 0 means one for each core. The result is the same for any.
  Integer<int> threads = 0;
};

struct PathfinderResult {
  /// Whether the importance weights are even enough for the draws to stand for the density.
  bool reliable() const { return paretoK < 0.7; }

  /// One chain of draws of the sites. They are resampled, so some may be repeated.
  Draws draws;
  /// For each path, the lower bound that its approximation gives on the log of the density's
  /// integral. It is -inf for a path that found none.
  std::vector<double> elbos;
  /// The gradients evaluated.
  int64_t gradients = 0;
  /// The estimate of that logarithm by importance sampling.
  double logEvidence = 0;
  /// The shape of the tail of the importance weights.
  double paretoK = 0;
};

/// Approximate draws, for far fewer gradients than NUTS needs. Each path climbs the density with
/// L-BFGS, and keeps the best of the normal approximations that it passes. Their draws are
/// resampled by smoothed importance weights. It is an ErrorKind::BadStart if no path finds an
/// approximation.
PathfinderResult pathfinder(const Density &density, const PathfinderOptions &options = {});

} // namespace ppl
