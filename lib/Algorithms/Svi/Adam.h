#pragma once

#include "ppl/Algorithms/Svi.h"

namespace ppl::detail {

/// Adam (Kingma and Ba 2015), with the clipping and the decay of SviOptions. A step allocates
/// nothing.
class Adam {
public:
  static constexpr int64_t defaultSteps = 5000;
  /// Whether any option of Adam's own is set.
  static bool isAskedFor(const SviOptions &options);

  /// Throws ErrorKind::BadUsage for an option of its own that is out of range.
  Adam(size_t dimension, int64_t steps, const SviOptions &options);

  /// Moves the point against the gradient, whose square must be finite.
  void step(std::span<double> point, std::span<const double> gradient);

private:
  double beta1_, beta2_, clip_, rate_, rateFactor_ = 1;
  /// The betas to the power of the number of steps, by which the averages are short of a full
  /// weight.
  double power1_ = 1, power2_ = 1;
  double squaredNorm_ = 0;
  std::vector<double> mean_, meanSquare_;
};

} // namespace ppl::detail
