#include "Inference/Nuts/Geometry.h"

#include "ppl/Tensor/Operations.h"

#include <Eigen/Eigenvalues>

#include <algorithm>

namespace ppl::detail {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

// The cycles of both products of a step. A direction takes two passes, and waits for a sum.
double costAsMatrix(double dimension) { return 20 + 0.4 * dimension * (dimension + 8); }
double costAsDirections(double dimension, double rank) {
  return 40 + dimension + rank * (20 + 0.8 * dimension);
}

[[noreturn]] void refuseMetric() {
  throw Error(ErrorKind::BadParameter, "the inverse metric is not positive definite");
}

bool arePositive(std::span<const double> numbers) {
  return std::ranges::all_of(numbers, [](double x) { return x > 0 && std::isfinite(x); });
}

} // namespace

Geometry::Geometry(size_t dimension) : dimension_(dimension), vectors_(5, dimension) {
  std::fill_n(scale(), dimension, 1.0);
  std::fill_n(vectors_[2], dimension, 1.0);
}

double Geometry::costOfRank(size_t dimension, size_t rank) {
  const auto size = static_cast<double>(dimension);
  return rank == 0
             ? 0
             : std::min(costAsMatrix(size), costAsDirections(size, static_cast<double>(rank)));
}

void Geometry::setDirections(std::span<const double> directions,
                             std::span<const double> stretches) {
  directions_.assign(directions.begin(), directions.end());
  stretches_.assign(stretches.begin(), stretches.end());
  const auto size = static_cast<Index>(dimension_), count = static_cast<Index>(rank());
  const auto u = MatrixXd::Map(directions_.data(), size, count);
  isMatrix_ = costOfRank(dimension_, rank()) == costAsMatrix(static_cast<double>(size));
  columns_ = Vectors(isMatrix_ ? 2 * dimension_ : rank(), dimension_);
  auto padded = [&](size_t first, Index columns) {
    return MatrixXd::Map(columns_[first], static_cast<Index>(columns_.stride()), columns)
        .topRows(size);
  };
  if (!isMatrix_) {
    padded(0, count) = u;
    return;
  }
  const VectorXd added = VectorXd::Map(stretches_.data(), count).array() - 1;
  const MatrixXd factor = VectorXd::Map(scale(), size).asDiagonal() *
                          (MatrixXd::Identity(size, size) + u * added.asDiagonal() * u.transpose());
  padded(0, size) = factor;
  padded(dimension_, size) = factor.transpose();
}

void Geometry::load(const Adaptation &adaptation) {
  const std::vector<double> numbers = adaptation.inverseMetric.toVector();
  if (adaptation.inverseMetric.rank() == 2)
    return loadMatrix(numbers);
  if (!arePositive(numbers) || !arePositive(adaptation.stretches) ||
      adaptation.directions.size() != adaptation.stretches.size() * dimension_ ||
      !VectorXd::Map(adaptation.directions.data(), std::ssize(adaptation.directions)).allFinite())
    refuseMetric();
  std::ranges::transform(numbers, scale(), [](double x) { return std::sqrt(x); });
  setDirections(adaptation.directions, adaptation.stretches);
}

void Geometry::loadMatrix(const std::vector<double> &numbers) {
  const auto size = static_cast<Index>(dimension_);
  const auto given = MatrixXd::Map(numbers.data(), size, size);
  if (!given.allFinite() || !(given.diagonal().minCoeff() > 0))
    refuseMetric();
  const VectorXd units = given.diagonal().cwiseSqrt();
  std::ranges::copy(units, scale());
  if ((given.array() != 0).count() == size)
    return setDirections({}, {});
  const Eigen::SelfAdjointEigenSolver<MatrixXd> eigen(units.cwiseInverse().asDiagonal() * given *
                                                      units.cwiseInverse().asDiagonal());
  // Rounding can make a nearly singular matrix indefinite.
  if (!(eigen.eigenvalues().minCoeff() > -1e-5))
    refuseMetric();
  const VectorXd stretches = eigen.eigenvalues().cwiseAbs().cwiseMax(1e-16).cwiseSqrt();
  setDirections({eigen.eigenvectors().data(), numbers.size()}, {stretches.data(), dimension_});
}

void Geometry::store(Adaptation &adaptation, bool asMatrix) const {
  const Tensor units = tensor(std::span(scale(), dimension_));
  if (!asMatrix) {
    adaptation.inverseMetric = units * units;
    adaptation.directions = directions_;
    adaptation.stretches = stretches_;
    return;
  }
  const Tensor u = tensor(directions_, {rank(), dimension_});
  const Tensor added = square(tensor(stretches_)) - 1;
  adaptation.inverseMetric =
      outer(units, units) * (eye(dimension_) + matmul(transpose(u) * added, u));
}

// Steps from the origin in whitened space, under the identity metric, and maps the move back.
double Geometry::turnedLeap(const Leap &vectors) {
  const size_t size = vectors_.stride();
  const double *zeros = vectors_[1], *ones = vectors_[2];
  double *force = vectors_[3], *move = vectors_[4];
  if (isMatrix_) {
    addProduct(size, dimension_, columns_[dimension_], vectors.gradient, zeros, force);
  } else {
    addScaled(size, scale(), vectors.gradient, zeros, force);
    stretch(size, rank(), columns_[0], stretches_.data(), force);
  }
  Leap whitened = vectors;
  whitened.position = zeros;
  whitened.gradient = force;
  whitened.next = move;
  const double kinetic = detail::leap(size, ones, whitened);
  if (isMatrix_) {
    addProduct(size, dimension_, columns_[0], move, vectors.position, vectors.next);
  } else {
    stretch(size, rank(), columns_[0], stretches_.data(), move);
    addScaled(size, scale(), move, vectors.position, vectors.next);
  }
  return kinetic;
}

} // namespace ppl::detail
