#include "Inference/Nuts/MetricFit.h"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/QR>

#include <numeric>

namespace ppl::detail {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

/// The least extreme directions of a subspace stay as they are, and stand for those outside it.
constexpr Index spareDirections = 4;
/// Noise in a fit promises a gain too, so directions must promise at least this much.
constexpr double leastGain = 1.1;

double costOfFit(const Window &window, size_t subspace) {
  const auto d = static_cast<double>(window.dimension()), n = static_cast<double>(window.kept()),
             r = static_cast<double>(subspace);
  return 2e4 + 20 * n * d + 15 * r * r * r +
         (subspace == window.dimension() ? n * d * d : 4 * (n + 2 * r) * d * r);
}

MatrixXd centred(std::span<const double> vectors, const VectorXd &scale) {
  const auto all = MatrixXd::Map(vectors.data(), scale.size(), std::ssize(vectors) / scale.size());
  return scale.asDiagonal() * (all.colwise() - VectorXd(all.rowwise().mean()));
}

MatrixXd orthonormal(const MatrixXd &columns) {
  return columns.householderQr().householderQ() *
         MatrixXd::Identity(columns.rows(), columns.cols());
}

/// Columns that roughly span the directions in which some vectors are most spread.
MatrixXd widestDirections(const MatrixXd &vectors, Index count, Philox &random) {
  const MatrixXd weights =
      MatrixXd::NullaryExpr(vectors.cols(), count, [&] { return random.normal(); });
  const MatrixXd first = orthonormal(vectors * weights);
  return vectors * (vectors.transpose() * first);
}

/// The scatter matrix of some vectors, plus a ridge that makes up for having few and fades as their
/// number grows.
MatrixXd scatter(const MatrixXd &vectors) {
  MatrixXd products = MatrixXd::Zero(vectors.rows(), vectors.rows());
  products.selfadjointView<Eigen::Lower>().rankUpdate(vectors);
  const double scarcity = static_cast<double>(vectors.rows()) / static_cast<double>(vectors.cols());
  products.diagonal().array() += scarcity * scarcity;
  return products.selfadjointView<Eigen::Lower>();
}

/// With Cov(g) = L Lᵀ, the mean is L⁻ᵀ (Lᵀ Cov(x) L)^½ L⁻¹.
MatrixXd geometricMean(const MatrixXd &draws, const MatrixXd &gradients) {
  const Eigen::LLT<MatrixXd> cholesky(scatter(gradients));
  const MatrixXd lower = cholesky.matrixL();
  const Eigen::SelfAdjointEigenSolver<MatrixXd> inner(
      MatrixXd(lower.transpose() * (scatter(draws) * lower)));
  MatrixXd factor = inner.eigenvectors() * inner.eigenvalues().cwiseSqrt().cwiseSqrt().asDiagonal();
  cholesky.matrixU().solveInPlace(factor);
  if (cholesky.info() != Eigen::Success || inner.info() != Eigen::Success)
    factor.setConstant(NAN);
  return factor * factor.transpose();
}

/// The diagonal that suits what the present directions leave. A strong direction would otherwise
/// distort the scale of every coordinate that has a part in it.
VectorXd refinedScale(const Window &window, const Geometry &geometry) {
  const auto size = static_cast<Index>(window.dimension());
  const auto rank = static_cast<Index>(geometry.rank());
  const VectorXd scale = VectorXd::Map(geometry.scale(), size);
  const auto u = MatrixXd::Map(geometry.directions().data(), size, rank);
  const auto stretches = Eigen::ArrayXd::Map(geometry.stretches().data(), rank);
  auto spread = [&](MatrixXd x, const VectorXd &added) -> Eigen::ArrayXd {
    x += u * (added.asDiagonal() * (u.transpose() * x));
    return x.rowwise().norm();
  };
  return scale.array() *
         (spread(centred(window.positions(), scale.cwiseInverse()), 1 / stretches - 1) /
          spread(centred(window.gradients(), scale), stretches - 1))
             .sqrt();
}

/// Of variances in increasing order, how many of the least and of the greatest to correct. The
/// steps of a trajectory grow with the longest deviation over the step size, and that falls with
/// the fourth root of the sum of the squared precisions.
std::pair<Index, Index> chooseDirections(const VectorXd &variances, size_t dimension,
                                         double stepCost) {
  const Index count = variances.size();
  const Index most = std::cmp_equal(count, dimension) ? count : count - spareDirections;
  std::pair<Index, Index> best{0, 0};
  double leastTime = HUGE_VAL;
  for (Index narrow = 0; narrow <= most; ++narrow) {
    double precisions = variances.segment(narrow, count - most).array().pow(-2).sum();
    for (Index left = count - most; left <= count - narrow; ++left) {
      const double longest = left > 0 ? variances[narrow + left - 1] : 1;
      if (left > count - most)
        precisions += 1 / (longest * longest);
      const double others = static_cast<double>(dimension) - static_cast<double>(left);
      const double steps =
          std::sqrt(std::max(longest, others > 0 ? 1.0 : 0.0) * std::sqrt(precisions + others));
      const double time = steps * (stepCost + Geometry::costOfRank(dimension, count - left)) *
                          (left < count ? leastGain : 1);
      if (time < leastTime) {
        leastTime = time;
        best = {narrow, count - narrow - left};
      }
    }
  }
  return best;
}

} // namespace

