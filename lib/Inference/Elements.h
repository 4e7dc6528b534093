#pragma once

#include "Tensor/Graph/Node.h"

#include <span>

namespace ppl::detail {

/// Fills `out` with one element of the first draws in a tensor, each draw of which has `elements`.
/// It copies nothing else, and any thread may call it. The tensor must have values.
inline void gatherElement(const Tensor &draws, int64_t elements, int64_t element,
                          std::span<double> out) {
  const Node &node = *rawNode(draws);
  for (int64_t draw = 0; draw < std::ssize(out); ++draw)
    out[draw] = node.asReal(draw * elements + element);
}

} // namespace ppl::detail
