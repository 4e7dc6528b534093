#include "Inference/Pathfinder/Path.h"

#include <Eigen/Eigenvalues>
#include <Eigen/QR>

#include <array>
#include <numbers>

namespace ppl::detail {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

/// The L-BFGS estimate of the covariance: a diagonal, corrected by the latest moves.
class Memory {
public:
  static constexpr Index capacity = 6;

  explicit Memory(Index dimension) : moves_(dimension, capacity), pulls_(dimension, capacity) {}

  /// Until there is a curvature, a steep coordinate is taken to be a narrow one, and none moves by
  /// more than 1. A scale that many effects share would otherwise collapse before they had moved.
  void startFrom(const VectorXd &gradient) {
    diagonal_ = gradient.cwiseAbs().cwiseMax(1.0).cwiseInverse();
  }

  bool empty() const { return added_ == 0; }

  /// `pull` is the fall of the gradient. A pair that shows no positive curvature is left out.
  void add(const auto &move, const auto &pull) {
    const double product = move.dot(pull), spread = pull.cwiseAbs2().dot(diagonal_);
    if (!(product > 0) || !std::isnormal(spread / product))
      return;
    const Index slot = added_++ % capacity;
    moves_.col(slot) = move;
    pulls_.col(slot) = pull;
    products_[slot] = product;
    // The diagonal of the BFGS update of the scaled diagonal (Gilbert and Lemaréchal 1989).
    const double length = move.cwiseAbs2().cwiseQuotient(diagonal_).sum();
    for (Index i = 0; i < diagonal_.size(); ++i) {
      const double s = moves_(i, slot), y = pulls_(i, slot), old = diagonal_[i];
      const double next = product / (spread / old * (1 - s * s / (old * length)) + y * y);
      diagonal_[i] = std::isnormal(next) && next > 0 ? next : old;
    }
  }

  /// Multiplies by the covariance, in place.
  void apply(VectorXd &v) const {
    std::array<double, capacity> shares{};
    const Index first = std::max<Index>(added_ - capacity, 0);
    for (Index i = added_; i-- > first;) {
      const Index slot = i % capacity;
      shares[slot] = moves_.col(slot).dot(v) / products_[slot];
      v -= shares[slot] * pulls_.col(slot);
    }
    v.array() *= diagonal_.array();
    for (Index i = first; i < added_; ++i) {
      const Index slot = i % capacity;
      v += (shares[slot] - pulls_.col(slot).dot(v) / products_[slot]) * moves_.col(slot);
    }
  }

  /// In the units of the diagonal, the covariance is the identity outside the span of the pairs.
  PathNormal normalAt(const VectorXd &mean) const {
    const Index dimension = diagonal_.size(), pairs = std::min(added_, capacity);
    const VectorXd scale = diagonal_.cwiseSqrt();
    MatrixXd basis = MatrixXd::Identity(dimension, std::min(dimension, 2 * pairs));
    if (2 * pairs < dimension) {
      MatrixXd spanning(dimension, 2 * pairs);
      spanning << scale.asDiagonal() * pulls_.leftCols(pairs),
          scale.cwiseInverse().asDiagonal() * moves_.leftCols(pairs);
      basis = spanning.householderQr().householderQ() * basis;
    }
    MatrixXd images = scale.cwiseInverse().asDiagonal() * basis;
    VectorXd column;
    for (Index i = 0; i < basis.cols(); ++i) {
      apply(column = images.col(i));
      images.col(i) = column.cwiseQuotient(scale);
    }
    const Eigen::SelfAdjointEigenSolver<MatrixXd> eigen(MatrixXd(basis.transpose() * images));
    return {mean, scale, basis * eigen.eigenvectors(), eigen.eigenvalues().cwiseSqrt()};
  }

private:
  VectorXd diagonal_;
  MatrixXd moves_, pulls_;
  std::array<double, capacity> products_{};
  Index added_ = 0;
};

class Climber {
public:
  Climber(const Density &density, std::span<const double> start, const PathOptions &options,
          Philox &random)
      : density_(density), options_(options), random_(random), memory_(std::ssize(start)) {
    here_.x = VectorXd::Map(start.data(), std::ssize(start));
    evaluate(here_);
    memory_.startFrom(here_.gradient);
  }

