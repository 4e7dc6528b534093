// Data from a table. The cells are kept as text, column by column, until all have been seen.

#include "Data/DataEntries.h"
#include "Data/Formats.h"
#include "Data/InputFile.h"
#include "Data/Table/Cells.h"
#include "Data/Table/Column.h"
#include "Data/Table/Labels.h"
#include "Data/Table/TableParts.h"
#include "Tensor/Graph/Node.h"

#include <fmt/core.h>

#include <algorithm>

namespace ppl {

namespace detail {

namespace {

class TableBuilder {
public:
  /// The file has `skippedRows` rows after its header that are not shown to this.
  TableBuilder(const TableLayout &layout, const TableOptions &options, const std::string &source,
               int64_t skippedRows = 0)
      : layout_(layout), options_(options), source_(source), skippedRows_(skippedRows) {}

  void add(const Row &row) {
    if (row.number == layout_.headerRow)
      addHeader(row);
    else if (row.number > layout_.headerRow)
      addBody(row);
  }

  Data finish() {
    DecimalMarks marks;
    for (Named &named : columns_) {
      DecimalMarks own = named.column.survey();
      marks = {.point = marks.point || own.point, .comma = marks.comma || own.comma};
    }
    Data data;
    DataEntries &entries = DataEntries::edit(data);
    for (const Named &named : columns_)
      entries.anyCaseKeys.insert(named.name);
    for (Named &named : columns_)
      addEntry(entries, named, marks);
    if (layout_.hasTitle)
      entries.hint =
          fmt::format(" (row {} of {} was taken as its header)", layout_.headerRow, source_);
    return data;
  }

private:
  struct Named {
    std::string name;
    size_t index;
    Column column;
    /// The position of a later column with the same name, if there is one.
    std::optional<size_t> twin;
  };

  void addHeader(const Row &row) {
    width_ = row.cells.size();
    std::unordered_map<std::string, size_t> seen;
    for (size_t i = 0; i < width_; ++i) {
      const std::string name = composed(row.cells[i]);
      if (name.empty())
        continue;
      if (auto [entry, isNew] = seen.try_emplace(name, columns_.size()); isNew)
        columns_.push_back({name, i, Column(name, options_), {}});
      else
        columns_[entry->second].twin = i;
    }
  }

  void addBody(const Row &row) {
    auto isEmpty = [](const std::string &cell) { return cell.empty(); };
    const int64_t number = row.number + skippedRows_;
    if (isEmptyRow(row, width_)) {
      emptyRow_ = emptyRow_.value_or(number);
      return;
    }
    if (row.cells.size() <= columns_.back().index ||
        !std::ranges::all_of(std::span(row.cells).subspan(std::min(width_, row.cells.size())),
                             isEmpty))
      throw rowError(
          source_, number,
          fmt::format("the row has {} cell{}, but the header in row {} has {}; {}",
                      row.cells.size(), row.cells.size() == 1 ? "" : "s", layout_.headerRow, width_,
                      row.cells.size() < width_
                          ? "write NA for what is missing, or remove the row"
                          : "name every column, and quote a cell with a separator in it"));
    if (emptyRow_ && !innerEmptyRow_)
      innerEmptyRow_ = emptyRow_;
    offsets_.try_emplace(offsets_.end(), number - size_, size_);
    for (Named &named : columns_)
      named.column.append(row.cells[named.index]);
    ++size_;
  }

  int64_t rowOf(int64_t position) const {
    auto last = std::find_if(offsets_.rbegin(), offsets_.rend(),
                             [&](const auto &offset) { return offset.second <= position; });
    return position + last->first;
  }

  void addEntry(DataEntries &entries, Named &named, DecimalMarks marks) const {
    // A faulty column may have held labels, so reading its NAME_count gives the same error.
    const std::string count = named.name + "_count";
    auto isCountFree = [&] {
      return std::ranges::none_of(
          columns_, [&](const Named &other) { return equalIgnoringCase(other.name, count); });
    };
    auto refuse = [&](int64_t row, std::string_view cause) {
      std::string problem =
          fmt::format("{}: row {}, column '{}': {}", source_, row, named.name, cause);
      if (isCountFree())
        entries.addUnreadable(count, problem);
      entries.addUnreadable(named.name, std::move(problem));
    };
    if (named.twin)
      return refuse(layout_.headerRow, fmt::format("columns {} and {} have this name; rename one",
                                                   named.index + 1, *named.twin + 1));
    if (columns_.size() == 1 && named.index == 0 && innerEmptyRow_)
      return refuse(*innerEmptyRow_, "in a table of one column, an empty row may be a missing "
                                     "value or none; write NA, or remove the row");
    try {
      // Assume no decimal mark with semicolons, which spreadsheets write where it is the comma.
      auto [tensor, labels, isOrdered] =
          std::move(named.column).convert(marks, layout_.separator == ';' ? '\0' : '.');
      entries.setLoaded(named.name, tensor);
      if (!labels)
        return;
      if (isCountFree()) {
        entries.setLoaded(count, std::ssize(*labels));
        entries.anyCaseKeys.insert(count);
      }
      entries.setLabels(named.name, std::move(*labels), isOrdered);
    } catch (const CellFault &fault) {
      refuse(rowOf(fault.position), fault.cause);
    }
  }

