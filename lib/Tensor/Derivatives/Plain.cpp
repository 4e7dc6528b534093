#include "Tensor/Derivatives/Plain.h"

#include "Tensor/Primitives/Functions.h"

#include <utility>

namespace ppl::detail::derivatives {

static constinit thread_local bool isPlain = false;

Plain::Plain(bool isOn) : outer_(std::exchange(isPlain, isOn)) {}
Plain::~Plain() { isPlain = outer_; }

bool Plain::isOn() { return isPlain; }

bool Plain::guards(const Node &node, size_t operand) {
  return !isPlain || node.op == Op::Pow ||
         (operand == 0 && (node.op == Op::Sqrt || node.op == smoothPow));
}

Adjoint Plain::forRuleOf(const Node &node, const Adjoint &adjoint) {
  const bool handsOn = node.op->kind == OpKind::Elementwise || node.op->kind == OpKind::View;
  return handsOn && !adjoint.clean ? adjoint : finished(adjoint);
}

Adjoint Plain::finished(const Adjoint &adjoint) {
  return isPlain ? Adjoint{adjoint.selected()} : adjoint;
}

} // namespace ppl::detail::derivatives
