#pragma once

#include <cstdint>
#include <functional>

namespace ppl::detail {

struct Primitive;

/// A handle to a primitive, whose rules are in Primitive.h. A primitive has a name here only if
/// code outside its own file builds or matches it. Sizes are integer scalar operands, so that they
/// can depend on data.
class Op {
public:
  constexpr explicit Op(const Primitive &primitive) : primitive_(&primitive) {}

  const Primitive *operator->() const { return primitive_; }
  bool operator==(const Op &) const = default;
  /// The position in allPrimitives(), which is the same in every process of one build.
  int64_t number() const;

  // Leaves. The attributes of a DataSize are the axis, and the rank of the entry. A Recipe derives
  // from data, and keeps the way to make its graph in place of the graph.
  static const Op Constant, Data, DataSize, Recipe, Variable, Placeholder;

  // Elementwise, with operands that broadcast together. The attribute of a Cast is the new dtype,
  // which is Bool only if the operand is. That of a Polygamma is the order.
  static const Op Add, Sub, Mul, Equal, Less, LessEqual, And, Or, Xor, Where, Cast, Detach;
  static const Op Neg, Div, MulOrZero, Pow, Abs, Floor, Sqrt;
  static const Op Exp, Expm1, Log, Log1p, Sigmoid, Softplus, Tanh, Sin, Cos, Erf, Erfc;
  static const Op LogNdtr, LogNdtrSlope, Lgamma, Digamma, Polygamma;

  /// (x, sizes...)
  static const Op Broadcast, Reshape;
  /// attributes: the order of the axes.
  static const Op Transpose;
  /// (x, start, length); attributes: the axis.
  static const Op Slice;

  /// (size): the integers below it.
  static const Op Iota;
  /// (size, part, start, part, start, ...); attributes: the axis. The sum of the parts, each
  /// padded with zeros to lie at its start along an axis of that size.
  static const Op Assemble;
  /// (x, index) of equal rank, whose other axes broadcast together; attributes: the axis. The index
  /// is an integer, or a real that must be whole.
  static const Op Gather;
  /// (source, index, sizes...); attributes: the axis. The transpose of Gather: the index has the
  /// rank of the source and broadcasts to it, and other axes of size 1 in the result are summed.
  static const Op ScatterAdd;

  /// attributes: the axes to drop, in increasing order.
  static const Op Sum, Prod, Max;
  /// attributes: the axis, and whether to run backwards.
  static const Op Cumsum;

  /// Matrices, with the same batch shape in all operands.
  static const Op Matmul, Cholesky;
  /// (lower triangle, b); attributes: whether to transpose the triangle.
  static const Op SolveTriangular;
  /// (lower triangle L): the inverse of L Lᵀ.
  static const Op CholeskyInverse;
  /// See Primitives/PositiveDefinite.h.
  static const Op LogDet, InverseForm;
  /// See Primitives/Chain.h.
  static const Op Chain;

  /// See the files of these names in Regions, and Body.h for the first two.
  static const Op Tuple, Result, Recurrence, While, WithGradient;

private:
  const Primitive *primitive_;
};

/// What an operand is to its node. Only Elements carry derivatives.
enum class OperandRole : uint8_t { Elements, Condition, Index, Size };

} // namespace ppl::detail

template <>
struct std::hash<ppl::detail::Op> {
  size_t operator()(ppl::detail::Op op) const { return std::hash<const void *>()(op.operator->()); }
};
