#include "Inference/Nuts/MetricFit.h"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

namespace ppl::detail {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

/// A variance below this share of the squared mean may be only rounding error.
constexpr double roundingVariance = 1e-28;
/// The upper limit on a scale, the same as in setFourthRoots().
constexpr double widestScale = 1e15;

/// The scatter matrix of the scaled, centred vectors, plus a ridge that makes up for having few
/// vectors and fades as their number grows.
MatrixXd scatter(const std::vector<double> &vectors, const VectorXd &scale) {
  const Eigen::Index count = std::ssize(vectors) / scale.size();
  MatrixXd x = scale.asDiagonal() * MatrixXd::Map(vectors.data(), scale.size(), count);
  x.colwise() -= VectorXd(x.rowwise().mean());
  MatrixXd products = x * x.transpose();
  const double scarcity = static_cast<double>(scale.size()) / static_cast<double>(count);
  products.diagonal().array() += scarcity * scarcity;
  return products;
}

} // namespace

Window::Window(size_t dimension, bool dense)
    : dimension_(dimension), dense_(dense), moments_(4, dimension) {}

void Window::add(const double *position, const double *gradient) {
  const auto count = static_cast<double>(++size_);
  accumulate(moments_.stride(), position, count, moments_[0], moments_[1]);
  accumulate(moments_.stride(), gradient, count, moments_[2], moments_[3]);
  if (dense_) {
    positions_.insert(positions_.end(), position, position + dimension_);
    gradients_.insert(gradients_.end(), gradient, gradient + dimension_);
  }
}

void Window::clear() {
  size_ = 0;
  std::fill_n(moments_[0], 4 * moments_.stride(), 0.0);
  positions_.clear();
  gradients_.clear();
}

void Window::fitDiagonal(double *scale) const {
  setFourthRoots(moments_.stride(), moments_[1], moments_[3], scale);
  // A constant gradient, as in a Laplace tail, gives no scale, so use the draws' spread alone.
  const auto count = static_cast<double>(size_);
  for (size_t i = 0; i < dimension_; ++i)
    if (const double slope = moments_[2][i], spread = moments_[1][i] / count;
        moments_[3][i] <= count * roundingVariance * slope * slope && std::isnormal(spread))
      scale[i] = std::min(std::sqrt(spread), widestScale);
}

// With Cov(g) = L Lᵀ, the mean is L⁻ᵀ (Lᵀ Cov(x) L)^½ L⁻¹. All is done in the units of the diagonal
// fit, so that the ridge does not depend on the user's.
void Window::fitDense(Geometry &geometry) const {
  Vectors diagonal(1, dimension_);
  fitDiagonal(diagonal[0]);
  const VectorXd scale = VectorXd::Map(diagonal[0], static_cast<Eigen::Index>(dimension_));
  if (scale.minCoeff() == 0)
    return;
  const Eigen::LLT<MatrixXd> cholesky(scatter(gradients_, scale));
  const MatrixXd lower = cholesky.matrixL();
  const MatrixXd right = scatter(positions_, scale.cwiseInverse()) * lower;
  const Eigen::SelfAdjointEigenSolver<MatrixXd> inner(MatrixXd(lower.transpose() * right));
  if (cholesky.info() != Eigen::Success || inner.info() != Eigen::Success ||
      !(inner.eigenvalues().minCoeff() > 0))
    return;
  MatrixXd factor = inner.eigenvectors() * inner.eigenvalues().cwiseSqrt().cwiseSqrt().asDiagonal();
  cholesky.matrixU().solveInPlace(factor);
  factor = scale.asDiagonal() * factor;
  if (factor.allFinite())
    geometry.setFactor({factor.data(), dimension_ * dimension_});
}

} // namespace ppl::detail
