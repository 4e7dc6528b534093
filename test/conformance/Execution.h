#pragma once

#include "Case.h"

namespace ppl::conformance {

/// One run of a case's guide, if it has one, and of its model.
struct Execution {
  /// Runs them under this thread's handlers, which supply the draws.
  Execution(const Case &program, const Data &inputs);

  InnerTraces innerTraces;
  Trace guide;
  Trace model;
  /// The model's, with enumerated sites summed out, minus the guide's.
  Tensor logDensity;
};

} // namespace ppl::conformance
