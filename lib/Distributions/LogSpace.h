#pragma once

// Arithmetic on logarithms that neither cancels nor underflows.

#include "ppl/Distributions/Distribution.h"

namespace ppl::detail {

/// log(1 - exp x), for x <= 0.
Tensor log1mexp(const Tensor &x);
/// log(exp a - exp b), for a >= b. A b of -inf gets no gradient.
Tensor logDiffExp(const Tensor &a, const Tensor &b);
/// log Σ weights exp(logs), along the last axis. A weight of exactly 0 keeps its gradient.
Tensor logWeightedSum(const Tensor &weights, const Tensor &logs);
/// log Γ(a + k) - log Γ(a), for a > 0 and k >= 0.
Tensor logRising(const Tensor &a, const Tensor &k);

inline Tail opposite(Tail tail) { return tail == Tail::Lower ? Tail::Upper : Tail::Lower; }

/// Family::logTail() and Family::quantile() of Exponential(1), of which many laws are functions.
Tensor logExponentialTail(const Tensor &x, Tail tail);
Tensor exponentialQuantile(const Tensor &probability, Tail tail);
/// logExponentialTail(exp(logX)), even where the exponential underflows.
Tensor logExponentialTailAtLog(const Tensor &logX, Tail tail);

} // namespace ppl::detail
