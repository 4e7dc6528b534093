#pragma once

#include "Dialect/Loop/Transforms/Steps.h"

namespace ppl::loop {

/// Steps in a tree of loops.
struct Schedule {
  struct Item {
    bool isLoop;
    /// The position in `loops` if `isLoop`, and otherwise in the program's steps.
    int index;
  };
  struct Loop {
    Extent extent = 1;
    std::vector<Item> body;
  };
  /// A loop round a step, and the axis of the step that it runs over.
  struct Binding {
    int loop;
    int axis;
  };

  /// All loops. The first stands for the body of the kernel itself.
  std::vector<Loop> loops;
  /// For each step, the loops that enclose it, outermost first.
  std::vector<std::vector<Binding>> paths;
};

/// Groups steps into loops, level by level and in time about linear in their number.
///
/// At each level, the largest step picks an axis, and the choice spreads through the arrays that it
/// walks to every step that walks them too: that is a family. Steps are then taken in dependence
/// order, and those of one family share a loop for as long as none reads what another has yet to
/// finish. Small families go first, so that a large one waits for all its inputs and runs once.
Schedule scheduleSteps(const Steps &program, bool fuse);

} // namespace ppl::loop
