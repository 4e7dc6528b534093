#include "JIT/Entries.h"

#include "Tensor/Recording.h"
#include "ppl/Tensor/Grad.h"

#include <algorithm>

namespace ppl::detail {

std::map<std::string, Tensor> entriesOf(const Data &data) {
  std::map<std::string, Tensor> entries;
  for (const std::string &key : data.keys())
    entries[key] = data[key];
  return entries;
}

bool hasKeys(const Data &data, const std::vector<std::string> &keys) {
  return data.size() == keys.size() &&
         std::ranges::all_of(keys, [&](const std::string &key) { return data.contains(key); });
}

const Data &revealed(const Data &data) {
  if (Recording::current())
    for (const std::string &key : data.keys())
      constant(data.given(key));
  return data;
}

} // namespace ppl::detail
