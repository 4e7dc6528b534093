#pragma once

#include "Dialect/PPL/Transforms/Rows/Evidence.h"

namespace ppl::ir {

/// Leaves out of a sum over a grid the cells that a mask of data removes. It takes the cheaper of
/// two layouts, if either costs less than the whole grid:
///
///  - Bands. The rows are ordered by where their cells lie and cut into a few bands, each of which
///    takes only the columns that it needs. That suits a triangle of pairs and a ragged panel.
///  - A list of the cells, each of which gathers from its row and its column. That suits a sparse
///    mask, and the rewrites of rows then apply to the list.
///
/// The roots are in the Simplifier's normal form. The location and the description of each rewrite
/// are appended to `rewrites`.
std::vector<Tensor> trimGrids(std::vector<Tensor> roots, Evidence &evidence,
                              std::vector<std::pair<Location, std::string>> &rewrites);

} // namespace ppl::ir