  const TableLayout &layout_;
  const TableOptions &options_;
  const std::string &source_;
  int64_t skippedRows_;
  /// The number of cells in the header, and the columns that it names.
  size_t width_ = 0;
  std::vector<Named> columns_;
  int64_t size_ = 0;
  /// For each difference between a row's number and its position, the first such position.
  std::map<int64_t, int64_t> offsets_;
  /// The first empty row below the header. The second is set to it once a row with cells follows.
  std::optional<int64_t> emptyRow_;
  std::optional<int64_t> innerEmptyRow_;
};

/// `next` gives `pieceSize` bytes of the text, or all that is left.
Data read(const std::function<std::string_view()> &next, const TableOptions &options,
          const std::string &source) {
  checkTableOptions(options);
  std::string_view piece = next();
  const TableLayout layout = findLayout(piece, piece.size() < pieceSize, options, source);
  TableBuilder builder(layout, options, source);
  RowSplitter splitter(source, layout.separator, [&](const Row &row) { builder.add(row); });
  splitter.feed(piece.substr(layout.skippedBytes));
  while (!(piece = next()).empty())
    splitter.feed(piece);
  splitter.finish();
  return builder.finish();
}

Tensor makeMatrix(const Data &data, const std::string &name, const std::vector<std::string> &keys) {
  auto refuse = [&](std::string_view cause) {
    return Error(ErrorKind::BadData, fmt::format("the matrix '{}' {}", name, cause));
  };
  if (keys.empty())
    throw refuse("needs at least one column");
  std::vector<Tensor> columns;
  DType dtype = DType::Bool;
  for (const std::string &key : keys) {
    const Tensor &column = columns.emplace_back(valueOf(data.given(key)));
    if (DataEntries::of(data).find(key)->second.holdsWords())
      throw refuse(fmt::format("needs numbers, but '{}' holds labels, such as {}", key,
                               quote(data.labels(key).front())));
    if (column.rank() != 1 || !compatible(column.shape(), columns.front().shape()))
      throw refuse(fmt::format("needs columns of one length, but '{}' has the shape {}", key,
                               column.shape().str()));
    dtype = std::max(dtype, column.dtype());
  }
  int64_t rows = columns.front().size(0).peek();
  return makeConstant(dtype, {rows, columns.size()}, [&](Element *out) {
    for (int64_t row = 0; row < rows; ++row)
      for (const Tensor &column : columns) {
        const Node &node = *rawNode(column);
        *out++ = dtype == DType::Real ? Element{.real = node.asReal(row)} : node.elements[row];
      }
  });
}

} // namespace

void checkTableOptions(const TableOptions &options) {
  if (options.decimalMark && options.decimalMark != '.' && options.decimalMark != ',')
    throw Error(ErrorKind::BadUsage, "the decimal mark must be '.' or ','");
  if (options.headerRow < 0)
    throw Error(ErrorKind::BadUsage, "the header row is counted from 1");
  if (std::string_view("\"\r\n").find(options.separator) != std::string_view::npos)
    throw Error(ErrorKind::BadUsage, "the separator cannot be a quote or a line break");
  for (const auto &[column, levels] : options.levels)
    for (std::set<std::string> seen; const std::string &level : levels)
      if (!seen.insert(composed(level)).second)
        throw Error(ErrorKind::BadUsage,
                    fmt::format("the levels of '{}' have {} twice", column, quote(level)));
}

Data readTable(const std::filesystem::path &path, const TableOptions &options) {
  InputFile file(path);
  auto buffer = std::make_unique_for_overwrite<char[]>(pieceSize);
  return read([&] { return file.read({buffer.get(), pieceSize}); }, options, path.string());
}

Data readTablePart(const std::filesystem::path &path, const TableOptions &options,
                   const TablePart &part) {
  const std::string source = path.string();
  TableBuilder builder(part.layout, options, source, part.skippedRows);
  RowSplitter splitter(source, part.layout.separator, [&](const Row &row) { builder.add(row); });
  InputFile file(path);
  auto buffer = std::make_unique_for_overwrite<char[]>(pieceSize);
  for (auto [at, end] :
       {std::pair(part.layout.skippedBytes, part.headerEnd), std::pair(part.begin, part.end)})
    for (file.seek(at); at < end; at += pieceSize)
      splitter.feed(file.read({buffer.get(), std::min(pieceSize, end - at)}));
  splitter.finish();
  return builder.finish();
}

Data readTableText(std::string_view text, const TableOptions &options, const std::string &source) {
  auto next = [&] {
    std::string_view piece = text.substr(0, pieceSize);
    text.remove_prefix(piece.size());
    return piece;
  };
  return read(next, options, source);
}

Data finishTables(Data data, const TableOptions &options) {
  // The look-up of an absent key throws, and names the nearest.
  auto require = [&](const std::string &key) {
    if (!data.contains(composed(key)))
      data.given(key);
  };
  std::ranges::for_each(options.labelColumns, require);
  for (const auto &[key, levels] : options.levels)
    require(key);
  const Data columns = data;
  for (const auto &[name, listed] : options.matrices) {
    const std::vector<std::string> keys(listed.begin(), listed.end());
    DataEntries &entries = DataEntries::edit(data);
    entries.setLoaded(name, makeMatrix(columns, name, keys));
    entries.byKey.at(name).columns = keys;
  }
  return data;
}

} // namespace detail

Data loadTable(const std::filesystem::path &path, const TableOptions &options) {
  return detail::finishTables(detail::readTable(path, options), options);
}

Data parseTable(std::string_view text, const TableOptions &options, const std::string &source) {
  return detail::finishTables(detail::readTableText(text, options, source), options);
}

} // namespace ppl
