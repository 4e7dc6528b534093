// The table of primitives: for each, its shape rule, its kernel and its derivative.

#include "Tensor/Graph/Primitive.h"

#include "Tensor/Derivatives/Adjoint.h"
#include "Tensor/Numerics/Checked.h"
#include "Tensor/Numerics/SpecialFunctions.h"
#include "Tensor/Primitives/Chain.h"
#include "Tensor/Primitives/KernelCall.h"
#include "Tensor/Primitives/Kernels.h"
#include "Tensor/Primitives/Routines.h"
#include "Tensor/Primitives/RowStatistics.h"
#include "Tensor/Primitives/ShapeRules.h"
#include "Tensor/Regions/Recurrence.h"
#include "ppl/Tensor/Elementwise.h"

#include <cmath>
#include <numbers>

namespace ppl::detail {

namespace {

using T = const Tensor &;
using Derivative = derivatives::Rule *;

/// A real function. `chain` gives the operand's adjoint from g, the operand x and the result y.
template <class Function, class Chain>
constexpr Primitive unary(Op op, std::string_view name, Function, Chain) {
  return {op,
          name,
          OpKind::Elementwise,
          shapes::elementwise,
          [](Node &node) {
            kernels::map<1>(node, [](Element x) { return Element{.real = Function()(x.real)}; });
          },
          [](T y, const Adjoint &g, size_t) {
            return Adjoint{Chain()(g.value, nodeOf(y).operands[0], y), g.live};
          }};
}

constexpr Primitive withDerivative(Primitive primitive, Derivative derivative) {
  primitive.derivative = derivative;
  return primitive;
}

template <class Function>
constexpr Primitive binary(Op op, std::string_view name, Function, Derivative derivative) {
  return {op,
          name,
          OpKind::Elementwise,
          shapes::elementwise,
          [](Node &node) {
            kernels::map<2>(node, [](Element a, Element b) {
              return Element{.real = Function()(a.real, b.real)};
            });
          },
          derivative};
}

/// A function of two reals or of two integers.
template <class Function, int64_t (*OfIntegers)(int64_t, int64_t)>
constexpr Primitive arithmetic(Op op, std::string_view name, Derivative derivative) {
  return {op,
          name,
          OpKind::Elementwise,
          shapes::elementwise,
          [](Node &node) {
            if (node.dtype == DType::Real)
              return binary({}, {}, Function(), nullptr).evaluate(node);
            kernels::map<2>(node, [](Element a, Element b) {
              return Element{.integer = OfIntegers(a.integer, b.integer)};
            });
          },
          derivative};
}

template <class Function>
constexpr Primitive predicate(Op op, std::string_view name, Function) {
  return {op,
          name,
          OpKind::Elementwise,
          shapes::comparison,
          [](Node &node) {
            bool real = rawNode(node.operands[0])->dtype == DType::Real;
            kernels::map<2>(node, [real](Element a, Element b) {
              return Element{.integer = real ? Function()(a.real, b.real)
                                             : Function()(a.integer, b.integer)};
            });
          },
          nullptr};
}

constexpr Primitive leaf(Op op, std::string_view name) {
  return {op, name, OpKind::Leaf, nullptr, nullptr, nullptr};
}

Adjoint mulDerivative(T y, const Adjoint &g, size_t operand) {
  return {g.value * nodeOf(y).operands[1 - operand], g.live};
}

Adjoint divDerivative(T y, const Adjoint &g, size_t operand) {
  // Through the quotient, since the square of the divisor may overflow.
  T divisor = nodeOf(y).operands[1];
  return {operand == 0 ? g.value / divisor : -(g.value * y) / divisor, g.live};
}

Adjoint powDerivative(T y, const Adjoint &g, size_t operand) {
  T base = nodeOf(y).operands[0];
  T exponent = nodeOf(y).operands[1];
  Tensor slope = operand == 0 ? mulOrZero(exponent, pow(base, exponent - 1)) : xlogy(y, base);
  return {g.value * slope, g.live};
}

Tensor erfSlope(T x) { return 2 * std::numbers::inv_sqrtpi * exp(-square(x)); }

void evaluateWhere(Node &node) {
  kernels::map<3>(node, [](Element c, Element a, Element b) { return c.integer ? a : b; });
}

void evaluatePolygamma(Node &node) {
  kernels::map<1>(node, [order = node.attributes[0]](Element x) {
    return Element{.real = special::polygamma(order, x.real)};
  });
}

Adjoint polygammaDerivative(T y, const Adjoint &g, size_t) {
  return {g.value * polygamma(nodeOf(y).attributes[0] + 1, nodeOf(y).operands[0]), g.live};
}

constexpr auto noChain = [](T g, T, T) { return g; };

using enum OpKind;
namespace d = derivatives;

// clang-format off
constexpr Primitive table[] = {
  leaf(Op::Constant, "constant"),
  leaf(Op::Data, "data"),
  leaf(Op::DataSize, "data size"),
  leaf(Op::Recipe, "recipe"),
  leaf(Op::Variable, "variable"),
  leaf(Op::Placeholder, "placeholder"),

  arithmetic<std::plus<>, checked::add>(Op::Add, "add", d::passThrough),
  arithmetic<std::minus<>, checked::subtract>(Op::Sub, "sub", d::sub),
  arithmetic<std::multiplies<>, checked::multiply>(Op::Mul, "mul", mulDerivative),
  predicate(Op::Equal, "equal", std::equal_to<>()),
  predicate(Op::Less, "less", std::less<>()),
  predicate(Op::LessEqual, "less_equal", std::less_equal<>()),
  predicate(Op::And, "and", std::logical_and<>()),
  predicate(Op::Or, "or", std::logical_or<>()),
  predicate(Op::Xor, "xor", std::not_equal_to<>()),
  {Op::Where, "where", Elementwise, shapes::elementwise, evaluateWhere, d::where},
  {Op::Cast, "cast", Elementwise, shapes::cast, kernels::cast, d::passThrough},
  {Op::Detach, "detach", Elementwise, shapes::elementwise, kernels::share, nullptr},

  withDerivative(unary(Op::Neg, "neg", std::negate<>(), noChain), d::negate),
  binary(Op::Div, "div", std::divides<>(), divDerivative),
  binary(Op::MulOrZero, "mul_or_zero", [](double a, double b) { return a == 0 ? 0 : a * b; }, d::mulOrZero),
  binary(Op::Pow, "pow", [](double a, double b) { return std::pow(a, b); }, powDerivative),
  unary(Op::Abs, "abs", [](double x) { return std::abs(x); }, [](T g, T x, T) { return g * sign(x); }),
  withDerivative(unary(Op::Floor, "floor", [](double x) { return std::floor(x); }, noChain), nullptr),
  unary(Op::Sqrt, "sqrt", [](double x) { return std::sqrt(x); }, [](T g, T, T y) { return 0.5 * g / y; }),
  unary(Op::Exp, "exp", [](double x) { return std::exp(x); }, [](T g, T, T y) { return g * y; }),
  unary(Op::Expm1, "expm1", [](double x) { return std::expm1(x); }, [](T g, T x, T) { return g * exp(x); }),
  unary(Op::Log, "log", [](double x) { return std::log(x); }, [](T g, T x, T) { return g / x; }),
  unary(Op::Log1p, "log1p", [](double x) { return std::log1p(x); }, [](T g, T x, T) { return g / (1 + x); }),
  // These two slopes avoid y (1 - y) and 1 - y², which round to zero in the tails.
  unary(Op::Sigmoid, "sigmoid", [](double x) { return special::sigmoid(x); }, [](T g, T x, T y) { return g * (y * sigmoid(-x)); }),
  unary(Op::Softplus, "softplus", [](double x) { return special::softplus(x); }, [](T g, T x, T) { return g * sigmoid(x); }),
  unary(Op::Tanh, "tanh", [](double x) { return std::tanh(x); }, [](T g, T x, T) { return g * (4 * sigmoid(2 * x) * sigmoid(-(2 * x))); }),
  unary(Op::Sin, "sin", [](double x) { return std::sin(x); }, [](T g, T x, T) { return g * cos(x); }),
  unary(Op::Cos, "cos", [](double x) { return std::cos(x); }, [](T g, T x, T) { return -g * sin(x); }),
  unary(Op::Erf, "erf", [](double x) { return std::erf(x); }, [](T g, T x, T) { return g * erfSlope(x); }),
  unary(Op::Erfc, "erfc", [](double x) { return std::erfc(x); }, [](T g, T x, T) { return -g * erfSlope(x); }),
  unary(Op::LogNdtr, "log_ndtr", [](double x) { return special::logNdtr(x); }, [](T g, T x, T) { return g * apply(Op::LogNdtrSlope, {x}); }),
  unary(Op::LogNdtrSlope, "log_ndtr_slope", [](double x) { return special::logNdtrSlope(x); }, [](T g, T x, T y) { return -g * y * (x + y); }),
  unary(Op::Lgamma, "lgamma", [](double x) { return special::lgamma(x); }, [](T g, T x, T) { return g * digamma(x); }),
  unary(Op::Digamma, "digamma", [](double x) { return special::digamma(x); }, [](T g, T x, T) { return g * polygamma(1, x); }),
  {Op::Polygamma, "polygamma", Elementwise, shapes::elementwise, evaluatePolygamma, polygammaDerivative},

  {Op::Broadcast, "broadcast", View, shapes::broadcast, kernels::broadcast, d::passThrough},
  {Op::Reshape, "reshape", View, shapes::reshape, kernels::share, d::reshape},
  {Op::Transpose, "transpose", View, shapes::transpose, kernels::transpose, d::transpose},
  {Op::Slice, "slice", View, shapes::slice, kernels::slice, d::slice},

  {Op::Iota, "iota", Indexing, shapes::iota, kernels::iota, nullptr},
  {Op::Assemble, "assemble", Indexing, shapes::assemble, kernels::assemble, d::assemble},
  {Op::Gather, "gather", Indexing, shapes::gather, kernels::gather, d::gather},
  {Op::ScatterAdd, "scatter_add", Indexing, shapes::scatterAdd, kernels::scatterAdd, d::scatterAdd},

  {Op::Sum, "sum", Reduction, shapes::reduction, kernels::sum, d::sum},
  {Op::Prod, "prod", Reduction, shapes::reduction, kernels::prod, d::prod},
  {Op::Max, "max", Reduction, shapes::reduction, kernels::max, d::max},

  {Op::Cumsum, "cumsum", Kernel, shapes::elementwise, kernels::cumsum, d::cumsum},
  {Op::Matmul, "matmul", Kernel, shapes::matmul, kernels::matmul, d::matmul},
  {Op::Cholesky, "cholesky", Kernel, shapes::cholesky, kernels::cholesky, d::cholesky},
  {Op::SolveTriangular, "solve_triangular", Kernel, shapes::solveTriangular, kernels::solveTriangular, d::solveTriangular},
  {Op::CholeskyInverse, "cholesky_inverse", Kernel, shapes::cholesky, kernels::choleskyInverse, d::choleskyInverse},
  {Op::LogDet, "log_det", Kernel, shapes::closedForm, kernels::share, d::logDet},
  {Op::InverseForm, "inverse_form", Kernel, shapes::closedForm, kernels::share, d::inverseForm},

  {Op::Chain, "chain", Kernel, shapes::chain, kernels::chain, d::chain},
  {Op::ChainSweep, "chain_sweep", Kernel, shapes::chainSweep, kernels::chainSweep, d::unknown},

  {Op::Routine, "routine", Kernel, shapes::routine, kernels::routine, d::routine},

  {Op::GroupRows, "group_rows", Kernel, shapes::groupRows, kernels::groupRows, nullptr},
  {Op::TriangularFactors, "triangular_factors", Kernel, shapes::triangularFactors, kernels::triangularFactors, d::unknown},

  {Op::Recurrence, "recurrence", OpKind::Loop, shapes::recurrence, kernels::recurrence, nullptr},
};
// clang-format on

constexpr bool isInOrder() {
  for (size_t i = 0; i < std::size(table); ++i)
    if (static_cast<size_t>(table[i].op) != i)
      return false;
  return table[std::size(table) - 1].op == Op::Recurrence;
}
static_assert(isInOrder(), "the table must list every Op, in order");

} // namespace

const Primitive &primitive(Op op) { return table[static_cast<size_t>(op)]; }

OperandRole operandRole(Op op, size_t operand) {
  switch (op) {
  case Op::And:
  case Op::Or:
  case Op::Xor:
    return OperandRole::Condition;
  case Op::Where:
    return operand == 0 ? OperandRole::Condition : OperandRole::Elements;
  case Op::Broadcast:
  case Op::Reshape:
  case Op::Slice:
    return operand == 0 ? OperandRole::Elements : OperandRole::Size;
  case Op::Recurrence:
    return operand == 1 ? OperandRole::Size : OperandRole::Elements;
  case Op::Iota:
  case Op::Assemble:
    return operand % 2 == 1 ? OperandRole::Elements : OperandRole::Size;
  case Op::Gather:
  case Op::ScatterAdd:
    return operand == 0   ? OperandRole::Elements
           : operand == 1 ? OperandRole::Index
                          : OperandRole::Size;
  default:
    return OperandRole::Elements;
  }
}

} // namespace ppl::detail
