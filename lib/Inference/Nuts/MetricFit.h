#pragma once

// Fits the directions of a metric. Within a subspace, the inverse metric is the geometric mean of
// the covariance of the draws and the inverse of that of their gradients, which for a normal
// density is its covariance. Costs are estimates in cycles and never timings, so a seed fixes the
// result.

#include "Inference/Nuts/Geometry.h"
#include "Inference/Nuts/Window.h"
#include "Tensor/Random/Philox.h"

namespace ppl::detail {

/// The greatest subspace in which a window can be fitted for some cost.
size_t affordableRank(const Window &window, double cycles);

/// Fits a metric to a window that keeps draws, in a subspace of some size. With the cost of a step
/// under a diagonal metric, it keeps only the directions that are expected to save time, and
/// otherwise all. It leaves the metric alone if a coordinate has not varied.
void fitMetric(const Window &window, size_t subspace, std::optional<double> stepCost,
               Philox &random, Geometry &geometry);

} // namespace ppl::detail
