#pragma once

// The expansions, and the pieces that they share. Unless a range is stated, each takes any double
// and gives C99's special values.

#include "Codegen/Math/Real.h"

#include <span>

namespace ppl::codegen::math {

/// The unevaluated sum of a number and a correction far below it.
struct DoubleReal {
  Real high;
  Real low;
};

inline DoubleReal exactProduct(Real x, Real y) {
  Real high = x * y;
  return {high, fma(x, y, -high)};
}

/// Needs |large| ≥ |small|, or `large` zero.
inline DoubleReal exactSum(Real large, Real small) {
  Real high = large + small;
  return {high, small - (high - large)};
}

/// Takes at least two coefficients, the constant term first.
Real polynomial(Real x, std::span<const double> coefficients);
/// head + factor P(x), where the head dominates.
Real corrected(Real head, Real factor, Real x, std::span<const double> coefficients);
Real rational(Real x, std::span<const double> numerator, std::span<const double> denominator);

Real exp(Real x);
/// The low part is ignored where the high part alone overflows or underflows.
Real exp(DoubleReal x);
Real expm1(Real x);
Real sigmoid(Real x);
Real softplus(Real x);
Real tanh(Real x);
Real sinh(Real x);
Real cosh(Real x);

Real log(Real x);
Real log1p(Real x);
/// log(1 + x) for 0 ≤ x ≤ 1.
Real log1pOfUnit(Real x);
/// log(x) where x is 1 + `excess` rounded, and not denormal. Near 1 it is `excess` that counts.
Real logWithExcess(Real x, Real excess);
Real pow(Real base, Real exponent);

Real sin(Real x);
Real cos(Real x);
Real asin(Real x);
Real acos(Real x);
Real atan(Real x);
Real atan2(Real y, Real x);

Real erf(Real x);
Real erfc(Real x);
/// exp(-x²).
Real gaussian(Real x);
Real logNdtr(Real x);
Real logNdtrSlope(Real x);

Real lgamma(Real x);
Real digamma(Real x);

} // namespace ppl::codegen::math
