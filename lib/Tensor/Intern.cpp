#include "Tensor/Intern.h"

#include <mutex>
#include <set>
#include <string>

namespace ppl::detail {

const char *intern(std::string_view text) {
  constexpr size_t mostBytes = size_t{8} << 20;
  constexpr size_t bytesOfEntry = 96;
  struct Table {
    std::mutex mutex;
    std::set<std::string, std::less<>> texts;
    size_t bytes = 0;
  };
  // It is never destroyed, since an Error may be read while the process exits.
  static auto &table = *new Table();

  std::scoped_lock lock(table.mutex);
  if (auto found = table.texts.find(text); found != table.texts.end())
    return found->c_str();
  const size_t bytes = table.bytes + bytesOfEntry + text.size();
  if (bytes > mostBytes)
    return "<name not kept>";
  table.bytes = bytes;
  return table.texts.emplace(text).first->c_str();
}

} // namespace ppl::detail
