#pragma once

#include "Tensor/Graph/Node.h"

namespace ppl::detail {

/// Whether the factorisations and solves of matrices with this many rows are unrolled.
inline bool isTiny(const Size &rows) { return rows.peek() != Size::unknown && rows.peek() <= 6; }

/// A matrix primitive in terms of maps and reductions, which fuse with their
/// neighbours. Undefined if compiled code does better to call a kernel.
Tensor expandMatrixOp(const Node &node, const std::vector<Tensor> &operands);

} // namespace ppl::detail
