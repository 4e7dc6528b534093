#pragma once

// What operations cost, with their derivatives, for the rewrites that choose. The unit is an
// addition for one element.

#include "Tensor/Graph/Primitive.h"

namespace ppl::ir {

/// For one element of a primitive. An addition pays for its loads and its adjoint too, so it is
/// worth more than one instruction.
inline double workOf(ppl::detail::Op op) { return op->cost <= 1 ? op->cost : op->cost * 2.0 / 3; }

/// Of the last operation of a tensor. What depends on data alone is free.
inline double workOf(const Tensor &tensor) {
  using namespace ppl::detail;
  const Node &node = *rawNode(tensor);
  if (!dependsOnLatent(tensor))
    return 0;
  const Shape &shape = node.op->kind == OpKind::Reduction ? node.operands[0].shape() : node.shape;
  return workOf(node.op) * static_cast<double>(peekCount(shape));
}

} // namespace ppl::ir
