// exp, and the functions that are built on its argument reduction.

#include "Codegen/Math/Coefficients.h"
#include "Codegen/Math/Formulas.h"

#include <numbers>
#include <utility>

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

/// 2ᵏ as two factors, each of which is a normal number even where their product is not. `biased`
/// has k plus twice the bias in its low bits, for |k| ≤ 2044.
std::pair<Real, Real> halvesOfPower(Real biased) {
  Bits half = (toBits(biased) >> 1) << 52;
  return {fromBits(half), fromBits((toBits(biased) << 52) - half)};
}

/// x 2ᵏ for an integer |k| ≤ 2044.
Real scale(Real x, Real k) {
  if (avx512::isAvailable(x))
    return avx512::scale(x, k);
  auto [first, second] = halvesOfPower(k + (roundingShift + 2 * exponentBias));
  return x * first * second;
}

/// x = k log 2 + remainder, where k is the nearest multiple of 1 / steps.
struct Reduction {
  Real k;
  Real remainder;
  /// k plus a bias, times steps, in the low bits.
  Real shifted;
};

Reduction reduce(Real x, double steps, double bias = 0) {
  double shift = roundingShift / steps + bias;
  Real shifted = fma(x, std::numbers::log2e, shift);
  Real k = shifted - shift;
  return {k, fma(k, -ln2Parts[1], fma(k, -ln2Parts[0], x)), shifted};
}

Real expm1OfRemainder(Real r, std::span<const double> tail) { return corrected(r, r * r, r, tail); }

/// exp(x + correction) for x between the bounds.
Real expOfBounded(Real x, std::optional<Real> correction = std::nullopt) {
  bool useTable = avx512::canLookUp(x);
  auto [k, r, shifted] = useTable ? reduce(x, rootsOfTwo.size()) : reduce(x, 1, 2 * exponentBias);
  if (correction)
    r = r + *correction;
  if (useTable) {
    Real root = avx512::lookUp(rootsOfTwo, toBits(shifted));
    return avx512::scale(fma(root, expm1OfRemainder(r, expTailNearNode), root), k);
  }
  Real excess = expm1OfRemainder(r, expTail);
  if (avx512::isAvailable(x))
    return avx512::scale(excess + 1, k);
  auto [first, second] = halvesOfPower(shifted);
  return fma(excess, first, first) * second;
}

/// exp x = 2ᵏ (1 + excess) for x ≤ 0. With no overflow to fear, one factor of 2ᵏ can be a constant.
struct Decay {
  static constexpr double lift = 64, drop = 0x1p-64;

  static Decay of(Real x) {
    Reduction reduced = reduce(atLeast(x, underflowBound), 1, exponentBias + lift);
    Real excess = expm1OfRemainder(reduced.remainder, expTail);
    return {excess, fromBits(toBits(reduced.shifted) << 52)};
  }
  Real value() const { return fma(excess, drop, drop) * liftedPower; }

  Real excess;
  /// 2ᵏ / drop.
  Real liftedPower;
};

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

Real exp(Real x) {
  return isNegatedMagnitude(x) && !avx512::isAvailable(x) ? Decay::of(x).value()
                                                          : expOfBounded(clampToBounds(x));
}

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
  return select(isScalar(x) ? x < 0 : hasMinusSign(x), lower, upper);
}

Real softplus(Real x) {
  Real excess = log1pOfUnit(decay(x));
  return atLeast(x, 0) + excess;
}

/// (1 - t) / (1 + t) for t = exp(-2|x|). Its slope is made of sigmoid(±2x), which share t and the
/// division.
Real tanh(Real x) {
  Decay t = Decay::of(-abs(2 * x));
  Real upper = 1 / (1 + t.value());
  Real power = t.liftedPower * Decay::drop;
  return copySign(fma(-power, t.excess, 1 - power) * upper, x);
}

Real sinh(Real x) { return copySign(hyperbolic(x, -1), x); }
Real cosh(Real x) { return hyperbolic(x, 1); }

} // namespace ppl::codegen::math
