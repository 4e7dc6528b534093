#pragma once

// Every random number that a distribution uses. The results are untracked, and come from this
// thread's random state. While a model is being compiled, each function throws
// ErrorKind::UnrecordedDraw. Parameters broadcast to the shape, and an invalid one gives NaN.

#include "ppl/Tensor/Tensor.h"

namespace ppl::detail::noise {

/// Strictly between 0 and 1.
Tensor uniform(const Shape &shape);
Tensor normal(const Shape &shape);
/// The logarithm of a Gamma(concentration, 1) draw, which is finite where the draw would underflow.
Tensor logGamma(const Tensor &concentration, const Shape &shape);
Tensor poisson(const Tensor &rate, const Shape &shape);
Tensor binomial(const Tensor &totalCount, const Tensor &probs, const Shape &shape);
/// Integers of shape `batch` + [count]: distinct ones below `size` in each row, in random order.
Tensor distinctIndices(int64_t size, int64_t count, const Shape &batch);

} // namespace ppl::detail::noise
