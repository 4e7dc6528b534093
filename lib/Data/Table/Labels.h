#pragma once

// How the words of a table are told apart and sorted.

#include <string>
#include <string_view>

namespace ppl::detail {

/// Unicode's composed form, NFC. An accented letter is one character in most files and two in those
/// that have passed through macOS, and both print alike. Text that is not UTF-8 stays as it is.
std::string composed(std::string_view text);

/// Text that sorts as people would sort the label: in any case, and with "g2" before "g10".
std::string sortKey(std::string_view label);

} // namespace ppl::detail
