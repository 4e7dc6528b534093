#include "Tensor/Random/Philox.h"

#include <boost/random/uniform_int_distribution.hpp>

#include <algorithm>
#include <bit>
#include <vector>

namespace ppl::detail {

void drawDistinct(Philox &engine, int64_t bound, std::span<int64_t> indices) {
  // The first steps of a Fisher-Yates shuffle. The entries that it has moved are in an open hash
  // table, which the thread keeps, so that an optimiser's step allocates nothing.
  struct Slot {
    int64_t position = -1;
    int64_t value = 0;
  };
  thread_local std::vector<Slot> table;
  table.assign(std::bit_ceil(4 * indices.size() + 1), {});
  auto entry = [mask = table.size() - 1, slots = table.data()](int64_t position) -> int64_t & {
    size_t at = position & mask;
    while (slots[at].position >= 0 && slots[at].position != position)
      at = (at * 5 + 1) & mask;
    if (slots[at].position < 0)
      slots[at] = {position, position};
    return slots[at].value;
  };
  for (int64_t i = 0; i < std::ssize(indices); ++i) {
    const int64_t j = boost::random::uniform_int_distribution<int64_t>(i, bound - 1)(engine);
    std::swap(entry(i), entry(j));
    indices[i] = entry(i);
  }
}

} // namespace ppl::detail
