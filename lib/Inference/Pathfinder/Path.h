#pragma once

// One path of Pathfinder (Zhang, Carpenter, Gelman and Vehtari 2022): L-BFGS climbs the density,
// each iterate gives a normal approximation, and the one with the best evidence bound is kept.

#include "Tensor/Random/Philox.h"
#include "ppl/Model/Density.h"

#include <Eigen/Core>

namespace ppl::detail {

/// A normal law with the covariance D (I + U (S² - I) Uᵀ) D, for diagonal D and S.
struct PathNormal {
  /// Writes a draw, and returns its log density.
  double draw(Philox &random, Eigen::VectorXd &x) const;

  Eigen::VectorXd mean, scale;
  /// Orthonormal columns, and the factor by which the law is wider along each.
  Eigen::MatrixXd directions;
  Eigen::VectorXd stretches;
};

struct PathOptions {
  /// The draws for each estimate of the bound.
  int boundDraws = 25;
  /// The factor between the numbers of the iterations that get an approximation. The last gets one
  /// too.
  double spacing = 1;
  /// None that is below this log density gets one.
  double floor = -HUGE_VAL;
  int64_t maxIterations = 1000;
  /// The climb ends when it expects to gain less than this.
  double tolerance = 1e-8;
  std::function<bool()> isHalted;
};

struct Path {
  /// Whether any approximation had a finite bound.
  bool found() const { return bound > -HUGE_VAL; }

  /// The best approximation, the iterate that it was made at, and its lower bound on the logarithm
  /// of the density's mass.
  PathNormal normal;
  std::vector<double> point;
  double bound = -HUGE_VAL;
  /// The log density at which the climb ended.
  double peak = -HUGE_VAL;
  int64_t gradients = 0;
};

/// The density and its gradient must be finite at the start.
Path followPath(const Density &density, std::span<const double> start, const PathOptions &options,
                Philox &random);

} // namespace ppl::detail
