#pragma once

#include <cstdint>

namespace ppl::detail::arrays {

/// The work space of matrixExp(), in matrices. With a direction it takes twice as many.
inline constexpr int64_t matrixExpWork = 7;

/// exp(a) of one row-major matrix or, if `direction` is not null, the derivative of
/// exp(a + t direction) by t at 0. An `a` that is not finite gives NaN throughout.
void matrixExp(const double *a, const double *direction, double *work, double *out, int64_t size);

} // namespace ppl::detail::arrays
