#pragma once

#include <cstddef>
#include <new>

namespace ppl::detail {

/// This thread's T. When the thread ends it is emptied but not destroyed, since a scope with static
/// storage outlives the thread-local objects of the main thread. An empty T must own no memory.
template <class T>
T &perThread() {
  alignas(T) thread_local std::byte storage[sizeof(T)];
  thread_local T *value = nullptr;
  if (!value) {
    value = new (storage) T();
    thread_local struct Cleaner {
      ~Cleaner() { *value = T(); }
    } cleaner;
  }
  return *value;
}

} // namespace ppl::detail
