#pragma once

// A zero in the data can pin an element: `dose / k` is 0 for every k if the dose is, and its
// logarithm is -inf. The gradient through such an element is exactly zero, but the chain rule
// reaches it as an infinite slope times zero. So one rule stands over those of all primitives:
//
//   Where an element may be pinned, a slope that is not finite counts as zero.
//
// Pinning finds which elements may be. Most gradients are proved to need no guard, and the guard of
// most others rests on a condition on the data, which --ppl-fold-data decides.

#include "Tensor/Derivatives/Doubt.h"
#include "Tensor/Graph/Primitive.h"

#include <unordered_map>

namespace ppl::detail {

/// What may pin the elements of a tensor.
struct Pins {
  /// The pins of the i-th tensor that a gradient is taken with respect to.
  static Pins ofVariable(size_t i);
  /// The pins of a tensor that the gradient does not pass through.
  static Pins ofConstant(const Tensor &x);
  /// See Doubt::anywhere().
  Pins anywhere() const;
  /// The pins of a recurrence's carry or input, as its body sees them.
  Pins inBody(bool isCarry) const;
  bool operator==(const Pins &) const = default;

  /// When an element may be pinned at any finite number, at zero, and at either infinity.
  Doubt finite, zero, infinite;
  bool isNonnegative = false;
  /// Whether the tensor is in the body of a recurrence, and derives from the carry.
  bool isCarried = false;
  /// A bit for each variable that the tensor derives from.
  uint64_t variables = 0;
  /// Equal for tensors that one formula computes from the same variables, with any data and views.
  uint64_t formula = 0;
};

class Pinning {
public:
  /// The pins of the tensors that the gradient is taken by, which are asked for only if needed.
  using Leaves = std::unordered_map<const Node *, std::function<Pins()>>;
  /// Whether the gradient passes through a node.
  using IsActive = std::function<bool(const Node &)>;

  Pinning(Leaves leaves, IsActive isActive)
      : leaves_(std::move(leaves)), isActive_(std::move(isActive)) {}

  const Pins &of(const Tensor &x);
  bool isVariable(const Tensor &x) const { return leaves_.contains(rawNode(x)); }

  /// Primitive::reverse, under the rule above. `isAbsorbed` tells whether absorbs() holds
  /// anywhere between the result and the objective. If not, an infinite result makes the objective
  /// infinite, and its gradient needs no care.
  Adjoint derivative(const Tensor &result, const Adjoint &adjoint, size_t operand, bool isAbsorbed);

  /// Whether a node may turn an infinite operand into a finite result, as exp does.
  static bool absorbs(const Node &node, size_t operand);

private:
  bool isLeaf(const Node &node) const;

  Leaves leaves_;
  IsActive isActive_;
  std::unordered_map<const Node *, Pins> known_;
};

} // namespace ppl::detail
