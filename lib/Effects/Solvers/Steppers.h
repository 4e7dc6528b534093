#pragma once

// One step of each method for differential equations, as a graph.

#include "Effects/Solvers/System.h"

namespace ppl::detail {

struct StepProblem {
  const System &system;
  /// These two have the shape of the lanes.
  Tensor time, length;
  State state;
  /// Added to the slopes, unless it is empty.
  State inflow;
  /// The share of the step at which the solution is wanted too.
  Tensor share;
};

struct StepResult {
  State end, within;
  /// An estimate of that of `end`. It is the scalar 0 for a tensor that is exact.
  State error;
};

/// With OdeMethod::Linear, the share must be 1.
StepResult takeStep(OdeMethod method, const StepProblem &problem);

} // namespace ppl::detail
