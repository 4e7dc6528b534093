#pragma once

// Numbers from text, whatever the locale.

#include <optional>
#include <string_view>

namespace ppl::detail {

/// The real that the whole text spells, with an optional sign. That may be "nan", "inf" or
/// "infinity" in any case. What is too small for a double is zero; what is too large has no value.
std::optional<double> parseReal(std::string_view text);
/// The integer that the whole text spells, with an optional sign, if it fits in 64 bits.
std::optional<int64_t> parseInteger(std::string_view text);

/// A number as a spreadsheet may show it.
struct Numeral {
  double real = 0;
  /// The integer, if the text has no decimal mark and no exponent, and fits in 64 bits.
  std::optional<int64_t> integer;
  /// Whether the text is an integer that does not fit in 64 bits.
  bool overflows = false;
  /// Whether the text has thousands separators.
  bool grouped = false;
};

/// `mark` is the decimal mark. The other of '.' and ',' may stand between groups of three digits,
/// and so may a space or an apostrophe.
std::optional<Numeral> parseNumeral(std::string_view text, char mark);

} // namespace ppl::detail
