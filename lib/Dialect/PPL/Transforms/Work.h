#pragma once

// What operations cost, with their derivatives, for the rewrites that choose. The unit is an
// addition for one element.

#include "Tensor/Graph/Node.h"

namespace ppl::ir {

/// It includes the scatter of the adjoint, and neither runs in vector lanes.
inline constexpr double gatherWork = 16;

/// Of the last operation of a tensor. What depends on data alone is free.
inline double workOf(const Tensor &tensor) {
  using namespace ppl::detail;
  const Node &node = *rawNode(tensor);
  const OpKind kind = primitive(node.op).kind;
  if (!dependsOnLatent(tensor) || kind == OpKind::View)
    return 0;
  const auto count = static_cast<double>(
      peekCount(kind == OpKind::Reduction ? node.operands[0].shape() : node.shape));
  if (node.op == Op::Gather)
    return count * gatherWork;
  if (node.op == Op::Routine)
    return count * 400;
  if (kind != OpKind::Elementwise)
    return count;
  return count * (node.op == Op::Pow || node.op >= Op::LogNdtr ? 48 : node.op >= Op::Sqrt ? 16 : 1);
}

} // namespace ppl::ir
