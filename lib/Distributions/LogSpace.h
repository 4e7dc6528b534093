#pragma once

// Arithmetic on logarithms that neither cancels nor underflows.

#include "ppl/Distributions/Distribution.h"

#include <functional>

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

/// One of two tails, each of which is accurate only while it is the lesser.
Tensor fromLesserTail(const Tensor &logLower, const Tensor &logUpper, Tail tail);
/// log(Φ(b) - Φ(a)), for a <= b.
Tensor logNormalMass(const Tensor &a, const Tensor &b);
/// The logarithms of the tails of Gamma(a, 1) at x, and of Beta(a, b) at the logit of x.
Tensor logGammaTail(const Tensor &a, const Tensor &x, Tail tail);
Tensor logBetaTail(const Tensor &a, const Tensor &b, const Tensor &logit, Tail tail);

/// The logarithm of the integral of exp(function), which must be smooth and change by no more than
/// about `negligibleLog` over the range. The function is given points along a new last axis.
Tensor logIntegral(const std::function<Tensor(const Tensor &)> &function, const Tensor &from,
                   const Tensor &length);
/// A term whose logarithm is so much less than another's adds nothing to it.
inline constexpr double negligibleLog = 38;

/// Family::logTail() and Family::quantile() of Exponential(1), of which many laws are functions.
Tensor logExponentialTail(const Tensor &x, Tail tail);
Tensor exponentialQuantile(const Tensor &probability, Tail tail);
/// logExponentialTail(exp(logX)), even where the exponential underflows.
Tensor logExponentialTailAtLog(const Tensor &logX, Tail tail);

} // namespace ppl::detail
