#pragma once

// A table in parts, for readers that are each to hold only some of its rows.

#include "Data/Table/TableLayout.h"

namespace ppl::detail {

/// A file is read in pieces of this size, and its layout is found from the first.
constexpr size_t pieceSize = size_t{1} << 22;

/// Throws ErrorKind::BadUsage if an option is out of range.
void checkTableOptions(const TableOptions &options);

/// Whether a row below a header of this width is passed over. In a table of one column, a lone ""
/// is a missing cell and not an empty row.
inline bool isEmptyRow(const Row &row, size_t width) {
  return row.filled() == 0 && (width > 1 || row.cells.size() != 1);
}

struct TablePart {
  TableLayout layout;
  /// In bytes from the start of the file.
  size_t headerEnd = 0, begin = 0, end = 0;
  /// The rows between the header and the part, empty ones included.
  int64_t skippedRows = 0;
};

/// The names in the header.
std::vector<std::string> columnsOf(const std::filesystem::path &path, const TableOptions &options);

/// Parts of equal numbers of rows, but that no cut falls between two rows that agree in one of the
/// columns `together`. It reads the whole file twice, and holds one row at a time.
std::vector<TablePart> divideTable(const std::filesystem::path &path, const TableOptions &options,
                                   int parts, const std::vector<std::string> &together);
/// readTable(), of the header and one part.
Data readTablePart(const std::filesystem::path &path, const TableOptions &options,
                   const TablePart &part);

/// The number of the row that gives an element of each column, if the table has so many.
std::optional<int64_t> rowOfPosition(const std::filesystem::path &path, const TableOptions &options,
                                     int64_t position);

/// The first of `count` things that goes to a part, if they are dealt out evenly and in order.
inline int64_t firstOfPart(int64_t count, int part, int parts) {
  return count / parts * part + std::min<int64_t>(part, count % parts);
}

} // namespace ppl::detail
