// Each method finds the tail that lies away from the bulk, as a multiple of the kernel
// xᵃ exp(-x) / Γ(a), which is the density of log x. So nothing underflows.

#include "Tensor/Numerics/IncompleteGamma.h"

#include <cmath>
#include <limits>
#include <numbers>

namespace ppl::special {
namespace {

constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();
/// Near the bulk, the series and the continued fraction need a multiple of √a terms.
constexpr double largeShape = 100;

struct OuterTail {
  bool upper;
  WithSlope logarithm;
  double overKernel;
};

WithSlope logKernel(double a, double x, double logX) {
  if (a < largeShape)
    return {a * logX - x - lgamma(a), logX - digamma(a)};
  // Stirling's series, with the terms that would cancel taken together.
  const double r = 1 / a, s = r * r;
  const double logRatio = std::abs(x - a) < 0.5 * a ? std::log1p((x - a) / a) : logX - std::log(a);
  return {a * logRatio - (x - a) + 0.5 * std::log(a / (2 * std::numbers::pi)) -
              r * (1.0 / 12 - s * (1.0 / 360 - s / 1260)),
          logRatio + 0.5 * r + s * (1.0 / 12 - s * (1.0 / 120 - s / 252))};
}

OuterTail scaled(bool upper, WithSlope kernel, double ratio, double slopeOfLogRatio) {
  return {upper, {kernel.value + std::log(ratio), kernel.slope + slopeOfLogRatio}, ratio};
}

/// The sum of xⁿ / (a (a + 1) ... (a + n)).
OuterTail bySeries(double a, double x, double logX) {
  double term = 1, total = 1, harmonic = 0, slope = 0;
  for (int n = 1; term > 1e-18 * total; ++n) {
    const double inverse = 1 / (a + n);
    term *= x * inverse;
    harmonic += inverse;
    total += term;
    slope -= term * harmonic;
  }
  // The factor 1 / a goes into Γ(a), whose pole it cancels.
  const WithSlope kernel{a * logX - x - lgamma(a + 1), logX - digamma(a + 1)};
  return {false, {kernel.value + std::log(total), kernel.slope + slope / total}, total / a};
}

/// Legendre's fraction, from the inside out.
OuterTail byContinuedFraction(double a, double x, double logX) {
  const int depth = static_cast<int>(12 + 110 / x + 4 * std::sqrt(a));
  double value = x + 2 * depth + 1 - a, slope = -1;
  for (int k = depth; k > 0; --k) {
    const double share = k / value;
    slope = share * (1 + (k - a) * slope / value) - 1;
    value = x + 2 * k - 1 - a - share * (k - a);
  }
  return scaled(true, logKernel(a, x, logX), 1 / value, -slope / value);
}

/// The integral of exp(a t - x (exp t - 1)) from t = 0 outwards, by the trapezoidal rule in s,
/// where |t| is a multiple of exp(s - exp(-s)).
OuterTail byQuadrature(double a, double x, double logX) {
  constexpr double step = 0.125;
  const bool upper = x > a;
  const double unit = (upper ? 1 : -1) / (std::abs(x - a) + std::sqrt(x));
  double total = 0, moment = 0;
  for (int i = -30; i <= 34; ++i) {
    const double inner = std::exp(-step * i), t = unit * std::exp(step * i - inner);
    const double term = std::abs(t) * (1 + inner) * std::exp((a - x) * t - x * (std::expm1(t) - t));
    total += term;
    moment += term * t;
  }
  return scaled(upper, logKernel(a, x, logX), step * total, moment / total);
}

OuterTail outerTail(double a, double x, double logX) {
  if (!(a > 0 && a < infinity && x < infinity && x >= 0))
    return {false, {notANumber, notANumber}, notANumber};
  if (a >= largeShape && x > 0.5 * a)
    return byQuadrature(a, x, logX);
  return x < a + 1 ? bySeries(a, x, logX) : byContinuedFraction(a, x, logX);
}

} // namespace

WithSlope logGammaTail(double a, double x, bool upper) {
  if (a > 0 && (x == 0 || x == infinity))
    return {upper == (x == 0) ? 0 : -infinity, 0};
  const OuterTail outer = outerTail(a, x, std::log(x));
  if (outer.upper == upper)
    return outer.logarithm;
  const auto [logarithm, slope] = outer.logarithm;
  const double probability = std::exp(logarithm), rest = -std::expm1(logarithm);
  return {probability < 0.5 ? std::log1p(-probability) : std::log(rest),
          -slope * probability / rest};
}

double logGammaQuantileSlope(double a, double logX) {
  const OuterTail outer = outerTail(a, std::exp(logX), logX);
  return (outer.upper ? 1 : -1) * outer.overKernel * outer.logarithm.slope;
}

} // namespace ppl::special
