#pragma once

// Elementwise operations. Operands broadcast together and promote from bool to integer to real.

#include "ppl/Tensor/Tensor.h"

// Unlike <cstdlib>, this declares a global abs for reals, without which abs(-3.5) would be 3.
#include <stdlib.h> // NOLINT(modernize-deprecated-headers)

namespace ppl {

/// A real becomes an integer by truncation; NaN and what does not fit become the least integer.
Tensor cast(const Operand &x, DType dtype);

/// Integer arithmetic never wraps round: a result with an element beyond 64 bits is computed in
/// reals, here and in sums and products. Division is always true division.
Tensor operator+(const Operand &x);
Tensor operator-(const Operand &x);
Tensor operator+(const Operand &a, const Operand &b);
Tensor operator-(const Operand &a, const Operand &b);
Tensor operator*(const Operand &a, const Operand &b);
Tensor operator/(const Operand &a, const Operand &b);
Tensor &operator+=(Tensor &a, const Operand &b);
Tensor &operator-=(Tensor &a, const Operand &b);
Tensor &operator*=(Tensor &a, const Operand &b);
Tensor &operator/=(Tensor &a, const Operand &b);

/// Division that rounds down, and its remainder, which has the sign of b. Integers give integers,
/// and 0 where b is 0. Reals then give a / b and NaN.
template <class = void>
Tensor floorDivide(const Operand &a, const Operand &b);
template <class = void>
Tensor operator%(const Operand &a, const Operand &b);
Tensor &operator%=(Tensor &a, const Operand &b);

/// Comparisons give booleans, element by element. Only != is true of NaN.
Tensor operator==(const Operand &a, const Operand &b);
Tensor operator!=(const Operand &a, const Operand &b);
Tensor operator<(const Operand &a, const Operand &b);
Tensor operator<=(const Operand &a, const Operand &b);
Tensor operator>(const Operand &a, const Operand &b);
Tensor operator>=(const Operand &a, const Operand &b);

/// Logic, in either spelling. Any number but zero is true, and both sides are always evaluated.
Tensor operator!(const Operand &x);
Tensor operator~(const Operand &x);
Tensor operator&&(const Operand &a, const Operand &b);
Tensor operator&(const Operand &a, const Operand &b);
Tensor operator||(const Operand &a, const Operand &b);
Tensor operator|(const Operand &a, const Operand &b);
Tensor isNan(const Operand &x);
Tensor isFinite(const Operand &x);

/// The branch not taken contributes exactly zero to a gradient, even if it is NaN.
Tensor where(const Operand &condition, const Operand &a, const Operand &b);
/// These propagate NaN. At a tie, the gradient goes to the first operand.
Tensor maximum(const Operand &a, const Operand &b);
Tensor minimum(const Operand &a, const Operand &b);
/// minimum(maximum(x, low), high)
Tensor clamp(const Operand &x, const Operand &low, const Operand &high);

/// The slope at zero is zero.
Tensor abs(const Operand &x);
/// -1, 0 or 1.
Tensor sign(const Operand &x);
Tensor square(const Operand &x);

// The rest give reals. Outside its domain, a function gives NaN and no error.

Tensor floor(const Operand &x);
Tensor ceil(const Operand &x);
Tensor sqrt(const Operand &x);
Tensor pow(const Operand &base, const Operand &exponent);

Tensor exp(const Operand &x);
Tensor expm1(const Operand &x);
Tensor log(const Operand &x);
Tensor log1p(const Operand &x);
/// 1 / (1 + exp(-x))
Tensor sigmoid(const Operand &x);
/// log(1 + exp(x))
Tensor softplus(const Operand &x);
Tensor logSigmoid(const Operand &x);
/// The inverse of sigmoid().
Tensor logit(const Operand &p);
/// log(exp(a) + exp(b))
Tensor logaddexp(const Operand &a, const Operand &b);
Tensor tanh(const Operand &x);
Tensor sin(const Operand &x);
Tensor cos(const Operand &x);
Tensor tan(const Operand &x);
template <class = void>
Tensor sinh(const Operand &x);
template <class = void>
Tensor cosh(const Operand &x);
template <class = void>
Tensor asin(const Operand &x);
template <class = void>
Tensor acos(const Operand &x);
template <class = void>
Tensor atan(const Operand &x);
/// The angle of the point (x, y), from -π to π.
template <class = void>
Tensor atan2(const Operand &y, const Operand &x);
Tensor erf(const Operand &x);
Tensor erfc(const Operand &x);
/// The standard normal distribution function, and its logarithm.
Tensor ndtr(const Operand &x);
Tensor logNdtr(const Operand &x);
/// The logarithm of the absolute value of the gamma function, and its derivative.
Tensor lgamma(const Operand &x);
Tensor digamma(const Operand &x);
/// The derivative of digamma of the given order, which is at least 0.
Tensor polygamma(int64_t order, const Operand &x);
/// The regularised incomplete gamma and beta functions: the probability that Gamma(a, 1) or
/// Beta(a, b) is at most x. Those that end in another `c` are the probability that it is more, and
/// keep their digits where that is small. A derivative by a or b cannot be differentiated again.
template <class = void>
Tensor gammainc(const Operand &a, const Operand &x);
template <class = void>
Tensor gammaincc(const Operand &a, const Operand &x);
template <class = void>
Tensor betainc(const Operand &a, const Operand &b, const Operand &x);
template <class = void>
Tensor betaincc(const Operand &a, const Operand &b, const Operand &x);

/// Of a size these give a tensor, which stays symbolic. The C library's would fit equally well.
template <std::same_as<Size> S>
Tensor sqrt(const S &size, std::source_location location = std::source_location::current()) {
  return sqrt(Operand(size, location));
}
template <std::same_as<Size> S>
Tensor log(const S &size, std::source_location location = std::source_location::current()) {
  return log(Operand(size, location));
}

/// a * b, but zero wherever a is zero, whatever b and its derivative are.
Tensor mulOrZero(const Operand &a, const Operand &b);
/// x log(y) and x log(1 + y), which are zero wherever x is.
Tensor xlogy(const Operand &x, const Operand &y);
Tensor xlog1py(const Operand &x, const Operand &y);

} // namespace ppl
