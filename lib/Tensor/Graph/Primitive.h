#pragma once

// All that is known about a primitive, in one object. A pass asks the primitive, and needs no
// change when one is added. The definitions are rows of the tables in Tensor/Primitives.

#include "Tensor/Extent.h"
#include "Tensor/Graph/Interval.h"
#include "Tensor/Graph/Node.h"

#include <optional>
#include <span>
#include <string_view>

namespace ppl::detail {

class Pinning;
struct PinRule;

enum class OpKind : uint8_t {
  Leaf,
  /// Each element comes from one element of each operand. It fuses into loops.
  Elementwise,
  /// Shows the elements of its first operand in another arrangement, and costs nothing.
  View,
  Indexing,
  Reduction,
  /// Compiled code calls its ArrayKernel on whole arrays.
  Kernel,
  /// Has a Body, or holds or picks the results of a node that has one.
  Region,
};

/// The dtypes of the operands that are Elements. All of those have the same one.
enum class Takes : uint8_t { Reals, Numbers, Booleans, Anything };

/// Facts that let a pass do better. To leave one out is always safe, but for MayOverflow.
enum Trait : uint8_t {
  /// The slope is zero wherever there is one, so no rule for derivatives is needed.
  Flat = 1,
  /// Each element of the result is an element of the first operand.
  ShowsElements = 2,
  /// The result is the first operand. The other operands only serve the derivatives.
  IsFirstOperand = 4,
  Commutes = 8,
  /// On operands that are not negative, no element of the result falls if one of theirs grows.
  Grows = 16,
  /// Adds or multiplies, so that on integers the result may not fit.
  MayOverflow = 32,
};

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

/// One for each of some tensors. There is none for a tensor that the scalar does not derive from.
using Adjoints = std::vector<std::optional<Adjoint>>;

/// The question that a reverse pass asks of a primitive whose operands share their work.
struct Backward {
  const Tensor &node;
  /// For each result.
  const Adjoints &adjoints;
  /// For each operand, whether its adjoint is asked for.
  std::vector<bool> isWanted;
  Pinning &pinning;
  /// See Pinning::derivative().
  bool isAbsorbed;
};

/// A node on its way into a batch. See applyBatched().
struct Batch {
  bool isBatched(size_t i) const { return operands[i].rank() > node.operands[i].rank(); }
  /// An operand with the batch's axes at size 1 if it lacks them, and with those axes in full.
  Tensor withLead(size_t i) const;
  Tensor inFull(size_t i) const;
  /// The primitive on `operands`, which all have the batch's axes, with its own axes behind those.
  Tensor applied() const;

  const Node &node;
  std::vector<Tensor> operands;
  const Shape &shape;
};

/// A C++ function on whole row-major arrays, which eager tensors and compiled code both call.
struct ArrayKernel {
  struct Call {
    Extents sizes;
    /// The elements of work space that it needs.
    Extent work;
  };

  Call (*describe)(const Node &) = nullptr;
  /// `arrays` has each operand, the result, and the work space if there is any. No two overlap. It
  /// must not throw.
  void (*run)(Element *const *arrays, const int64_t *sizes) = nullptr;
  /// How often it uses each element, if that grows with the sizes as in a matrix product.
  int64_t (*reuse)(const int64_t *sizes) = nullptr;
};

/// Gives a fresh real tensor of some shape, with elements between 0.2 and 0.8.
using ExampleInput = const std::function<Tensor(const Shape &)> &;

/// A rule that is null is missing. Whatever needs it then throws an error that names the primitive.
struct Primitive {
  bool has(Trait trait) const { return traits & trait; }

  /// It must never change: IR files hold it, and so do the signatures in the record of a fit.
  std::string_view name;
  OpKind kind = OpKind::Leaf;
  uint8_t traits = 0;

  // The signature.

  /// The numbers of operands and of attributes, or -1 if that varies.
  int8_t arity = -1;
  int8_t attributes = 0;
  Takes takes = Takes::Reals;
  /// Null if all operands are Elements.
  OperandRole (*role)(const Node &, size_t operand) = nullptr;
  /// How many of the first attributes are axes of the operands, or -1 for all.
  int8_t axisAttributes = 0;
  /// The first of the operands that spell out the shape of the result, or 0 if none do.
  int8_t shapeAt = 0;

  // The meaning.

  /// Sets the dtype and shape of a node from its operands and attributes, or throws.
  void (*infer)(Node &) = nullptr;
  /// Computes the elements of a node whose operands have values.
  void (*evaluate)(Node &) = nullptr;

  // Derivatives.

  /// The adjoint of one real operand, from that of the result. It may have a shape that the operand
  /// broadcasts to, and is then still to be summed.
  Adjoint (*reverse)(const Tensor &result, const Adjoint &adjoint, size_t operand) = nullptr;
  /// In place of `reverse`: the adjoints of all operands at once.
  Adjoints (*reverseAll)(const Backward &) = nullptr;
  /// The tangent of the result, from those of the operands. A tangent that is zero is undefined.
  Tensor (*forward)(const Tensor &result, std::span<const Tensor> tangents, Pinning &) = nullptr;
  /// How zeros and infinities pass through it. Without one, the worst is assumed.
  const PinRule *pins = nullptr;

  // Axes.

  /// The axis of the result whose element i depends on element i alone along an axis of an operand,
  /// or nothing if the primitive mixes the elements along that axis. See followAxes().
  std::optional<int64_t> (*axis)(const Node &, size_t operand, int64_t axis) = nullptr;
  Tensor (*batch)(Batch) = nullptr;

  // For the optimiser.

  /// What holds all elements of the result, given that for any tensor before it.
  Interval (*bounds)(const Node &, const std::function<Interval(const Tensor &)> &) = nullptr;
  /// In instructions for each element.
  int16_t cost = 1;

  // Lowering. Views, indexing, reductions and loops are lowered by Dialect/Loop/Transforms/Steps.

  /// The same in other primitives, which fuse with their neighbours, or an undefined tensor.
  /// `isFinal` tells that no derivative will be taken of it.
  Tensor (*expand)(const Node &, const std::vector<Tensor> &operands, bool isFinal) = nullptr;
  ArrayKernel kernel = {};
  /// Of an elementwise function of reals: one element, from those of the operands and then the
  /// attributes. Compiled code calls it unless Codegen/Math has an inline form.
  double (*ofNumbers)(const double *) = nullptr;

  /// Builds a small graph that holds the primitive, for the property test. An elementwise
  /// primitive needs none if any operands of the dtypes that it takes will do.
  Tensor (*example)(ExampleInput) = nullptr;
};

/// Every primitive, in the order of Op::number().
std::span<const Op> allPrimitives();
std::optional<Op> findPrimitive(std::string_view name);

/// Throws ErrorKind::Unsupported. `what` is for instance "derivative".
[[noreturn]] void refuseMissingRule(Op op, std::string_view what);

/// A rule of a primitive, which must have it.
template <class Rule>
Rule ruleOf(Op op, Rule Primitive::*rule, std::string_view what) {
  if (!(op.operator->()->*rule))
    refuseMissingRule(op, what);
  return op.operator->()->*rule;
}

} // namespace ppl::detail
