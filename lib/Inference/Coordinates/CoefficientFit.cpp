#include "Inference/Coordinates/CoefficientFit.h"

#include <Eigen/Eigenvalues>

#include <algorithm>

namespace ppl::detail {
namespace {

using Eigen::ArrayXd;
using Eigen::ArrayXXd;
using Eigen::Index;
using Eigen::MatrixXd;

/// In standard deviations: small enough for a curvature, and large enough to pass over a kink.
constexpr double probeLength = 0.3;
/// A curvature is probed until its relative error is about this.
constexpr double wantedError = 0.15;
constexpr int fewestRounds = 3, mostRounds = 32;
/// The limits on the precision that stands for a standardised prior.
constexpr double leastPrecision = 1e-4, greatestPrecision = 2;
/// A reading counts if it is this many times its rounding error.
constexpr double roundingMargin = 100;

/// One chart's part of a survey.
struct Reading {
  Reading(const ChartLayout &chart, std::span<const double> all)
      : weight(all[chart.weightReading()]), link(part(chart, all, chart.linkReading())),
        slope(part(chart, all, chart.slopeReading())),
        rounding(part(chart, all, chart.roundingReading())) {}

  static ArrayXd part(const ChartLayout &chart, std::span<const double> all, size_t first) {
    return ArrayXd::Map(all.data() + first, static_cast<Index>(chart.size()));
  }

  /// A slope, or a change of one, with 0 where it may be rounding alone. The slope is what is left
  /// when that of the prior is taken away, so under a very narrow prior none of its digits hold.
  ArrayXd beyondRounding(const ArrayXd &x) const {
    return (x.abs() < roundingMargin * rounding).select(0.0, x);
  }

  double weight;
  ArrayXd link, slope, rounding;
};

template <class Array>
auto finiteOrZero(const Array &x) {
  return x.isFinite().select(x, 0.0);
}

/// The least-squares H in `change of slope = -weight H move`, for each group.
class CurvatureFit {
public:
  explicit CurvatureFit(const ChartLayout &chart)
      : width_(static_cast<Index>(chart.width)), groups_(static_cast<Index>(chart.groups)),
        moves_(ArrayXXd::Zero(width_ * width_, groups_)), pulls_(moves_),
        squaredPulls_(ArrayXd::Zero(groups_)) {}

  void add(const Reading &from, const Reading &to) {
    const double root = std::sqrt(from.weight);
    const ArrayXd pull = finiteOrZero(ArrayXd(from.beyondRounding(from.slope - to.slope) / root));
    const ArrayXd move =
        (from.slope - to.slope).isFinite().select(finiteOrZero(ArrayXd(to.link - from.link)), 0.0) *
        root;
    const auto moves = move.reshaped(width_, groups_), pulls = pull.reshaped(width_, groups_);
    for (Index i = 0; i < width_; ++i)
      for (Index j = 0; j < width_; ++j) {
        moves_.row(i * width_ + j) += moves.row(i) * moves.row(j);
        pulls_.row(i * width_ + j) += pulls.row(i) * moves.row(j);
      }
    squaredPulls_ += pulls.row(0).square().transpose();
  }

  /// Whether so many moves of each element suffice. A wide group gains from all of its moves.
  bool isSettled(int rounds) const {
    if (width_ > 1)
      return rounds * width_ >= mostRounds || rounds >= 2 * fewestRounds;
    const ArrayXd explained = (pulls_.row(0).square() / moves_.row(0)).transpose() / squaredPulls_;
    const double unexplained = finiteOrZero(ArrayXd(1 - explained)).mean();
    return rounds >= fewestRounds &&
           unexplained <= (1 - unexplained) * rounds * wantedError * wantedError;
  }

  void write(double *curvature) const {
    for (Index group = 0; group < groups_; ++group, curvature += width_ * width_) {
      if (width_ == 1) {
        if (const double h = pulls_(0, group) / moves_(0, group); std::isfinite(h))
          *curvature = std::max(h, 0.0);
      } else if (const MatrixXd h = solve(group); h.allFinite()) {
        MatrixXd::Map(curvature, width_, width_) = h;
      }
    }
  }

private:
  /// The symmetric fit solves H A + A H = B + Bᵀ, which is element by element in the eigenvectors
  /// of A. Its negative eigenvalues are then dropped, in units in which its diagonal is 1.
  MatrixXd solve(Index group) const {
    const MatrixXd a = moves_.col(group).reshaped(width_, width_),
                   b = pulls_.col(group).reshaped(width_, width_);
    Eigen::SelfAdjointEigenSolver<MatrixXd> eigen(a);
    const MatrixXd basis = eigen.eigenvectors();
    const ArrayXXd values = eigen.eigenvalues().array().replicate(1, width_);
    const MatrixXd rotated =
        (basis.transpose() * (b + b.transpose()) * basis).array() / (values + values.transpose());
    const MatrixXd h = basis * rotated * basis.transpose();
    if (!h.allFinite())
      return h;
    const Eigen::VectorXd units = h.diagonal().cwiseAbs().cwiseSqrt().cwiseMax(1e-150);
    eigen.compute(units.cwiseInverse().asDiagonal() * h * units.cwiseInverse().asDiagonal());
    const MatrixXd root = units.asDiagonal() * eigen.eigenvectors() *
                          eigen.eigenvalues().cwiseMax(0).cwiseSqrt().asDiagonal();
    return root * root.transpose();
  }

