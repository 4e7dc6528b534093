#pragma once

// Counts each thread's allocations. Only one source of a program may include this.

#include <cstdint>
#include <cstdlib>

#ifdef PPL_SANITIZED
#include <sanitizer/allocator_interface.h>
#else
#include <dlfcn.h>
#endif

namespace ppl::test {
inline thread_local int64_t allocations = 0;
} // namespace ppl::test

#ifdef PPL_SANITIZED
// A sanitizer has the allocator, and tells of each call.
[[maybe_unused]] static const int hooks = __sanitizer_install_malloc_and_free_hooks(
    [](const volatile void *, size_t) { ++ppl::test::allocations; }, [](const volatile void *) {});
#else
// Eigen and every operator new end in one of these. They count, and call the C library's own.
#define COUNT_CALLS(name, parameters, arguments)                                                   \
  extern "C" void *name parameters noexcept {                                                      \
    static auto *const next = reinterpret_cast<decltype(&name)>(dlsym(RTLD_NEXT, #name));          \
    ++ppl::test::allocations;                                                                      \
    return next arguments;                                                                         \
  }
COUNT_CALLS(malloc, (size_t size), (size))
COUNT_CALLS(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
#endif
