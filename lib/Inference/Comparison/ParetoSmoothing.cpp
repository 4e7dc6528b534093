#include "Inference/Comparison/ParetoSmoothing.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace ppl::detail {
namespace {

using Eigen::ArrayXd;
using Eigen::Index;

struct GeneralizedPareto {
  double quantile(double level) const {
    const double exponential = -std::log1p(-level);
    return scale * (shape == 0 ? exponential : std::expm1(shape * exponential) / shape);
  }

  double shape = NAN, scale = NAN;
};

/// The estimate of Zhang and Stephens (2009) from sorted excesses. For a given ratio of shape to
/// scale the likeliest shape has a closed form, so they average that ratio over a grid.
GeneralizedPareto fitTail(const ArrayXd &excesses) {
  const auto count = static_cast<double>(excesses.size());
  const double quartile = excesses[(excesses.size() - 2) / 4];
  if (quartile <= excesses[0])
    return {};
  auto shapeAt = [&](double ratio) { return (ratio * excesses).log1p().mean(); };

  const double points = 30 + std::floor(std::sqrt(count));
  const ArrayXd midpoints = ArrayXd::LinSpaced(static_cast<Index>(points), 0.5, points - 0.5);
  const ArrayXd ratios =
      ((points / midpoints).sqrt() - 1) / (3 * quartile) - 1 / excesses[excesses.size() - 1];
  const ArrayXd shapes = ratios.unaryExpr(shapeAt);
  const ArrayXd logLikelihoods = count * ((ratios / shapes).log() - shapes - 1);
  const double ratio = (ratios * (logLikelihoods - logSumOfExps(logLikelihoods)).exp()).sum();
  const double shape = shapeAt(ratio);
  if (std::isnan(shape))
    return {.shape = INFINITY};
  // A prior that is worth ten draws steadies the shape of a short tail.
  constexpr double priorShape = 0.5, priorDraws = 10;
  return {(count * shape + priorDraws * priorShape) / (count + priorDraws), shape / ratio};
}

Index tailLength(Index draws, double reff) {
  const auto count = static_cast<double>(draws);
  const double length = count * reff > 225 ? 3 * std::sqrt(count / reff) : count / 5;
  return std::max(static_cast<Index>(length), fewestDrawsToSmooth / 5);
}

} // namespace

double logSumOfExps(const ArrayXd &logs) {
  const double largest = logs.maxCoeff();
  return largest + std::log((logs - largest).exp().sum());
}

double paretoSmooth(ArrayXd &logWeights, double reff) {
  logWeights -= logWeights.maxCoeff();
  const Index length = tailLength(logWeights.size(), reff);
  std::vector<Index> order(logWeights.size());
  std::iota(order.begin(), order.end(), 0);
  auto lighter = [&](Index a, Index b) { return logWeights[a] < logWeights[b]; };
  const auto tail = order.end() - length;
  std::nth_element(order.begin(), tail - 1, order.end(), lighter);
  std::sort(tail, order.end(), lighter);

  const double cutoff = std::exp(logWeights[tail[-1]]);
  ArrayXd excesses(length);
  for (Index i = 0; i < length; ++i)
    excesses[i] = std::exp(logWeights[tail[i]]) - cutoff;
  const GeneralizedPareto fit = fitTail(excesses);
  for (Index i = 0; i < length && std::isfinite(fit.shape); ++i) {
    const double level = (static_cast<double>(i) + 0.5) / static_cast<double>(length);
    // No smoothed weight may exceed the largest raw one, whose log is 0.
    logWeights[tail[i]] = std::min(std::log(cutoff + fit.quantile(level)), 0.0);
  }
  logWeights -= logSumOfExps(logWeights);
  return fit.shape;
}

} // namespace ppl::detail
