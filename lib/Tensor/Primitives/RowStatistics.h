#pragma once

// Summaries of the rows of data, which the data rewrites leave for bind to compute. They take no
// latents, and have no derivatives.

#include "Tensor/Graph/Node.h"

namespace ppl::detail {

/// Vectors with an element for each row.
struct RowGroups {
  /// Rows with the same bits in every column share one, numbered from 0 as they first appear.
  Tensor group;
  /// How many earlier rows are in the same group.
  Tensor ordinal;
};

/// The rows lie along the first axis of each column.
RowGroups groupRows(std::vector<Tensor> columns);

/// From a QR factorisation of the rows of each group of a matrix [n, C], the first `leading` rows
/// of the triangle, group after group. Then C - leading rows that are one triangle for what remains
/// of all groups. So the squares of the matrix times x add up to those of the result times x, even
/// if the first `leading` elements of x differ by group.
Tensor triangularFactors(const Tensor &matrix, const Tensor &group, int64_t groups,
                         int64_t leading);

} // namespace ppl::detail
