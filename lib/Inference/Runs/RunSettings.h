#pragma once

// What decides the draws of a run of NUTS, and how far each of its chains has come.

#include "Inference/Runs/Fingerprint.h"
#include "ppl/Inference/Nuts.h"

#include <array>

namespace ppl::detail {

/// By Metric, as options and files spell them.
inline constexpr std::array<std::string_view, 3> metricNames = {"diagonal", "dense", "auto"};

/// What a chain takes from one of an earlier fit.
struct WarmStart {
  Adaptation adaptation;
  /// Where that chain ended, or empty.
  std::vector<double> position;
};

/// The options that decide a run's draws. See NutsOptions for their meanings.
struct RunSettings {
  /// Throws if an option is out of range, or contradicts another.
  static RunSettings of(const NutsOptions &options);

  /// Throws if a setting is out of range.
  void check() const;
  /// The first setting that differs, in words such as "the seed 1, not 2". The number of draws and
  /// the fingerprint do not count.
  std::optional<std::string> differenceFrom(const RunSettings &other) const;
  /// Whether the two give the same draws, as far as both go.
  bool isSameRun(const RunSettings &other) const;

  /// Whether warm-up chooses coordinates and scouts for a start. A very short one could not fit the
  /// former, nor move away from the latter.
  bool hasFullWarmup() const { return !plain && warmup >= 20; }

  const Init &initOf(int chain) const { return inits[chain % inits.size()]; }
  /// What a chain takes from an earlier fit, or null if there is none.
  const WarmStart *warmStartOf(int chain) const {
    return warmStarts.empty() ? nullptr : &warmStarts[chain % warmStarts.size()];
  }

  int chains = 1;
  int64_t draws = 0;
  bool drawSummedOut = false;
  /// Absent until the run has seen its density.
  std::optional<Fingerprint> fingerprint;
  /// One initialisation for all chains, or one for each.
  std::vector<Init> inits;
  /// The names of the sites to keep, sorted. Empty keeps all.
  std::vector<std::string> keep;
  int maxTreeDepth = 0;
  /// Never Metric::Auto in a plain run.
  Metric metric = Metric::Diagonal;
  bool plain = false;
  uint64_t seed = 0;
  double targetAccept = 0;
  int64_t thin = 1;
  /// Chain i uses the warm start i modulo their number.
  std::vector<WarmStart> warmStarts;
  int64_t warmup = 0;
};

/// Whether an Init asks for nothing beyond the default.
bool isDefault(const Init &init);

/// A chain after warm-up and some draws. With its Adaptation, this decides all that follows.
struct Bookmark {
  int64_t draws = 0;
  double logDensity = 0;
  /// The chain's unconstrained point.
  std::vector<double> position;
  uint64_t randomPosition = 0;
  /// For each coordinate, the mean and the sum of squared deviations over the draws. They are kept
  /// only if sites are omitted, so that a summary can still tell whether the chains agree on those.
  std::vector<double> means, squares;
  /// The point in the chain's own coordinates, if the model was rewritten for it.
  std::vector<double> rewritten = {};
};

struct ChainState {
  std::shared_ptr<const RunSettings> run;
  /// The chain's number in the run.
  int chain = 0;
  /// The number of draws that the chain has made, whether or not they were retained.
  int64_t draws = 0;
  /// The bookmark may lag behind the draws, or be absent. The chain is then run again from there,
  /// or from its start, and skips the draws that it already has.
  std::optional<Bookmark> bookmark;
};

/// The settings of the run, if these are all of its chains in order. Otherwise null.
const RunSettings *runOf(const std::vector<Draws::Chain> &chains);

/// resume(), for a caller that gives up the chains, so that they need not be in memory twice.
Draws resumeChains(const Density &density, std::vector<Draws::Chain> chains,
                   const ResumeOptions &options);

} // namespace ppl::detail