  Index width_, groups_;
  /// For each group, the sums of move moveᵀ and of pull moveᵀ, and that of one squared pull.
  ArrayXXd moves_, pulls_;
  ArrayXd squaredPulls_;
};

class Fitter {
public:
  Fitter(const Coordinates &coordinates, const std::vector<Coordinates::Point> &points)
      : fit{{coordinates.coefficients().begin(), coordinates.coefficients().end()}},
        coordinates_(coordinates), points_(points) {
    for (const Coordinates::Point &point : points) {
      const std::span<const double> all = read(point);
      surveys_.emplace_back(all.begin(), all.end());
    }
  }

  void fitCurvature(const ChartLayout &chart, const double *scale, Philox &random) {
    CurvatureFit curvature(chart);
    for (int round = 0; round < mostRounds && (round == 0 || !curvature.isSettled(round));
         ++round) {
      const size_t at = points_.size() - 1 - round % points_.size();
      const Reading from(chart, surveys_[at]);
      for (size_t column = 0; column < chart.width; ++column) {
        Coordinates::Point moved = points_[at];
        uint64_t signs = 0;
        for (size_t group = 0; group < chart.groups; ++group, signs >>= 1) {
          signs = group % 64 == 0 ? random() : signs;
          const size_t i = chart.firstCoordinate + group * chart.width + column;
          moved[i] += (signs & 1 ? probeLength : -probeLength) * scale[i];
        }
        curvature.add(from, Reading(chart, read(moved)));
      }
    }
    curvature.write(&fit.coefficients[chart.curvatureAt()]);
  }

  /// After the curvature: the quadratic then has the mean slope of the evidence at the mean link.
  void fitSlope(const ChartLayout &chart) {
    const auto size = static_cast<Index>(chart.size()), width = static_cast<Index>(chart.width);
    ArrayXd weights = ArrayXd::Zero(size), links = weights, slopes = weights;
    for (const std::vector<double> &survey : surveys_) {
      const Reading own(chart, survey);
      const Eigen::Array<bool, -1, 1> isUsable = (own.link + own.slope).isFinite();
      weights += isUsable.cast<double>() * own.weight;
      links += isUsable.select(own.weight * own.link, 0.0);
      slopes += isUsable.select(own.beyondRounding(own.slope), 0.0);
    }
    links /= weights;
    for (Index i = 0; i < size; ++i) {
      const auto row = ArrayXd::Map(&fit.coefficients[chart.curvatureAt()] + i * width, width);
      const double slope =
          slopes[i] / weights[i] + (row * links.segment(i / width * width, width)).sum();
      if (std::isfinite(slope))
        fit.coefficients[chart.slopeAt() + i] = slope;
    }
  }

  void fitExtra(const ChartLayout &chart) {
    for (size_t i = 0; chart.extra != ChartLayout::Extra::None && i < chart.size(); ++i) {
      double above = 0, below = 0;
      for (const std::vector<double> &survey : surveys_) {
        above += survey[chart.extraReading() + i];
        below += survey[chart.extraReading() + chart.size() + i];
      }
      if (const double ratio = above / below; std::isfinite(ratio))
        fit.coefficients[chart.extraAt() + i] =
            chart.extra == ChartLayout::Extra::Precision
                ? std::clamp(ratio, leastPrecision, greatestPrecision)
                : ratio;
    }
  }

  CoefficientFit fit;

private:
  std::span<const double> read(const Coordinates::Point &point) {
    ++fit.gradients;
    return coordinates_.read(point);
  }

  const Coordinates &coordinates_;
  const std::vector<Coordinates::Point> &points_;
  std::vector<std::vector<double>> surveys_;
};

} // namespace

CoefficientFit fitCoefficients(const Coordinates &coordinates,
                               const std::vector<Coordinates::Point> &points, const double *scale,
                               Philox &random) {
  Fitter fitter(coordinates, points);
  for (const ChartLayout &chart : coordinates.transport()->layout().charts) {
    fitter.fitCurvature(chart, scale, random);
    fitter.fitSlope(chart);
    fitter.fitExtra(chart);
  }
  return std::move(fitter.fit);
}

} // namespace ppl::detail
