#pragma once

#include "ppl/Tensor/Tensor.h"

namespace ppl::detail {

/// logsumexp(logs[..., n] + n x[...]) over n, with 0 x = 0 even if x is -inf. The logarithms are
/// data, and their other axes have the sizes of x, or size 1. It takes one exponential for each x.
Tensor logPowerSeries(const Tensor &logs, const Tensor &x);

} // namespace ppl::detail
