#pragma once

// Kernels on series of reals. None allocates or throws, and no result may overlap an operand.

#include <cstdint>

namespace ppl::detail::arrays {

/// out[j] is the sum of x[j - k] w[k], for each j below n + m - 1, where n and m are the lengths of
/// x and w.
void convolve(const double *x, const double *w, double *out, int64_t n, int64_t m);
/// out[i] is the sum of x[i + k] w[k], for each i below n - m + 1.
void correlate(const double *x, const double *w, double *out, int64_t n, int64_t m);

/// The work space of hartley(), in multiples of the length.
inline constexpr int64_t hartleyWork = 34;

/// The discrete Hartley transform of each row: out[k] is the sum of x[j] (cos θ + sin θ), with
/// θ = 2π j k / length. It takes a time of order length log(length), for any length.
void hartley(const double *x, double *work, double *out, int64_t rows, int64_t length);

} // namespace ppl::detail::arrays
