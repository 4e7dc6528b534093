#include "Inference/Nuts/Geometry.h"

#include "ppl/Tensor/Operations.h"

#include <Eigen/Cholesky>

#include <algorithm>

namespace ppl::detail {

Geometry::Geometry(size_t dimension) : dimension_(dimension), vectors_(4, dimension) {
  std::fill_n(scale(), dimension, 1.0);
}

void Geometry::setFactor(std::span<const double> factor) {
  if (!factor_)
    factor_.emplace(2 * dimension_, dimension_);
  for (size_t column = 0; column < dimension_; ++column)
    for (size_t row = 0; row < dimension_; ++row)
      (*factor_)[column][row] = (*factor_)[dimension_ + row][column] =
          factor[column * dimension_ + row];
  std::fill_n(scale(), dimension_, 1.0);
}

void Geometry::setInverseMetric(const Tensor &metric) {
  using Eigen::MatrixXd;
  const auto size = static_cast<Eigen::Index>(dimension_);
  const std::vector<double> numbers = metric.toVector();
  const auto given = MatrixXd::Map(numbers.data(), size, metric.rank() == 2 ? size : 1);
  const Eigen::VectorXd variances =
      metric.rank() == 2 ? Eigen::VectorXd(given.diagonal()) : Eigen::VectorXd(given);
  if (given.allFinite() && variances.minCoeff() > 0) {
    if ((given.array() != 0).count() == size) {
      factor_.reset();
      std::ranges::transform(variances, scale(), [](double x) { return std::sqrt(x); });
      return;
    }
    // Rounding can make a nearly singular matrix indefinite, so try ever larger ridges.
    for (double ridge : {0.0, 1e-14, 1e-12, 1e-10, 1e-8, 1e-5}) {
      const Eigen::LLT<MatrixXd> cholesky(given + MatrixXd((ridge * variances).asDiagonal()));
      if (const MatrixXd lower = cholesky.matrixL(); cholesky.info() == Eigen::Success)
        return setFactor({lower.data(), dimension_ * dimension_});
    }
  }
  throw Error(ErrorKind::BadParameter, "the inverse metric is not positive definite");
}

Tensor Geometry::inverseMetric(bool asMatrix) const {
  if (factor_) {
    const size_t stride = factor_->stride();
    const Tensor rows =
        tensor(std::span((*factor_)[dimension_], dimension_ * stride), {dimension_, stride});
    return matmul(rows, transpose(rows));
  }
  const Tensor scale = tensor(std::span(vectors_[0], dimension_));
  return asMatrix ? scale * scale * eye(dimension_) : scale * scale;
}

// Steps from the origin in whitened space, under the identity metric, and maps the move back.
double Geometry::denseLeap(const Leap &vectors) {
  const size_t size = vectors_.stride();
  const double *zeros = vectors_[1];
  double *force = vectors_[2];
  double *move = vectors_[3];
  addProduct(size, dimension_, (*factor_)[dimension_], vectors.gradient, zeros, force);
  Leap whitened = vectors;
  whitened.position = zeros;
  whitened.gradient = force;
  whitened.next = move;
  const double kinetic = detail::leap(size, scale(), whitened);
  addProduct(size, dimension_, (*factor_)[0], move, vectors.position, vectors.next);
  return kinetic;
}

} // namespace ppl::detail
