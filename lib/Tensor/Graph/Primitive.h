#pragma once

// The primitives: every tensor operation is composed from these.

#include "ppl/Tensor/Tensor.h"

#include <functional>
#include <string_view>

namespace ppl::detail {

struct Node;

/// Sizes are integer scalar operands, so that they can depend on data.
enum class Op : uint8_t {
  // Leaves.
  Constant,
  Data,
  /// attributes: the axis, and the rank of the entry.
  DataSize,
  /// A value that derives from data, and keeps the way to make its graph in place of the graph.
  Recipe,
  Variable,
  Placeholder,

  // Elementwise, with operands that broadcast together. These take reals or integers:
  Add,
  Sub,
  Mul,
  Equal,
  Less,
  LessEqual,
  // these take booleans:
  And,
  Or,
  Xor,
  // these take anything:
  Where,
  /// attributes: the new dtype, which is Bool only if the operand is.
  Cast,
  Detach,
  // and these take reals.
  Neg,
  Div,
  MulOrZero,
  Pow,
  Abs,
  Floor,
  Sqrt,
  Exp,
  Expm1,
  Log,
  Log1p,
  Sigmoid,
  Softplus,
  Tanh,
  Sin,
  Cos,
  Erf,
  Erfc,
  LogNdtr,
  LogNdtrSlope,
  Lgamma,
  Digamma,
  /// attributes: the order.
  Polygamma,

  // Views.
  /// (x, sizes...)
  Broadcast,
  /// (x, sizes...)
  Reshape,
  /// attributes: the order of the axes.
  Transpose,
  /// (x, start, length); attributes: the axis.
  Slice,

  /// (size): the integers below it.
  Iota,
  /// (size, part, start, part, start, ...); attributes: the axis. The sum of the parts, each
  /// padded with zeros to lie at its start along an axis of that size.
  Assemble,
  /// (x, index) of equal rank, whose other axes broadcast together; attributes: the axis. The index
  /// is an integer, or a real that must be whole.
  Gather,
  /// (source, index, sizes...); attributes: the axis. The transpose of Gather: the index has the
  /// rank of the source and broadcasts to it, and other axes of size 1 in the result are summed.
  ScatterAdd,

  // Reductions of reals or integers. attributes: the axes to drop, in increasing order.
  Sum,
  Prod,
  Max,

  /// attributes: the axis, and whether to run backwards.
  Cumsum,
  // Matrices, with the same batch shape in all operands.
  Matmul,
  Cholesky,
  /// (lower triangle, b); attributes: whether to transpose the triangle.
  SolveTriangular,
  /// (lower triangle L): the inverse of L Lᵀ.
  CholeskyInverse,
  /// (value, matrix) and (value, matrix, columns); attributes: whether the gradient is in closed
  /// form. See PositiveDefinite.h.
  LogDet,
  InverseForm,

  /// (emissions, their gates, transitions, their gates). See Chain.h.
  Chain,
  /// The same, and then the exponentials of the two tables. See ChainKernel.h.
  ChainSweep,

  /// (operands...) of one shape; attributes: which. A function of numbers that needs a loop,
  /// applied to each element. See Routines.h.
  Routine,

  // See RowStatistics.h.
  /// (columns...): the group and the ordinal of each row, along a first axis.
  GroupRows,
  /// (matrix, group); attributes: the numbers of groups and of leading rows.
  TriangularFactors,

  /// (init, length, inputs...), with a body; attributes: whether to start at the last step. The
  /// carry with which each step begins, along a new first axis. An input has that axis too, in full
  /// or at size 1. See Recurrence.h.
  Recurrence,
};

enum class OpKind : uint8_t { Leaf, Elementwise, View, Indexing, Reduction, Kernel, Loop };

/// The gradient of a scalar by some tensor. Where `live` is false it is exactly zero, whatever
/// `value` holds: that keeps a NaN in a masked row out of every sum.
struct Adjoint {
  /// The value, with zeros where it is not live.
  Tensor selected() const;

  Tensor value;
  /// Broadcasts to the value. Undefined if every element is live.
  Tensor live;
  /// Whether `value` is already zero wherever it is not live.
  bool clean = false;
};

struct Primitive {
  /// A loop has its own rule, for all its operands at once.
  bool isDifferentiable() const { return derivative || kind == OpKind::Loop; }

  Op op;
  std::string_view name;
  OpKind kind;
  /// Sets the dtype and shape of a node from its operands and attributes, or throws.
  void (*infer)(Node &);
  /// Computes the elements of a node whose operands have values.
  void (*evaluate)(Node &);
  /// The adjoint of one real operand, from that of the result. It may have a shape that the operand
  /// broadcasts to, and is then still to be summed. Null only if the slope is zero: a primitive
  /// whose slope is not known has a rule that throws.
  Adjoint (*derivative)(const Tensor &result, const Adjoint &adjoint, size_t operand);
};

const Primitive &primitive(Op op);

enum class OperandRole : uint8_t { Elements, Condition, Index, Size };
OperandRole operandRole(Op op, size_t operand);

} // namespace ppl::detail
