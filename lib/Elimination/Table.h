#pragma once

// Nonnegative weights by named axes, kept as logarithms.

#include "Elimination/Named.h"
#include "Tensor/Chain.h"

namespace ppl::detail {

/// Each entry stands for `gate * exp(log)`; see GatedLog. The gate is undefined if it is all ones.
/// Both have only named axes.
struct Table {
  AxisIds axes() const { return unite(log.axes, gate.axes); }
  /// The logarithms of the entries.
  Named logs() const;

  Named log;
  Named gate;
};

/// Takes the probabilities that may be exactly zero out of a log probability and into a gate, of
/// the same shape. That is undefined if there are none.
GatedLog splitZeros(const Tensor &logProbability);

Table multiply(const Table &a, const Table &b);
/// The sum along an axis of this size, and the greatest entry. Only a sum that goes into another
/// needs to keep its gate.
Table sumOut(const Table &table, AxisId axis, const Size &size, bool keepsGate);
Table maxOut(const Table &table, AxisId axis);
/// The product along a plate of this size, which the table need not vary along.
Table productOut(const Table &table, AxisId plate, const Size &size);

} // namespace ppl::detail
