#pragma once

// Walks over tensor graphs. None of them recurses.

#include "Tensor/Node.h"

namespace ppl::detail {

/// Every tensor that the roots derive from, once, with operands before their users. The walk
/// leaves out a tensor that `skip` accepts, and what only it leads to.
std::vector<Tensor> topologicalOrder(std::span<const Tensor> roots,
                                     const std::function<bool(const Node &)> &skip = {});

/// The primitive of `node`, at its location, on other operands. If their dtypes are not the old
/// ones, they are promoted as the operation that made the node would have promoted them.
Tensor reapply(const Node &node, std::vector<Tensor> operands);

/// The roots, computed afresh with each tracked leaf replaced by what `replace` gives for it. If
/// those are constants, this evaluates the graph, and holds each intermediate only while needed.
std::vector<Tensor> substitute(std::span<const Tensor> roots,
                               const std::function<Tensor(const Tensor &)> &replace);

} // namespace ppl::detail
