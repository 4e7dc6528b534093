#pragma once

#include "Tensor/Regions/Body.h"

namespace ppl::loop {

/// How a carry can become its next value where it lies, in less time than a copy of it takes.
struct CarryUpdate {
  /// A window on past values: each step drops some elements at one end of an axis, and adds as many
  /// at the other.
  struct Shift {
    /// The Op::Assemble that is the new window. If it has only one part, the new elements are 0.
    Tensor window;
    int64_t axis;
    /// Its operand that holds the elements which stay.
    size_t part;
    /// By how many places those move towards the start.
    int64_t distance;
  };
  /// A term that is added or subtracted after any shift.
  struct Change {
    ppl::detail::Op sign;
    Tensor term;
    /// Whether it is an Op::ScatterAdd of a few elements.
    bool isSparse;
  };

  /// With no shift and no change if there is no such way.
  static CarryUpdate of(const ppl::detail::Carry &carry);

  bool isInPlace() const { return shift || !changes.empty(); }

  std::optional<Shift> shift;
  std::vector<Change> changes;
};

} // namespace ppl::loop
