#pragma once

#include "Dialect/PPL/Transforms/Rows/Squares.h"
#include "Dialect/PPL/Transforms/Rows/Terms.h"

namespace ppl::ir {

/// The weighted sum of a term that is quadratic in the W numbers of a row, as the distance of a
/// multivariate normal is. It is taken over W + 1 made-up rows with the same means and covariances.
/// Nothing unless those are far fewer, no weight is negative, and they can be rounded without loss.
std::optional<SumOfSquares> sumByMoments(const Term &term, Evidence &evidence);

} // namespace ppl::ir
