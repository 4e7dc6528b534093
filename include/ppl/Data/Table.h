#pragma once

// Data from tables and from NumPy's files.

#include "ppl/Data/Data.h"
#include "ppl/Data/Names.h"

#include <map>

namespace ppl {

/// Columns are named as in the header, in any case.
struct TableOptions {
  /// '.' or ','; the other may then separate thousands. With 0, the file must make it plain.
  char decimalMark = 0;
  /// The row of the header, counted from 1 with titles and empty rows. With 0, it is looked for.
  Integer<int64_t> headerRow = 0;
  /// Columns that hold labels whatever they look like, such as numeric ids. Their labels may differ
  /// in case alone.
  Names labelColumns = {};
  /// Earlier data. A column whose entry there has labels takes those, so that each keeps its index,
  /// and is an error to read if it holds another.
  Data labelsFrom = {};
  /// For a column of labels, all of them in their order, such as low, medium, high. Only then may a
  /// model take their indices for numbers or ranks. An empty list states that the sorted order is
  /// the right one, as with ISO dates.
  std::map<std::string, Names> levels = {};
  /// Entries to add, each of shape [rows, columns], from these numeric columns.
  std::map<std::string, Names> matrices = {};
  /// What stands for a missing value, in any case. An empty cell always does.
  Names missing = {"NA", "N/A", "#N/A", "NaN"};
  /// With 0, whichever of tab, semicolon, bar and comma fits the file.
  char separator = 0;
};

/// Reads a table of UTF-8 text with a header, such as a CSV file. Each column is a vector under its
/// header, and is found by a key in another case too, unless that fits several.
///
/// A column is boolean, integer or real, as its cells are; with a missing value it is real, and has
/// NaN there. A column of words is an index from 0 into its sorted Data::labels(), and the scalar
/// `NAME_count` is their number, unless a column has that name.
///
/// A fault of the layout is an ErrorKind::BadData that names the row. A fault of one column is such
/// an error only when the column is read: Data::contains() finds it, and keys() leaves it out.
Data loadTable(const std::filesystem::path &path, const TableOptions &options = {});
/// The same from text, which `source` names in errors.
Data parseTable(std::string_view text, const TableOptions &options = {},
                const std::string &source = "table");

/// Reads a .npy file of booleans, integers or reals, as an untracked tensor. Any other content is
/// an ErrorKind::BadData.
Tensor loadArray(const std::filesystem::path &path);

} // namespace ppl
