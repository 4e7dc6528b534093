#include "Report/Text.h"

#include <fmt/format.h>

#include <algorithm>

namespace ppl::detail {

namespace {

bool startsCodePoint(char byte) { return (byte & 0xc0) != 0x80; }

/// The byte at which a code point starts.
size_t offsetOf(std::string_view text, size_t codePoint) {
  size_t offset = 0;
  while (offset < text.size() && !(startsCodePoint(text[offset]) && codePoint-- == 0))
    ++offset;
  return offset;
}

} // namespace

std::string printable(std::string_view text) {
  std::string result;
  for (unsigned char byte : text) {
    if (byte == '\n')
      result += "\\n";
    else if (byte < 0x20 || byte == 0x7f)
      result += fmt::format("\\x{:02x}", byte);
    else
      result += static_cast<char>(byte);
  }
  return result;
}

std::string escapeHtml(std::string_view text) {
  std::string result;
  for (char character : printable(text)) {
    if (std::string_view("&<>\"'").find(character) == std::string_view::npos)
      result += character;
    else
      result += fmt::format("&#{};", static_cast<int>(character));
  }
  return result;
}

size_t textWidth(std::string_view text) { return std::ranges::count_if(text, startsCodePoint); }

std::string abbreviate(std::string_view text, size_t width) {
  const size_t length = textWidth(text);
  if (length <= width)
    return std::string(text);
  const size_t tail = (width - 3) / 2, head = width - 3 - tail;
  return fmt::format("{}...{}", text.substr(0, offsetOf(text, head)),
                     text.substr(offsetOf(text, length - tail)));
}

std::string wrap(std::string_view text, size_t width, std::string_view indent) {
  std::string result;
  size_t column = 0;
  for (size_t start = 0; start < text.size();) {
    const std::string_view word = text.substr(start, text.find(' ', start) - start);
    if (start > 0 && column + 1 + textWidth(word) > width) {
      result += fmt::format("\n{}", indent);
      column = indent.size();
    } else if (start > 0) {
      result += ' ';
      ++column;
    }
    result += word;
    column += textWidth(word);
    start += word.size() + 1;
  }
  return result;
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

} // namespace ppl::detail
