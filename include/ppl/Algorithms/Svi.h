#pragma once

// Stochastic variational inference.

#include "ppl/Algorithms/AutoGuide.h"
#include "ppl/Algorithms/Elbo.h"
#include "ppl/Inference/Draws.h"
#include "ppl/Inference/Progress.h"

#include <limits>
#include <stop_token>

namespace ppl {

/// The value of SviOptions::steps with which a test of convergence ends the run.
inline constexpr int64_t untilConverged = INT64_MIN;
/// The value of a setting of Adam that has not been given.
inline constexpr double notSet = std::numeric_limits<double>::quiet_NaN();

/// By default svi() measures the natural unit of each param, and chooses its own steps. Setting any
/// of `beta1`, `beta2`, `decay` and `learningRate` asks for plain Adam instead, whose result
/// depends on the units of the data.
struct SviOptions {
  /// Adam's shares of the mean gradient, and of its mean square, that each step keeps. Where they
  /// are not set, it takes 0.9 and 0.99.
  double beta1 = notSet;
  double beta2 = notSet;
  /// The gradient of a single draw is shortened to at most this many times the root mean square of
  /// the recent ones, so that a wild draw cannot stall the run. Infinity turns clipping off.
  double clip = 10;
  /// Adam's learning rate falls geometrically, to this share of itself at the last step: 0.05 where
  /// it is not set.
  double decay = notSet;
  /// About the most that a step of Adam moves an unconstrained param, at first: 0.05 where it is
  /// not set.
  double learningRate = notSet;
  Loss loss = traceElbo();
  /// The most steps of a run that goes on until it has converged.
  Integer<int64_t> maxSteps = 1'000'000;
  /// Called after every step, on the caller's thread.
  ProgressCallback progress = {};
  /// Fixes the noise, the subsamples and the params' first values.
  Integer<uint64_t> seed = 0;
  /// Exactly this many, if it is a number. Plain Adam needs one, and otherwise takes 5000.
  Integer<int64_t> steps = untilConverged;
  /// A stop ends the run after the present step.
  std::stop_token stopToken = {};
  /// The run has converged when SviResult::distance is at most this. One with a set number of steps
  /// cannot go on, and is allowed ten times as much.
  double tolerance = 0.05;
};

struct SviResult {
  /// Whether the params are at an optimum, to within SviOptions::tolerance.
  bool converged = false;
  /// An estimate of how far the param that is furthest off lies from the optimum, in its natural
  /// unit: for a location, that is about its standard deviation in the posterior. It is NaN after a
  /// stop, and after no steps.
  double distance = std::numeric_limits<double>::quiet_NaN();
  /// An estimate of the loss at the params that were reached, or NaN likewise.
  double loss = std::numeric_limits<double>::quiet_NaN();
  /// A step is one draw of the noise and the subsamples, and this has the estimate of the loss from
  /// each. For an ELBO it is the negative of the bound. It is NaN for a step that was skipped.
  std::vector<double> losses;
  /// The number of steps that moved nothing, since their loss or gradient was not finite.
  int64_t skipped = 0;
  /// Whether the stop token ended the run early.
  bool stopped = false;
};

/// Compiles the loss, and minimises it over the params of the model and the guide. It starts from
/// those that the store has, and adds the others. However the run ends, the store holds the params
/// that it has reached, all finite. A run that ends without converging, and was not stopped, raises
/// a Warning.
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
/// deterministic sites, whole even where a plate subsamples. Enumerated sites that all rows share
/// are drawn from their posterior. The others are left out, with what depends on them. The draws
/// have the labels and the record that predict() needs.
Draws drawFromGuide(const Model &model, const Model &guide, const Data &data,
                    const ParamStore &store, const GuideDrawOptions &options = {});

} // namespace ppl
