#include "Data/Table/TableLayout.h"

#include "Data/DataEntries.h"
#include "Data/Table/Cells.h"

#include <fmt/core.h>

#include <algorithm>

namespace ppl::detail {

namespace {

constexpr size_t sampledRows = 200;

/// Here a boolean counts as a number: neither is likely to name a column.
bool isValue(std::string_view cell) { return isNumber(cell) || parseBool(cell).has_value(); }
bool holdsValue(const Row &row) { return std::ranges::any_of(row.cells, isValue); }

/// The first rows that are not empty, as one separator splits them. Titles lie at the top, so the
/// later half shows what the table's own rows are like.
class Sample {
public:
  Sample(std::string_view head, bool isWhole, TableLayout layout, const TableOptions &options,
         const std::string &source)
      : options_(options), layout_(layout) {
    RowSplitter splitter(source, layout.separator, [&](const Row &row) {
      if (row.number >= options.headerRow && row.filled() > 0 && rows_.size() < sampledRows)
        rows_.push_back(row);
    });
    try {
      constexpr size_t piece = 1024;
      for (; !head.empty() && rows_.size() < sampledRows;
           head.remove_prefix(std::min(piece, head.size())))
        splitter.feed(head.substr(0, piece));
      if (isWhole && head.empty())
        splitter.finish();
    } catch (const Error &) {
      fault_ = std::current_exception();
    }
    if (rows_.empty())
      return;
    survey();
    while (options.headerRow == 0 && isTitle(header_))
      ++header_;
  }

  /// Whether the separator divides the table. Commas do not if they are the decimal marks of one
  /// column.
  bool divides() const {
    if (rows_.empty() || width_ < 2)
      return false;
    // Reject a table that is one column of text, with the separator in a few of its cells.
    if (header_ > 0 && rows_[0].cells.size() == 1 && fit().first < 2 && numeric_.empty())
      return false;
    auto isOneNumber = [&](const Row &row) {
      if (row.cells.size() == 1)
        return isNumber(row.cells[0]) || isMissing(row.cells[0], options_);
      return row.cells.size() == 2 && isNumber(row.cells[0] + ',' + row.cells[1]);
    };
    auto first = std::ranges::find_if(rows_, isOneNumber);
    return layout_.separator != ',' || first == rows_.begin() || first == rows_.end() ||
           first[-1].cells.size() > 1 ||
           2 * std::count_if(first, rows_.end(), isOneNumber) < rows_.end() - first;
  }

  /// A score for the separator: first by rows of the usual width, then by cells that are numbers.
  std::pair<int64_t, int64_t> fit() const {
    std::pair<int64_t, int64_t> fit;
    for (const Row &row : std::span(rows_).subspan(header_)) {
      fit.first += row.cells.size() == width_ ? 1 : -1;
      fit.second += std::ranges::count_if(row.cells, isNumber);
    }
    return fit;
  }

  TableLayout layout(const std::string &source) const {
    if (fault_)
      std::rethrow_exception(fault_);
    if (options_.headerRow > 0 && (rows_.empty() || rows_[0].number != options_.headerRow))
      throw rowError(source, options_.headerRow, "the row is empty, so it cannot be the header");
    if (rows_.empty())
      throw Error(ErrorKind::BadData, fmt::format("{}: the table is empty", source));
    const Row &header = rows_[header_];
    if (options_.headerRow == 0 && isData(header))
      throw rowError(source, header.number,
                     fmt::format("the table has no header: its first row holds the value {}. Add "
                                 "a row of names or, if this is one, give its number as the "
                                 "header row (--header-row, TableOptions::headerRow)",
                                 quote(*std::ranges::find_if(header.cells, isValue))));
    TableLayout layout = layout_;
    layout.headerRow = header.number;
    layout.hasTitle = header_ > 0;
    return layout;
  }

private:
  std::span<const Row> body() const { return std::span(rows_).subspan(rows_.size() / 2); }

  void survey() {
    std::map<size_t, int> widths;
    for (const Row &row : body())
      ++widths[row.cells.size()];
    // Take the commonest width, and the greater one in a tie.
    width_ = std::max_element(widths.rbegin(), widths.rend(), [](const auto &a, const auto &b) {
               return a.second < b.second;
             })->first;
    for (const Row &row : rows_)
      if (row.cells.size() <= width_)
        fullest_ = std::max(fullest_, row.filled());

    // A number outvotes a word, since in a short table the header is among the rows that vote.
    std::vector<int> votes(width_);
    for (const Row &row : body())
      for (size_t i = 0; i < std::min(width_, row.cells.size()); ++i)
        if (!isMissing(row.cells[i], options_))
          votes[i] += isValue(row.cells[i]) ? 2 : -1;
    for (size_t i = 0; i < width_; ++i)
      if (votes[i] > 0)
        numeric_.push_back(i);
  }

