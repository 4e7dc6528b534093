#pragma once

#include "Inference/Coordinates/Coordinates.h"

namespace ppl::detail {

struct CoefficientFit {
  std::vector<double> coefficients;
  /// The gradients that it took.
  int64_t gradients = 0;
};

/// The coefficients that describe the density round some points in the present coordinates, of
/// which there is at least one. The curvature comes from small moves of each chart, in units of
/// `scale`. What the points cannot tell stays as it is.
CoefficientFit fitCoefficients(const Coordinates &coordinates,
                               const std::vector<Coordinates::Point> &points, const double *scale,
                               Philox &random);

} // namespace ppl::detail
