#pragma once

#include "Algorithms/Seeds.h"
#include "ppl/Algorithms/Svi.h"

#include <cmath>

namespace ppl::detail {

/// Counts the steps of a run, and reports them.
class StepLog {
public:
  static constexpr int64_t mostSkippedInARow = 20;

  /// What record() throws when the run makes no more moves. The draw that has just failed shows
  /// why.
  struct Stuck {
    /// From 0.
    int64_t firstStep;
    uint64_t lastSeed;
  };

  StepLog(const SviOptions &options, int64_t limit, SviResult &result)
      : options_(options), limit_(limit), result_(result) {}

  int64_t done() const { return std::ssize(result_.losses); }
  int64_t skipped() const { return result_.skipped; }
  int64_t left() const { return limit_ - done(); }
  /// Whether the run has been asked to stop while it has steps left.
  bool stopped() {
    return result_.stopped = result_.stopped || (left() > 0 && options_.stopToken.stop_requested());
  }
  bool isOver() { return left() == 0 || stopped(); }
  uint64_t nextSeed() const { return seedOfCall(options_.seed, done()); }

  /// Adds a step. A loss of NaN marks one that was skipped.
  void record(double loss) {
    const uint64_t seed = nextSeed();
    result_.losses.push_back(loss);
    result_.skipped += std::isnan(loss);
    skippedInARow_ = std::isnan(loss) ? skippedInARow_ + 1 : 0;
    if (skippedInARow_ == std::min(mostSkippedInARow, limit_))
      throw Stuck{done() - skippedInARow_, seed};
    if (options_.progress)
      options_.progress({.done = done(), .total = limit_, .value = loss});
  }

private:
  const SviOptions &options_;
  int64_t limit_, skippedInARow_ = 0;
  SviResult &result_;
};

} // namespace ppl::detail
