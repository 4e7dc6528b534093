// The tail that lies away from the bulk is xᵃ (1 - x)ᵇ / B(a, b) over a continued fraction. The
// same formulas, on numbers that carry a slope, give its derivatives.

#include "Tensor/Numerics/IncompleteBeta.h"

#include <cmath>
#include <limits>
#include <numbers>

namespace ppl::special {
namespace {

/// Where a shape is tiny or huge the formulas cancel some bits, which this type has to spare.
using Wide = long double;

constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();

struct Dual {
  Dual(Wide value, Wide slope = 0) : value(value), slope(slope) {}
  Wide value, slope;
};

Dual operator+(Dual a, Dual b) { return {a.value + b.value, a.slope + b.slope}; }
Dual operator-(Dual a, Dual b) { return {a.value - b.value, a.slope - b.slope}; }
Dual operator*(Dual a, Dual b) {
  return {a.value * b.value, a.slope * b.value + a.value * b.slope};
}
Dual operator/(Dual a, Dual b) {
  const Wide inverse = 1 / b.value, quotient = a.value * inverse;
  return {quotient, (a.slope - quotient * b.slope) * inverse};
}
Dual log(Dual x) { return {std::log(x.value), x.slope / x.value}; }
Dual log1p(Dual x) { return {std::log1p(x.value), x.slope / (1 + x.value)}; }
Dual exp(Dual x) { return std::exp(x.value) * Dual(1, x.slope); }
Dual expm1(Dual x) { return {std::expm1(x.value), std::exp(x.value) * x.slope}; }
using std::exp, std::expm1, std::log, std::log1p;

Wide valueOf(Wide x) { return x; }
Wide valueOf(Dual x) { return x.value; }

bool isNegligible(Wide term, Wide total) { return !(std::abs(term) > 1e-18L * std::abs(total)); }
bool isNegligible(Dual term, Dual total) {
  return isNegligible(term.value, total.value) && isNegligible(term.slope, total.slope);
}

/// log Γ(z) less Stirling's (z - ½) log z - z + ½ log 2π.
template <class Number>
Number stirlingRemainder(Number z) {
  constexpr Wide seriesStart = 16;
  constexpr Wide series[] = {1.0L / 156,  -691.0L / 360360, 1.0L / 1188, -1.0L / 1680,
                             1.0L / 1260, -1.0L / 360,      1.0L / 12};
  Number far = z, product = 1, total = 0;
  Wide steps = 0;
  for (; valueOf(far) < seriesStart; far = z + ++steps)
    product = product * far;
  const Number inverse = 1 / far;
  for (Wide coefficient : series)
    total = total * inverse * inverse + coefficient;
  total = total * inverse;
  if (steps == 0)
    return total;
  return total + (z - 0.5L) * log(far / z) + steps * (log(far) - 1) - log(product);
}

/// A number x from 0 to 1, and y = 1 - x. The lesser of the two is exact, unless it has
/// underflowed.
struct Point {
  static Point at(Wide x) { return {x, 1 - x, log(x), log1p(-x)}; }
  static Point atLogit(Wide t) {
    const Wide odds = exp(-std::abs(t)), logGreater = -log1p(odds);
    const Point low{odds / (1 + odds), 1 / (1 + odds), logGreater - std::abs(t), logGreater};
    return t > 0 ? low.mirrored() : low;
  }
  Point mirrored() const { return {y, x, logY, logX}; }

  Wide x, y, logX, logY;
};

/// The logarithm of xᵃ yᵇ / B(a, b), where `gap` is a y - b x. It is written in the ratios of x and
/// y to their means, whose large logarithms would otherwise cancel.
template <class Number>
Number logKernel(Number a, Number b, const Point &point, Number gap) {
  auto logPower = [&](Number shape, Wide logBase, Number excess) {
    return shape * (valueOf(excess) > -0.5L ? log1p(excess) : logBase + log((a + b) / shape));
  };
  return logPower(a, point.logX, 0 - gap / a) + logPower(b, point.logY, gap / b) +
         0.5L * log(a * b / (2 * std::numbers::pi_v<Wide> * (a + b))) + stirlingRemainder(a + b) -
         stirlingRemainder(a) - stirlingRemainder(b);
}

/// log P(X <= x), for an x below the bulk. The fraction is the even part of the usual one, and is
/// summed as the series of the differences of its convergents.
template <class Number>
Number logOuterTail(Number a, Number b, const Point &point) {
  const Wide x = point.x, y = point.y;
  const Number gap = x < y ? a - (a + b) * x : (a + b) * y - b;
  Number total = a * (gap + 1) / (a + 1), term = 0, ratio = 0;
  // At the mean, shapes of 10¹⁵ take about half of these steps.
  constexpr int mostSteps = 2'000'000;
  for (int step = 1; step <= mostSteps; ++step) {
    const Wide m = step;
    const Number inverse = 1 / (a + (2 * m - 1)), shared = m * x * (b - m) * inverse;
    const Number above = (a + (m - 1)) * (a + b + (m - 1)) * x * shared * inverse;
    const Number below = m + shared + (a + m) * (gap + (1 + m * (1 + y))) / (a + (2 * m + 1));
    const Number next = 1 / (below + above * ratio);
    term = step == 1 ? above * next : 0 - term * above * ratio * next;
    ratio = next;
    total = total + term;
    if (isNegligible(term, total))
      return logKernel(a, b, point, gap) - log(total);
  }
  return Wide{notANumber};
}

template <class Number>
Number logCdf(Number a, Number b, const Point &point) {
  const Wide p = valueOf(a), q = valueOf(b);
  if (!(p > 0 && q > 0 && std::isfinite(p + q) && point.x >= 0 && point.y >= 0))
    return Wide{notANumber} * a;
  if (std::isinf(point.logX) || std::isinf(point.logY))
    return point.logX;
  if (point.x * (p + q + 2) <= p + 1)
    return logOuterTail(a, b, point);
  const Number upper = logOuterTail(b, a, point.mirrored());
  return valueOf(upper) < -1 ? log1p(0 - exp(upper)) : log(0 - expm1(upper));
}

Dual logCdfWithSlope(double a, double b, const Point &point, bool byB) {
  return logCdf(Dual(a, byB ? 0 : 1), Dual(b, byB ? 1 : 0), point);
}

} // namespace

double betaTail(double a, double b, double x, bool upper) {
  const Point point = Point::at(x);
  return static_cast<double>(
      exp(upper ? logCdf<Wide>(b, a, point.mirrored()) : logCdf<Wide>(a, b, point)));
}

double betaCdfSlope(double a, double b, double x, bool byB) {
  return static_cast<double>(exp(logCdfWithSlope(a, b, Point::at(x), byB)).slope);
}

double logBetaCdf(double a, double b, double logit) {
  return static_cast<double>(logCdf<Wide>(a, b, Point::atLogit(logit)));
}

double logBetaCdfSlope(double a, double b, double logit, bool byB) {
  return static_cast<double>(logCdfWithSlope(a, b, Point::atLogit(logit), byB).slope);
}

} // namespace ppl::special
