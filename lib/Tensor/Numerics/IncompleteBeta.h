#pragma once

// The tails of Beta(a, b). Invalid arguments give NaN.

namespace ppl::special {

/// P(X <= x) or P(X > x).
double betaTail(double a, double b, double x, bool upper);
/// The derivative of P(X <= x) by a. That by b is the same with `byB`.
double betaCdfSlope(double a, double b, double x, bool byB);
/// log P(X <= x) and its derivatives, from the logit of x, which keeps the digits of both ends.
double logBetaCdf(double a, double b, double logit);
double logBetaCdfSlope(double a, double b, double logit, bool byB);

} // namespace ppl::special
