#include "Tensor/Primitives/MatrixExpansion.h"

#include "Tensor/Primitives/PositiveDefinite.h"
#include "ppl/Tensor/Operations.h"

#include <algorithm>
#include <limits>

namespace ppl::detail {

namespace {

/// A product with a side shorter than this reuses too little of what it reads to gain from tiles.
constexpr int64_t shortestTiledSide = 8;

Tensor expandProduct(const Tensor &a, const Tensor &b) {
  auto isLong = [](const Size &side) {
    return side.peek() == Size::unknown || side.peek() >= shortestTiledSide;
  };
  if (isLong(a.size(-2)) && isLong(a.size(-1)) && isLong(b.size(-1)))
    return {};
  return sum(unsqueeze(a, -1) * unsqueeze(b, -3), -2);
}

/// Matrices without the axes along which a batch repeats them, so that they are worked on once.
const Tensor &distinct(const Tensor &x) {
  const Node &node = nodeOf(x);
  bool repeats = node.op == Op::Broadcast && node.operands[0].rank() >= 2 &&
                 compatible(node.operands[0].shape().last(2), node.shape.last(2));
  return repeats ? node.operands[0] : x;
}

// Rows and elements keep both axes of a matrix.
Tensor row(const Tensor &x, int64_t i) { return slice(x, -2, i, i + 1); }
Tensor element(const Tensor &x, int64_t i, int64_t j) { return slice(row(x, i), -1, j, j + 1); }

Tensor unrollCholesky(const Tensor &x) {
  int64_t size = x.size(-1).peek();
  std::vector<std::vector<Tensor>> lower(size);
  for (int64_t i = 0; i < size; ++i)
    for (int64_t j = 0; j <= i; ++j) {
      Tensor rest = element(x, i, j);
      for (int64_t k = 0; k < j; ++k)
        rest = rest - lower[i][k] * lower[j][k];
      lower[i].push_back(i == j ? sqrt(rest) : rest / lower[j][j]);
    }
  // A pivot that is not positive makes every later one NaN or -inf, so the last speaks for all.
  const Tensor last = lower.back().back();
  Tensor validity = where(last > 0.0, 1.0, std::numeric_limits<double>::quiet_NaN());
  std::vector<Tensor> rows;
  for (std::vector<Tensor> &elements : lower) {
    elements.resize(size, expand(0.0, last.shape()));
    rows.push_back(cat(elements, -1));
  }
  return cat(rows, -2) * validity;
}

Tensor unrollSolve(const Tensor &lower, const Tensor &b, bool transposed) {
  int64_t size = b.size(-2).peek();
  auto inOrder = [&](int64_t step) { return transposed ? size - 1 - step : step; };
  std::vector<Tensor> x(size);
  for (int64_t step = 0; step < size; ++step) {
    int64_t i = inOrder(step);
    Tensor rest = row(b, i);
    for (int64_t earlier = 0; earlier < step; ++earlier) {
      int64_t k = inOrder(earlier);
      rest = rest - element(lower, std::max(i, k), std::min(i, k)) * x[k];
    }
    x[i] = rest / element(lower, i, i);
  }
  return cat(x, -2);
}

} // namespace

Tensor expandMatrixOp(const Node &node, const std::vector<Tensor> &operands) {
  switch (node.op) {
  case Op::Matmul:
    return expandProduct(operands[0], operands[1]);
  case Op::Cholesky:
    return isTiny(node.shape[-2]) ? expand(unrollCholesky(distinct(operands[0])), node.shape)
                                  : Tensor();
  case Op::SolveTriangular:
    return isTiny(node.shape[-2])
               ? unrollSolve(distinct(operands[0]), operands[1], node.attributes[0])
               : Tensor();
  case Op::LogDet:
  case Op::InverseForm:
    return takeClosedForm(node, operands);
  default:
    return {};
  }
}

} // namespace ppl::detail
