#pragma once

// Where a table's header is, and what separates its cells.

#include "Data/Table/RowSplitter.h"
#include "ppl/Data/Table.h"

namespace ppl::detail {

struct TableLayout {
  /// A NUL, which no text holds, if there is one column.
  char separator = 0;
  /// What a byte order mark and Excel's line "sep=;" take.
  size_t skippedBytes = 0;
  int64_t headerRow = 0;
  /// Whether there is text above the header.
  bool hasTitle = false;
};

/// From the first bytes of a table, which are all of it if `isWhole`. Throws if there is no header.
TableLayout findLayout(std::string_view head, bool isWhole, const TableOptions &options,
                       const std::string &source);

} // namespace ppl::detail
