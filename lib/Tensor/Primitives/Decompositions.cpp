// solve(), inverse(), eigh() and qr(). A kernel has one result, so the factors of a matrix lie one
// under the other, as Numerics/Factorisations.h describes.

#include "Tensor/Numerics/Factorisations.h"
#include "Tensor/Operations/Arguments.h"
#include "Tensor/Primitives/Rules.h"

namespace ppl {

using namespace detail;
using namespace rules;
using namespace derivatives;

namespace {

/// (a): its factors. They have no derivative, since LuSolve speaks for them.
extern const Op Lu;
/// (a, its factors, b); attributes: whether to transpose a. Only the derivatives read a,
/// which is one matrix, or one for each of b.
extern const Op LuSolve;
extern const Op Eigh, Qr;

/// The number of matrices in the first operand, their rows and their columns.
Extents matrixSizes(const Node &node) {
  const Shape &shape = node.operands[0].shape();
  return {countOf(shape.dropLast(2)), Extent(shape[-2]), Extent(shape[-1])};
}

int64_t sideOf(const int64_t *sizes) { return sizes[2]; }

// Lu and LuSolve.

Shape shapeOfFactors(const Shape &a) {
  checkSquare(a, "solve");
  return a.with(-2, 2 * a[-2] + 1);
}

constexpr ArrayKernel luKernel{
    [](const Node &node) { return ArrayKernel::Call{matrixSizes(node), Extent(node.shape[-1])}; },
    [](Element *const *x, const int64_t *sizes) {
      for (int64_t i = 0, n = sizes[1]; i < sizes[0] && n > 0; ++i)
        arrays::factoriseLu(&x[0][i * n * n].real, &x[2]->real, &x[1][i * (2 * n + 1) * n].real, n);
    },
    sideOf};

void inferSolve(Node &node) {
  const Shape &a = operand(node, 0).shape;
  node.shape = operand(node, 2).shape;
  if (!compatible(operand(node, 1).shape, shapeOfFactors(a)))
    mismatch("matrices of shape {} have no LU factors of shape {}", a.str(),
             operand(node, 1).shape.str());
  checkProduct(a.rank() == 2 && node.shape.rank() > 2 ? node.shape.dropLast(2) + a : a, node.shape,
               "solve");
}

constexpr ArrayKernel solveKernel{
    [](const Node &node) {
      const Shape &factors = operand(node, 1).shape;
      const Extent stride = factors.rank() == 2 ? 0 : countOf(factors.last(2));
      return ArrayKernel::Call{{countOf(node.shape.dropLast(2)), Extent(node.shape[-1]),
                                Extent(node.shape[-2]), stride, node.attributes[0]},
                               countOf(node.shape.last(2))};
    },
    [](Element *const *x, const int64_t *sizes) {
      for (int64_t i = 0, count = sizes[1] * sizes[2]; i < sizes[0] && count > 0; ++i)
        arrays::solveByLu(&x[1][i * sizes[3]].real, &x[2][i * count].real, &x[4]->real,
                          &x[3][i * count].real, sizes[2], sizes[1], sizes[4]);
    },
    sideOf};

/// One matrix solves a whole batch faster as more columns.
Tensor expandSolve(const Node &node, const std::vector<Tensor> &x, bool) {
  if (x[0].rank() == x[2].rank())
    return {};
  return asColumns(x[2], [&](T all) { return apply(LuSolve, {x[0], x[1], all}, node.attributes); });
}

/// LuSolve, for batches that broadcast together.
Tensor solveWith(T a, T factors, T b, bool transposed) {
  const Shape batch = commonBatch({a.shape(), factors.shape(), b.shape()}, 2, "solve");
  const Shape own = a.rank() == 2 && factors.rank() == 2 ? Shape() : batch;
  auto solved = [&](T right) {
    return apply(LuSolve, {inBatch(a, own, 2), inBatch(factors, own, 2), right}, {transposed});
  };
  const Tensor right = inBatch(b, batch, 2);
  // In a model that is being compiled the batch keeps its axes, which may be plates.
  return own.rank() < batch.rank() && !right.isAbstract() ? asColumns(right, solved)
                                                          : solved(right);
}

Adjoint reverseSolve(T x, const Adjoint &adjoint, size_t operand) {
  if (operand == 1)
    return {zeros(operandOf(x, 1).shape())};
  const bool transposed = attributeOf(x, 0);
  const Tensor columns = anyLive(adjoint, -2);
  const Tensor b = solveWith(operandOf(x, 0), operandOf(x, 1), adjoint.selected(), !transposed);
  if (operand == 2)
    return {b, columns};
  const Tensor left = zeroUnless(columns, transposed ? x : b);
  const Tensor right = zeroUnless(columns, transposed ? b : x);
  return {-matmul(left, transpose(right)), anyLive(adjoint, {-2, -1})};
}

// Eigh.

void inferEigh(Node &node) {
  const Shape &a = operand(node, 0).shape;
  checkSquare(a, "eigh");
  node.shape = a.with(-2, a[-2] + 1);
}

constexpr ArrayKernel eighKernel{[](const Node &node) {
                                   const Extent n(node.shape[-1]);
                                   return ArrayKernel::Call{matrixSizes(node), n * (n * 2 + 4)};
                                 },
                                 [](Element *const *x, const int64_t *sizes) {
                                   for (int64_t i = 0, n = sizes[1]; i < sizes[0] && n > 0; ++i)
                                     arrays::eigh(&x[0][i * n * n].real, &x[2]->real,
                                                  &x[1][i * (n + 1) * n].real, n);
                                 },
                                 sideOf};

EighResult splitEigh(T both) {
  const Size n = both.size(-1);
  return {select(both, -2, n), slice(both, -2, 0, n)};
}

/// m[i, j] / (values[j] - values[i]) off the diagonal. A zero stays one even where two values are
/// equal, so that those spoil only a derivative that needs their vectors.
Tensor overGaps(T m, T values) {
  const Tensor gaps = unsqueeze(values, -2) - unsqueeze(values, -1);
  return mulOrZero(m, where(eye(values.size(-1)), 0.0, 1 / gaps));
}

Adjoint reverseEigh(T result, const Adjoint &adjoint, size_t) {
  const auto [values, vectors] = splitEigh(result);
  const EighResult g = splitEigh(adjoint.selected());
  const Tensor inner = overGaps(matmul(transpose(vectors), g.vectors), values) + diag(g.values);
  const Tensor s = matmul(matmul(vectors, inner), transpose(vectors));
  return fromSymmetric({0.5 * (s + transpose(s)), anyLive(adjoint, {-2, -1})});
}

Tensor forwardEigh(T result, Tangents tangents, Pinning &) {
  const auto [values, vectors] = splitEigh(result);
  const Tensor symmetric = tril(tangents[0]) + transpose(tril(tangents[0], -1));
  const Tensor inner = matmul(matmul(transpose(vectors), symmetric), vectors);
  return cat({matmul(vectors, overGaps(inner, values)), unsqueeze(diagonal(inner), -2)}, -2);
}

// Qr.

void inferQr(Node &node) {
  const Shape &a = operand(node, 0).shape;
  if (a.rank() < 2 || !mayBeAtMost(a[-1], a[-2]))
    mismatch("this qr needs at least as many rows as columns, but the shape is {}", a.str());
  node.shape = a.with(-2, a[-2] + a[-1]);
}

constexpr ArrayKernel qrKernel{
    [](const Node &node) {
      const Extents sizes = matrixSizes(node);
      return ArrayKernel::Call{sizes, (sizes[1] + 1) * sizes[2] * 2};
    },
    [](Element *const *x, const int64_t *sizes) {
      for (int64_t i = 0, m = sizes[1], n = sizes[2]; i < sizes[0] && n > 0; ++i)
        arrays::qr(&x[0][i * m * n].real, &x[2]->real, &x[1][i * (m + n) * n].real, m, n);
    },
    sideOf};

QrResult splitQr(T both, const Shape &a) {
  return {slice(both, -2, 0, a[-2]), apply(Op::Slice, {both, a[-2], a[-1]}, {a.rank() - 2})};
}

Adjoint reverseQr(T result, const Adjoint &adjoint, size_t) {
  // (Gq + Q S) R⁻ᵀ, where S is the symmetric matrix with the lower triangle of R Grᵀ - Gqᵀ Q.
  const Shape &shape = operandOf(result, 0).shape();
  const auto [q, r] = splitQr(result, shape);
  const QrResult g = splitQr(adjoint.selected(), shape);
  const Tensor m = matmul(r, transpose(g.r)) - matmul(transpose(g.q), q);
  const Tensor left = g.q + matmul(q, tril(m) + transpose(tril(m, -1)));
  return {transpose(solveTriangular(r, transpose(left), {.upper = true})),
          anyLive(adjoint, {-2, -1})};
}

/// Two matrices that are far from singular, and whose eigenvalues are far apart.
Tensor exampleMatrices(ExampleInput x) { return x({2, 3, 3}) + 4 * diag(arange(1, 4)); }

// clang-format off
constexpr Primitive table[] = {
    kernel({.name = "lu", .traits = Flat, .arity = 1,
            .infer = [](Node &node) { node.shape = shapeOfFactors(operand(node, 0).shape); },
            .axis = leadingAxes<2>, .batch = batchInFull, .kernel = luKernel,
            .example = [](ExampleInput x) { return apply(Lu, {flip(exampleMatrices(x), -1)}); }}),
    kernel({.name = "lu_solve", .arity = 3, .attributes = 1, .infer = inferSolve,
            .reverse = reverseSolve, .forward = byTransposing,
            .axis = [](const Node &node, size_t i, int64_t axis) {
              const int64_t rank = node.operands[i].rank();
              return keptIf(axis < rank - 2 || (i == 2 && axis == rank - 1), axis);
            },
            .batch = [](Batch batch) {
              return solveWith(batch.operands[0], batch.operands[1], batch.inFull(2),
                               batch.node.attributes[0]);
            },
            .expand = expandSolve, .kernel = solveKernel,
            .example = [](ExampleInput x) {
              const Tensor a = exampleMatrices(x);
              return solveWith(a, apply(Lu, {a}), x({2, 3, 2}), false);
            }}),
    kernel({.name = "eigh", .arity = 1, .infer = inferEigh, .reverse = reverseEigh,
            .forward = forwardEigh, .axis = leadingAxes<2>, .batch = batchInFull,
            .kernel = eighKernel,
            .example = [](ExampleInput x) { return apply(Eigh, {exampleMatrices(x)}); }}),
    kernel({.name = "qr", .arity = 1, .infer = inferQr, .reverse = reverseQr,
            .forward = byTransposing, .axis = leadingAxes<2>, .batch = batchInFull,
            .kernel = qrKernel,
            .example = [](ExampleInput x) {
              return apply(Qr, {slice(exampleMatrices(x), -1, 1)});
            }}),
};
// clang-format on

constinit const Op Lu = row(table, "lu"), LuSolve = row(table, "lu_solve"),
                   Eigh = row(table, "eigh"), Qr = row(table, "qr");

} // namespace

namespace detail {
extern constinit const Family decompositionFamily = table;
} // namespace detail

template <>
Tensor solve(const Operand &a, const Operand &b) {
  LocationScope scope(a);
  requireSquare(a, "solve");
  requireRank(b, 1, "solve");
  requireProduct(a.shape(), b.shape(), "solve");
  if (b.rank() == 1)
    return squeeze(solve(a, unsqueeze(b, -1)), -1);
  const Tensor reals = cast(a, DType::Real);
  return solveWith(reals, apply(Lu, {reals}), b, false);
}

template <>
Tensor inverse(const Operand &x) {
  LocationScope scope(x);
  requireSquare(x, "inverse");
  return solve(x, eye(x.size(-1)));
}

template <>
EighResult eigh(const Operand &x) {
  LocationScope scope(x);
  return splitEigh(apply(Eigh, {cast(x, DType::Real)}));
}

template <>
QrResult qr(const Operand &x) {
  LocationScope scope(x);
  requireRank(x, 2, "qr");
  const Size rows = x.size(-2);
  // As a comparison of tensors, this notes only which is more, and leaves the sizes open.
  if ((Tensor(rows) >= x.size(-1)).item<bool>())
    return splitQr(apply(Qr, {cast(x, DType::Real)}), x.shape());
  const auto [q, r] = qr(slice(x, -1, 0, rows));
  return {q, cat({r, matmul(transpose(q), slice(x, -1, rows))}, -1)};
}

} // namespace ppl
