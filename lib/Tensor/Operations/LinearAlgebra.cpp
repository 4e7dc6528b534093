#include "Tensor/Graph/Node.h"
#include "Tensor/Primitives/PositiveDefinite.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

namespace ppl {

using namespace detail;

namespace {

void requireRank(const Tensor &x, int64_t rank, std::string_view operation) {
  if (x.rank() < rank)
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("{} needs at least {} axes, but the shape is {}", operation, rank,
                            x.shape().str()));
}

void requireSquare(const Tensor &x, std::string_view operation) {
  requireRank(x, 2, operation);
  if (!compatible(x.size(-1), x.size(-2)))
    throw Error(
        ErrorKind::ShapeMismatch,
        fmt::format("{} needs square matrices, but the shape is {}", operation, x.shape().str()));
}

void requireInnerSize(const Tensor &a, const Tensor &b, std::string_view operation) {
  if (!compatible(a.size(-1), b.size(b.rank() == 1 ? -1 : -2)))
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("the shapes {} and {} do not fit together in {}", a.shape().str(),
                            b.shape().str(), operation));
}

/// Two stacks of real matrices, broadcast to one batch shape.
std::vector<Tensor> alignBatches(const Tensor &a, const Tensor &b) {
  Shape batch = broadcastShapes(a.shape().dropLast(2), b.shape().dropLast(2));
  return {expand(cast(a, DType::Real), batch + a.shape().last(2)),
          expand(cast(b, DType::Real), batch + b.shape().last(2))};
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
  requireInnerSize(a, b, "matmul");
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
  requireInnerSize(a, b, "solveTriangular");
  if (options.upper)
    return solveTriangular(transpose(a), b, {.transpose = !options.transpose});
  if (b.rank() == 1)
    return squeeze(solveTriangular(a, unsqueeze(b, -1), options), -1);
  if (a.rank() == 2 && b.rank() > 2) {
    // One triangle for a whole batch: its members become more columns.
    Tensor columns = transpose(b, 0, -2);
    Shape matrix{columns.size(0), columns.shape().last(b.rank() - 1).numel()};
    Tensor x = solveTriangular(a, reshape(columns, matrix), options);
    return transpose(reshape(x, columns.shape()), 0, -2);
  }
  return apply(Op::SolveTriangular, alignBatches(a, b), {options.transpose});
}

Tensor choleskySolve(const Operand &factor, const Operand &b) {
  LocationScope scope(factor);
  requireRank(factor, 2, "choleskySolve");
  requireRank(b, 1, "choleskySolve");
  requireInnerSize(factor, b, "choleskySolve");
  if (b.rank() == 1)
    return squeeze(choleskySolve(factor, unsqueeze(b, -1)), -1);
  return solveTriangular(factor, solveTriangular(factor, b), {.transpose = true});
}

Tensor logDet(const Operand &x) {
  LocationScope scope(x);
  requireSquare(x, "logDet");
  return logDetOfFactor(cholesky(x));
}

} // namespace ppl
