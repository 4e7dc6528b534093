#include "Tensor/Operations/Arguments.h"
#include "Tensor/Primitives/PositiveDefinite.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

namespace ppl {

using namespace detail;

namespace {

/// Two stacks of real matrices, broadcast to one batch shape.
std::vector<Tensor> alignBatches(const Tensor &a, const Tensor &b) {
  Shape batch = broadcastShapes(a.shape().dropLast(2), b.shape().dropLast(2));
  return {inBatch(a, batch, 2), inBatch(b, batch, 2)};
}

/// Column less row, for each element of the matrices of x.
Tensor diagonalOffsets(const Tensor &x) {
  return arange(x.size(-1)) - unsqueeze(arange(x.size(-2)), -1);
}

Tensor zeroLike(const Tensor &x) { return cast(0, x.dtype()); }

} // namespace

Tensor matmul(const Operand &a, const Operand &b) {
  LocationScope scope(a);
  requireRank(a, 1, "matmul");
  requireRank(b, 1, "matmul");
  requireProduct(a.shape(), b.shape(), "matmul");
  if (b.rank() == 1)
    return squeeze(matmul(a, unsqueeze(b, -1)), -1);
  if (a.rank() == 1)
    return squeeze(matmul(unsqueeze(a, 0), b), -2);
  return apply(Op::Matmul, alignBatches(a, b));
}

Tensor outer(const Operand &a, const Operand &b) {
  LocationScope scope(a);
  requireRank(a, 1, "outer");
  requireRank(b, 1, "outer");
  return unsqueeze(a, -1) * unsqueeze(b, -2);
}

Tensor diag(const Operand &x) {
  LocationScope scope(x);
  requireRank(x, 1, "diag");
  return where(eye(x.size(-1)), unsqueeze(x, -2), zeroLike(x));
}

Tensor diagonal(const Operand &x) {
  LocationScope scope(x);
  requireSquare(x, "diagonal");
  Tensor positions = unsqueeze(arange(x.size(-1)), -1);
  while (positions.rank() < x.rank())
    positions = unsqueeze(positions, 0);
  return squeeze(gather(x, -1, positions), -1);
}

Tensor tril(const Operand &x, int64_t offset) {
  LocationScope scope(x);
  requireRank(x, 2, "tril");
  return where(diagonalOffsets(x) <= offset, x, zeroLike(x));
}

Tensor triu(const Operand &x, int64_t offset) {
  LocationScope scope(x);
  requireRank(x, 2, "triu");
  return where(diagonalOffsets(x) >= offset, x, zeroLike(x));
}

Tensor cholesky(const Operand &x) {
  LocationScope scope(x);
  return apply(Op::Cholesky, {cast(x, DType::Real)});
}

Tensor solveTriangular(const Operand &a, const Operand &b, SolveOptions options) {
  LocationScope scope(a);
  requireRank(a, 2, "solveTriangular");
  requireRank(b, 1, "solveTriangular");
  requireProduct(a.shape(), b.shape(), "solveTriangular");
  if (options.upper)
    return solveTriangular(transpose(a), b, {.transpose = !options.transpose});
  if (b.rank() == 1)
    return squeeze(solveTriangular(a, unsqueeze(b, -1), options), -1);
  if (a.rank() == 2 && b.rank() > 2)
    return asColumns(b, [&](const Tensor &all) { return solveTriangular(a, all, options); });
  return apply(Op::SolveTriangular, alignBatches(a, b), {options.transpose});
}

Tensor choleskySolve(const Operand &factor, const Operand &b) {
  LocationScope scope(factor);
  requireRank(factor, 2, "choleskySolve");
  requireRank(b, 1, "choleskySolve");
  requireProduct(factor.shape(), b.shape(), "choleskySolve");
  if (b.rank() == 1)
    return squeeze(choleskySolve(factor, unsqueeze(b, -1)), -1);
  return solveTriangular(factor, solveTriangular(factor, b), {.transpose = true});
}

Tensor logDet(const Operand &x) {
  LocationScope scope(x);
  requireSquare(x, "logDet");
  return logDetOfFactor(cholesky(x));
}

template <>
Tensor sparseMatmul(const Operand &values, const Operand &rows, const Operand &columns,
                    const Shape &shape, const Operand &b) {
  LocationScope scope(values);
  requireRank(values, 1, "sparseMatmul");
  requireRank(b, 1, "sparseMatmul");
  const Shape entries = values.shape().last(1);
  if (shape.rank() != 2)
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("sparseMatmul needs the shape of a matrix, but it is {}", shape.str()));
  if (!compatible(rows.shape(), entries) || !compatible(columns.shape(), entries))
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("sparseMatmul needs a row and a column for each value, but the shapes "
                            "of the values, rows and columns are {}, {} and {}",
                            values.shape().str(), rows.shape().str(), columns.shape().str()));
  requireProduct(values.shape().dropLast(1) + shape, b.shape(), "sparseMatmul");

  const int64_t axis = b.rank() == 1 ? -1 : -2;
  auto down = [&](const Tensor &x) { return b.rank() == 1 ? x : unsqueeze(x, -1); };
  const Tensor terms =
      down(cast(values, DType::Real)) * gather(b, axis, withRank(down(columns), b.rank()));
  return scatterAdd(zeros(terms.shape().with(axis, shape[0])), axis, down(rows), terms);
}

} // namespace ppl
