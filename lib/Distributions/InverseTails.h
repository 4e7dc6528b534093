#pragma once

#include "Distributions/Supports/Constraints.h"
#include "ppl/Distributions/Distribution.h"

namespace ppl::detail {

/// The logarithms of P(X <= x) and P(X > x). Only the lesser needs to be accurate.
struct LogTails {
  Tensor lower, upper;
};

/// The x with these tails, which is known to lie in `range`, by a search on the distribution's own.
/// It has first derivatives. An element whose tails are NaN costs nothing, and means nothing.
Tensor invertTails(const Distribution &continuous, const LogTails &tails, const Bounds &range);
/// The least whole number whose lower tail is at least that one, likewise.
Tensor invertSteps(const Distribution &discrete, const LogTails &tails, const Bounds &range);

} // namespace ppl::detail
