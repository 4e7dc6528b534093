#include "Algorithms/Adam.h"

#include "Inference/Options.h"

#include <cmath>
#include <numeric>

namespace ppl::detail {

Adam::Adam(size_t dimension, const SviOptions &options)
    : beta1_(options.beta1), beta2_(options.beta2), clip_(options.clip),
      rate_(options.learningRate),
      rateFactor_(
          std::pow(options.decay, 1 / std::max(1.0, static_cast<double>(options.steps) - 1))),
      mean_(dimension), meanSquare_(dimension) {
  requireOption(beta1_ >= 0 && beta1_ < 1, "beta1", beta1_, "from 0 to below 1");
  requireOption(beta2_ >= 0 && beta2_ < 1, "beta2", beta2_, "from 0 to below 1");
  requireOption(clip_ > 1, "clip", clip_, "greater than 1");
  requireOption(options.decay > 0 && options.decay <= 1, "decay", options.decay,
                "above 0 and at most 1");
  requireOption(rate_ > 0 && std::isfinite(rate_), "learningRate", rate_, "positive and finite");
  requireOption(options.steps >= 0, "steps", options.steps, "0 or more");
}

bool Adam::step(std::span<double> point, std::span<const double> gradient) {
  const double squaredNorm =
      std::transform_reduce(gradient.begin(), gradient.end(), gradient.begin(), 0.0);
  if (!std::isfinite(squaredNorm))
    return false;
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
  return true;
}

} // namespace ppl::detail
