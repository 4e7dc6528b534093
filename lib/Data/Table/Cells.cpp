#include "Data/Table/Cells.h"

#include "Data/DataEntries.h"
#include "Data/Numbers.h"

#include <fmt/core.h>

#include <algorithm>

namespace ppl::detail {

bool isMissing(std::string_view cell, const TableOptions &options) {
  return cell.empty() || std::ranges::any_of(options.missing, [&](const std::string &word) {
           return equalIgnoringCase(cell, word);
         });
}

std::optional<bool> parseBool(std::string_view cell) {
  if (equalIgnoringCase(cell, "true"))
    return true;
  return equalIgnoringCase(cell, "false") ? std::optional(false) : std::nullopt;
}

bool isNumber(std::string_view cell) { return parseNumeral(cell, '.') || parseNumeral(cell, ','); }

bool isAmount(std::string_view cell) {
  for (std::string_view sign : {"%", "$", "€", "£", "¥", "₹"})
    if (size_t at = cell.find(sign); at != std::string_view::npos) {
      std::string rest = std::string(cell).erase(at, sign.size());
      for (std::string_view space : {" ", "\u00a0", "\u202f"})
        if (size_t gap = rest.find(space); gap != std::string::npos)
          rest.erase(gap, space.size());
      return isNumber(rest);
    }
  return false;
}

std::string quote(std::string_view cell) {
  size_t end = 40;
  // A cut inside a character would leave text that is not UTF-8.
  while (end < cell.size() && (cell[end] & 0xc0) == 0x80)
    ++end;
  return fmt::format("\"{}{}\"", cell.substr(0, end), end < cell.size() ? "..." : "");
}

} // namespace ppl::detail
