// Data from JSON, through RapidJSON's streaming reader.

#include "Data/ArrayBuilder.h"
#include "Data/DataEntries.h"
#include "Data/Formats.h"
#include "Data/InputFile.h"
#include "Data/Numbers.h"
#include "Tensor/Limits.h"

#include <fmt/core.h>
#include <rapidjson/encodedstream.h>
#include <rapidjson/error/en.h>
#include <rapidjson/filereadstream.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace ppl {

namespace {

using detail::ArrayBuilder;
using detail::parseReal;
using rapidjson::SizeType;

/// A RapidJSON stream that counts the lines which it has passed. It skips a byte order mark, and
/// the sign of Stan's +Inf, which RapidJSON would refuse.
template <class Bytes>
class TextStream : public rapidjson::EncodedInputStream<rapidjson::UTF8<>, Bytes> {
  using Base = rapidjson::EncodedInputStream<rapidjson::UTF8<>, Bytes>;

public:
  TextStream(Bytes &bytes, int64_t &line) : Base(bytes), line_(line) {}

  char Peek() const { return strayPlus_ ? '+' : Base::Peek(); }
  char Take() {
    char taken = Base::Take();
    line_ += taken == '\n';
    inString_ ^= taken == '"' && !escaped_;
    escaped_ = taken == '\\' && !escaped_;
    if (Base::Peek() == '+' && !inString_ &&
        std::string_view(":[, \t\r\n").find(taken) != std::string_view::npos) {
      Base::Take();
      strayPlus_ = Base::Peek() != 'I';
    }
    return taken;
  }

private:
  int64_t &line_;
  bool inString_ = false;
  bool escaped_ = false;
  /// Whether a skipped plus was not that of +Inf. Peek() then shows it, so that the parser fails.
  bool strayPlus_ = false;
};

/// The value of "nan", "inf" or "infinity", with an optional sign and in any case.
std::optional<double> parseNonFinite(std::string_view text) {
  std::optional<double> number = parseReal(text);
  return number && !std::isfinite(*number) ? number : std::nullopt;
}

/// Receives the events of one document, and throws at the first fault.
class DataHandler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, DataHandler> {
public:
  explicit DataHandler(std::string source)
      : source_(std::move(source)), entries_(detail::DataEntries::edit(data_)) {}

  const Data &data() const { return data_; }
  int64_t &line() { return line_; }

  /// "file:line: key 'name': cause"
  std::string describe(std::string_view cause) const {
    std::string key = entry_ ? fmt::format("key '{}': ", entry_->key) : "";
    return fmt::format("{}:{}: {}{}", source_, line_, key, cause);
  }

  bool StartObject() {
    if (depth_ > 0)
      notNumeric("an object");
    return descend();
  }
  bool EndObject(SizeType) {
    --depth_;
    return endValue();
  }
  bool Key(const char *text, SizeType length, bool) {
    if (depth_ > 1)
      return true;
    entry_ = std::make_unique<Entry>();
    entry_->key.assign(text, length);
    if (data_.contains(entry_->key))
      throw Error(ErrorKind::BadData, describe("the key is given twice"));
    return true;
  }
  bool StartArray() {
    build([](ArrayBuilder &array) { return array.open(); });
    return descend();
  }
  bool EndArray(SizeType) {
    --depth_;
    build([](ArrayBuilder &array) { return array.close(); });
    return endValue();
  }
  bool Null() {
    notNumeric("null (write NaN for a missing number)");
    return endValue();
  }
  bool Bool(bool value) { return add(DType::Bool, {.integer = value}); }
  bool String(const char *text, SizeType length, bool) {
    std::string_view view(text, length);
    if (auto number = parseNonFinite(view))
      return add(DType::Real, {.real = *number});
    if (entry().notNumeric.empty())
      notNumeric(view.size() <= 40 ? fmt::format("the text \"{}\"", view) : "text");
    return endValue();
  }
  bool RawNumber(const char *text, SizeType length, bool);

private:
  /// The member of the outermost object that is being read. Its faults wait until its end, since
  /// they do not count if it turns out to hold text.
  struct Entry {
    std::string key;
    ArrayBuilder array;
    std::string notNumeric;
    std::string fault;
    /// The error for the first integer beyond 64 bits. It is dropped if the entry also has a real.
    std::string overflow;
    bool hasReal = false;
  };