  Path climb() && {
    double nextToScore = options_.spacing;
    bool isScored = true;
    for (int64_t iteration = 1; iteration <= options_.maxIterations && !isHalted(); ++iteration) {
      aim();
      const double slope = here_.gradient.dot(direction_);
      if ((!memory_.empty() && slope / 2 < options_.tolerance) || !searchLine(slope))
        break;
      memory_.add(next_.x - here_.x, here_.gradient - next_.gradient);
      std::swap(here_, next_);
      isScored = static_cast<double>(iteration) >= nextToScore;
      if (isScored) {
        nextToScore *= options_.spacing;
        score();
      }
    }
    if (!isScored && !isHalted())
      score();
    path_.peak = here_.value;
    return std::move(path_);
  }

private:
  struct Point {
    VectorXd x, gradient;
    double value = 0;
  };

  bool isHalted() const { return options_.isHalted && options_.isHalted(); }

  void evaluate(Point &point) {
    const auto size = static_cast<size_t>(point.x.size());
    point.gradient.resize(point.x.size());
    point.value = density_.logDensity({point.x.data(), size}, {point.gradient.data(), size});
    if (!std::isfinite(point.value) || !point.gradient.allFinite())
      point.value = -HUGE_VAL;
    ++path_.gradients;
  }

  void aim() { memory_.apply(direction_ = here_.gradient); }

  /// Brackets a step that meets the weak Wolfe conditions, and leaves its end in next_. Failing
  /// that, any step that gains enough will do.
  bool searchLine(double slope) {
    constexpr int mostTrials = 30;
    double tooShort = 0, tooLong = HUGE_VAL, step = 1;
    for (int trial = 0; trial < mostTrials && slope > 0 && !isHalted(); ++trial) {
      next_.x = here_.x + step * direction_;
      evaluate(next_);
      const double gain = next_.value - here_.value;
      if (gain < 1e-4 * step * slope) {
        tooLong = step;
        // The peak of the parabola through what is known, within safe limits.
        const double share = std::clamp(step * slope / (2 * (step * slope - gain)), 0.1, 0.5);
        step = tooShort + (tooLong - tooShort) * (tooShort > 0 ? 0.5 : share);
      } else if (next_.gradient.dot(direction_) <= 0.9 * slope || tooLong < HUGE_VAL ||
                 trial + 1 == mostTrials) {
        return true;
      } else {
        tooShort = std::exchange(step, 4 * step);
      }
    }
    return false;
  }

  void score() {
    if (memory_.empty() || here_.value < options_.floor)
      return;
    aim();
    PathNormal normal = memory_.normalAt(here_.x + direction_);
    double bound = 0;
    for (int draw = 0; draw < options_.boundDraws && std::isfinite(bound); ++draw) {
      const double own = normal.draw(random_, next_.x);
      if (!std::isfinite(own) || !next_.x.allFinite() || isHalted())
        return;
      evaluate(next_);
      bound += (next_.value - own) / options_.boundDraws;
    }
    if (bound > path_.bound) {
      path_.normal = std::move(normal);
      path_.point.assign(here_.x.begin(), here_.x.end());
      path_.bound = bound;
    }
  }

  const Density &density_;
  const PathOptions &options_;
  Philox &random_;
  Memory memory_;
  Point here_, next_;
  VectorXd direction_;
  Path path_;
};

} // namespace

double PathNormal::draw(Philox &random, VectorXd &x) const {
  x.resize(mean.size());
  std::generate(x.begin(), x.end(), [&] { return random.normal(); });
  const double logDensity = -0.5 * x.squaredNorm() - scale.array().log().sum() -
                            stretches.array().log().sum() -
                            0.5 * std::log(2 * std::numbers::pi) * static_cast<double>(x.size());
  const VectorXd along = (directions.transpose() * x).array() * (stretches.array() - 1);
  x = mean + scale.cwiseProduct(x + directions * along);
  return logDensity;
}

Path followPath(const Density &density, std::span<const double> start, const PathOptions &options,
                Philox &random) {
  return Climber(density, start, options, random).climb();
}

} // namespace ppl::detail
