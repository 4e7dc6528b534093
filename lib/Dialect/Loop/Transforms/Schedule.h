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
    /// If the loop runs in order, one of the sequences that it runs.
    int sequence = Access::none;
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

struct ScheduleOptions {
  /// Off, each step has loops of its own, but for those of its sequences.
  bool fuse = true;
  /// The doubles in a vector register.
  int64_t width = 1;
};

/// Groups steps into loops, level by level and in time about linear in their number.
///
/// At each level, the largest step picks an axis, and the choice spreads through the arrays that it
/// walks to every step that walks them too: that is a family. Steps are then taken in dependence
/// order, and those of one family share a loop for as long as none reads what another has yet to
/// finish. Small families go first, so that a large one waits for all its inputs and runs once.
///
/// The steps of a sequence move as one (Units.h), and choose before all others. A plate of series
/// so becomes the outermost loop, and holds one forward and one backward loop over the steps. The
/// work round a sequence joins its loop wherever it keeps its lanes there.
Schedule scheduleSteps(const Steps &program, const ScheduleOptions &options);

} // namespace ppl::loop
