#pragma once

// Text to rows of cells, through libcsv.

#include "ppl/Tensor/Error.h"

#include <csv.h>

#include <exception>
#include <functional>
#include <string>
#include <vector>

namespace ppl::detail {

struct Row {
  /// The number of cells that are not empty.
  size_t filled() const;

  /// The row's number from 1, as in a spreadsheet: empty rows count, line breaks in a cell do not.
  int64_t number = 0;
  /// The cells, trimmed of surrounding spaces. An empty line has none.
  std::vector<std::string> cells;
};

/// "file: row 3: cause"
Error rowError(const std::string &source, int64_t row, std::string_view cause);

class RowSplitter {
public:
  /// Calls `receive` for each row. An exception that it throws ends the splitting.
  RowSplitter(std::string source, char separator, std::function<void(const Row &)> receive);
  RowSplitter(const RowSplitter &) = delete;
  RowSplitter &operator=(const RowSplitter &) = delete;
  ~RowSplitter() { csv_free(&parser_); }

  /// feed() takes the next piece of text. Both throw if it is not UTF-8 or its quotes do not pair.
  void feed(std::string_view text);
  void finish();

private:
  void addCell(std::string_view cell);
  void endRow(int terminator);
  /// No exception may unwind through libcsv, so these two keep theirs for rethrow().
  static void onCell(void *text, size_t size, void *self);
  static void onRow(int terminator, void *self);
  template <class Step>
  void guarded(Step step);
  void rethrow() const;

  std::string source_;
  std::function<void(const Row &)> receive_;
  csv_parser parser_{};
  Row row_;
  /// The strings of `row_` are reused. This many belong to the present row.
  size_t count_ = 0;
  int lastTerminator_ = 0;
  std::exception_ptr failure_;
};

} // namespace ppl::detail
