#include "Inference/Modes/NewtonStep.h"

#include <algorithm>
#include <utility>

namespace ppl::detail {

using Eigen::VectorXd;

NewtonStep solveNewton(const std::function<VectorXd(const VectorXd &)> &times,
                       const VectorXd &gradient) {
  const Eigen::Index mostProducts = std::min<Eigen::Index>(2 * gradient.size() + 4, 200);
  NewtonStep found{.step = VectorXd::Zero(gradient.size())};
  VectorXd residual = gradient, direction = gradient;
  double squares = residual.squaredNorm();
  const double enough = 1e-16 * squares;
  for (Eigen::Index i = 0; i < mostProducts && squares > enough; ++i) {
    const VectorXd product = times(direction);
    const double curvature = direction.dot(product);
    if (curvature <= 0)
      found.upward = direction;
    if (!(curvature > 0))
      break;
    found.step += squares / curvature * direction;
    residual -= squares / curvature * product;
    const double before = std::exchange(squares, residual.squaredNorm());
    direction = residual + squares / before * direction;
  }
  return found;
}

} // namespace ppl::detail
