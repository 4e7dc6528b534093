#include "Data/Table/RowSplitter.h"

#include <fmt/core.h>
#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>

#include <algorithm>
#include <utility>

namespace ppl::detail {

namespace {

constexpr unsigned char lenient = CSV_REPALL_NL;
constexpr unsigned char strict = lenient | CSV_STRICT | CSV_STRICT_FINI;

constexpr std::string_view notText = "the text is not UTF-8; save the table as \"CSV UTF-8\"";

bool isUtf8(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return static_cast<signed char>(c) > 0; }))
    return true;
  rapidjson::MemoryStream bytes(text.data(), text.size());
  unsigned code = 0;
  while (bytes.Tell() < text.size())
    if (!rapidjson::UTF8<>::Decode(bytes, &code))
      return false;
  return true;
}

std::string_view trimmed(std::string_view cell) {
  for (size_t before = 0; std::exchange(before, cell.size()) != cell.size();)
    for (std::string_view space : {" ", "\t", "\u00a0"}) {
      if (cell.starts_with(space))
        cell.remove_prefix(space.size());
      if (cell.ends_with(space))
        cell.remove_suffix(space.size());
    }
  return cell;
}

} // namespace

size_t Row::filled() const {
  return std::ranges::count_if(cells, [](const std::string &cell) { return !cell.empty(); });
}

Error rowError(const std::string &source, int64_t row, std::string_view cause) {
  return {ErrorKind::BadData, fmt::format("{}: row {}: {}", source, row, cause)};
}

RowSplitter::RowSplitter(std::string source, char separator,
                         std::function<void(const Row &)> receive)
    : source_(std::move(source)), receive_(std::move(receive)) {
  row_.number = 1;
  csv_init(&parser_, strict);
  csv_set_delim(&parser_, static_cast<unsigned char>(separator));
  csv_set_blk_size(&parser_, size_t{1} << 16);
}

void RowSplitter::feed(std::string_view text) {
  // A NUL ends the parse with an error below, since it shows a UTF-16 or binary file.
  size_t nul = text.find('\0');
  text = text.substr(0, nul);
  auto parse = [&](std::string_view piece) {
    text.remove_prefix(csv_parse(&parser_, piece.data(), piece.size(), onCell, onRow, this));
    rethrow();
  };
  for (parse(text); !text.empty(); parse(text)) {
    if (csv_error(&parser_) != CSV_EPARSE)
      throw std::bad_alloc();
    // A stray quote in a quoted cell is an error, or it would swallow rows up to the next quote.
    if (parser_.quoted)
      throw rowError(source_, row_.number,
                     fmt::format("cell {} begins with a quote, but does not end with one; write a "
                                 "quote inside a quoted cell twice",
                                 count_ + 1));
    // In a cell that is not quoted, as in 5" nail, a quote is just text.
    csv_set_opts(&parser_, lenient);
    parse(text.substr(0, 1));
    csv_set_opts(&parser_, strict);
  }
  if (nul != std::string_view::npos)
    throw rowError(source_, row_.number, notText);
}

void RowSplitter::finish() {
  if (csv_fini(&parser_, onCell, onRow, this) != 0)
    throw rowError(source_, row_.number,
                   fmt::format("the quote that begins cell {} is never closed", count_ + 1));
  rethrow();
}

void RowSplitter::addCell(std::string_view cell) {
  if (!isUtf8(cell))
    throw rowError(source_, row_.number, notText);
  if (count_ == row_.cells.size())
    row_.cells.emplace_back();
  row_.cells[count_++] = trimmed(cell);
}

void RowSplitter::endRow(int terminator) {
  if (std::exchange(lastTerminator_, terminator) == '\r' && terminator == '\n' && count_ == 0)
    return;
  row_.cells.resize(std::exchange(count_, 0));
  receive_(row_);
  ++row_.number;
}

template <class Step>
void RowSplitter::guarded(Step step) {
  try {
    if (!failure_)
      step();
  } catch (...) {
    failure_ = std::current_exception();
  }
}

void RowSplitter::onCell(void *text, size_t size, void *self) {
  auto &splitter = *static_cast<RowSplitter *>(self);
  splitter.guarded([&] { splitter.addCell({static_cast<const char *>(text), size}); });
}

void RowSplitter::onRow(int terminator, void *self) {
  auto &splitter = *static_cast<RowSplitter *>(self);
  splitter.guarded([&] { splitter.endRow(terminator); });
}

void RowSplitter::rethrow() const {
  if (failure_)
    std::rethrow_exception(failure_);
}

} // namespace ppl::detail
