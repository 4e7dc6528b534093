#pragma once

// Stochastic variational inference.

#include "ppl/Algorithms/AutoGuide.h"
#include "ppl/Algorithms/Elbo.h"
#include "ppl/Inference/Draws.h"
#include "ppl/Inference/Progress.h"

#include <stop_token>

namespace ppl {

struct SviOptions {
  /// Adam's shares of the mean gradient, and of its mean square, that each step keeps.
  double beta1 = 0.9;
  double beta2 = 0.99;
  /// A gradient is shortened to at most this many times the root mean square of the recent ones'
  /// lengths, so that one wild draw cannot stall the run. Infinity turns clipping off.
  double clip = 10;
  /// The learning rate falls geometrically, to this share of itself at the last step.
  double decay = 0.05;
  /// About the most that a step moves an unconstrained param, at first.
  double learningRate = 0.05;
  Loss loss = traceElbo();
  /// Called after every step, on the caller's thread.
  ProgressCallback progress = {};
  /// Fixes the noise, the subsamples and the params' first values.
  Integer<uint64_t> seed = 0;
  Integer<int64_t> steps = 5000;
  /// A stop ends the run after the present step.
  std::stop_token stopToken = {};
};

struct SviResult {
  /// The estimate of the loss before each step. For an ELBO it is the negative of the bound. It is
  /// NaN for a step that was skipped.
  std::vector<double> losses;
  /// The number of steps that moved nothing, since their loss or gradient was not finite.
  int64_t skipped = 0;
  /// Whether the stop token ended the run early.
  bool stopped = false;
};

/// Compiles the loss, and minimises it by Adam over the params of the model and the guide. It
/// starts from those that the store has, and adds the others. However the run ends, the store holds
/// the params that it has reached, all finite.
///
/// A step whose loss or gradient is not finite, or whose draws make a site invalid, is skipped.
/// Twenty in a row, or a run with no other, is an Error that says what is at fault.
SviResult svi(const Model &model, const Model &guide, const Data &data, ParamStore &store,
              const SviOptions &options = {});

/// These are as in PredictOptions.
struct GuideDrawOptions {
  Integer<int64_t> draws = 1000;
  ProgressCallback progress = {};
  Integer<uint64_t> seed = 0;
  std::stop_token stopToken = {};
  Integer<int> threads = 0;
};

/// Independent draws from a fitted guide, as one chain: the model's latent sites, and its
/// deterministic sites. Those that are enumerated in the model, or depend on one, are left out. So
/// are those in a subsampled plate: to get them, give data with which the plate takes all its
/// elements.
Draws drawFromGuide(const Model &model, const Model &guide, const Data &data,
                    const ParamStore &store, const GuideDrawOptions &options = {});

} // namespace ppl
