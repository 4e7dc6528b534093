#pragma once

// Rough costs of loops, in instructions. They only have to rank the choices for one nest.

#include "Dialect/Loop/IR/Ops.h"

namespace ppl::loop {

/// The instructions that an arithmetic op expands to, in any number of lanes.
int64_t instructionCount(mlir::Operation *op);

/// The instructions in one iteration, counting an unrolled inner loop as often as it is repeated.
int64_t codeSize(ForOp loop);

/// Whether a loop does little but gather and scatter.
bool isMostlyIndexed(ForOp loop);

/// The elements of the accumulator that each lane of `loop` gets for a store, if it gets one.
std::optional<int64_t> laneAccumulatorSize(StoreOp store, ForOp loop);

/// The work of a whole loop if it runs in this many lanes, and no loop inside it does.
double vectorCost(ForOp loop, int64_t lanes);

/// The work of the ops directly in one iteration, without lanes.
double scalarCost(ForOp loop);

} // namespace ppl::loop
