#pragma once

#include <Eigen/Core>

#include <functional>

namespace ppl::detail {

/// What conjugate gradients find out about a matrix A and the equation A x = b.
struct NewtonStep {
  /// The solution, as far as they came.
  Eigen::VectorXd step;
  /// A direction d in which d A d is not positive, or empty if they met none.
  Eigen::VectorXd upward;
};

/// `times` multiplies by minus the Hessian, whose diagonal should be near 1. It may give NaN, which
/// ends the search.
NewtonStep solveNewton(const std::function<Eigen::VectorXd(const Eigen::VectorXd &)> &times,
                       const Eigen::VectorXd &gradient);

} // namespace ppl::detail
