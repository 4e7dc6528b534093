#pragma once

#include "Dialect/PPL/Transforms/Rows/Rows.h"

namespace ppl::ir {

struct SumOfSquares {
  Tensor total;
  std::string description;
};

/// Whether the QR factorisation of so much data takes at most some seconds at bind.
inline bool isWorthFactorising(int64_t rows, int64_t columns) {
  return static_cast<double>(rows) * static_cast<double>(columns * columns) <= 1e10;
}

/// The weighted sum over rows of the square of the function's one result, from a QR factorisation
/// of the centred data of each group. Raw moments would lose half the digits. Nothing unless the
/// result is an AffineForm, the data is of ordinary size, no weight is negative, and the factors
/// are much smaller than the rows.
std::optional<SumOfSquares> sumSquares(const RowFunction &function, const Rows &rows,
                                       Evidence &evidence);

} // namespace ppl::ir
