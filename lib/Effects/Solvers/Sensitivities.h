#pragma once

// Forward sensitivities of a solver's loop. Its whole step is differentiated, so events, clipped
// steps and interpolation need no rules of their own. Lanes are independent, so one direction
// serves the same parameter of all of them.

#include "Effects/Solvers/System.h"
#include "Tensor/Regions/While.h"

namespace ppl::detail {

class Sensitivities {
public:
  /// Adds carries to the loop for the derivatives of its real ones. If those are so many that a
  /// sweep backwards is cheaper, it adds one direction, only for the control of the error.
  /// `watched` are further tensors of a step whose derivatives are wanted. Row i of `ownRows`, if
  /// that is defined, matters only to row i of a result. `decision` is a placeholder in the step
  /// that has no derivative. The step was built after the Node::serial `since`.
  Sensitivities(const System &system, WhileLoop &loop, const State &watched, const Tensor &ownRows,
                const Tensor &decision, uint64_t since);

  /// For some directions, the derivatives of the watched tensors, of which an undefined one is
  /// zero. Each has a first axis of directions if `count` is defined.
  struct Watched {
    State derivatives;
    std::optional<int64_t> count;
  };
  std::vector<Watched> watched() const;

  /// The last value of a carry with a first axis of rows, which has these derivatives.
  Tensor resultOf(const Tensor &tuple, size_t carry) const;

private:
  /// A tensor from outside the loop that has a derivative.
  struct Source {
    Tensor value, standIn;
    /// Its shape, with size 1 along the axes of lanes, and with size 1 along all others.
    Shape own, lanes;
    /// The axes of the state along which its lanes lie.
    std::vector<int64_t> laneAxes;
    bool hasOwnRows = false;
  };
  /// Directions that are computed as one tensor.
  struct Bundle {
    /// Sources, each with its direction, in the shape Source::own after any axis of directions.
    std::vector<std::pair<size_t, Tensor>> seeds;
    Watched watched;
    /// For each of the loop's own carries, the position of its derivative if that is not zero.
    std::vector<std::optional<size_t>> carries;
  };

  void findSources(const WhileLoop &loop, const Tensor &ownRows, const Tensor &decision,
                   uint64_t since);
  void findLanes(const WhileLoop &open);
  Bundle mixedDirection() const;
  void makeBundles(size_t stateSize);
  void differentiate(Bundle &bundle, const WhileLoop &open, const State &watched, WhileLoop &loop);

  const System &system_;
  std::vector<Source> sources_;
  /// Each tensor that computes the same as a source, with the position of that.
  std::vector<std::pair<Tensor, size_t>> aliases_;
  std::vector<Bundle> bundles_;
  bool goesBackwards_ = false;
};

} // namespace ppl::detail
