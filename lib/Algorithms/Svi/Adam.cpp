#include "Algorithms/Svi/Adam.h"

#include "Inference/Options.h"

#include <cmath>
#include <numeric>

namespace ppl::detail {

static double valueOr(double option, double fallback) {
  return std::isnan(option) ? fallback : option;
}

bool Adam::isAskedFor(const SviOptions &options) {
  return !std::isnan(options.beta1) || !std::isnan(options.beta2) || !std::isnan(options.decay) ||
         !std::isnan(options.learningRate);
}

Adam::Adam(size_t dimension, int64_t steps, const SviOptions &options)
    : beta1_(valueOr(options.beta1, 0.9)), beta2_(valueOr(options.beta2, 0.99)),
      clip_(options.clip), rate_(valueOr(options.learningRate, 0.05)), mean_(dimension),
      meanSquare_(dimension) {
  const double decay = valueOr(options.decay, 0.05);
  requireOption(beta1_ >= 0 && beta1_ < 1, "beta1", beta1_, "from 0 to below 1");
  requireOption(beta2_ >= 0 && beta2_ < 1, "beta2", beta2_, "from 0 to below 1");
  requireOption(decay > 0 && decay <= 1, "decay", decay, "above 0 and at most 1");
  requireOption(rate_ > 0 && std::isfinite(rate_), "learningRate", rate_, "positive and finite");
  rateFactor_ = std::pow(decay, 1 / std::max(1.0, static_cast<double>(steps) - 1));
}

void Adam::step(std::span<double> point, std::span<const double> gradient) {
  const double squaredNorm =
      std::transform_reduce(gradient.begin(), gradient.end(), gradient.begin(), 0.0);
  const double limit =
      squaredNorm_ > 0 ? clip_ * clip_ * squaredNorm_ / (1 - power2_) : squaredNorm;
  const double shrink = squaredNorm > limit ? std::sqrt(limit / squaredNorm) : 1;
  squaredNorm_ += (1 - beta2_) * (std::min(squaredNorm, limit) - squaredNorm_);

  // The powers stop short of the subnormal numbers, which are slow.
  constexpr double negligible = 1e-20, epsilon = 1e-8;
  power1_ = std::max(power1_ * beta1_, negligible);
  power2_ = std::max(power2_ * beta2_, negligible);
  const double root = std::sqrt(1 - power2_), rate = rate_ * root / (1 - power1_);
  const double share1 = 1 - beta1_, share2 = 1 - beta2_;
  for (size_t i = 0; i < point.size(); ++i) {
    const double slope = shrink * gradient[i];
    const double mean = mean_[i] + share1 * (slope - mean_[i]);
    const double meanSquare = meanSquare_[i] + share2 * (slope * slope - meanSquare_[i]);
    mean_[i] = mean;
    meanSquare_[i] = meanSquare;
    point[i] -= rate * mean / (std::sqrt(meanSquare) + epsilon * root);
  }
  rate_ *= rateFactor_;
}

} // namespace ppl::detail
