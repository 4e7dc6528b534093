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
  /// The cheapest of these.
  static Arrangement choose(const RowFunction &function, const Rows &rows, Evidence &evidence);

  Shape batch;
  /// As in Rows, with the batch's axes in front.
  std::vector<Tensor> columns;
  std::vector<Tensor> weights;
  /// Which places hold a row, or undefined if all do. The others repeat some row.
  Tensor occupied;
  /// In the unit of RowFunction::work(), for all rows.
  double work = 0;
  /// Empty for a list.
  std::string description;
};

} // namespace ppl::ir
