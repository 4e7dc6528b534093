// Arithmetic, comparisons, logic and casts.

#include "Tensor/Derivatives/Plain.h"
#include "Tensor/Numerics/Checked.h"
#include "Tensor/Primitives/Rules.h"

#include <cmath>

namespace ppl::detail {

using namespace rules;

namespace {

/// A function of two reals or of two integers.
template <class OfReals, int64_t (*OfIntegers)(int64_t, int64_t)>
constexpr Primitive arithmetic(Primitive own) {
  own.traits |= MayOverflow;
  own.takes = Takes::Numbers;
  own.arity = 2;
  own.evaluate = [](Node &node) {
    if (node.dtype == DType::Real)
      map<2>(node, [](Element a, Element b) { return Element{.real = OfReals()(a.real, b.real)}; });
    else
      map<2>(node, [](Element a, Element b) {
        return Element{.integer = OfIntegers(a.integer, b.integer)};
      });
  };
  return elementwise(own);
}

template <class Function>
constexpr Primitive predicate(Primitive own, Function) {
  own.arity = 2;
  own.infer = [](Node &node) {
    broadcastOperands(node);
    node.dtype = DType::Bool;
  };
  if (own.takes == Takes::Booleans)
    own.role = [](const Node &, size_t) { return OperandRole::Condition; };
  own.evaluate = [](Node &node) {
    const bool real = operand(node, 0).dtype == DType::Real;
    map<2>(node, [real](Element a, Element b) {
      return Element{.integer =
                         real ? Function()(a.real, b.real) : Function()(a.integer, b.integer)};
    });
  };
  return elementwise(own);
}

Adjoint reverseNeg(const Tensor &, const Adjoint &adjoint, size_t) {
  return {-adjoint.value, adjoint.live, adjoint.clean};
}

Adjoint reverseSub(T result, const Adjoint &adjoint, size_t operand) {
  return operand == 0 ? adjoint : reverseNeg(result, adjoint, operand);
}

Adjoint reverseMul(T result, const Adjoint &adjoint, size_t operand) {
  return {adjoint.value * operandOf(result, 1 - operand), adjoint.live};
}

Adjoint reverseWhere(const Tensor &result, const Adjoint &adjoint, size_t operand) {
  const Tensor &condition = operandOf(result, 0);
  return derivatives::restrictTo(adjoint, adjoint.value, operand == 1 ? condition : !condition);
}

Adjoint reverseMulOrZero(const Tensor &result, const Adjoint &adjoint, size_t operand) {
  const Tensor &a = operandOf(result, 0);
  const Tensor &b = operandOf(result, 1);
  if (operand == 0)
    return {adjoint.value * b, adjoint.live};
  // A second derivative by `a` passes through its zeros, as long as b is harmless there.
  bool varies = nodeOf(a).dependence & (OnVariable | OnLatent);
  if (varies && derivatives::Plain::isOn())
    return {adjoint.value * a, adjoint.live};
  return derivatives::restrictTo(adjoint, adjoint.value * a,
                                 varies ? a != 0 || isFinite(b) : a != 0);
}

Interval boundsOfSub(const Node &node, BoundsOf of) {
  // a - a s is a (1 - s), which is how an interval is mapped from its upper end.
  if (const Node &part = operand(node, 1); part.op == Op::Mul)
    for (size_t i = 0; i < 2; ++i)
      if (&operand(part, i) == &operand(node, 0))
        return of(node.operands[0]) * (Interval{1, 1} + -of(part.operands[1 - i]));
  return of(node.operands[0]) + -of(node.operands[1]);
}

Interval boundsOfMul(const Node &node, BoundsOf of) {
  const Interval product = of(node.operands[0]) * of(node.operands[1]);
  return &operand(node, 0) == &operand(node, 1) ? Interval{0, product.high} : product;
}

Interval boundsOfDiv(const Node &node, BoundsOf of) {
  const auto [low, high] = of(node.operands[1]);
  return low > 0 ? of(node.operands[0]) * Interval{1 / high, 1 / low} : Interval();
}

void inferCast(Node &node) {
  broadcastOperands(node);
  node.dtype = static_cast<DType>(node.attributes[0]);
}

void evaluateCast(Node &node) {
  if ((operand(node, 0).dtype == DType::Real) == (node.dtype == DType::Real))
    return share(node);
  if (node.dtype == DType::Real)
    return map<1>(node, [](Element x) { return Element{.real = static_cast<double>(x.integer)}; });
  map<1>(node, [](Element x) {
    return Element{.integer = std::abs(x.real) < 0x1p63 ? static_cast<int64_t>(x.real) : INT64_MIN};
  });
}

using Operands = const std::vector<Tensor> &;

// clang-format off
constexpr Primitive table[] = {
    arithmetic<std::plus<>, checked::add>(
        {.name = "add", .traits = Commutes | Grows, .reverse = passThrough, .pins = &pins::add,
         .bounds = [](const Node &x, BoundsOf of) { return of(x.operands[0]) + of(x.operands[1]); }}),
    arithmetic<std::minus<>, checked::subtract>(
        {.name = "sub", .reverse = reverseSub, .pins = &pins::add, .bounds = boundsOfSub}),
    arithmetic<std::multiplies<>, checked::multiply>(
        {.name = "mul", .traits = Commutes, .reverse = reverseMul, .pins = &pins::multiply,
         .bounds = boundsOfMul}),
    function({.name = "neg", .reverse = reverseNeg, .pins = &pins::negate},
             [](double x) { return -x; }),
    // The slope by the divisor goes through the quotient, since the divisor's square may overflow.
    function({.name = "div", .pins = &pins::divide, .bounds = boundsOfDiv, .cost = 6},
             [](double a, double b) { return a / b; },
             [](T g, Operands x, T y, size_t i) { return i == 0 ? g / x[1] : -(g * y) / x[1]; }),
    function({.name = "mul_or_zero", .reverse = reverseMulOrZero, .pins = &pins::multiplyOrZero},
             [](double a, double b) { return a == 0 ? 0 : a * b; }),

    predicate({.name = "equal", .takes = Takes::Numbers}, std::equal_to<>()),
    predicate({.name = "less", .takes = Takes::Numbers}, std::less<>()),
    predicate({.name = "less_equal", .takes = Takes::Numbers}, std::less_equal<>()),
    predicate({.name = "and", .traits = Commutes | Grows, .takes = Takes::Booleans},
              std::logical_and<>()),
    predicate({.name = "or", .traits = Commutes | Grows, .takes = Takes::Booleans},
              std::logical_or<>()),
    predicate({.name = "xor", .traits = Commutes, .takes = Takes::Booleans}, std::not_equal_to<>()),

    elementwise({
        .name = "where", .arity = 3, .takes = Takes::Anything,
        .role = [](const Node &, size_t i) {
          return i == 0 ? OperandRole::Condition : OperandRole::Elements;
        },
        .evaluate = [](Node &node) {
          map<3>(node, [](Element c, Element a, Element b) { return c.integer ? a : b; });
        },
        .reverse = reverseWhere, .pins = &pins::choose,
        .bounds = [](const Node &x, BoundsOf of) { return of(x.operands[1]) | of(x.operands[2]); },
        .example = [](ExampleInput x) { return where(x({3}) < 0.5, x({2, 3}), x({2, 1})); }}),
    elementwise({
        .name = "cast", .traits = ShowsElements | Grows, .arity = 1, .attributes = 1,
        .takes = Takes::Anything, .infer = inferCast, .evaluate = evaluateCast,
        .reverse = passThrough, .pins = &pins::same, .bounds = ofFirstOperand,
        .example = [](ExampleInput x) { return cast(10 * x({3}), DType::Int); }}),
    elementwise({.name = "detach", .traits = Flat | IsFirstOperand, .arity = 1, .evaluate = share,
                 .pins = &pins::detach}),
};
// clang-format on

} // namespace

extern constinit const Family arithmeticFamily = table;

constinit const Op Op::Add = row(table, "add");
constinit const Op Op::Sub = row(table, "sub");
constinit const Op Op::Mul = row(table, "mul");
constinit const Op Op::Neg = row(table, "neg");
constinit const Op Op::Div = row(table, "div");
constinit const Op Op::MulOrZero = row(table, "mul_or_zero");
constinit const Op Op::Equal = row(table, "equal");
constinit const Op Op::Less = row(table, "less");
constinit const Op Op::LessEqual = row(table, "less_equal");
constinit const Op Op::And = row(table, "and");
constinit const Op Op::Or = row(table, "or");
constinit const Op Op::Xor = row(table, "xor");
constinit const Op Op::Where = row(table, "where");
constinit const Op Op::Cast = row(table, "cast");
constinit const Op Op::Detach = row(table, "detach");

} // namespace ppl::detail
