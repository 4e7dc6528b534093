#pragma once

#include "Dialect/PPL/Transforms/Rows/Evidence.h"
#include "Dialect/PPL/Transforms/Rows/RowFunction.h"
#include "Tensor/Primitives/RowStatistics.h"

namespace ppl::ir {

/// The data of a RowFunction, whose results are to be weighted and summed.
struct Rows {
  Rows(const RowFunction &function, int64_t count, std::vector<Tensor> weights);

  /// Keeps the rows where `mask` is true. Returns false, and changes nothing, if there are none.
  bool keep(const Tensor &mask, Evidence &evidence);
  /// Keeps one row of each group, with the sum of the group's weights.
  void merge(const ppl::detail::RowGroups &groups, Evidence &evidence);

  /// Groups the rows that agree in the chosen columns, of which there must be at least one.
  ppl::detail::RowGroups groupedBy(RowFunction::Columns chosen) const;
  /// A column of one number in each row, as a vector of integers.
  Tensor asIndex(size_t column) const;

  int64_t count;
  /// The values of the function's columns, each with these rows on its first axis.
  std::vector<Tensor> columns;
  /// For each result, a vector of row weights, or an undefined tensor if all weights are 1.
  std::vector<Tensor> weights;
};

/// The number of groups, as a scalar tensor.
Tensor countOf(const ppl::detail::RowGroups &groups);
/// The first row of each of `count` groups.
Tensor firstRows(const ppl::detail::RowGroups &groups, int64_t count);
/// The positions at which a vector is true, of which there are `count`.
Tensor positionsOf(const Tensor &mask, int64_t count);
/// For each i below `count`, the sum of the rows of x whose index is i.
Tensor sumBy(const Tensor &index, int64_t count, const Tensor &x);

} // namespace ppl::ir
