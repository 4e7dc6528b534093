#pragma once

#include "Tensor/Graph/Node.h"

namespace ppl::detail {

/// The tensor under any casts and changes of shape.
inline const Tensor &withoutViews(const Tensor &tensor) {
  const Tensor *inner = &resolved(tensor);
  for (Op op = rawNode(*inner)->op; op == Op::Cast || op == Op::Broadcast || op == Op::Reshape;
       op = rawNode(*inner)->op)
    inner = &rawNode(*inner)->operands.front();
  return *inner;
}

/// Its node.
inline const Node &underViews(const Tensor &tensor) { return *rawNode(withoutViews(tensor)); }

} // namespace ppl::detail
