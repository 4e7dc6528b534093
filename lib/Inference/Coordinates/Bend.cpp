#include "Inference/Coordinates/Bend.h"

#include <Eigen/Core>

#include <algorithm>
#include <vector>

namespace ppl::detail {
namespace {

constexpr double leastGain = 1.1;
/// Beyond this misfit other coordinates set the slope, and a bend would curve their ridge.
constexpr double greatestMisfit = 4;

/// The variance of the draws times that of their slopes, which is 1 for a normal and otherwise
/// more. It is taken relative to their squared covariance, which is -1 but for the noise of few
/// draws.
double misfit(const Bend &bend, std::span<const double> draws, std::span<const double> slopes) {
  Eigen::Vector2d sums = Eigen::Vector2d::Zero();
  Eigen::Matrix2d products = Eigen::Matrix2d::Zero();
  for (size_t i = 0; i < draws.size(); ++i) {
    const double z = bend.inverse(draws[i]);
    const auto [first, ofLog] = bend.slopesAt(z);
    const Eigen::Vector2d pair(z, slopes[i] * first + ofLog);
    sums += pair;
    products += pair * pair.transpose();
  }
  products -= sums * sums.transpose() / static_cast<double>(draws.size());
  return products.diagonal().prod() / (products(0, 1) * products(0, 1));
}

} // namespace

Bend Bend::fit(std::span<const double> draws, std::span<const double> slopes) {
  std::vector<double> sorted(draws.begin(), draws.end());
  std::ranges::sort(sorted);
  const size_t count = sorted.size();
  Bend trial{sorted[count / 2], (sorted[count * 5 / 6] - sorted[count / 6]) / 2};
  const double straight = misfit(trial, draws, slopes);
  Bend best;
  double least = straight / leastGain;
  for (double skew : {-0.7, -0.5, -0.3, 0.3, 0.5, 0.7}) {
    trial.skew = skew;
    if (const double own = misfit(trial, draws, slopes); own < std::min(least, greatestMisfit)) {
      least = own;
      best = trial;
    }
  }
  return best;
}

} // namespace ppl::detail
