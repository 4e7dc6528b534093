#include "Codegen/Chunks.h"

#include "Tensor/Team.h"

#include <algorithm>
#include <atomic>

namespace ppl::codegen {

void runChunks(ppl::detail::ChunkFunction body, const double *prepared, double *scratch,
               const double *inputs, double *outputs, const int64_t *numbers, int64_t count,
               int64_t threads) noexcept {
  // Each thread takes the next chunk that is left, so one that wakes late delays nothing.
  std::atomic<int64_t> next = 0;
  auto work = [&](int64_t) {
    for (int64_t chunk = next++; chunk < count; chunk = next++)
      body(prepared, scratch, inputs, outputs, numbers, chunk);
  };
  if (threads == 1)
    return work(0);
  // The team is never destroyed, since a thread may evaluate while the process exits.
  static const auto &team = *new ppl::detail::Team();
  team.run(std::min({count, team.size(), threads > 0 ? threads : count}), std::ref(work));
}

} // namespace ppl::codegen
