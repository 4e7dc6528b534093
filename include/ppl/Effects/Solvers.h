#pragma once

// Differential equations, roots and integrals. Each takes a C++ function on tensors, which runs on
// abstract ones and may read any tensor from outside. It may not hold a site or draw a number.
//
// The elements along an axis that the function keeps apart, such as that of a plate, are problems
// of their own, and each takes its own steps. A problem that cannot be solved is an
// ErrorKind::BadParameter, and in a compiled model makes the log density -inf.

#include "ppl/Tensor/Integer.h"
#include "ppl/Tensor/Tensor.h"

#include <functional>
#include <vector>

namespace ppl {

enum class OdeMethod : uint8_t {
  /// Tsitouras's Runge-Kutta method of order 5. If it runs out of steps, the error names Stiff.
  Explicit,
  /// The Rosenbrock method RODAS of order 4, for rates that lie orders of magnitude apart.
  Stiff,
  /// matrixExp() from each time to the next, which is exact. The right side must be affine in the
  /// state, and must not depend on the time.
  Linear,
};

/// A table of doses and resets. Each column is a vector with an element for each event, or a
/// scalar.
struct OdeEvents {
  /// What is added to the state.
  Tensor amount = 0.0;
  /// The position in the state of the tensor that it is added to.
  Tensor component = 0;
  /// If this is above 0, the amount flows in at an even rate for so long.
  Tensor duration = {};
  /// Where this is true, the whole state first goes back to its initial value.
  Tensor reset = {};
  /// As OdeOptions::subject. Without it, every system has every event.
  Tensor subject = {};
  /// Those of one subject must not decrease, unless they depend on latents. A time that is asked
  /// for sees the state before any event at that time.
  Tensor time = {};
};

struct OdeOptions {
  /// The error in a step that is allowed beside the relative one. By default, a thousandth of the
  /// relative tolerance times the greatest size that each element has had, and at least 1e-14.
  Tensor absoluteTolerance = {};
  OdeEvents events = {};
  /// For each system, those that are rejected included.
  Integer<int64_t> maxSteps = 10000;
  OdeMethod method = OdeMethod::Explicit;
  /// The time of the initial state.
  Tensor start = 0.0;
  /// For each of the times, the position along the last axis of the state that it is asked of. That
  /// axis is then absent from the result.
  Tensor subject = {};
  /// The relative error that is allowed in a step, of the state and of its derivatives.
  double tolerance = 1e-6;
};

using OdeSlope =
    std::function<std::vector<Tensor>(const Tensor &time, const std::vector<Tensor> &)>;

/// Solves x' = slope(t, x) from `initial`, and gives each tensor of the state at the times, along a
/// new first axis. The state is broadcast to the shapes of its slopes. Times must not decrease
/// along their first axis, or for one subject, nor lie before the start.
///
/// It has derivatives by the initial state, the times, the events and all that `slope` reads.
template <class = void>
std::vector<Tensor> odeint(const OdeSlope &slope, const std::vector<Tensor> &initial,
                           const Tensor &times, const OdeOptions &options = {},
                           std::source_location location = std::source_location::current());
/// The same, with one tensor in the state. A few named quantities run faster as a list.
template <class = void>
Tensor odeint(const std::function<Tensor(const Tensor &time, const Tensor &)> &slope,
              const Tensor &initial, const Tensor &times, const OdeOptions &options = {},
              std::source_location location = std::source_location::current());

struct RootOptions {
  /// The evaluations of the function.
  Integer<int64_t> maxSteps = 200;
  /// The search ends with a step below this, relative to the root or to 1, whichever is greater.
  double tolerance = 1e-8;
};

/// An x near `guess` at which `function(x)`, of the same shape, is zero. It takes Newton's steps,
/// and shortens those that do not bring the function nearer to zero. The derivatives by all that
/// the function reads are the implicit ones, up to the third.
template <class = void>
Tensor solveRoot(const std::function<Tensor(const Tensor &)> &function, const Tensor &guess,
                 const RootOptions &options = {},
                 std::source_location location = std::source_location::current());

struct IntegralOptions {
  Integer<int64_t> maxSteps = 10000;
  /// Relative to the integral of the function's size.
  double tolerance = 1e-8;
};

/// The integral of a function that works element by element. Either bound may be infinite, and the
/// function may be infinite at a bound. A narrow peak far from the bounds and from 0 can be missed,
/// so split the range there. It has derivatives by the bounds, and by all that it reads.
template <class = void>
Tensor integrate(const std::function<Tensor(const Tensor &)> &function, const Tensor &lower,
                 const Tensor &upper, const IntegralOptions &options = {},
                 std::source_location location = std::source_location::current());

} // namespace ppl
