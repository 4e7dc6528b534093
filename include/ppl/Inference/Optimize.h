#pragma once

#include "ppl/Inference/Draws.h"
#include "ppl/Inference/Progress.h"
#include "ppl/Model/Density.h"

#include <stop_token>

namespace ppl {

struct OptimizeOptions {
  Init init = {};
  /// At least 1.
  Integer<int64_t> maxIterations = 10000;
  /// Called after every iteration.
  ProgressCallback progress = {};
  /// Picks the start.
  Integer<uint64_t> seed = 0;
  /// A stop ends the search, which returns the best point so far.
  std::stop_token stopToken = {};
  /// The search has converged when the log density is estimated to be within this of a maximum:
  /// relative to its size, if that is above 1.
  double tolerance = 1e-10;
};

/// The result of a search. If it has failed, by Status::IterationLimit or Status::Stalled, there is
/// no mode: to read one of `values` is then an error that says why, and `point` is NaN.
struct Optimum {
  enum class Status : uint8_t {
    Converged,
    /// OptimizeOptions::maxIterations were not enough.
    IterationLimit,
    /// The search gets no further, yet the point is not stationary: the density has an edge or a
    /// kink there, or grows without bound.
    Stalled,
    /// By OptimizeOptions::stopToken.
    Stopped,
  };

  bool converged() const { return status == Status::Converged; }
  /// The status in a sentence, with what to try if the search has not converged.
  std::string message() const;

  /// The best point that the search has reached, converged or not, and the sites there.
  std::vector<double> bestPoint;
  Data bestValues;
  /// The Euclidean norm of the gradient at the best point.
  double gradientNorm = 0;
  /// The gradients evaluated.
  int64_t gradients = 0;
  int64_t iterations = 0;
  /// At the best point.
  double logDensity = 0;
  /// The mode in unconstrained coordinates or, after a stop, the best point so far.
  std::vector<double> point;
  Status status = Status::Stopped;
  /// The sites at that point.
  Data values;
};

/// Maximises a density with L-BFGS. The maximum is that of the density as it is given: for the mode
/// of the constrained sites, compile the model without the Jacobian.
Optimum optimize(const Density &density, const OptimizeOptions &options = {});

struct LaplaceOptions {
  /// How many to make, and what fixes them.
  Integer<int64_t> draws = 1000;
  Integer<uint64_t> seed = 0;
};

/// The normal distribution, in unconstrained coordinates, that has a density's mode and curvature.
struct LaplaceApproximation {
  Tensor covariance;
  /// One chain of independent draws of the sites.
  Draws draws;
  /// The estimate of the log of the density's integral.
  double logEvidence = 0;
  Tensor mean;
};

/// Approximates a density around the result of optimize(). The curvature comes from
/// Density::hessianProduct() or, if that is refused or is not finite, from differences of the
/// gradient. It is an ErrorKind::BadUsage if the density lacks its Jacobian, or if the search has
/// not converged to a mode of this density, and an ErrorKind::BadParameter if the Hessian is not
/// negative definite.
LaplaceApproximation laplace(const Density &density, const Optimum &mode,
                             const LaplaceOptions &options = {});

} // namespace ppl
