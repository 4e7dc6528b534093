#include "Data/Table/Labels.h"

#include "Data/DataEntries.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

namespace ppl::detail {

std::string composed(std::string_view text) {
  utf8proc_uint8_t *bytes = nullptr;
  const utf8proc_ssize_t size = utf8proc_map(
      reinterpret_cast<const utf8proc_uint8_t *>(text.data()), std::ssize(text), &bytes,
      static_cast<utf8proc_option_t>(int{UTF8PROC_STABLE} | int{UTF8PROC_COMPOSE}));
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(bytes, std::free);
  return size < 0 ? std::string(text) : std::string(bytes, bytes + size);
}

std::string sortKey(std::string_view label) {
  std::string key;
  while (!label.empty()) {
    size_t digits = std::min(label.find_first_not_of("0123456789"), label.size());
    if (digits == 0) {
      key += lowerCase(label.front());
    } else {
      size_t zeros = std::min(label.find_first_not_of('0'), digits);
      key += '0';
      key += static_cast<char>(std::min<size_t>(digits - zeros, 255));
      key += label.substr(zeros, digits - zeros);
    }
    label.remove_prefix(std::max<size_t>(digits, 1));
  }
  return key;
}

} // namespace ppl::detail
