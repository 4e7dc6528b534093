#pragma once

#include "Dialect/PPL/Transforms/Patterns.h"
#include "ppl/Tensor/Elementwise.h"

namespace ppl::ir {

/// Two tensors that add up to another, after broadcasting. One that would be zero is undefined.
struct Addends {
  Tensor taken, rest;
};

/// Takes out of x the addends that `isWanted` accepts. It looks through sums, differences, literal
/// factors and masks of data, down to some depth. x is in the Simplifier's normal form.
inline Addends takeAddends(const Tensor &x, const std::function<bool(const Tensor &)> &isWanted,
                           int depth = 8) {
  using namespace ppl::detail;
  using namespace patterns;
  if (isWanted(x))
    return {x, {}};
  const bool isSum = is(x, Op::Add) || is(x, Op::Sub);
  const bool isScaled = is(x, Op::Mul) && std::isfinite(literalOf(operand(x)).value_or(NAN));
  const bool isMasked =
      is(x, Op::Where) && !dependsOnLatent(operand(x)) && literalOf(operand(x, 2)) == 0;
  if (depth == 0 || !dependsOnLatent(x) || !(isSum || isScaled || isMasked))
    return {{}, x};

  const Addends first = isSum ? takeAddends(operand(x), isWanted, depth - 1) : Addends();
  const Addends second = takeAddends(operand(x, 1), isWanted, depth - 1);
  if (!first.taken.defined() && !second.taken.defined())
    return {{}, x};
  auto again = [&](const Tensor &a, const Tensor &b) {
    if (!b.defined())
      return a;
    std::vector<Tensor> operands = rawNode(x)->operands;
    operands[1] = b;
    if (isSum)
      operands[0] = a.defined() ? a : 0.0;
    return withOperands(x, std::move(operands));
  };
  return {again(first.taken, second.taken), again(first.rest, second.rest)};
}

} // namespace ppl::ir
