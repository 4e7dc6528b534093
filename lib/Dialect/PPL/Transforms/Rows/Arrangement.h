#pragma once

#include "Dialect/PPL/Transforms/Rows/Rows.h"

namespace ppl::ir {

/// Rows laid out on the axes of a batch, so that some columns do not vary along one of them. What
/// is computed from those is then done less often, and a gather by them may become a view.
///
///  - A list: the rows as they are.
///  - Runs, [runs, length]: the rows of each run agree in some columns.
///  - A grid, [first index, second index], if two indices give each row a cell of its own.
struct Arrangement {
  /// The cheapest of the three arrangements, by estimated work.
  static Arrangement choose(const RowFunction &function, const Rows &rows, Evidence &evidence);

  Shape batch;
  /// The columns and weights of Rows, with the batch's axes in place of the axis of rows.
  std::vector<Tensor> columns;
  std::vector<Tensor> weights;
  /// Which places hold a row, or undefined if all do. The others repeat some row.
  Tensor occupied;
  /// The estimated cost of all rows, in the unit of RowFunction::work().
  double work = 0;
  /// The arrangement in words, for the notes of the pass. Empty for a list.
  std::string description;
};

} // namespace ppl::ir
