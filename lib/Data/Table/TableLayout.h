#pragma once

// Where a table's header is, and what separates its cells.

#include "Data/Table/RowSplitter.h"
#include "ppl/Data/Table.h"

namespace ppl::detail {

struct TableLayout {
  /// The cell separator. For a table of one column it is NUL, which no text contains.
  char separator = 0;
  /// The length of any byte order mark and Excel's line "sep=;" at the start of the file.
  size_t skippedBytes = 0;
  int64_t headerRow = 0;
  /// Whether there is text above the header.
  bool hasTitle = false;
};

/// Finds the layout from a table's first bytes (all, if `isWhole`). Throws if it has no header.
TableLayout findLayout(std::string_view head, bool isWhole, const TableOptions &options,
                       const std::string &source);

} // namespace ppl::detail
