#pragma once

#include "Dialect/Loop/Transforms/Schedule.h"

namespace ppl::loop {

/// What is placed as one in the body of a loop: a step, or all the steps of a sequence whose own
/// loop is still to come.
struct Unit {
  /// A loop that could enclose the unit.
  struct Way {
    Extent extent;
    /// For each of the unit's steps, the axis that the loop would run over.
    std::vector<int> axes;
  };
  struct Use {
    int array;
    bool writes;
    /// For each way, the axis of the array that it walks, as in Access::walks.
    std::vector<int> walks;
  };

  /// Whether a way is the sequence's own loop.
  bool runsInOrder(int way) const { return sequence != Access::none && way == 0; }

  std::vector<int> steps;
  int sequence = Access::none;
  /// For a step, its free axes. For a sequence, its own loop, and then each axis along which its
  /// elements are independent, such as that of a plate.
  std::vector<Way> ways;
  std::vector<Use> uses;
  /// The points that are left of the steps' grids.
  double volume = 0;
};

/// The units of some steps, which are in the order of their dependences, and keep it.
std::vector<Unit> formUnits(const Steps &program, const Schedule &schedule,
                            const std::vector<int> &steps);

} // namespace ppl::loop
