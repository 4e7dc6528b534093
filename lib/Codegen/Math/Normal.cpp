// The error function and the normal distribution function, from one approximation of the tail.

#include "Codegen/Math/Coefficients.h"
#include "Codegen/Math/Formulas.h"

#include <numbers>

namespace ppl::codegen::math {
namespace {

using namespace coefficients;

/// The scaled tail is held constant from here on, where its polynomials are still finite.
constexpr double tailBound = 1e20;

/// Φ(-x) exp(x²/2) for x ≥ 0.
Real scaledTail(Real x) {
  return rational(atMost(x, tailBound), scaledNormalTailNumerator, scaledNormalTailDenominator);
}

/// exp(-rate x²) for a rate that is a power of two. A rounded square would cost x² ulp.
Real bell(Real x, double rate) { return exp(exactProduct(x * -rate, x)); }

Real erfcOfMagnitude(Real x) {
  Real tail = scaledTail(abs(x) * std::numbers::sqrt2);
  return (tail + tail) * bell(x, 1);
}

/// Φ(x), with the factor exp(-x²/2) left out below zero, where it would underflow.
struct NormalCdf {
  Mask isScaled;
  Real value;
  /// value - 1, without the cancellation.
  Real excess;
  Real gaussian;
};

NormalCdf normalCdf(Real x) {
  Mask isScaled = x < 0;
  Real tail = scaledTail(abs(x)), factor = bell(x, 0.5);
  Real excess = -(tail * factor);
  Real value = select(isScaled, tail, 1 + excess);
  return {isScaled, value, select(isScaled, tail - 1, excess), factor};
}

} // namespace

Real erf(Real x) {
  Real near = x * polynomial(x * x, erfNear);
  Real far = copySign(1 - erfcOfMagnitude(x), x);
  return select(abs(x) < 1, near, far);
}

Real erfc(Real x) {
  Real tail = erfcOfMagnitude(x);
  return select(x < 0, 2 - tail, tail);
}

Real gaussian(Real x) { return bell(x, 1); }

Real logNdtr(Real x) {
  NormalCdf cdf = normalCdf(x);
  Real logarithm = logWithExcess(cdf.value, cdf.excess);
  return select(cdf.isScaled, fma(x * -0.5, x, logarithm), logarithm);
}

Real logNdtrSlope(Real x) {
  constexpr double peakDensity = std::numbers::inv_sqrtpi * std::numbers::sqrt2 / 2;
  NormalCdf cdf = normalCdf(x);
  Real slope = select(cdf.isScaled, 1, cdf.gaussian) * (peakDensity / cdf.value);
  return select(x < -tailBound, -x, slope);
}

} // namespace ppl::codegen::math
