#pragma once

#include "Tensor/Regions/While.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::ir {

/// Is shown a condition that must hold in all its elements.
using OnCondition = std::function<void(const Tensor &holds)>;

/// An Op::While on new operands, whose body has gone through a guard. `makeGuard` makes that
/// rewriter from an OnCondition. The conditions that it reports join a
/// further carry, so that `observe` learns whether they held in every step.
template <class Guard>
Tensor guardWhile(const ppl::detail::Node &node, const std::vector<Tensor> &operands,
                  Guard makeGuard, const OnCondition &observe) {
  using ppl::detail::WhileLoop;
  WhileLoop loop = WhileLoop::of(node, operands);
  const size_t count = loop.carries.size();
  Tensor holds;
  auto guard =
      makeGuard([&](const Tensor &own) { holds = holds.defined() ? holds && all(own) : all(own); });
  for (const Tensor &operand : operands)
    guard.replace(operand, operand);
  for (ppl::detail::Carry &carry : loop.carries)
    carry.next = guard.ofResult(carry.next);
  if (holds.defined()) {
    const Tensor sofar = loop.add(true);
    loop.carries.back().next = sofar && holds;
  }
  const Tensor tuple = loop.close();
  if (holds.defined())
    observe(ppl::detail::resultOf(tuple, count));
  return WhileLoop::keepFirst(tuple, count);
}

} // namespace ppl::ir
