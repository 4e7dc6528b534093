#pragma once

#include "Tensor/Regions/While.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::ir {

/// Is shown a condition that must hold in all its elements.
using OnCondition = std::function<void(const Tensor &holds)>;

/// all() over each axis that `shape`, aligned at the end, lacks or has at another size.
inline Tensor allDownTo(const Tensor &holds, const Shape &shape) {
  std::vector<int64_t> axes;
  for (int64_t axis = -holds.rank(); axis < 0; ++axis)
    if (-axis > shape.rank() || !ppl::detail::identical({holds.size(axis)}, {shape[axis]}))
      axes.push_back(axis);
  return all(holds, axes, {.keepDims = true});
}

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
  // Elements that run apart keep their conditions apart, so that the loop does not join them.
  const Shape apart = loop.carries.front().init.shape();
  auto guard = makeGuard([&](const Tensor &own) {
    const Tensor each = allDownTo(own, apart);
    holds = holds.defined() ? holds && each : each;
  });
  for (const Tensor &operand : operands)
    guard.replace(operand, operand);
  for (ppl::detail::Carry &carry : loop.carries)
    carry.next = guard.ofResult(carry.next);
  if (holds.defined()) {
    const Tensor sofar = loop.add(expand(true, holds.shape()));
    loop.carries.back().next = sofar && holds;
  }
  const Tensor tuple = loop.close();
  if (holds.defined())
    observe(ppl::detail::resultOf(tuple, count));
  return WhileLoop::keepFirst(tuple, count);
}

} // namespace ppl::ir
