#pragma once

#include "Tensor/Derivatives/Pinning.h"
#include "Tensor/Regions/Body.h"
#include "ppl/Effects/Solvers.h"

#include <optional>

namespace ppl::detail {

using State = std::vector<Tensor>;

/// Pins::ofVariable for a time or a state. Those often start at 0 whatever the parameters are,
/// where a root or a power of them has an infinite slope.
Pins pinsOfState(size_t i);

/// A user's function of a time and a state, traced, and the independent problems that it holds.
///
/// An axis is a *lane* axis if all tensors of the state have it, and the function never mixes the
/// elements along it. Each lane has a time of its own.
class System {
public:
  /// The state is broadcast to `least` as well as to the function's results. `name` is for errors.
  System(const char *name, const OdeSlope &function, State initial, const Shape &least = {});

  const State &initial() const { return initial_; }
  /// The shape of the state, with size 1 along all axes but those of lanes. It is empty if there
  /// are no lanes.
  const Shape &lanes() const { return lanes_; }
  /// The axes of a tensor of the state that belong to one lane.
  std::vector<int64_t> ownAxes(const Tensor &x) const;
  /// The number of elements in one lane of such a tensor, and of the whole state.
  int64_t sizeInLane(const Tensor &x) const;
  int64_t order() const;
  bool readsTime() const { return readsTime_; }

  /// The time has the shape lanes().
  State operator()(const Tensor &time, const State &state) const;
  /// The derivatives of that, as the time and the state move in some directions. An undefined
  /// direction is zero, and so is an undefined result.
  State derivative(const Tensor &time, const State &state, const Tensor &timeDirection,
                   const State &directions) const;
  /// Whether the function is affine in the state.
  bool isAffine() const;
  /// If the slope of a tensor of the state is that tensor times a constant, as for a drug that is
  /// absorbed or an isotope that decays, that constant. Otherwise it is undefined.
  Tensor ownRate(size_t position) const;

  /// The sum of a tensor of the state over each lane, in the shape lanes().
  Tensor laneSum(const Tensor &x) const;
  /// A state as the matrix [lanes, order], and back.
  Tensor toRows(const State &state) const;
  State fromRows(const Tensor &rows) const;
  /// The [lanes, order, order] derivatives of the rows of the function by those of the state.
  Tensor jacobian(const Tensor &time, const State &state) const;

private:
  /// Traces the function until the state no longer widens.
  void trace(const Shape &timeShape);
  std::vector<bool> keptAxes() const;
  bool findLanes();

  const char *name_;
  const OdeSlope &function_;
  State initial_;
  /// Its parameters are the time and the state. It reads all else from outside.
  Body body_;
  Shape lanes_;
  std::vector<bool> isLane_;
  bool readsTime_ = false;
};

/// Solves `(diagonal I + factor J) x = b` in each lane, for the Jacobian J of a system.
class JacobianSolver {
public:
  /// `factor` has the shape of the lanes.
  JacobianSolver(const System &system, const Tensor &time, const State &state, double diagonal,
                 const Tensor &factor);

  State operator()(State right) const;

private:
  const System &system_;
  /// For a few numbers in each lane, the LU factors, with reciprocals on the diagonal. Zeros are
  /// undefined. Otherwise the inverse of each matrix.
  std::vector<State> factors_;
  Tensor inverse_;
};

} // namespace ppl::detail
