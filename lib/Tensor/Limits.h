#pragma once

// Every limit on the size of a model or its input. docs/limits.md states them.

#include <cstddef>
#include <cstdint>

namespace ppl::detail {

struct Limit {
  /// Throws ErrorKind::TooLarge if the count is past the limit.
  void enforce(int64_t count) const {
    if (count > most)
      refuse();
  }
  [[noreturn]] void refuse() const;

  int64_t most;
  /// The error, with {} for the number.
  const char *statement;
};

namespace limits {

// Depths. Most bound a recursion, and so the stack.
inline constexpr Limit nesting{256, "the text is nested more than {} deep"};
inline constexpr Limit handlers{
    1000, "handlers nest at most {} deep; look for a recursion that does not end, or for a loop "
          "that wraps a model again and again"};
inline constexpr Limit scans{16, "scans nest at most {} deep"};
inline constexpr Limit plates{64, "vectorised plates take the dims from -{} to -1"};
inline constexpr Limit wrapping{1000, "distributions and supports nest at most {} deep"};
/// One that is used twice counts twice, since it is also evaluated twice.
inline constexpr Limit parts{wrapping.most, "a distribution is made of at most {} distributions; "
                                            "choose among the parameters with where() instead"};

// Tensors.
inline constexpr Limit rank{128, "a tensor has at most {} axes"};
/// Of one that is in memory, or is a latent: 32 GiB.
inline constexpr int64_t storedElements = int64_t{1} << 32;
/// Of one that compiled code may never store. Offsets into a few such cannot overflow.
inline constexpr int64_t abstractElements = int64_t{1} << 40;

// Models. Each of these is reached in less than 2 GB.
inline constexpr Limit traceNodes{
    int64_t{1} << 20, "a trace holds at most {} sites; use a vectorised plate or, in a compiled "
                      "model, a scan in place of a C++ loop"};
inline constexpr Limit operations{
    int64_t{1} << 21, "a compiled model has at most {} operations; use a vectorised plate or a "
                      "scan in place of a C++ loop"};
/// The elements that elimination puts in one table.
inline constexpr int64_t tableElements = int64_t{1} << 28;

} // namespace limits

/// Throws ErrorKind::TooLarge unless the process could take this many bytes more, and a margin.
/// MLIR and LLVM abort if an allocation fails, so this comes before their work. It takes nothing.
void requireMemory(size_t bytes);

} // namespace ppl::detail
