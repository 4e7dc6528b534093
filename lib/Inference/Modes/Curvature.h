#pragma once

#include <functional>
#include <span>

namespace ppl::detail {

/// Minus the second derivative of a log density along a line, and the step that measured it.
struct Curvature {
  /// NaN if the density is not finite on both sides, however near.
  double value;
  double step;
};

/// Measures a curvature by central differences, over about a hundredth of a standard deviation.
/// `slopeAt(t)` is the first derivative at a distance t, or NaN where the density is not finite.
/// `magnitude` is that of the coordinates that move, and gives the first step to try.
Curvature measureCurvature(const std::function<double(double)> &slopeAt, double magnitude);

} // namespace ppl::detail
