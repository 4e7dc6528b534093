#pragma once

// The loop that ends when a condition fails.
//
// The operands of an Op::While are (limit, first carries..., all else that the body reads...). The
// first carry is boolean, and the body runs while any element of it is true. If it has several
// elements, the body must leave alone those of the other carries that belong to a false one.
//
// The node is a tuple: the last carries, the number of steps, and, if its attribute asks for that,
// the history of each carry. A history has the value with which each step began, along a first axis
// as long as the limit. What lies past the number of steps is unspecified.

#include "Tensor/Graph/Primitive.h"
#include "Tensor/Regions/Body.h"

namespace ppl::detail {

/// An Op::While in the open.
struct WhileLoop {
  /// The loop of a node, on these operands.
  static WhileLoop of(const Node &node, std::span<const Tensor> operands);

  /// Adds a carry, and returns its placeholder. Its next value is that too, until it is set.
  Tensor add(const Tensor &init);
  /// The node.
  Tensor close() const;
  /// What the node would be if it had only its first `kept` carries.
  static Tensor keepFirst(const Tensor &tuple, size_t kept);

  Size limit;
  std::vector<Carry> carries = {};
  bool keepsHistory = false;
};

/// For a loop whose members finish at different steps. A step reads a finished member's first
/// integers, since the last ones may be indices just out of range.
Tensor seenByStep(const Tensor &isActive, const Tensor &carry, const Tensor &init);

[[noreturn]] void refuseEndlessLoop(int64_t limit);

/// Results that matter only where a scalar condition holds. If it pays, the work behind them that
/// came after the Node::serial `since` becomes a loop of at most one step, and so is skipped.
std::vector<Tensor> onlyIf(const Tensor &condition, std::vector<Tensor> results, uint64_t since);

namespace derivatives {
Adjoints reverseWhile(const Backward &backward);
Tensor forwardWhile(const Tensor &loop, std::span<const Tensor> tangents, Pinning &);
} // namespace derivatives

} // namespace ppl::detail
