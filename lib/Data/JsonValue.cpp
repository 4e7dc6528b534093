#include "Data/JsonValue.h"

#include "Tensor/Limits.h"
#include "ppl/Tensor/Error.h"

#include <fmt/core.h>
#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <charconv>
#include <utility>

namespace ppl::detail {

// NOLINTBEGIN(readability-identifier-naming): RapidJSON chooses these names.
class JsonValue::Builder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Builder> {
public:
  using Length = rapidjson::SizeType;

  bool Default() { return add(Kind::Other, {}); }
  bool RawNumber(const char *text, Length size, bool) { return add(Kind::Number, {text, size}); }
  bool String(const char *text, Length size, bool) { return add(Kind::String, {text, size}); }
  bool Key(const char *text, Length size, bool) {
    key_.assign(text, size);
    return true;
  }
  bool StartObject() { return open(); }
  bool StartArray() { return open(); }
  bool EndObject(Length) { return close(); }
  bool EndArray(Length) { return close(); }

  JsonValue root() { return std::move(top_.children_.front()); }

private:
  bool add(Kind kind, std::string_view text) {
    JsonValue &value = open_.back()->children_.emplace_back();
    value.kind_ = kind;
    value.key_ = std::exchange(key_, {});
    value.text_ = text;
    return true;
  }
  bool open() {
    limits::nesting.enforce(std::ssize(open_));
    add(Kind::Container, {});
    open_.push_back(&open_.back()->children_.back());
    return true;
  }
  bool close() {
    open_.pop_back();
    return true;
  }

  JsonValue top_;
  std::vector<JsonValue *> open_{&top_};
  std::string key_;
};
// NOLINTEND(readability-identifier-naming)

JsonValue JsonValue::parse(std::string_view text) {
  constexpr unsigned flags = rapidjson::kParseNanAndInfFlag | rapidjson::kParseNumbersAsStringsFlag;
  Builder builder;
  rapidjson::MemoryStream bytes(text.data(), text.size());
  rapidjson::Reader reader;
  if (const rapidjson::ParseResult result = reader.Parse<flags>(bytes, builder); result.IsError())
    throw Error(ErrorKind::BadData, fmt::format("malformed JSON at byte {}: {}", result.Offset(),
                                                rapidjson::GetParseError_En(result.Code())));
  return builder.root();
}

void JsonValue::require(bool holds, std::string_view expected) const {
  if (!holds)
    throw Error(ErrorKind::BadData,
                fmt::format("{} is not {}", key_.empty() ? "a value" : "'" + key_ + "'", expected));
}

const std::vector<JsonValue> &JsonValue::children() const {
  require(kind_ == Kind::Container, "an array or an object");
  return children_;
}

const JsonValue *JsonValue::find(std::string_view key) const {
  auto found = std::ranges::find(children_, key, &JsonValue::key_);
  return found == children_.end() ? nullptr : &*found;
}

const JsonValue &JsonValue::operator[](std::string_view key) const {
  if (const JsonValue *member = find(key))
    return *member;
  throw Error(ErrorKind::BadData, fmt::format("'{}' is missing", key));
}

const std::string &JsonValue::string() const {
  require(kind_ == Kind::String, "a string");
  return text_;
}

template <class T>
T JsonValue::number(std::string_view expected) const {
  T value{};
  const auto [end, error] = std::from_chars(text_.data(), text_.data() + text_.size(), value);
  require(isNumber() && error == std::errc() && end == text_.data() + text_.size(), expected);
  return value;
}

double JsonValue::real() const { return number<double>("a number"); }
int64_t JsonValue::integer() const { return number<int64_t>("an integer"); }

} // namespace ppl::detail
