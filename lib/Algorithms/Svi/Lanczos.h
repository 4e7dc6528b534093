#pragma once

#include <Eigen/Core>

#include <functional>
#include <optional>
#include <vector>

namespace ppl::detail {

struct RitzPair {
  double value;
  /// Of length 1.
  Eigen::VectorXd vector;
};

/// Estimates the eigenpairs of a symmetric matrix whose values are below `bound` in size, and gives
/// at most `most` of them, the smallest first. The matrix is known by `times`, which is called at
/// most `products` times, and may fail. With as many products as rows, the pairs are exact. `start`
/// gives a random vector.
std::vector<RitzPair>
smallRitzPairs(const std::function<std::optional<Eigen::VectorXd>(const Eigen::VectorXd &)> &times,
               const std::function<Eigen::VectorXd()> &start, Eigen::Index products, double bound,
               Eigen::Index most);

} // namespace ppl::detail
