#pragma once

#include "ppl/Algorithms/Svi.h"

namespace ppl::detail {

/// Adam (Kingma and Ba 2015), with the clipping and the decay of SviOptions. A step allocates
/// nothing.
class Adam {
public:
  /// Throws ErrorKind::BadUsage for an option that is out of range.
  Adam(size_t dimension, const SviOptions &options);

  /// Moves the point against the gradient. If the square of that is not finite, it changes nothing
  /// and returns false.
  bool step(std::span<double> point, std::span<const double> gradient);

private:
  double beta1_, beta2_, clip_, rate_, rateFactor_;
  /// The betas to the power of the number of steps, by which the averages are short of a full
  /// weight.
  double power1_ = 1, power2_ = 1;
  double squaredNorm_ = 0;
  std::vector<double> mean_, meanSquare_;
};

} // namespace ppl::detail
