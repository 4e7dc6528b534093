#pragma once

// What a solver finds wrong, and what it needs to know of its tables, as parts of its graph.

#include "Tensor/Graph/Op.h"
#include "ppl/Tensor/Tensor.h"

namespace ppl::detail {

enum class Fault : uint8_t {
  TimeOutOfOrder,
  EventOutOfOrder,
  BadEvent,
  ExplicitSteps,
  ImplicitSteps,
  NotFinite,
  NoRoot,
  NoIntegral,
};

/// Each fault is a primitive, whose operand counts failures. Compiled code cannot throw, so there
/// it equals its operand, and adds that to the thread's tally.
bool isFault(Op op);

/// What the compiled code that a thread has run has met so far.
struct SolveTally {
  static SolveTally &ofThread();

  int64_t checks = 0, failures = 0;
};

/// Zeros in the shape of `holds`, to be added to what rests on that. Where any element of that is
/// false, to evaluate it is an error that names the element.
Tensor zeroUnlessFaulty(Fault fault, const Tensor &holds);

/// x as reals, with no derivative. A sum or a maximum of it is of the data at hand, and so is no
/// statistic that a prediction would take from the fit.
Tensor bookkeeping(const Tensor &x);
/// Whether that is what a primitive gives, as a fault does too.
bool isBookkeeping(Op op);

} // namespace ppl::detail
