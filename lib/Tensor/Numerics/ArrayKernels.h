#pragma once

// Kernels on plain row-major arrays, which eager tensors and compiled code share. Those that
// compiled code calls never allocate and never throw.

#include <cstdint>

namespace ppl::detail::arrays {

double pairwiseSum(const double *x, int64_t count);

/// Along the middle axis of an [outer, length, inner] array.
void cumsum(const double *x, double *out, int64_t outer, int64_t length, int64_t inner,
            int64_t backwards);
void cumsum(const int64_t *x, int64_t *out, int64_t outer, int64_t length, int64_t inner,
            int64_t backwards);

void matmul(const double *a, const double *b, double *out, int64_t batch, int64_t rows,
            int64_t inner, int64_t columns);

/// A matrix that is not positive definite gives NaN throughout.
void cholesky(const double *x, double *out, int64_t batch, int64_t size);

void solveTriangular(const double *lower, const double *b, double *out, int64_t batch, int64_t size,
                     int64_t columns, int64_t transpose);

/// The inverse of L Lᵀ.
void choleskyInverse(const double *lower, double *out, int64_t batch, int64_t size);

} // namespace ppl::detail::arrays
