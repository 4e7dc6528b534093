#pragma once

#include "ppl/Distributions/Distribution.h"

namespace ppl::detail {

/// The mean of p's log density under q, in the batch shape, or an undefined tensor if no closed
/// form is known. The two have the same shapes. KL(q, p) is this of (q, q) less this of (q, p).
Tensor expectedLogDensity(const Distribution &q, const Distribution &p);

} // namespace ppl::detail
