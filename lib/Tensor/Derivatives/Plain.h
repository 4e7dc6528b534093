#pragma once

// Reverse mode without the care that most gradients do not need.
//
// A careful adjoint knows which of its elements are live, all the way to the inputs and through
// every loop. A plain one forgets that as soon as its value has been selected, and goes on with a
// zero. Every reverse rule, a user's too, is linear in the adjoint, so the two differ only where
// such a zero meets a slope that is not finite. That gives a NaN, which no later rule can turn into
// a number, unless it drops the element as the careful rule does too. The same holds for the guards
// of Pinning.h. So a plain gradient that is finite is the careful one, up to rounding.

#include "Tensor/Graph/Primitive.h"

namespace ppl::detail::derivatives {

/// While alive, says which kind of adjoints the reverse passes of this thread make.
class Plain {
public:
  explicit Plain(bool isOn);
  Plain(const Plain &) = delete;
  Plain &operator=(const Plain &) = delete;
  ~Plain();

  static bool isOn();
  /// Whether the slope by an operand gets the guard of Pinning.h. A plain one does only under a
  /// root or a power, where zeros are common and the guard costs little beside the function.
  static bool guards(const Node &node, size_t operand);

  /// An adjoint as the reverse rule of its node is to see it. A plain one keeps its predicate only
  /// while that is nearly free, which is enough for the NaN in a branch that `where` does not take.
  static Adjoint forRuleOf(const Node &node, const Adjoint &adjoint);
  /// An adjoint as it leaves a reverse pass. A plain one has no predicate then.
  static Adjoint finished(const Adjoint &adjoint);

private:
  bool outer_;
};

} // namespace ppl::detail::derivatives
