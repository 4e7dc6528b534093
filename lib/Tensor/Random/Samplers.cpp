#include "Tensor/Random/Samplers.h"

#include "Tensor/Random/Philox.h"

#include <boost/random/binomial_distribution.hpp>
#include <boost/random/poisson_distribution.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

namespace ppl::detail::samplers {
namespace {

using std::numbers::pi;

constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();
/// Above this mean, a count is normal to within 1e-7, and Boost's samplers run out of digits.
constexpr double hugeCount = 1e14;

Philox streamOf(double noise) { return Philox(std::bit_cast<uint64_t>(noise)); }

/// Marsaglia and Tsang's method, for a concentration of at least 1: d (1 + w)³, for a normal w.
double logGammaFromOne(Philox &stream, double concentration) {
  const double d = concentration - 1.0 / 3, spread = 1 / (3 * std::sqrt(d));
  while (true) {
    const double z = stream.normal(), w = spread * z, u = stream.uniform();
    if (w <= -1)
      continue;
    const double logCube = 3 * std::log1p(w);
    if (u < 1 - 0.0331 * z * z * z * z ||
        std::log(u) < 0.5 * z * z + d * (logCube - w * (3 + w * (3 + w))))
      return std::log(d) + logCube;
  }
}

} // namespace

double logGamma(double concentration, double noise) {
  if (!(concentration > 0))
    return notANumber;
  if (std::isinf(concentration))
    return concentration;
  Philox stream = streamOf(noise);
  if (concentration >= 1)
    return logGammaFromOne(stream, concentration);
  // Gamma(a) is Gamma(a + 1) U^(1 / a).
  const double larger = logGammaFromOne(stream, concentration + 1);
  return std::max(larger + std::log(stream.uniform()) / concentration,
                  std::numeric_limits<double>::lowest());
}

double poisson(double rate, double noise) {
  if (!(rate >= 0))
    return notANumber;
  if (rate == 0 || std::isinf(rate))
    return rate;
  Philox stream = streamOf(noise);
  if (rate > hugeCount)
    return std::round(rate + std::sqrt(rate) * stream.normal());
  return static_cast<double>(boost::random::poisson_distribution<int64_t>(rate)(stream));
}

double binomial(double count, double probability, double noise) {
  const double p = probability;
  if (!(count >= 0 && std::isfinite(count) && p >= 0 && p <= 1))
    return notANumber;
  if (p > 0.5)
    return count - binomial(count, 1 - p, noise);
  // A rare event is Poisson to within p, which is then less than the rounding of (1 - p)^count.
  if (p < 1e-8)
    return std::min(poisson(count * p, noise), count);
  Philox stream = streamOf(noise);
  if (count > hugeCount)
    return std::round(count * p + std::sqrt(count * p * (1 - p)) * stream.normal());
  return static_cast<double>(
      boost::random::binomial_distribution<int64_t>(static_cast<int64_t>(count), p)(stream));
}

// The density is a multiple of exp(-2 κ sin²(x / 2)). That is at most 1 and, since sin(x / 2) is at
// least x / π, at most a normal curve. Either envelope accepts half of its proposals or more.
double vonMises(double concentration, double noise) {
  if (!(concentration >= 0 && std::isfinite(concentration)))
    return notANumber;
  Philox stream = streamOf(noise);
  const bool isFlat = concentration < 0.5;
  const double root = std::sqrt(concentration);
  while (true) {
    const double z = isFlat ? 0 : stream.normal();
    const double x = isFlat ? pi * (2 * stream.uniform() - 1) : z * pi / (2 * root);
    const double height = root * std::sin(0.5 * x);
    if (std::abs(x) <= pi && std::log(stream.uniform()) < 0.5 * z * z - 2 * height * height)
      return x;
  }
}

} // namespace ppl::detail::samplers
