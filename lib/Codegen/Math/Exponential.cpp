// exp, and the functions that are built on its argument reduction.

#include "Codegen/Math/Coefficients.h"
#include "Codegen/Math/Formulas.h"

#include <numbers>

namespace ppl::codegen::math {
namespace {

using namespace coefficients;

/// Beyond these, exp is zero and infinite.
constexpr double underflowBound = -746, overflowBound = 710;
/// exp of minus this is lost when added to 1.
constexpr double saturationBound = 40;

constexpr double exponentBias = 1023;

/// 2ᵏ for an integer -1022 ≤ k ≤ 1023.
Real powerOfTwo(Real k) { return fromBits(toBits(k + (roundingShift + exponentBias)) << 52); }

/// x 2ᵏ for an integer |k| ≤ 2044.
Real scale(Real x, Real k) {
  if (avx512::isAvailable(x))
    return avx512::scale(x, k);
  // Each half of the power is a normal number, even where the whole is not.
  Bits biased = toBits(k + (roundingShift + 2 * exponentBias));
  Bits half = biased >> 1;
  Real partial = x * fromBits(half << 52);
  return partial * fromBits((biased - half) << 52);
}

/// x = k log 2 + remainder, where k is the nearest multiple of 1 / steps.
struct Reduction {
  Real k;
  Real remainder;
  /// k times steps, in the low bits.
  Real shifted;
};

Reduction reduce(Real x, double steps) {
  double shift = roundingShift / steps;
  Real shifted = fma(x, std::numbers::log2e, shift);
  Real k = shifted - shift;
  return {k, fma(k, -ln2Parts[1], fma(k, -ln2Parts[0], x)), shifted};
}

Real expm1OfRemainder(Real r, std::span<const double> tail) { return corrected(r, r * r, r, tail); }

/// exp(x + correction) for x between the bounds.
Real expOfBounded(Real x, std::optional<Real> correction = std::nullopt) {
  bool useTable = avx512::canLookUp(x);
  auto [k, r, shifted] = reduce(x, useTable ? rootsOfTwo.size() : 1);
  if (correction)
    r = r + *correction;
  if (useTable) {
    Real root = avx512::lookUp(rootsOfTwo, toBits(shifted));
    return avx512::scale(fma(root, expm1OfRemainder(r, expTailNearNode), root), k);
  }
  return scale(expm1OfRemainder(r, expTail) + 1, k);
}

Real clampToBounds(Real x) {
  Real raised = atLeast(x, underflowBound);
  return isNegatedMagnitude(x) ? raised : atMost(raised, overflowBound);
}

/// exp(-|x|).
Real decay(Real x) { return exp(-abs(x)); }

/// (exp |x| + sign exp -|x|) / 2. With exp |x| = 2ᵏ (1 + e) and u = sign 4⁻ᵏ, that is
/// 2ᵏ⁻¹ ((1 + u) + e - u e / (1 + e)), in which nothing cancels near zero or overflows early.
Real hyperbolic(Real x, double sign) {
  Reduction reduced = reduce(atMost(abs(x), overflowBound + 1), 1);
  Real e = expm1OfRemainder(reduced.remainder, expTail);
  Real u = sign * powerOfTwo(atLeast(-2 * reduced.k, -128));
  return scale((1 + u) + fma(-u, e / (1 + e), e), reduced.k - 1);
}

} // namespace

Real exp(Real x) { return expOfBounded(clampToBounds(x)); }

Real exp(DoubleReal x) {
  Real high = clampToBounds(x.high);
  return expOfBounded(high, select(equal(high, x.high), x.low, 0));
}

/// 2ᵏ (expm1 r + (1 - 2⁻ᵏ)), which for k = 0 is expm1 r itself.
Real expm1(Real x) {
  Reduction reduced = reduce(atMost(atLeast(x, -saturationBound), overflowBound), 1);
  Real offset = 1 - powerOfTwo(atLeast(-reduced.k, -64));
  return copySign(scale(expm1OfRemainder(reduced.remainder, expTail) + offset, reduced.k), x);
}

Real sigmoid(Real x) {
  Real t = decay(x);
  Real upper = 1 / (1 + t);
  Real lower = t * upper;
  return select(x < 0, lower, upper);
}

Real softplus(Real x) {
  Real excess = log1pOfUnit(decay(x));
  return atLeast(x, 0) + excess;
}

/// (exp 2|x| - 1) / (exp 2|x| + 1), with 2ᵏ cancelled.
Real tanh(Real x) {
  Reduction reduced = reduce(atMost(abs(x) * 2, saturationBound), 1);
  Real excess = expm1OfRemainder(reduced.remainder, expTail);
  Real unit = powerOfTwo(-reduced.k);
  Real numerator = excess + (1 - unit);
  return copySign(numerator / fma(unit, 2, numerator), x);
}

Real sinh(Real x) { return copySign(hyperbolic(x, -1), x); }
Real cosh(Real x) { return hyperbolic(x, 1); }

} // namespace ppl::codegen::math
