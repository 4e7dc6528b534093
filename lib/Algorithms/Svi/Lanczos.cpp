#include "Algorithms/Svi/Lanczos.h"

#include <Eigen/Eigenvalues>

#include <algorithm>
#include <numeric>

namespace ppl::detail {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

std::vector<RitzPair>
smallRitzPairs(const std::function<std::optional<VectorXd>(const VectorXd &)> &times,
               const std::function<VectorXd()> &start, Index products, double bound, Index most) {
  VectorXd next = start();
  MatrixXd basis(next.size(), products), projected = MatrixXd::Zero(products, products);
  Index size = 0;
  // Makes `next` a unit vector at right angles to the basis, unless it lies in that.
  auto extends = [&] {
    const double before = next.norm();
    for (int pass = 0; pass < 2; ++pass)
      for (Index i = 0; i < size; ++i)
        next -= basis.col(i).dot(next) * basis.col(i);
    const double after = next.norm();
    next /= after;
    return after > 1e-6 * before;
  };
  for (; size < products; ++size) {
    // An eigenvalue that is repeated shows once for each start.
    if (!extends() && (next = start(), !extends()))
      break;
    basis.col(size) = next;
    const std::optional<VectorXd> product = times(next);
    if (!product)
      break;
    next = *product;
    for (Index i = 0; i <= size; ++i)
      projected(size, i) = basis.col(i).dot(next);
  }
  if (size == 0 || !projected.allFinite())
    return {};

  const Eigen::SelfAdjointEigenSolver<MatrixXd> solver(
      MatrixXd(projected.topLeftCorner(size, size)));
  std::vector<Index> order(size);
  std::iota(order.begin(), order.end(), 0);
  auto magnitude = [&](Index i) { return std::abs(solver.eigenvalues()[i]); };
  std::ranges::sort(order, {}, magnitude);
  std::vector<RitzPair> pairs;
  for (Index i : order)
    if (std::ssize(pairs) < most && magnitude(i) < bound)
      pairs.push_back(
          {solver.eigenvalues()[i], basis.leftCols(size) * solver.eigenvectors().col(i)});
  return pairs;
}

} // namespace ppl::detail
