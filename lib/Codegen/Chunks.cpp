#include "Codegen/Chunks.h"

#include "Tensor/HandOff.h"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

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
  // In an arena of its own, a caller that waits cannot pick up a task of an outer loop, such as
  // another chain. Nor can it be cancelled with that loop. It is never destroyed, since a
  // thread may evaluate while the process exits.
  static auto &arena = *new tbb::task_arena();
  ppl::detail::HandOff share(work);
  ppl::detail::HandOff all([&] {
    int64_t most = std::min<int64_t>(count, arena.max_concurrency());
    tbb::task_group_context context(tbb::task_group_context::isolated);
    tbb::parallel_for(int64_t{0}, threads > 0 ? std::min(threads, most) : most, share.task(),
                      tbb::simple_partitioner(), context);
  });
  arena.execute(all.task());
}

} // namespace ppl::codegen
