#pragma once

// The two ways in which svi() moves the params when it chooses its own steps.

#include "Algorithms/Svi/Frame.h"
#include "Algorithms/Svi/StepLog.h"

namespace ppl::detail {

/// A run under way.
struct Fit {
  const SviOptions &options;
  Objective &objective;
  Frame &frame;
  StepLog &log;
  /// The params. They are kept finite, so that the run can end after any step.
  Eigen::VectorXd &point;
};

/// Minimises the mean loss of a few fixed draws, then that of more, until there are enough to bring
/// the params within the tolerance. It crosses any distance and follows curved valleys, but needs a
/// gradient that is the derivative of a draw's loss. It gives up after `steps`, or when the draws
/// are so noisy that descend() is cheaper.
Verdict solveOnFixedDraws(const Fit &fit, int64_t steps);

/// Follows the gradient of one fresh draw at a time, in ever longer rounds with ever shorter steps,
/// and ends at the mean of the last round's points. It goes on until the run is over or, if
/// `endsEarly`, until the params are within the tolerance or get no nearer.
Verdict descend(const Fit &fit, bool endsEarly);

} // namespace ppl::detail
