#pragma once

// A column of labels that a front end holds in memory.

#include "ppl/Data/Data.h"

#include <span>

namespace ppl::detail {

/// Adds the entries that a table's column of these cells would give: their indices, and their
/// number as `NAME_count`, unless the data has that key. If `categories` is not empty, it numbers
/// the labels. An empty cell is missing, and makes both entries an error to read.
void setLabelColumn(Data &data, const std::string &name, std::span<const std::string> cells,
                    const std::vector<std::string> &categories, bool isOrdered);

} // namespace ppl::detail
