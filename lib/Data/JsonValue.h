#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ppl::detail {

/// A JSON document of a small, known structure. Whatever is not as its reader asks is an
/// ErrorKind::BadData.
class JsonValue {
public:
  static JsonValue parse(std::string_view text);

  /// The elements of an array, or the members of an object.
  const std::vector<JsonValue> &children() const;
  /// The name under which this value is a member of an object.
  const std::string &key() const { return key_; }
  /// The member with this name, or null if there is none.
  const JsonValue *find(std::string_view key) const;
  const JsonValue &operator[](std::string_view key) const;

  bool isNumber() const { return kind_ == Kind::Number; }
  const std::string &string() const;
  double real() const;
  int64_t integer() const;

private:
  enum class Kind : uint8_t { Other, Number, String, Container };
  class Builder;

  void require(bool holds, std::string_view expected) const;
  template <class T>
  T number(std::string_view expected) const;

  Kind kind_ = Kind::Other;
  std::string key_, text_;
  std::vector<JsonValue> children_;
};

} // namespace ppl::detail
