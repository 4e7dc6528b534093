#pragma once

// Maps that take a standard normal z to a normal law, for each form of its precision matrix.

#include "ppl/Tensor/Tensor.h"

#include <functional>

namespace ppl::ir {

/// The x with x[i] + the sum over k of lags[k - 1][i] x[i - k] = right[i], along the first axis.
Tensor substitute(const std::vector<Tensor> &lags, const Tensor &right);

/// Element i along the first axis is element i - lag of x, or 0 if there is none.
Tensor shifted(const Tensor &x, int64_t lag);

struct Whitening {
  std::function<Tensor(const Tensor &z)> forward;
  std::function<Tensor(const Tensor &x)> inverse;
  /// Of `forward`: a scalar.
  Tensor logJacobian;
};

/// The factor exp(weight (slopeᵀ u - uᵀ curvature u / 2)), where u = offset + gain * x. The slope
/// has the shape of x. So has the curvature, unless it is a matrix for each row of x.
struct Pull {
  /// Those of the same factor as a quadratic in x.
  Tensor ownCurvature() const;
  Tensor ownSlope() const;
  bool isTied() const { return curvature.rank() > slope.rank(); }

  Tensor curvature, slope;
  Tensor offset = 0.0, gain = 1.0, weight = 1.0;
};

/// For the product of Normal(loc, scale) and a pull, element by element.
Whitening whitenElements(const Tensor &loc, const Tensor &scale, const Pull &pull);

/// The same for each row of a matrix x. The scale is a lower triangle for each row or for all, or
/// else has the shape of x.
Whitening whitenGroups(const Tensor &loc, const Tensor &scale, const Pull &pull);

/// The same for narrow rows, from the precision matrix of each row's prior, or of all. It is
/// written out element by element, so that it fuses into one loop with a row in each lane.
inline constexpr int64_t widestNarrow = 8;
Whitening whitenNarrowGroups(const Tensor &loc, const Tensor &precision, const Pull &pull);

/// For exp(slopeᵀ x - xᵀ H x / 2) along the first axis of x, where element i of band k is
/// H[i, i - k]. Each z is what its element adds to those before it.
Whitening whitenBand(const std::vector<Tensor> &bands, const Tensor &slope);

} // namespace ppl::ir
