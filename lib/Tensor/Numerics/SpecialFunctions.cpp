#include "Tensor/Numerics/SpecialFunctions.h"

#include <array>
#include <cmath>
#include <limits>
#include <numbers>

namespace ppl::special {
namespace {

/// The recurrences and reflections below cancel a few bits, which this type has to spare.
using Wide = long double;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();

/// B₂, B₄, …, enough for double precision from `asymptoticStart` on.
constexpr std::array<Wide, 9> bernoulli = {1.0L / 6,   -1.0L / 30,     1.0L / 42,
                                           -1.0L / 30, 5.0L / 66,      -691.0L / 2730,
                                           7.0L / 6,   -3617.0L / 510, 43867.0L / 798};
constexpr Wide asymptoticStart = 10;

/// ψ(x) = ψ(x + 1) - 1/x, and ψ(x) ~ log x - 1/(2x) - Σ B₂ₖ / (2k x²ᵏ).
Wide digammaOfPositive(Wide x) {
  Wide sum = 0;
  for (; x < asymptoticStart; x += 1)
    sum += 1 / x;
  Wide inverseSquare = 1 / (x * x), power = 1, twoK = 0;
  for (Wide number : bernoulli) {
    power *= inverseSquare;
    twoK += 2;
    sum += number * power / twoK;
  }
  return std::log(x) - 0.5L / x - sum;
}

/// n! Σₖ (x + k)⁻ⁿ⁻¹ for x > 0, by the Euler-Maclaurin formula. Terms are taken relative to the
/// first, so that the factorial and the power do not overflow separately.
Wide polygammaMagnitude(int64_t order, Wide x) {
  if (std::isinf(x))
    return 0;
  Wide first = 1 / x;
  for (int64_t k = 1; k <= order; ++k)
    first *= static_cast<Wide>(k) / x;

  Wide n = static_cast<Wide>(order), sum = 0, y = x;
  for (; y < asymptoticStart + 2 * n; y += 1)
    sum += std::pow(x / y, n + 1);
  Wide tail = y / n + 0.5L, factor = (n + 1) / (2 * y), twoK = 0;
  for (Wide number : bernoulli) {
    tail += number * factor;
    twoK += 2;
    factor *= (n + twoK) * (n + twoK + 1) / ((twoK + 1) * (twoK + 2) * y * y);
  }
  return first * (sum + tail * std::pow(x / y, n + 1));
}

/// Below this, Φ(x) is written as φ(x) times the Mills ratio, since both head for underflow.
constexpr double lowerTailStart = -20;

/// φ(x) / Φ(x) in the lower tail, by Laplace's continued fraction t + 1/(t + 2/(t + …)), t = -x.
Wide inverseMillsRatio(Wide x) {
  Wide fraction = -x;
  for (int k = 12; k > 0; --k)
    fraction = k / fraction - x;
  return fraction;
}

Wide normalCdf(Wide x) { return std::erfc(-x / std::numbers::sqrt2_v<Wide>) / 2; }

Wide normalLogDensity(Wide x) { return -(x * x + std::log(2 * std::numbers::pi_v<Wide>)) / 2; }

} // namespace

double sigmoid(double x) {
  double decay = std::exp(-std::abs(x));
  return (x < 0 ? decay : 1) / (1 + decay);
}

double softplus(double x) { return (x > 0 ? x : 0) + std::log1p(std::exp(-std::abs(x))); }

double lgamma(double x) {
  int sign = 0;
  return ::lgamma_r(x, &sign);
}

double digamma(double x) {
  if (x == 0)
    return -std::copysign(infinity, x);
  if (x > 0)
    return static_cast<double>(digammaOfPositive(x));
  // ψ(x) = ψ(1 - x) - π cot πx. The cotangent has period 1, and this remainder is exact.
  Wide remainder = x - std::round(x);
  if (remainder == 0 || std::isnan(remainder))
    return notANumber;
  constexpr Wide pi = std::numbers::pi_v<Wide>;
  return static_cast<double>(digammaOfPositive(1.0L - x) - pi / std::tan(pi * remainder));
}

double polygamma(int64_t order, double x) {
  if (order < 1 || std::isnan(x) || x == -infinity)
    return notANumber;
  bool isOdd = order % 2 == 1;
  Wide sign = isOdd ? 1 : -1;
  if (x > 0)
    return static_cast<double>(sign * polygammaMagnitude(order, x));

  // The two sides of a pole agree for odd orders only; a signed zero says which side is meant.
  Wide floor = std::floor(x);
  if (x == floor) {
    if (isOdd)
      return infinity;
    return x == 0 ? -std::copysign(infinity, x) : notANumber;
  }
  // The terms with x + k > 0 form a whole series; the others are a difference of two.
  Wide above = polygammaMagnitude(order, x - floor);
  Wide below = polygammaMagnitude(order, floor + 1 - x);
  return static_cast<double>((sign * above + below) - polygammaMagnitude(order, 1.0L - x));
}

double logNdtr(double x) {
  if (x < lowerTailStart)
    return static_cast<double>(normalLogDensity(x) - std::log(inverseMillsRatio(x)));
  return static_cast<double>(x < 0 ? std::log(normalCdf(x)) : std::log1p(-normalCdf(-x)));
}

double logNdtrSlope(double x) {
  if (x < lowerTailStart)
    return static_cast<double>(inverseMillsRatio(x));
  return static_cast<double>(std::exp(normalLogDensity(x)) / normalCdf(x));
}

double inverseLogNdtr(double logarithm) {
  if (logarithm == -std::numbers::ln2)
    return 0;
  const bool upper = logarithm > -std::numbers::ln2;
  const double lesser = upper ? std::log(-std::expm1(logarithm)) : logarithm;
  const double t = std::numbers::sqrt2 * std::sqrt(-lesser);
  double x = -t;
  if (t < 1e9) {
    // Abramowitz and Stegun's 26.2.23 is within 5e-4, and each Newton step squares the error.
    x += (2.515517 + t * (0.802853 + t * 0.010328)) /
         (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)));
    for (int step = 0; step < 3; ++step)
      x -= (logNdtr(x) - lesser) / logNdtrSlope(x);
  }
  return upper ? -x : x;
}

WithSlope logScaledBessel(double x) {
  // The power series or, once its least term is negligible, the asymptotic one.
  const bool near = x < 20;
  double term = 1, total = 1, moment = 0;
  for (int k = 1; term > 2e-17 * total; ++k) {
    term *= near ? x * x / (4.0 * k * k) : (2.0 * k - 1) * (2.0 * k - 1) / (8.0 * k * x);
    total += term;
    moment += k * term;
  }
  if (near)
    return {std::log(total) - x, moment == 0 ? -1 : 2 * moment / (x * total) - 1};
  return {std::log(total) - 0.5 * std::log(2 * std::numbers::pi * x), -(0.5 + moment / total) / x};
}

} // namespace ppl::special
