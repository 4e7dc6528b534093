// The only file that uses TBB. ThreadSanitizer cannot see into TBB's library, so this file is not
// instrumented either, and states the order that TBB keeps.
#include "Tensor/Team.h"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>

#ifdef PPL_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

namespace ppl::detail {
namespace {

/// Tells the sanitizer that its scope comes after the releases of one token, and releases another.
class Ordered {
public:
  Ordered(char &after, char &before) : before_(before) { acquire(after); }
  Ordered(const Ordered &) = delete;
  Ordered &operator=(const Ordered &) = delete;
  ~Ordered() { release(before_); }

#ifdef PPL_THREAD_SANITIZER
  static void acquire(char &token) { __tsan_acquire(&token); }
  static void release(char &token) { __tsan_release(&token); }
#else
  static void acquire(char &) {}
  static void release(char &) {}
#endif

private:
  char &before_;
};

/// Calls come after its making and before its end. They have no order among themselves, so their
/// races are still found.
struct Fork {
  Fork() { Ordered::release(start); }
  Fork(const Fork &) = delete;
  Fork &operator=(const Fork &) = delete;
  ~Fork() { Ordered::acquire(end); }

  char start = 0;
  char end = 0;
};

} // namespace

struct Team::Arena : tbb::task_arena {
  using task_arena::task_arena;
};

Team::Team(int64_t threads) {
  const int64_t cores = threads == 1 ? 1 : tbb::info::default_concurrency();
  arena_ =
      std::make_unique<Arena>(static_cast<int>(threads > 0 ? std::min(threads, cores) : cores));
}

Team::~Team() = default;

int64_t Team::size() const { return arena_->max_concurrency(); }

void Team::run(int64_t count, const std::function<void(int64_t)> &body) const {
  if (count <= 1 || size() == 1) {
    for (int64_t i = 0; i < count; ++i)
      body(i);
    return;
  }
  Fork fork;
  const auto call = [&](int64_t i) {
    const Ordered ordered(fork.start, fork.end);
    body(i);
  };
  arena_->execute([&] {
    tbb::task_group_context context(tbb::task_group_context::isolated);
    tbb::parallel_for(int64_t{0}, count, call, tbb::simple_partitioner(), context);
  });
}

} // namespace ppl::detail
