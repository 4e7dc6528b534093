#pragma once

#include "Tensor/Node.h"

namespace ppl::detail {

/// A matrix primitive of static sizes in terms of maps and reductions, which fuse with their
/// neighbours. Undefined if compiled code does better to call a kernel.
Tensor expandMatrixOp(const Node &node, const std::vector<Tensor> &operands);

} // namespace ppl::detail
