#pragma once

// The cells and the words of a line of Stan CSV.

#include <algorithm>
#include <charconv>
#include <optional>
#include <string_view>
#include <vector>

namespace ppl::detail {

inline std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r") + 1);
}

/// Splits text at a separator and trims the parts. No writer of this format quotes a cell.
inline std::vector<std::string_view> splitWords(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    parts.push_back(trim(text.substr(start, end - start)));
    start = end + 1;
  }
  return parts;
}

template <class T>
std::optional<T> parseWord(std::string_view text) {
  // CmdStan writes +inf.
  text.remove_prefix(text.starts_with('+'));
  if (std::integral<T> && text.ends_with(".0"))
    text.remove_suffix(2);
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number)
                                                                  : std::nullopt;
}

} // namespace ppl::detail
