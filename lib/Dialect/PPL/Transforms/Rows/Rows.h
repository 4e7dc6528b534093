#pragma once

#include "Dialect/PPL/Transforms/Rows/Evidence.h"
#include "Dialect/PPL/Transforms/Rows/RowFunction.h"
#include "Tensor/Primitives/RowStatistics.h"

namespace ppl::ir {

/// The data of a RowFunction, whose results are to be weighted and summed.
struct Rows {
  Rows(const RowFunction &function, int64_t count, std::vector<Tensor> weights);

  /// Keeps the rows in which a vector is true. Returns false, and does nothing, if that is none.
  bool keep(const Tensor &mask, Evidence &evidence);
  /// Keeps one row of each group, with the sum of the group's weights.
  void merge(const ppl::detail::RowGroups &groups, Evidence &evidence);

  /// By some of the columns, of which there is at least one.
  ppl::detail::RowGroups groupedBy(RowFunction::Columns chosen) const;
  /// A column of one number in each row, as a vector of integers.
  Tensor asIndex(size_t column) const;

  int64_t count;
  /// Those of the function, each with these rows on its first axis.
  std::vector<Tensor> columns;
  /// A vector for each result, or an undefined tensor for ones.
  std::vector<Tensor> weights;
};

/// A scalar.
Tensor countOf(const ppl::detail::RowGroups &groups);
/// The first row of each of `count` groups.
Tensor firstRows(const ppl::detail::RowGroups &groups, int64_t count);
/// The sum of the rows of x that have each index below `count`.
Tensor sumBy(const Tensor &index, int64_t count, const Tensor &x);

} // namespace ppl::ir
