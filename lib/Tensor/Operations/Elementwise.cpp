#include "ppl/Tensor/Elementwise.h"

#include "Tensor/Graph/Node.h"
#include "ppl/Tensor/Grad.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <numbers>

namespace ppl {

using namespace detail;

namespace {

Tensor convert(const Tensor &x, DType dtype) {
  if (nodeOf(x).dtype == dtype)
    return x;
  return dtype == DType::Bool ? x != 0 : apply(Op::Cast, {x}, {static_cast<int64_t>(dtype)});
}

/// Moves each operand into place, where a braced list would copy it.
template <class... Tensors>
Tensor applyTo(Op op, Tensors... tensors) {
  std::vector<Tensor> operands;
  operands.reserve(sizeof...(tensors));
  (operands.push_back(std::move(tensors)), ...);
  return apply(op, std::move(operands));
}

Tensor unary(Op op, const Operand &x) {
  LocationScope scope(x);
  return applyTo(op, convert(x, DType::Real));
}

/// Applies a primitive in the operands' common dtype, which is at least `least`.
Tensor binary(Op op, const Operand &a, const Operand &b, DType least) {
  LocationScope scope(b.location().known() ? b : a);
  DType dtype = std::max({nodeOf(a).dtype, nodeOf(b).dtype, least});
  return applyTo(op, convert(a, dtype), convert(b, dtype));
}

Tensor logic(Op op, const Operand &a, const Operand &b) {
  LocationScope scope(a.location().known() ? a : b);
  return applyTo(op, convert(a, DType::Bool), convert(b, DType::Bool));
}

} // namespace

Tensor cast(const Operand &x, DType dtype) {
  LocationScope scope(x);
  return convert(x, dtype);
}

Tensor operator+(const Operand &x) {
  LocationScope scope(x);
  return convert(x, std::max(x.dtype(), DType::Int));
}
Tensor operator-(const Operand &x) {
  LocationScope scope(x);
  return x.dtype() == DType::Real ? unary(Op::Neg, x) : 0 - x;
}
Tensor operator+(const Operand &a, const Operand &b) { return binary(Op::Add, a, b, DType::Int); }
Tensor operator-(const Operand &a, const Operand &b) { return binary(Op::Sub, a, b, DType::Int); }
Tensor operator*(const Operand &a, const Operand &b) { return binary(Op::Mul, a, b, DType::Int); }
Tensor operator/(const Operand &a, const Operand &b) { return binary(Op::Div, a, b, DType::Real); }
Tensor &operator+=(Tensor &a, const Operand &b) { return a = a + b; }
Tensor &operator-=(Tensor &a, const Operand &b) { return a = a - b; }
Tensor &operator*=(Tensor &a, const Operand &b) { return a = a * b; }
Tensor &operator/=(Tensor &a, const Operand &b) { return a = a / b; }

Tensor operator==(const Operand &a, const Operand &b) {
  return binary(Op::Equal, a, b, DType::Int);
}
Tensor operator!=(const Operand &a, const Operand &b) {
  LocationScope scope(b);
  return !(a == b);
}
Tensor operator<(const Operand &a, const Operand &b) { return binary(Op::Less, a, b, DType::Int); }
Tensor operator<=(const Operand &a, const Operand &b) {
  return binary(Op::LessEqual, a, b, DType::Int);
}
Tensor operator>(const Operand &a, const Operand &b) { return b < a; }
Tensor operator>=(const Operand &a, const Operand &b) { return b <= a; }

Tensor operator!(const Operand &x) { return logic(Op::Xor, x, true); }
Tensor operator~(const Operand &x) { return !x; }
Tensor operator&&(const Operand &a, const Operand &b) { return logic(Op::And, a, b); }
Tensor operator&(const Operand &a, const Operand &b) { return a && b; }
Tensor operator||(const Operand &a, const Operand &b) { return logic(Op::Or, a, b); }
Tensor operator|(const Operand &a, const Operand &b) { return a || b; }
Tensor isNan(const Operand &x) { return x != x; } // NOLINT(misc-redundant-expression)
Tensor isFinite(const Operand &x) {
  LocationScope scope(x);
  return abs(x) < std::numeric_limits<double>::infinity();
}

Tensor where(const Operand &condition, const Operand &a, const Operand &b) {
  LocationScope scope(condition);
  DType dtype = std::max(a.dtype(), b.dtype());
  return applyTo(Op::Where, convert(condition, DType::Bool), convert(a, dtype), convert(b, dtype));
}

Tensor maximum(const Operand &a, const Operand &b) {
  LocationScope scope(b);
  return where(a >= b || isNan(a), a, b);
}
Tensor minimum(const Operand &a, const Operand &b) {
  LocationScope scope(b);
  return where(a <= b || isNan(a), a, b);
}
Tensor clamp(const Operand &x, const Operand &low, const Operand &high) {
  return minimum(maximum(x, low), high);
}

Tensor abs(const Operand &x) {
  LocationScope scope(x);
  return x.dtype() == DType::Real ? unary(Op::Abs, x) : where(x < 0, -x, x);
}
Tensor sign(const Operand &x) {
  LocationScope scope(x);
  return where(x > 0, 1, where(x < 0, -1, detach(x)));
}
Tensor floor(const Operand &x) { return unary(Op::Floor, x); }
Tensor ceil(const Operand &x) {
  LocationScope scope(x);
  return -floor(-convert(x, DType::Real));
}
Tensor square(const Operand &x) { return x * x; }
Tensor sqrt(const Operand &x) { return unary(Op::Sqrt, x); }
Tensor pow(const Operand &base, const Operand &exponent) {
  return binary(Op::Pow, base, exponent, DType::Real);
}

Tensor exp(const Operand &x) { return unary(Op::Exp, x); }
Tensor expm1(const Operand &x) { return unary(Op::Expm1, x); }
Tensor log(const Operand &x) { return unary(Op::Log, x); }
Tensor log1p(const Operand &x) { return unary(Op::Log1p, x); }
Tensor sigmoid(const Operand &x) { return unary(Op::Sigmoid, x); }
Tensor softplus(const Operand &x) { return unary(Op::Softplus, x); }
Tensor logSigmoid(const Operand &x) {
  LocationScope scope(x);
  return -softplus(-convert(x, DType::Real));
}
Tensor logit(const Operand &p) {
  LocationScope scope(p);
  return log(p) - log1p(-p);
}

Tensor logaddexp(const Operand &a, const Operand &b) {
  LocationScope scope(b);
  Tensor first = a >= b || isNan(a);
  Tensor high = convert(where(first, a, b), DType::Real);
  Tensor low = where(first, b, a);
  return where(isFinite(high), high + softplus(low - high), high);
}

Tensor tanh(const Operand &x) { return unary(Op::Tanh, x); }
Tensor sin(const Operand &x) { return unary(Op::Sin, x); }
Tensor cos(const Operand &x) { return unary(Op::Cos, x); }
Tensor tan(const Operand &x) {
  LocationScope scope(x);
  return sin(x) / cos(x);
}
Tensor erf(const Operand &x) { return unary(Op::Erf, x); }
Tensor erfc(const Operand &x) { return unary(Op::Erfc, x); }
Tensor ndtr(const Operand &x) {
  LocationScope scope(x);
  return 0.5 * erfc(x * (-std::numbers::sqrt2 / 2));
}
Tensor logNdtr(const Operand &x) { return unary(Op::LogNdtr, x); }
Tensor lgamma(const Operand &x) { return unary(Op::Lgamma, x); }
Tensor digamma(const Operand &x) { return unary(Op::Digamma, x); }

Tensor polygamma(int64_t order, const Operand &x) {
  LocationScope scope(x);
  if (order < 0)
    throw Error(ErrorKind::BadUsage, fmt::format("polygamma has no order {}", order));
  return order == 0 ? digamma(x) : apply(Op::Polygamma, {convert(x, DType::Real)}, {order});
}

Tensor mulOrZero(const Operand &a, const Operand &b) {
  return binary(Op::MulOrZero, a, b, DType::Real);
}
Tensor xlogy(const Operand &x, const Operand &y) { return mulOrZero(x, log(y)); }
Tensor xlog1py(const Operand &x, const Operand &y) { return mulOrZero(x, log1p(y)); }

} // namespace ppl
