#include "Algorithms/Svi/QuasiNewton.h"

#include <algorithm>

namespace ppl::detail {

using Eigen::VectorXd;

VectorXd QuasiNewton::direction(const VectorXd &gradient) const {
  VectorXd rest = -gradient;
  std::vector<double> shares(pairs_.size());
  for (size_t i = pairs_.size(); i-- > 0;) {
    shares[i] = pairs_[i].move.dot(rest) / pairs_[i].product;
    rest -= shares[i] * pairs_[i].change;
  }
  VectorXd result = frame_.move(frame_.slopes(rest));
  if (!pairs_.empty())
    result *= pairs_.back().product / frame_.slopes(pairs_.back().change).squaredNorm();
  for (size_t i = 0; i < pairs_.size(); ++i)
    result += (shares[i] - pairs_[i].change.dot(result) / pairs_[i].product) * pairs_[i].move;
  return result;
}

double QuasiNewton::expectedGain(const Estimate &estimate) const {
  return -direction(estimate.gradient).dot(estimate.gradient) / 2;
}

// Far from the optimum one term of the loss hides all others, and a step that lowers it could take
// the scale of a guide to 0 unnoticed. So no coordinate may go far at once, nor go on uphill where
// the loss is linear in it, and a logarithm stays where the loss is all but flat in it.
VectorXd QuasiNewton::limited(const VectorXd &move, const Estimate &from) const {
  const Eigen::ArrayXd result = frame_.limited(move, from.point), slopes = from.gradient;
  Eigen::ArrayX<bool> isFutile = objective_.chart().isLogarithmic() && slopes.abs() < 1e-4;
  if (!pairs_.empty())
    isFutile = isFutile ||
               (pairs_.back().change.array().abs() < 1e-3 * slopes.abs() && result * slopes > 0);
  return (isFutile && result.abs() > 0.1).select(0, result);
}

// Brackets a length at which the loss has fallen and its slope has eased (Wolfe's conditions).
std::optional<Estimate> QuasiNewton::searchLine(const Seeds &seeds, const Estimate &from) const {
  // With many draws, a trial is costly and the first is near the mark.
  const int trials = seeds.size() > 256 ? 6 : 30;
  const VectorXd along = direction(from.gradient);
  std::optional<Estimate> best;
  double low = 0, high = INFINITY, length = 1;
  for (int trial = 0; trial < trials && along.allFinite(); ++trial) {
    const VectorXd move = limited(length * along, from);
    const double change = move.dot(from.gradient);
    Estimate next = change < 0 ? Estimate::over(seeds, objective_, from.point + move) : Estimate();
    if (next.loss < from.loss + 1e-4 * change && (!best || next.loss < best->loss)) {
      best = std::move(next);
      low = length;
      if (move.dot(best->gradient) > 0.9 * change || move != length * along)
        break;
    } else {
      high = length;
    }
    length = std::isinf(high) ? 4 * low : low > 0 ? (low + high) / 2 : high / 4;
  }
  return best;
}

bool QuasiNewton::iterate(const Seeds &seeds, Estimate &estimate) {
  constexpr size_t memory = 20;
  std::optional<Estimate> next = searchLine(seeds, estimate);
  if (!next && !pairs_.empty()) {
    forget();
    next = searchLine(seeds, estimate);
  }
  if (!next)
    return false;
  Pair pair{next->point - estimate.point, next->gradient - estimate.gradient};
  pair.product = pair.move.dot(pair.change);
  if (pair.product > 0 && std::isfinite(pair.product))
    pairs_.push_back(std::move(pair));
  if (pairs_.size() > memory)
    pairs_.pop_front();
  estimate = std::move(*next);
  return true;
}

} // namespace ppl::detail
