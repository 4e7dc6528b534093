#include "Data/Table/TableParts.h"

#include "Data/DataEntries.h"
#include "Data/InputFile.h"
#include "Data/Table/Labels.h"

#include <algorithm>

namespace ppl::detail {

namespace {

/// Goes through a table, and knows where in the file each row ends.
class Scanner {
public:
  Scanner(const std::filesystem::path &path, const TableOptions &options)
      : path_(path), buffer_(pieceSize) {
    checkTableOptions(options);
    const std::string_view head = InputFile(path).read(buffer_);
    layout = findLayout(head, head.size() < pieceSize, options, path.string());
  }

  /// Shows each row of the body that is not empty, until `visit` returns false.
  void run(const std::function<bool(const Row &)> &visit) {
    bool goesOn = true;
    size_t fed = layout.skippedBytes;
    RowSplitter splitter(path_.string(), layout.separator, [&](const Row &row) {
      if (row.number == layout.headerRow) {
        header = row.cells;
        headerEnd = fed;
      } else if (goesOn && row.number > layout.headerRow && !isEmptyRow(row, header.size())) {
        goesOn = visit(row);
      }
      passed = fed;
    });
    InputFile file(path_);
    file.seek(fed);
    for (std::string_view piece; goesOn && !(piece = file.read(buffer_)).empty();)
      while (goesOn && !piece.empty()) {
        const auto end = std::ranges::find_if(piece, [](char c) { return c == '\n' || c == '\r'; });
        const std::string_view line = piece.substr(0, end - piece.begin() + 1);
        fed += line.size();
        piece.remove_prefix(line.size());
        splitter.feed(line);
      }
    if (goesOn)
      splitter.finish();
  }

  TableLayout layout;
  std::vector<std::string> header;
  /// Where the header ends, and where the row does that came before the one that is being shown.
  size_t headerEnd = 0, passed = 0;

private:
  const std::filesystem::path &path_;
  std::vector<char> buffer_;
};

} // namespace

std::vector<std::string> columnsOf(const std::filesystem::path &path, const TableOptions &options) {
  Scanner scanner(path, options);
  scanner.run([](const Row &) { return false; });
  std::ranges::transform(scanner.header, scanner.header.begin(), composed);
  return scanner.header;
}

std::vector<TablePart> divideTable(const std::filesystem::path &path, const TableOptions &options,
                                   int parts, const std::vector<std::string> &together) {
  Scanner scanner(path, options);
  int64_t count = 0;
  scanner.run([&](const Row &) { return ++count > 0; });
  // By the position of each such column, its cell in the row before.
  std::map<size_t, std::string> last;
  for (size_t i = 0; i < scanner.header.size(); ++i)
    for (const std::string &name : together)
      if (equalIgnoringCase(composed(scanner.header[i]), name))
        last[i];

  const size_t end = scanner.passed;
  std::vector<TablePart> all(parts, {scanner.layout, scanner.headerEnd, end, end});
  all.front().begin = scanner.headerEnd;
  int next = 1;
  int64_t position = 0;
  scanner.run([&](const Row &row) {
    bool mayCut = true;
    for (auto &[column, cell] : last)
      if (column < row.cells.size())
        mayCut &= std::exchange(cell, row.cells[column]) != row.cells[column];
    for (; mayCut && next < parts && position >= firstOfPart(count, next, parts); ++next) {
      all[next - 1].end = all[next].begin = scanner.passed;
      all[next].skippedRows = row.number - scanner.layout.headerRow - 1;
    }
    ++position;
    return next < parts;
  });
  return all;
}

std::optional<int64_t> rowOfPosition(const std::filesystem::path &path, const TableOptions &options,
                                     int64_t position) {
  std::optional<int64_t> found;
  Scanner(path, options).run([&](const Row &row) {
    if (position-- == 0)
      found = row.number;
    return !found;
  });
  return found;
}

} // namespace ppl::detail
