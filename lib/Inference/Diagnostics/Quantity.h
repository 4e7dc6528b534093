#pragma once

// The diagnostics of one element of a site. They need a few times the memory of its own draws.

#include "Inference/Diagnostics/Series.h"

#include <cstdint>
#include <optional>
#include <vector>

namespace ppl::detail {

/// The normal scores of the ranks of the draws in split chains.
class NormalScores {
public:
  NormalScores(Eigen::Index length, Eigen::Index chains);

  /// The score of the rank twiceTheRank / 2, counted from 0. Ties share a mean rank, hence halves.
  double operator[](size_t twiceTheRank) const {
    const size_t middle = lower_.size() - 1;
    return twiceTheRank <= middle ? lower_[twiceTheRank] : -lower_[2 * middle - twiceTheRank];
  }

private:
  /// The scores up to that of the median. The others follow by symmetry.
  std::vector<double> lower_;
};

/// See ppl/Inference/Diagnostics.h. The chains have at least `fewestDraws`, and no NaN.
class Quantity {
public:
  static constexpr Eigen::Index fewestDraws = 4;
  /// The most memory that a Quantity needs for each draw, including its chains.
  static constexpr int64_t bytesPerDraw = 48;

  Quantity(const Series &chains, const NormalScores &scores) : chains_(chains), scores_(scores) {}

  double essBulk() { return ranked().essBulk; }
  double essTail();
  double mcseMean();
  double mcseSd();
  double rHat() { return ranked().rHat; }

private:
  /// The two diagnostics that are computed together, since they share one sort.
  struct Ranked {
    double essBulk, rHat;
  };
  const Ranked &ranked();

  const Series &chains_;
  const NormalScores &scores_;
  std::optional<Ranked> ranked_;
};

} // namespace ppl::detail
