#pragma once

// A series is the last axis of a tensor. The axes before it broadcast, and results are real.

#include "ppl/Tensor/Tensor.h"

namespace ppl {

/// Which elements of a convolution are kept, for series of the lengths n and m.
enum class ConvolveMode {
  /// All n + m - 1.
  Full,
  /// The middle max(n, m).
  Same,
  /// The |n - m| + 1 in which the shorter series lies wholly within the longer.
  Valid,
  /// The first n, so that element i takes x up to element i, at the lags 0 to m - 1.
  Causal,
};

struct ConvolveOptions {
  ConvolveMode mode = ConvolveMode::Full;
};

/// Element i of the full convolution is the sum of x[i - k] weights[k]. Neither may be empty.
template <class = void>
Tensor convolve(const Operand &x, const Operand &weights, ConvolveOptions options = {});

struct FftResult {
  Tensor real;
  Tensor imag;
};

/// The discrete Fourier transform of real series of any length n >= 1: coefficient k is the sum of
/// x[j] exp(-2πi j k / n). rfft() gives only the first n / 2 + 1, whose conjugates are the rest.
template <class = void>
FftResult fft(const Operand &x);
template <class = void>
FftResult rfft(const Operand &x);
/// The real part of the inverse transform, which divides by n.
template <class = void>
Tensor ifft(const Operand &real, const Operand &imag);
/// The inverse of rfft(), from the length / 2 + 1 coefficients. It ignores the imaginary parts that
/// are zero for any real series.
template <class = void>
Tensor irfft(const Operand &real, const Operand &imag, const Size &length);

/// Linear interpolation between `values` at `knots`, for a series of points x or for one. Beyond
/// the knots it gives the value at the nearest. At a knot the slope is that to the right.
///
/// Knots that decrease or are NaN give NaN. A single series of knots that is seen to decrease is an
/// ErrorKind::BadUsage.
template <class = void>
Tensor interp(const Operand &x, const Operand &knots, const Operand &values);

} // namespace ppl
