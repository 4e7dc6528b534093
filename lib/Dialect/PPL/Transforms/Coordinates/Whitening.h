#pragma once

// Maps that take a standard normal z to a normal law, for each form of its precision matrix.

#include "ppl/Tensor/Tensor.h"

#include <functional>

namespace ppl::ir {

/// Element i along the first axis is element i - lag of x, or 0 if there is none.
Tensor shifted(const Tensor &x, int64_t lag);

struct Whitening {
  std::function<Tensor(const Tensor &z)> forward;
  std::function<Tensor(const Tensor &x)> inverse;
  /// Of `forward`: a scalar.
  Tensor logJacobian;
};

/// For the product of Normal(loc, scale) and exp(slope x - curvature x² / 2), element by element.
/// `slope` has the shape of x.
Whitening whitenElements(const Tensor &loc, const Tensor &scale, const Tensor &curvature,
                         const Tensor &slope);

/// The same for each row of a matrix x. The scale is a lower triangle for each row or for all, or
/// else has the shape of x. So is the curvature a matrix for each row, or has the shape of x.
Whitening whitenGroups(const Tensor &loc, const Tensor &scale, const Tensor &curvature,
                       const Tensor &slope);

/// For exp(slopeᵀ x - xᵀ H x / 2) along the first axis of x, where element i of band k is
/// H[i, i - k]. Each z is what its element adds to those before it.
Whitening whitenBand(const std::vector<Tensor> &bands, const Tensor &slope);

} // namespace ppl::ir
