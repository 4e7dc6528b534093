#pragma once

// The tails of Beta(a, b). Invalid arguments give NaN.

namespace ppl::special {

/// P(X <= x) or P(X > x).
double betaTail(double a, double b, double x, bool upper);
/// The derivative of P(X <= x) by a. That by b is the same with `byB`.
double betaCdfSlope(double a, double b, double x, bool byB);

} // namespace ppl::special
