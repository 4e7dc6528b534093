#include "Data/Numbers.h"

#include <algorithm>
#include <charconv>
#include <string>

namespace ppl::detail {

namespace {

bool isDigit(char c) { return c >= '0' && c <= '9'; }

/// Removes a leading plus sign, which from_chars does not accept.
std::string_view withoutPlus(std::string_view text) {
  return text.substr(text.starts_with('+') && !text.starts_with("+-"));
}

bool consume(std::string_view &text, std::string_view prefix) {
  if (!text.starts_with(prefix))
    return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view consumeDigits(std::string_view &text) {
  std::string_view digits(text.begin(), std::ranges::find_if_not(text, isDigit));
  text.remove_prefix(digits.size());
  return digits;
}

std::optional<Numeral> parsePlain(std::string_view text) {
  if (std::optional<int64_t> integer = parseInteger(text))
    return Numeral{.real = static_cast<double>(*integer), .integer = integer};
  std::optional<double> real = parseReal(text);
  if (!real)
    return {};
  return Numeral{.real = *real,
                 .integer = {},
                 .overflows = text.size() > 18 && std::ranges::all_of(text.substr(1), isDigit) &&
                              text.front() != '.'};
}

} // namespace

std::optional<double> parseReal(std::string_view text) {
  text = withoutPlus(text);
  double number = 0;
  const char *first = text.data(), *last = first + text.size();
  auto [end, status] = std::from_chars(first, last, number);
  // Refuse "nan(any text)" too, which from_chars accepts.
  if (end != last || status == std::errc::invalid_argument || text.ends_with(')'))
    return {};
  if (status == std::errc())
    return number;
  size_t exponent = text.find_first_of("eE");
  bool tiny = exponent == std::string_view::npos ? text.starts_with("0") || text.starts_with("-0")
                                                 : text[exponent + 1] == '-';
  if (!tiny)
    return {};
  return text.front() == '-' ? -0.0 : 0.0;
}

std::optional<int64_t> parseInteger(std::string_view text) {
  text = withoutPlus(text);
  int64_t number = 0;
  const char *first = text.data(), *last = first + text.size();
  auto [end, status] = std::from_chars(first, last, number);
  return end == last && status == std::errc() ? std::optional(number) : std::nullopt;
}

std::optional<Numeral> parseNumeral(std::string_view text, char mark) {
  if (mark == '.' || text.find('.') == std::string_view::npos)
    if (std::optional<Numeral> numeral = parsePlain(text))
      return numeral;

  std::string plain;
  if (consume(text, "-") || consume(text, "\u2212"))
    plain = "-";
  else
    consume(text, "+");
  const std::string_view first = consumeDigits(text);
  plain += first;

  bool grouped = false;
  if (!first.empty() && first.size() <= 3 && first.front() != '0')
    for (std::string_view gap : {mark == '.' ? "," : ".", " ", "\u00a0", "\u202f", "'", "\u2019"}) {
      for (; consume(text, gap); grouped = true) {
        std::string_view group = consumeDigits(text);
        if (group.size() != 3)
          return {};
        plain += group;
      }
      if (grouped)
        break;
    }
  if (text.size() > 1 && text.front() == mark && isDigit(text[1]))
    plain.append(".").append(text.substr(1));
  else if (text.find_first_of(".,") == std::string_view::npos)
    plain += text;
  else
    return {};

  std::optional<Numeral> numeral = parsePlain(plain);
  if (numeral)
    numeral->grouped = grouped;
  return numeral;
}

} // namespace ppl::detail
