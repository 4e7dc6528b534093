#pragma once

#include "Inference/Nuts/Sampler.h"
#include "Inference/Runs/RunSettings.h"

namespace ppl::detail {

/// Turns the points of a run into draws of the sites that it keeps.
///
/// The rounding of a matrix product depends on its size, and on a row's place in it. So points are
/// always constrained in blocks of one size, each at the place that its number gives it, and a draw
/// has the same bits wherever a run is stopped and resumed.
class DrawMaker {
public:
  /// Makes one draw at `point`, to learn the sites and to raise any error in them early.
  DrawMaker(const Density &density, const FitRecord &record, const RunSettings &run,
            std::span<const double> point);

  const Fingerprint &fingerprint() const { return fingerprint_; }
  /// A chain with the statistics and the sites that are kept, and no draws.
  const Draws::Chain &empty() const { return empty_; }
  /// Whether any site that is kept is one that the density sums out.
  bool drawsSummedOut() const { return !summedOut_.empty(); }
  /// The number of draws in a block.
  int64_t block() const { return block_; }

  /// The draws from number `first` on, which must lie in one block. `seed` is the chain's for the
  /// sites that are summed out.
  Draws::Chain make(int64_t first, std::span<const double> points,
                    std::span<const Transition> transitions, uint64_t seed) const;

private:
  const Density &density_;
  size_t dimension_;
  int64_t thin_;
  bool hasSolver_ = false;
  Names summedOut_;
  int64_t block_ = 1;
  Fingerprint fingerprint_;
  Draws::Chain empty_;
};

} // namespace ppl::detail
