#pragma once

// Factorisations of one row-major matrix. None allocates or throws, and no result may overlap an
// operand. A matrix with an element that is not finite gives NaN throughout.

#include <cstdint>

namespace ppl::detail::arrays {

/// P a = L U, with partial pivoting. `out` has 2 size + 1 rows: L, Uᵀ, and then the row of `a` that
/// each row of P a is. A singular matrix gives NaN throughout. `work` has `size` elements.
void factoriseLu(const double *a, double *work, double *out, int64_t size);

/// The x with a x = b or aᵀ x = b, from factoriseLu() of a. `work` has the size of b.
void solveByLu(const double *factors, const double *b, double *work, double *out, int64_t size,
               int64_t columns, bool transpose);

/// From the lower triangle of a symmetric matrix. `out` has size + 1 rows: the eigenvectors as
/// columns, and under each its eigenvalue. These increase, and the first element of a vector that
/// is more than rounding error is positive. `work` has size (2 size + 4) elements.
void eigh(const double *a, double *work, double *out, int64_t size);

/// a = Q R for rows >= columns. `out` has rows + columns rows: Q, and then R, whose diagonal is not
/// negative. `work` has 2 columns (rows + 1) elements.
void qr(const double *a, double *work, double *out, int64_t rows, int64_t columns);

} // namespace ppl::detail::arrays