  /// In how many of the numeric columns a row has a word.
  size_t wordsAboveNumbers(const Row &row) const {
    return std::ranges::count_if(numeric_, [&](size_t i) {
      return i < row.cells.size() && !isMissing(row.cells[i], options_) && !isValue(row.cells[i]);
    });
  }

  bool isData(const Row &row) const { return holdsValue(row) && wordsAboveNumbers(row) == 0; }

  /// Whether a row fills too little of the table's width to be its header. R and pandas leave only
  /// their index column without a name.
  bool isSparse(const Row &row) const {
    bool lacksOnlyIndex = row.cells.front().empty() && row.filled() + 1 == fullest_;
    return 2 * row.filled() <= fullest_ && !lacksOnlyIndex;
  }

  /// Whether a cell of a row recurs lower in its column, as labels do and column names do not.
  bool recurs(size_t position) const {
    const std::vector<std::string> &cells = rows_[position].cells;
    for (const Row &later : std::span(rows_).subspan(position + 1))
      for (size_t i = 0; i < std::min(cells.size(), later.cells.size()); ++i)
        if (!cells[i].empty() && cells[i] == later.cells[i])
          return true;
    return false;
  }

  bool isTitle(size_t position) const {
    if (position + 1 == rows_.size())
      return false;
    const Row &row = rows_[position], &next = rows_[position + 1];
    if (isSparse(row))
      return isSparse(next) || !isData(next) || isTitle(position + 1);
    // A title that contains the separator is as wide as a header, but is prose and lies above one.
    bool isProse = holdsValue(row) || std::ranges::any_of(row.cells, [](const std::string &cell) {
                     return cell.find(' ') != std::string::npos;
                   });
    bool isApart = next.number > row.number + 1 && position + 2 < rows_.size() &&
                   rows_[position + 2].number == next.number + 1;
    bool isNarrower = row.filled() < next.filled() && !row.cells.front().empty();
    if (numeric_.empty())
      return isProse && (isApart || isNarrower) && !recurs(position + 1);
    auto namesNumbers = [&](const Row &below) {
      // The first column may be an index, which has no name.
      size_t unnamed = below.cells.front().empty() && numeric_.front() == 0;
      return wordsAboveNumbers(below) >= std::max<size_t>(numeric_.size() - unnamed, 1);
    };
    auto below = std::find_if_not(rows_.begin() + static_cast<ptrdiff_t>(position) + 1,
                                  rows_.end() - 1, [&](const Row &r) { return isSparse(r); });
    // One column of numbers has just one name, so any text above that is a title.
    bool isSpare = fullest_ == 1 && position + 2 < rows_.size() && isData(rows_[position + 2]);
    return (isProse || isApart || isNarrower || isSpare) && namesNumbers(*below) &&
           !holdsValue(*below);
  }

  const TableOptions &options_;
  TableLayout layout_;
  std::vector<Row> rows_;
  /// The error that ended the sample early, if any. A wrong separator may be its cause.
  std::exception_ptr fault_;
  size_t header_ = 0;
  /// The usual number of cells, and the most that any row fills.
  size_t width_ = 0;
  size_t fullest_ = 0;
  /// The columns that mostly hold numbers.
  std::vector<size_t> numeric_;
};

/// The separator that a line such as "sep=;" names, with or without quotes.
char declaredSeparator(std::string_view line) {
  line.remove_prefix(line.starts_with('"'));
  return line.size() > 4 && equalIgnoringCase(line.substr(0, 4), "sep=") &&
                 line.find_first_not_of(std::string{line[4], '"', ' '}, 5) == std::string_view::npos
             ? line[4]
             : '\0';
}

} // namespace

TableLayout findLayout(std::string_view head, bool isWhole, const TableOptions &options,
                       const std::string &source) {
  TableLayout layout;
  if (constexpr std::string_view mark = "\ufeff"; head.starts_with(mark))
    layout.skippedBytes = mark.size();
  size_t lineEnd = std::min(head.find_first_of("\r\n"), head.size());
  layout.separator = declaredSeparator(head.substr(0, lineEnd).substr(layout.skippedBytes));
  // Skip the "sep=" line but not its line break, so that it still counts as a row.
  if (layout.separator)
    layout.skippedBytes = lineEnd;
  if (options.separator)
    layout.separator = options.separator;
  head.remove_prefix(layout.skippedBytes);

  if (!layout.separator) {
    std::optional<std::pair<int64_t, int64_t>> best;
    // In a tie the earlier separator wins, as text and numbers are less likely to contain it.
    for (char separator : {'\t', ';', '|', ','}) {
      Sample sample(head, isWhole, {.separator = separator}, options, source);
      if (sample.divides() && best < sample.fit()) {
        best = sample.fit();
        layout.separator = separator;
      }
    }
  }
  return Sample(head, isWhole, layout, options, source).layout(source);
}

} // namespace ppl::detail
