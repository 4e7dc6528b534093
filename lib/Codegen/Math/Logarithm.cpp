// log and log1p, and pow through a logarithm of extra precision.

#include "Codegen/Math/Coefficients.h"
#include "Codegen/Math/Formulas.h"

#include <bit>
#include <numbers>

namespace ppl::codegen::math {
namespace {

using namespace coefficients;

/// x = 2^exponent (1 + fraction), with -¼ ≤ fraction < ½. Where log x is not finite, the exponent
/// equals it or the fraction is NaN.
struct Decomposition {
  Real exponent;
  Real fraction;
};

enum class Denormals { Absent, Possible };

Decomposition decompose(Real x, Denormals denormals) {
  if (avx512::isAvailable(x)) {
    Real mantissa = avx512::mantissa(x);
    Real exponent = avx512::exponent(x);
    return {exponent - avx512::exponent(mantissa), mantissa - 1};
  }

  // An integer in the low bits of 2⁵² is converted by subtracting 2⁵².
  constexpr double carrier = 0x1p52, carrierAndBias = carrier + 1023;
  Real normal = x, offset = carrierAndBias;
  if (denormals == Denormals::Possible) {
    Mask isDenormal = x < std::numeric_limits<double>::min();
    normal = select(isDenormal, x * 0x1p54, x);
    offset = select(isDenormal, carrierAndBias + 54, carrierAndBias);
  }
  // The addition carries into the exponent field exactly when the mantissa is 1½ or more.
  constexpr auto start = std::bit_cast<uint64_t>(0.75), one = std::bit_cast<uint64_t>(1.0);
  constexpr uint64_t mantissaField = (uint64_t{1} << 52) - 1;
  Bits bits = toBits(normal) + (one - start);
  Real mantissa = fromBits((bits & mantissaField) + start);
  Real exponent = fromBits((bits >> 52) + std::bit_cast<uint64_t>(carrier)) - offset;

  Real ofNonPositive = select(x < 0, notANumber, -infinity);
  exponent = select(x < infinity, exponent, x);
  return {select(x <= 0, ofNonPositive, exponent), mantissa - 1};
}

/// log(1 + f) + (head - f). It is 2 atanh s with s = f / (2 + f), and writing 2s as f - s f keeps
/// the rounding of s out of the leading term.
Real logByAtanh(Real f, Real head, std::span<const double> atanhTail) {
  Real s = f / (2 + f);
  Real square = s * s;
  return fma(s, corrected(-f, square, square, atanhTail), head);
}

Real logOf(Decomposition x) {
  Real head = fma(x.exponent, std::numbers::ln2, x.fraction);
  return logByAtanh(x.fraction, head, atanhTailOfMantissa);
}

/// log x to about 62 bits, as pow multiplies its relative error by up to 745.
DoubleReal preciseLog(Real x) {
  auto [exponent, f] = decompose(x, Denormals::Possible);
  Real inverse = 1 / (2 + f);
  Real s = f * inverse;
  Real sError = fma(-s, f, fma(s, -2, f)) * inverse;

  DoubleReal square = exactProduct(s, s);
  DoubleReal cube = exactProduct(square.high, s);
  DoubleReal cubic = exactProduct(cube.high, twoThirdsParts[0]);
  DoubleReal series = exactSum(s + s, cubic.high);
  DoubleReal head = exactSum(exponent * ln2Parts[0], series.high);

  Real z = square.high;
  Real low = fma(fma(square.low, s, cube.low), twoThirdsParts[0], cubic.low);
  low = fma(cube.high, twoThirdsParts[1], low);
  // The slope of 2 atanh s is 2 / (1 - s²).
  low = fma(sError, polynomial(z, std::array{2.0, 2.0, 2.0}), low);
  low = fma(exponent, ln2Parts[1], low + (series.low + head.low));
  Real fifthPower = cube.high * z;
  DoubleReal sum = exactSum(head.high, fma(fifthPower, polynomial(z, atanhPreciseTail), low));
  return {select(abs(exponent) < infinity, sum.high, exponent), sum.low};
}

Mask isInteger(Real x) { return equal(floor(x), x); }

} // namespace

Real log(Real x) { return logOf(decompose(x, Denormals::Possible)); }

Real logWithExcess(Real x, Real excess) {
  auto [exponent, fraction] = decompose(x, Denormals::Absent);
  // ¾ < x < 1½, where the exponent is zero.
  Mask isNearOne = abs(x - 1.125) < 0.375;
  return logOf({exponent, select(isNearOne, excess, fraction)});
}

Real log1p(Real x) { return copySign(logWithExcess(1 + x, x), x); }

Real log1pOfUnit(Real x) {
  if (!avx512::canLookUp(x))
    return logByAtanh(x, x, atanhTailOfUnit);
  // log(1 + x) = log(1 + r) - log c, where 1 + r = (1 + x) c and c - 1 is exact.
  Bits node = toBits(fma(x, nodeInverses.size() - 1, roundingShift));
  Real c = avx512::lookUp(nodeInverses, node);
  Real r = fma(x, c, c - 1);
  Real head = avx512::lookUp(nodeLogarithms, node) + r;
  return corrected(head, r * r, r, logTailNearNode);
}

Real pow(Real base, Real exponent) {
  Real magnitude = abs(base);
  DoubleReal logarithm = preciseLog(magnitude);
  DoubleReal product = exactProduct(exponent, logarithm.high);
  Real power = exp(DoubleReal{product.high, fma(exponent, logarithm.low, product.low)});

  // These are 1 even if the other operand is infinite or NaN.
  Mask isWhole = isInteger(exponent);
  Mask isOne = equal(exponent, 0) | equal(base, 1) | (equal(base, -1) & isWhole);
  power = select(isOne, 1, power);
  Mask isOdd = isWhole & ~isInteger(exponent * 0.5);
  power = select(isOdd, copySign(power, base), power);
  Mask isComplex = (base < 0) & (magnitude < infinity) & ~isWhole;
  return select(isComplex, notANumber, power);
}

} // namespace ppl::codegen::math