size_t affordableRank(const Window &window, double cycles) {
  if (costOfFit(window, window.dimension()) <= cycles && window.dimension() < window.kept())
    return window.dimension();
  size_t rank = 0;
  while (rank + 2 <= std::min(window.dimension(), window.kept() / 2) &&
         costOfFit(window, rank + 2) <= cycles)
    rank += 2;
  return rank;
}

void fitMetric(const Window &window, size_t subspace, std::optional<double> stepCost,
               Philox &random, Geometry &geometry) {
  const size_t dimension = window.dimension();
  const bool isWhole = subspace >= dimension;
  Vectors diagonal(1, dimension);
  window.fitDiagonal(diagonal[0]);
  const VectorXd scale = geometry.rank() > 0 && !isWhole
                             ? refinedScale(window, geometry)
                             : VectorXd::Map(diagonal[0], static_cast<Index>(dimension));
  if (!scale.allFinite() || !(scale.minCoeff() > 0))
    return;

  MatrixXd draws = centred(window.positions(), scale.cwiseInverse());
  MatrixXd gradients = centred(window.gradients(), scale), basis;
  if (!isWhole) {
    const auto each = static_cast<Index>(subspace / 2);
    basis.resize(scale.size(), 2 * each);
    basis.leftCols(each) = widestDirections(draws, each, random);
    basis.rightCols(each) = widestDirections(gradients, each, random);
    basis = orthonormal(basis);
    draws = basis.transpose() * draws;
    gradients = basis.transpose() * gradients;
  }
  const MatrixXd covariance = geometricMean(draws, gradients);
  if (!covariance.allFinite())
    return;
  const Eigen::SelfAdjointEigenSolver<MatrixXd> eigen(covariance);
  const VectorXd &variances = eigen.eigenvalues();
  if (eigen.info() != Eigen::Success || !(variances.minCoeff() > 0))
    return;

  const auto [narrow, wide] = stepCost ? chooseDirections(variances, dimension, *stepCost)
                                       : std::pair(variances.size(), Index{0});
  std::vector<Index> chosen(narrow + wide);
  std::iota(chosen.begin(), chosen.begin() + narrow, 0);
  std::iota(chosen.begin() + narrow, chosen.end(), variances.size() - wide);
  MatrixXd directions = eigen.eigenvectors()(Eigen::all, chosen);
  if (!isWhole)
    directions = basis * directions;
  const VectorXd stretches = variances(chosen).cwiseSqrt();
  std::ranges::copy(scale, geometry.scale());
  geometry.setDirections({directions.data(), chosen.size() * dimension},
                         {stretches.data(), chosen.size()});
}

} // namespace ppl::detail
