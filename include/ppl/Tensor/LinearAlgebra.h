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

} // namespace ppl
