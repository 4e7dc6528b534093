#pragma once

// What the definitions of primitives are built from: rules that many share, and functions that
// fill in all that follows from the kind of a primitive.

#include "Tensor/Derivatives/Adjoint.h"
#include "Tensor/Derivatives/PinRules.h"
#include "Tensor/Graph/Primitive.h"
#include "Tensor/Numerics/Strides.h"
#include "ppl/Tensor/Operations.h"

#include <array>
#include <utility>

#include <fmt/format.h>

namespace ppl::detail {

/// The table of one file of primitives.
using Family = std::span<const Primitive>;

/// The handle to a row. It does not compile if there is none of that name.
consteval Op row(Family table, std::string_view name) {
  size_t i = 0;
  while (table.data()[i].name != name)
    ++i;
  return Op(table[i]);
}

namespace rules {

using T = const Tensor &;
using Tangents = std::span<const Tensor>;
using BoundsOf = const std::function<Interval(const Tensor &)> &;

inline const Node &operand(const Node &node, size_t i) { return *rawNode(node.operands[i]); }
inline T operandOf(T result, size_t i) { return nodeOf(result).operands[i]; }
inline int64_t attributeOf(T result, size_t i) { return nodeOf(result).attributes[i]; }

// Shapes.

template <class... Arguments>
[[noreturn]] void mismatch(fmt::format_string<Arguments...> format, Arguments &&...arguments) {
  throw Error(ErrorKind::ShapeMismatch, fmt::format(format, std::forward<Arguments>(arguments)...));
}
/// The dtype of the last operand, and the shape that all broadcast to.
void broadcastOperands(Node &node);
/// The dtype of the first operand, and the sizes in the operands from Primitive::shapeAt on.
void takeSizes(Node &node);
/// These throw unless a range lies within an axis, matrices are square, and two can be multiplied.
void checkRange(const Size &start, const Size &length, const Size &size);
void checkSquare(const Shape &shape, std::string_view operation);
void checkProduct(const Shape &a, const Shape &b, std::string_view operation);

// Kernels.

/// The number of elements in the axes from `first` up to `last`.
int64_t countBetween(const Shape &shape, int64_t first, int64_t last);
/// The elements of the first operand.
void share(Node &node);
/// Runs Primitive::kernel.
void callKernel(Node &node);
Element *allocateZeros(Node &node);
void addTo(DType dtype, Element &total, Element term);
inline Strides stridesOf(const Node &node) {
  return broadcastStrides(node.shape, node.shape.rank());
}
/// The number of elements, for ArrayKernel::Call.
inline Extent countOf(const Shape &shape) { return product(extentsOf(shape)); }

// Derivatives.

Adjoint passThrough(T result, const Adjoint &adjoint, size_t operand);
/// The forward rule of a primitive that is linear in its Elements together.
Tensor linear(T result, Tangents tangents, Pinning &);
/// Forward rules that follow from the reverse one. That of an elementwise primitive is its own
/// transpose. Any other is linear in the adjoint, so a reverse pass through it transposes it.
Tensor bySlopes(T result, Tangents tangents, Pinning &pinning);
Tensor byTransposing(T result, Tangents tangents, Pinning &pinning);

// Axes.

inline std::optional<int64_t> keptIf(bool condition, int64_t axis) {
  return condition ? std::optional(axis) : std::nullopt;
}
/// Operands are aligned with the result at their last axes.
std::optional<int64_t> aligned(const Node &node, size_t operand, int64_t axis);
/// Only the axis that the first attribute names is mixed.
std::optional<int64_t> allButOneAxis(const Node &node, size_t operand, int64_t axis);
/// The axes before the last `Core` of each operand are the first axes of the result.
template <int64_t Core>
std::optional<int64_t> leadingAxes(const Node &node, size_t i, int64_t axis) {
  return keptIf(axis < node.operands[i].rank() - Core && axis < node.shape.rank(), axis);
}
/// Batching for a primitive whose Elements must have one batch shape, and for one that broadcasts.
Tensor batchInFull(Batch batch);
Tensor batchWithLead(Batch batch);
Tensor batchElementwise(Batch batch);

// Bounds.

template <int Low, int High = INT32_MAX>
Interval between(const Node &, BoundsOf) {
  return {Low, High == INT32_MAX ? std::numeric_limits<double>::infinity() : High};
}
Interval ofFirstOperand(const Node &node, BoundsOf of);
/// Of sums of any of the elements of the first operand.
Interval ofSums(const Node &node, BoundsOf of);
/// The elements of a shape or, if it is open, the most that it may have.
double mostElements(const Shape &shape);

// Definitions. Each of these takes the fields that are particular to a primitive.

/// Computes each element of a node as `function` of the elements of its N operands.
template <size_t N, class Function>
void map(Node &node, Function function) {
  Element *out = node.allocate();
  std::array<const Element *, N> in{};
  std::array<int64_t, N> step{};
  bool flat = true;
  for (size_t k = 0; k < N; ++k) {
    const Node &x = operand(node, k);
    in[k] = x.elements;
    step[k] = x.count == 1 ? 0 : 1;
    flat &= x.count == 1 || x.count == node.count;
  }
  [&]<size_t... K>(std::index_sequence<K...>) {
    if (node.count == 1) {
      *out = function(*in[K]...);
      return;
    }
    if (flat) {
      for (int64_t i = 0, count = node.count; i < count; ++i)
        out[i] = function(in[K][i * step[K]]...);
      return;
    }
    forEachPoint<N>(node.shape.peek(),
                    {broadcastStrides(operand(node, K).shape, node.shape.rank())...},
                    [&](const auto &at) { *out++ = function(in[K][at[K]]...); });
  }(std::make_index_sequence<N>());
}

constexpr Primitive elementwise(Primitive own) {
  own.kind = OpKind::Elementwise;
  own.infer = own.infer ? own.infer : broadcastOperands;
  own.forward = own.reverse ? bySlopes : nullptr;
  own.axis = aligned;
  own.batch = batchElementwise;
  return own;
}

/// An elementwise function of one, two or three doubles.
template <class Function>
constexpr Primitive function(Primitive own, Function) {
  constexpr size_t arity = std::invocable<Function, double>           ? 1
                           : std::invocable<Function, double, double> ? 2
                                                                      : 3;
  own.arity = arity;
  own.evaluate = [](Node &node) {
    map<arity>(node, [](auto... x) { return Element{.real = Function()(x.real...)}; });
  };
  own.ofNumbers = [](const double *x) {
    return [&]<size_t... K>(std::index_sequence<K...>) -> double {
      return Function()(x[K]...);
    }(std::make_index_sequence<arity>());
  };
  return elementwise(own);
}

/// The same with a derivative. `chain` multiplies g by the slope, given the operands and then the
/// result: it is `(g, x, y)` for one operand, and `(g, operands, y, which)` for several.
template <class Function, class Chain>
constexpr Primitive function(Primitive own, Function value, Chain) {
  own.reverse = [](T y, const Adjoint &g, size_t which) {
    if constexpr (std::invocable<Chain, T, T, T>)
      return Adjoint{Chain()(g.value, operandOf(y, which), y), g.live};
    else
      return Adjoint{Chain()(g.value, nodeOf(y).operands, y, which), g.live};
  };
  return function(own, value);
}

constexpr Primitive kernel(Primitive own) {
  own.kind = OpKind::Kernel;
  own.evaluate = own.evaluate ? own.evaluate : own.kernel.run ? callKernel : nullptr;
  return own;
}

} // namespace rules
} // namespace ppl::detail
