// Products of matrices, Cholesky factors and triangular systems. Small ones are written out, so
// that they fuse with their neighbours.

#include "Tensor/Numerics/ArrayKernels.h"
#include "Tensor/Primitives/PositiveDefinite.h"
#include "Tensor/Primitives/Rules.h"

#include <algorithm>
#include <limits>

namespace ppl::detail {

using namespace rules;

namespace {

using namespace derivatives;
using Operands = const std::vector<Tensor> &;

constexpr ReduceOptions keepDims{.keepDims = true};

/// The number of matrices and their rows, and then the sizes that are given.
ArrayKernel::Call describeMatrices(const Node &node, Extents more = {}) {
  more.insert(more.begin(), {countOf(node.shape.dropLast(2)), Extent(node.shape[-2])});
  return {std::move(more)};
}

int64_t rowsOf(const int64_t *sizes) { return sizes[1]; }

/// Matrices without the axes along which a batch repeats them, so that they are worked on once.
const Tensor &distinct(const Tensor &x) {
  const Node &node = nodeOf(x);
  bool repeats = node.op == Op::Broadcast && node.operands[0].rank() >= 2 &&
                 compatible(node.operands[0].shape().last(2), node.shape.last(2));
  return repeats ? node.operands[0] : x;
}

// Rows and elements keep both axes of a matrix.
Tensor rowOf(const Tensor &x, int64_t i) { return slice(x, -2, i, i + 1); }

Tensor element(const Tensor &x, int64_t i, int64_t j) { return slice(rowOf(x, i), -1, j, j + 1); }

// Matmul.

void inferMatmul(Node &node) {
  const Shape &a = operand(node, 0).shape;
  const Shape &b = operand(node, 1).shape;
  checkProduct(a, b, "matmul");
  node.shape = a.with(-1, b[-1]);
}

Adjoint reverseMatmul(const Tensor &result, const Adjoint &adjoint, size_t operand) {
  Tensor rows = anyLive(adjoint, -1);
  Tensor columns = anyLive(adjoint, -2);
  Tensor g = adjoint.selected();
  if (operand == 0)
    return {matmul(g, transpose(zeroUnless(columns, operandOf(result, 1)))), rows};
  return {matmul(transpose(zeroUnless(rows, operandOf(result, 0))), g), columns};
}

Tensor forwardMatmul(T result, Tangents tangents, Pinning &pinning) {
  // The slopes by one matrix are the other. See Pinning::derivative().
  auto slopesBy = [&](size_t i) {
    const Tensor &other = operandOf(result, 1 - i);
    const Tensor mayBePinned = pins::matmul.steepness(result, i, true, pinning).condition();
    return mayBePinned.defined() ? where(mayBePinned && abs(other) == HUGE_VAL, 0.0, other) : other;
  };
  const Tensor left = tangents[0].defined() ? matmul(tangents[0], slopesBy(0)) : Tensor();
  if (!tangents[1].defined())
    return left;
  const Tensor right = matmul(slopesBy(1), tangents[1]);
  return left.defined() ? left + right : right;
}

Tensor expandMatmul(const Node &, Operands x, bool) {
  // A product with a side shorter than this reuses too little of what it reads to gain from tiles.
  constexpr int64_t shortestTiledSide = 8;
  auto isLong = [](const Size &side) {
    return side.peek() == Size::unknown || side.peek() >= shortestTiledSide;
  };
  // With a matrix that stays in the first cache, loops are as good as tiles, and fuse with others.
  constexpr int64_t largestLooped = 512;
  auto isSmall = [&](const Size &a, const Size &b) {
    return a.peek() != Size::unknown && b.peek() != Size::unknown &&
           a.peek() * b.peek() <= largestLooped;
  };
  const Size rows = x[0].size(-2), inner = x[0].size(-1), columns = x[1].size(-1);
  if (isLong(rows) && isLong(inner) && isLong(columns) && !isSmall(rows, inner) &&
      !isSmall(inner, columns) && !isSmall(rows, columns))
    return {};
  return sum(unsqueeze(x[0], -1) * unsqueeze(x[1], -3), -2);
}

constexpr ArrayKernel matmulKernel{
    [](const Node &node) {
      return describeMatrices(node, {Extent(node.operands[0].size(-1)), Extent(node.shape[-1])});
    },
    [](Element *const *x, const int64_t *n) {
      arrays::matmul(&x[0]->real, &x[1]->real, &x[2]->real, n[0], n[1], n[2], n[3]);
    },
    [](const int64_t *n) { return std::min({n[1], n[2], n[3]}); }};

// Cholesky.

void inferCholesky(Node &node) {
  node.shape = operand(node, 0).shape;
  checkSquare(node.shape, "cholesky");
}

Adjoint reverseCholesky(const Tensor &lower, const Adjoint &adjoint, size_t) {
  // With P = tril(Lᵀ G), halved on the diagonal, the symmetric gradient is that part of L⁻ᵀ P L⁻¹.
  Tensor p = matmul(transpose(lower), tril(adjoint.selected()));
  p = 0.5 * (tril(p) + tril(p, -1));
  Tensor half = solveTriangular(lower, p, {.transpose = true});
  Tensor s = solveTriangular(lower, transpose(half), {.transpose = true});
  return fromSymmetric({0.5 * (s + transpose(s)), anyLive(adjoint, {-2, -1})});
}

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

Tensor expandCholesky(const Node &node, Operands x, bool) {
  return isTiny(node.shape[-2]) ? expand(unrollCholesky(distinct(x[0])), node.shape) : Tensor();
}

constexpr ArrayKernel choleskyKernel{[](const Node &node) { return describeMatrices(node); },
                                     [](Element *const *x, const int64_t *n) {
                                       arrays::cholesky(&x[0]->real, &x[1]->real, n[0], n[1]);
                                     },
                                     rowsOf};

// SolveTriangular.

void inferSolve(Node &node) {
  node.shape = operand(node, 1).shape;
  checkSquare(operand(node, 0).shape, "solveTriangular");
  checkProduct(operand(node, 0).shape, node.shape, "solveTriangular");
}

/// Which elements of b a live element of the solution of a triangular system is computed from:
/// those up to the last live one in each column or, with the transpose, from the first on.
Tensor reachedBySolve(const Adjoint &adjoint, bool transposed) {
  const Shape &shape = adjoint.value.shape();
  const Tensor &live = adjoint.live;
  if (!live.defined() || live.rank() < 2 || isStaticOne(live.size(-2)))
    return anyLive(adjoint, -2);
  Tensor rows = unsqueeze(arange(shape[-2]), -1);
  Tensor order = transposed ? (shape[-2] - 1) - rows : rows;
  return expand(order <= max(where(live, order, -1), -2, keepDims), shape);
}

Adjoint reverseSolve(const Tensor &x, const Adjoint &adjoint, size_t operand) {
  bool transposed = attributeOf(x, 0);
  Tensor reached = reachedBySolve(adjoint, transposed);
  Tensor lower = operandOf(x, 0);
  // The elements of the triangle that are read on the way. The rest may be NaN.
  Tensor used = anyLive({x, reached}, {-2, -1});
  if (reached.defined() && !isStaticOne(reached.size(-2))) {
    Tensor rows = any(reached, -1, keepDims);
    used = rows && transpose(rows);
    lower = where(used, lower, eye(lower.size(-1)));
  }
  Tensor b = apply(Op::SolveTriangular, {lower, adjoint.selected()}, {!transposed});
  if (operand == 1)
    return {b, reached};
  Tensor left = zeroUnless(reached, transposed ? x : b);
  Tensor right = zeroUnless(reached, transposed ? b : x);
  return ofLowerTriangle({-matmul(left, transpose(right)), used});
}

Tensor unrollSolve(const Tensor &lower, const Tensor &b, bool transposed) {
  int64_t size = b.size(-2).peek();
  auto inOrder = [&](int64_t step) { return transposed ? size - 1 - step : step; };
  std::vector<Tensor> x(size);
  for (int64_t step = 0; step < size; ++step) {
    int64_t i = inOrder(step);
    Tensor rest = rowOf(b, i);
    for (int64_t earlier = 0; earlier < step; ++earlier) {
      int64_t k = inOrder(earlier);
      rest = rest - element(lower, std::max(i, k), std::min(i, k)) * x[k];
    }
    x[i] = rest / element(lower, i, i);
  }
  return cat(x, -2);
}

Tensor expandSolve(const Node &node, Operands x, bool) {
  return isTiny(node.shape[-2]) ? unrollSolve(distinct(x[0]), x[1], node.attributes[0]) : Tensor();
}

/// A triangle that the batch shares is not repeated for each member.
Tensor batchSolve(Batch batch) {
  return solveTriangular(batch.operands[0], batch.inFull(1),
                         {.transpose = batch.node.attributes[0] != 0});
}

constexpr ArrayKernel solveKernel{
    [](const Node &node) {
      return describeMatrices(node, {Extent(node.shape[-1]), node.attributes[0]});
    },
    [](Element *const *x, const int64_t *n) {
      arrays::solveTriangular(&x[0]->real, &x[1]->real, &x[2]->real, n[0], n[1], n[2], n[3]);
    },
    rowsOf};

// CholeskyInverse.

Adjoint reverseInverse(const Tensor &inverse, const Adjoint &adjoint, size_t) {
  Tensor g = adjoint.selected();
  Tensor byMatrix = matmul(matmul(inverse, g + transpose(g)), inverse);
  return ofLowerTriangle(
      {-matmul(byMatrix, tril(operandOf(inverse, 0))), anyLive(adjoint, {-2, -1})});
}

constexpr ArrayKernel inverseKernel{choleskyKernel.describe,
                                    [](Element *const *x, const int64_t *n) {
                                      arrays::choleskyInverse(&x[0]->real, &x[1]->real, n[0], n[1]);
                                    },
                                    rowsOf};

/// Two matrices whose lower triangles are those of positive definite ones, too large to write out.
Tensor exampleMatrices(ExampleInput x) { return x({2, 7, 7}) + 7 * eye(7); }

// clang-format off
constexpr Primitive table[] = {
    kernel({.name = "matmul", .arity = 2, .infer = inferMatmul, .reverse = reverseMatmul,
            .forward = forwardMatmul, .pins = &pins::matmul,
            .axis = [](const Node &node, size_t i, int64_t axis) {
              return keptIf(axis != node.shape.rank() - 1 - static_cast<int64_t>(i), axis);
            },
            .batch = batchInFull, .expand = expandMatmul, .kernel = matmulKernel,
            .example = [](ExampleInput x) { return matmul(x({2, 8, 9}), x({2, 9, 8})); }}),
    kernel({.name = "cholesky", .arity = 1, .infer = inferCholesky, .reverse = reverseCholesky,
            .forward = byTransposing, .axis = leadingAxes<2>, .batch = batchInFull,
            .expand = expandCholesky, .kernel = choleskyKernel,
            .example = [](ExampleInput x) { return cholesky(exampleMatrices(x)); }}),
    kernel({.name = "solve_triangular", .arity = 2, .attributes = 1, .infer = inferSolve,
            .reverse = reverseSolve, .forward = byTransposing,
            .axis = [](const Node &node, size_t i, int64_t axis) {
              const int64_t rank = node.shape.rank();
              return keptIf(axis < rank - 2 || (i == 1 && axis == rank - 1), axis);
            },
            .batch = batchSolve, .expand = expandSolve, .kernel = solveKernel,
            .example = [](ExampleInput x) { return solveTriangular(exampleMatrices(x), x({2, 7, 3})); }}),
    kernel({.name = "cholesky_inverse", .arity = 1, .infer = inferCholesky,
            .reverse = reverseInverse, .forward = byTransposing, .axis = leadingAxes<2>,
            .batch = batchInFull, .kernel = inverseKernel,
            .example = [](ExampleInput x) { return apply(Op::CholeskyInverse, {exampleMatrices(x)}); }}),
};
// clang-format on

} // namespace

extern constinit const Family matrixFamily = table;

constinit const Op Op::Matmul = row(table, "matmul");
constinit const Op Op::Cholesky = row(table, "cholesky");
constinit const Op Op::SolveTriangular = row(table, "solve_triangular");
constinit const Op Op::CholeskyInverse = row(table, "cholesky_inverse");

} // namespace ppl::detail
