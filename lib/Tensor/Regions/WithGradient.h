#pragma once

// A value with a derivative of the user's own.
//
// An Op::WithGradient equals its first operand, which is detached, and its body is the reverse
// rule. The body's first parameters stand for the value and for its adjoint, so the value is the
// second and the third operand too. Then come the arguments, for each of which the body has a
// result, and all else that it reads. A result has the rank of its argument, which broadcasts to
// it.

#include "Tensor/Regions/Body.h"

namespace ppl::detail {

/// An Op::WithGradient in the open.
struct OwnGradient {
  /// Its position in `operands` and `placeholders`.
  static constexpr size_t firstArgument = 2;

  /// With fresh placeholders, and with no gradients yet.
  OwnGradient(const Tensor &value, const std::vector<Tensor> &arguments);
  /// That of a node.
  explicit OwnGradient(const Node &node);

  Tensor close() const;

  /// The value twice, and the arguments.
  std::vector<Tensor> operands;
  std::vector<Tensor> placeholders;
  std::vector<Tensor> gradients;
};

} // namespace ppl::detail
