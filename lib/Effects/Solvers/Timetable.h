#pragma once

// The times and the events of odeint, as tables with a first axis of stops and then the axes of the
// lanes. Each has a last row that is never reached.

#include "Effects/Solvers/System.h"

namespace ppl::detail {

/// Where the rows of a column lie in such a table.
class StopLayout {
public:
  /// `subject` may be undefined, and every lane then has every row.
  StopLayout(const System &system, const Tensor &time, const Tensor &subject);

  /// A column, with `padding` after the rows of each lane and in `spare` further rows.
  Tensor table(const Tensor &column, const Tensor &padding, int64_t spare = 1) const;
  /// For each row, whether its time is finite, and before neither the last of its lane nor `start`.
  Tensor isInOrder(const Tensor &time, const Tensor &start) const;
  /// The rows of a table whose axes after the first are those of a tensor of the state.
  Tensor rows(const Tensor &table) const;

private:
  Shape lanes_;
  Size count_, length_;
  /// If there are subjects, the position of each row in a flat table.
  Tensor cell_;
};

struct EventTable {
  EventTable(const System &system, const OdeEvents &events, const Tensor &start);

  Tensor time;
  /// For each tensor of the state, what it gains at once and what its inflow gains. Each is
  /// undefined if the events leave that alone.
  State jumps, inflows;
  /// Undefined if there are none.
  Tensor resets;
};

/// The row of each lane in a table.
Tensor rowAt(const Tensor &table, const Tensor &positions);

} // namespace ppl::detail
