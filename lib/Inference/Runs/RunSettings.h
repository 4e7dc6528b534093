#pragma once

// What decides the draws of a run of NUTS, and how far each of its chains has come.

#include "Inference/Runs/Fingerprint.h"
#include "ppl/Inference/Nuts.h"

namespace ppl::detail {

/// What a chain takes from one of an earlier fit.
struct WarmStart {
  Adaptation adaptation;
  /// Where that chain ended, or empty.
  std::vector<double> position;
};

/// See NutsOptions.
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

  const Init &initOf(int chain) const { return inits[chain % inits.size()]; }
  /// Null if there is no earlier fit.
  const WarmStart *warmStartOf(int chain) const {
    return warmStarts.empty() ? nullptr : &warmStarts[chain % warmStarts.size()];
  }

  int chains = 1;
  int64_t draws = 0;
  bool drawSummedOut = false;
  /// Absent until the run has seen its density.
  std::optional<Fingerprint> fingerprint;
  /// One for all chains, or one for each.
  std::vector<Init> inits;
  /// Sorted.
  std::vector<std::string> keep;
  int maxTreeDepth = 0;
  Metric metric = Metric::Diagonal;
  uint64_t seed = 0;
  double targetAccept = 0;
  int64_t thin = 1;
  /// The chains take them in turn.
  std::vector<WarmStart> warmStarts;
  int64_t warmup = 0;
};

/// Whether a start says no more than the default does.
bool isDefault(const Init &init);

/// A chain after warm-up and some draws. With its Adaptation, this decides all that follows.
struct Bookmark {
  int64_t draws = 0;
  double logDensity = 0;
  /// Unconstrained.
  std::vector<double> position;
  uint64_t randomPosition = 0;
  /// Of each coordinate over the draws, the mean and the sum of squared deviations. They are kept
  /// only if sites are omitted, so that a summary can still tell whether the chains agree on those.
  std::vector<double> means, squares;
};

struct ChainState {
  std::shared_ptr<const RunSettings> run;
  /// Its number in the run.
  int chain = 0;
  /// Those that it has made, retained or not.
  int64_t draws = 0;
  /// It may lag behind the draws, or be absent. The chain is then run again from there, or from its
  /// start, and passes over the draws that it has.
  std::optional<Bookmark> bookmark;
};

/// The run whose chains these are, all of them and in order, or null.
const RunSettings *runOf(const std::vector<Draws::Chain> &chains);

/// resume(), for a caller that gives up the chains, so that they need not be in memory twice.
Draws resumeChains(const Density &density, std::vector<Draws::Chain> chains,
                   const ResumeOptions &options);

} // namespace ppl::detail
