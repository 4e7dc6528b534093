#include "Tensor/Primitives/PositiveDefinite.h"

#include "Tensor/Primitives/MatrixExpansion.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::detail {

namespace {

Tensor detached(const Tensor &x) { return apply(Op::Detach, {x}); }

/// The operand that detached() was given, after the simplifier; undefined if it is not to be found.
Tensor reattached(const Tensor &x) {
  const Node &node = nodeOf(x);
  if (node.op == Op::Detach)
    return node.operands[0];
  if (!dependsOnLatent(x))
    return x;
  Tensor narrow = node.op == Op::Broadcast ? reattached(node.operands[0]) : Tensor();
  return narrow.defined() ? expand(narrow, node.shape) : narrow;
}

/// `value` has the shape of a matrix, with one row.
Tensor offerClosedForm(Op op, const Tensor &value, const Tensor &lower,
                       const Tensor &columns = {}) {
  const Node &factor = nodeOf(lower);
  if (factor.op != Op::Cholesky || !dependsOnLatent(lower) || isTiny(lower.size(-1)) ||
      !compatible(lower.shape().dropLast(2), value.shape().dropLast(2)))
    return value;
  Shape batch = value.shape().dropLast(2);
  std::vector<Tensor> operands{value};
  for (const Tensor &x : {factor.operands[0], columns})
    if (x.defined())
      operands.push_back(detached(expand(cast(x, DType::Real), batch + x.shape().last(2))));
  return apply(op, std::move(operands), {false});
}

} // namespace

Tensor logDetOfFactor(const Tensor &lower) {
  Shape batch = lower.shape().dropLast(2);
  Tensor value = 2.0 * sum(log(diagonal(lower)), -1);
  return reshape(offerClosedForm(Op::LogDet, reshape(value, batch + Shape{1, 1}), lower), batch);
}

Tensor inverseForm(const Tensor &lower, const Tensor &columns) {
  Tensor value = sum(square(solveTriangular(lower, columns)), -2, {.keepDims = true});
  return squeeze(offerClosedForm(Op::InverseForm, value, lower, columns), -2);
}

Tensor takeClosedForm(const Node &node, const std::vector<Tensor> &operands) {
  if (node.attributes[0])
    return {};
  // A matrix that a batch shares would be inverted once for each member.
  if (nodeOf(operands[1]).op != Op::Detach)
    return operands[0];
  std::vector<Tensor> swapped{detached(operands[0])};
  for (size_t i = 1; i < operands.size(); ++i)
    if (!swapped.emplace_back(reattached(operands[i])).defined())
      return operands[0];
  return apply(node.op, std::move(swapped), {true});
}

} // namespace ppl::detail
