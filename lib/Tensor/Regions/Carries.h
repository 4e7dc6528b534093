#pragma once

// What passes ask about the carries of a loop.

#include "Tensor/Graph/Batching.h"
#include "Tensor/Regions/Body.h"

namespace ppl::detail {

/// How many of the first parameters and results of a loop's body are carries.
inline size_t carryCount(const Node &loop) {
  return loop.body->results.size() - (loop.op == Op::Recurrence ? loop.attributes[1] : 0);
}

inline bool isSameInEachStep(const Node &node) { return !(node.dependence & OnStep); }

/// Gives tensors of the body of a recurrence their values in all steps, along a first axis.
Batcher stepsOf(const Tensor &recurrence);

/// Whether a recurrence is several that run side by side: all its carries have an axis along which
/// no element depends on another, such as that of a plate.
bool hasIndependentAxis(const Node &recurrence);

} // namespace ppl::detail
