#pragma once

#include <cstdint>
#include <functional>
#include <memory>

namespace ppl::detail {

/// Threads that share work, the caller's among them. All teams draw on one pool, so together they
/// do not oversubscribe the cores. A caller that waits takes up only its own team's work, and is
/// not cancelled with another's.
class Team {
public:
  /// At most this many threads, and at most one for each core. 0 stands for all the cores.
  explicit Team(int64_t threads = 0);
  Team(const Team &) = delete;
  Team &operator=(const Team &) = delete;
  ~Team();

  int64_t size() const;

  /// Calls `body` with each number below `count`, in any order, and waits. If calls throw, it
  /// throws one of their exceptions. Any number of threads may call it at once.
  void run(int64_t count, const std::function<void(int64_t)> &body) const;

private:
  struct Arena;
  std::unique_ptr<Arena> arena_;
};

} // namespace ppl::detail
