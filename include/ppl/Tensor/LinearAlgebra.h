#pragma once

// Matrices are the last two axes of a tensor. The axes before them broadcast.

#include "ppl/Tensor/Tensor.h"

namespace ppl {

/// As in NumPy: a vector acts as a row on the left, and as a column on the right. The result is
/// always real.
Tensor matmul(const Operand &a, const Operand &b);
/// The matrices a[..., i] b[..., j].
Tensor outer(const Operand &a, const Operand &b);
/// The diagonal matrices with the last axis of x on their diagonals.
Tensor diag(const Operand &x);
/// The diagonals of square matrices.
Tensor diagonal(const Operand &x);
/// Zeroes what is above, or below, the diagonal that lies `offset` places above the main one.
Tensor tril(const Operand &x, int64_t offset = 0);
Tensor triu(const Operand &x, int64_t offset = 0);

/// The lower factor L of a symmetric matrix, L Lᵀ = x. It reads the lower triangle, so its
/// gradient is zero above the diagonal. A matrix that is not positive definite gives a factor of
/// NaN, so that one bad matrix in a batch, or under a mask, spoils no other.
Tensor cholesky(const Operand &x);

struct SolveOptions {
  /// Solves with the transpose of the triangle.
  bool transpose = false;
  /// Reads the upper triangle in place of the lower.
  bool upper = false;
};

/// The x with a x = b. A b of rank 1 is a column.
Tensor solveTriangular(const Operand &a, const Operand &b, SolveOptions options = {});

/// The x with L Lᵀ x = b, where L is the lower triangle of `factor`. A b of rank 1 is a column.
Tensor choleskySolve(const Operand &factor, const Operand &b);

/// The logarithm of the determinant of a symmetric positive definite matrix. Like cholesky(), it
/// reads only the lower triangle, and gives NaN if there is no factor.
Tensor logDet(const Operand &x);

/// The x with a x = b, for any square a, by LU factors with partial pivoting. A b of rank 1 is a
/// column. Here and below, a matrix that is not finite gives NaN throughout, and spoils no other.
/// So does one with a pivot of exactly zero; one that is only nearly singular gives huge numbers.
template <class = void>
Tensor solve(const Operand &a, const Operand &b);
/// solve() for the identity.
template <class = void>
Tensor inverse(const Operand &x);

struct EighResult {
  /// In increasing order.
  Tensor values;
  /// Orthonormal columns. In each, the first element that is more than rounding error is positive.
  Tensor vectors;
};

/// x = vectors diag(values) vectorsᵀ, for a symmetric x. Like cholesky(), it reads only the lower
/// triangle. The vectors of equal eigenvalues have no derivative, and one that needs it is NaN.
template <class = void>
EighResult eigh(const Operand &x);

struct QrResult {
  /// min(rows, columns) orthonormal columns.
  Tensor q;
  /// An upper triangle, whose diagonal is not negative.
  Tensor r;
};

/// x = q r. Its derivatives are finite if the first min(rows, columns) columns are independent.
template <class = void>
QrResult qr(const Operand &x);

/// The matrix exponential.
template <class = void>
Tensor matrixExp(const Operand &x);

/// matmul(a, b), where a has the given shape and is zero but for a[rows[k]][columns[k]] =
/// values[k]. Entries in the same place add up. The work is in proportion to their number.
template <class = void>
Tensor sparseMatmul(const Operand &values, const Operand &rows, const Operand &columns,
                    const Shape &shape, const Operand &b);

} // namespace ppl