  bool descend() {
    constexpr detail::Limit limit = detail::limits::nesting;
    if (++depth_ > limit.most)
      throw Error(ErrorKind::BadData, describe(fmt::format(limit.statement, limit.most)));
    return true;
  }
  Entry &entry() {
    if (!entry_)
      throw Error(ErrorKind::BadData, describe("the data must be a JSON object, as in {\"y\": 1}"));
    return *entry_;
  }
  void notNumeric(std::string_view found) {
    if (entry().notNumeric.empty())
      entry_->notNumeric = describe(fmt::format("expected numbers, but found {}", found));
  }
  template <class Step>
  void build(Step step) {
    if (!entry().notNumeric.empty() || !entry_->fault.empty())
      return;
    if (ArrayBuilder::Fault fault = step(entry_->array))
      entry_->fault = describe(*fault);
  }
  bool add(DType dtype, detail::Element element, bool overflowed = false) {
    entry().hasReal |= dtype == DType::Real && !overflowed;
    build([&](ArrayBuilder &array) { return array.add(dtype, element); });
    return endValue();
  }
  bool endValue();

  std::string source_;
  int64_t line_ = 1;
  int64_t depth_ = 0;
  Data data_;
  detail::DataEntries &entries_;
  std::unique_ptr<Entry> entry_;
};

bool DataHandler::RawNumber(const char *text, SizeType length, bool) {
  std::string_view view(text, length);
  int64_t integer = 0;
  auto [end, status] = std::from_chars(text, text + length, integer);
  bool isInteger = end == text + length;
  if (isInteger && status == std::errc())
    return add(DType::Int, {.integer = integer});

  std::optional<double> real = parseReal(view);
  if (!real)
    throw Error(ErrorKind::BadData, describe(fmt::format("{} is not a 64-bit real", view)));
  if (isInteger && entry().overflow.empty())
    entry_->overflow = describe(
        fmt::format("the integer {0} does not fit in 64 bits; write {0}.0 for a real", view));
  return add(DType::Real, {.real = *real}, isInteger);
}

bool DataHandler::endValue() {
  if (depth_ != 1)
    return true;
  if (!entry_->notNumeric.empty())
    entries_.addUnreadable(entry_->key, entry_->notNumeric);
  else if (!entry_->fault.empty())
    throw Error(ErrorKind::BadData, entry_->fault);
  else if (!entry_->overflow.empty() && !entry_->hasReal)
    throw Error(ErrorKind::BadData, entry_->overflow);
  else
    entries_.setLoaded(entry_->key, entry_->array.build());
  entry_.reset();
  return true;
}

template <class Bytes>
Data parse(Bytes &bytes, const std::string &source) {
  // Numbers arrive as text: from_chars rounds correctly, and tells 1e20 from an overflowed integer.
  constexpr unsigned flags = rapidjson::kParseIterativeFlag | rapidjson::kParseNanAndInfFlag |
                             rapidjson::kParseNumbersAsStringsFlag;
  DataHandler handler(source);
  TextStream<Bytes> stream(bytes, handler.line());
  rapidjson::Reader reader;
  rapidjson::ParseResult result = reader.Parse<flags>(stream, handler);
  if (result.IsError())
    throw Error(ErrorKind::BadData,
                handler.describe(
                    fmt::format("malformed JSON: {}", rapidjson::GetParseError_En(result.Code()))));
  return handler.data();
}

} // namespace

Data Data::parseJson(std::string_view text, const std::string &source) {
  rapidjson::MemoryStream bytes(text.data(), text.size());
  return parse(bytes, source);
}

Data detail::loadJson(const std::filesystem::path &path) {
  InputFile file(path);
  std::vector<char> buffer(size_t{1} << 16);
  rapidjson::FileReadStream bytes(file.get(), buffer.data(), buffer.size());
  try {
    return parse(bytes, path.string());
  } catch (const Error &) {
    // To the parser, a failed read looks like the end of the text.
    file.check();
    throw;
  }
}

} // namespace ppl
