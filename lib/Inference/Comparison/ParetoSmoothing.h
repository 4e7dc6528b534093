#pragma once

#include <Eigen/Core>

namespace ppl::detail {

/// The logarithm of the sum of the exponentials.
double logSumOfExps(const Eigen::ArrayXd &logs);

/// Smoothing needs a tail of 5 draws, and takes at most a fifth of them.
constexpr Eigen::Index fewestDrawsToSmooth = 25;

/// Replaces the largest of the logarithms of importance weights by the quantiles of a generalised
/// Pareto distribution that is fitted to them, and scales the weights to a sum of 1. `reff` is the
/// effective share of the draws. Returns the distribution's shape k. If that is not finite, no
/// distribution fits and the weights are only scaled.
double paretoSmooth(Eigen::ArrayXd &logWeights, double reff);

} // namespace ppl::detail
