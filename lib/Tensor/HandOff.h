#pragma once

#include <utility>

#ifdef PPL_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

namespace ppl::detail {

/// Work that TBB runs on other threads. TBB's library is not instrumented, so this tells
/// ThreadSanitizer the order that it keeps: each call of task() comes after the making of this, and
/// before its end. The calls have no order among themselves, so their races are still found.
template <class Body>
class HandOff {
public:
  explicit HandOff(Body body) : body_(std::move(body)) { release(start_); }
  HandOff(const HandOff &) = delete;
  HandOff &operator=(const HandOff &) = delete;
  ~HandOff() { acquire(end_); }

  auto task() { return Task{this}; }

private:
  struct Task {
    /// TBB copies a task and its arguments out of the sanitizer's sight.
    template <class... Arguments>
    [[gnu::no_sanitize_thread]] void operator()(Arguments... arguments) const {
      const Running running(*work);
      work->body_(arguments...);
    }

    HandOff *work;
  };

  struct Running {
    explicit Running(HandOff &work) : work(work) { acquire(work.start_); }
    ~Running() { release(work.end_); }

    HandOff &work;
  };

#ifdef PPL_THREAD_SANITIZER
  static void acquire(char &token) { __tsan_acquire(&token); }
  static void release(char &token) { __tsan_release(&token); }
#else
  static void acquire(char &) {}
  static void release(char &) {}
#endif

  Body body_;
  char start_ = 0;
  char end_ = 0;
};

} // namespace ppl::detail
