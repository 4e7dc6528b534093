#pragma once

// The functions of pplc that generated code may call. Each is defined under the name by which it is
// called, so that the system's linker finds it for an exported library.

#include <cstdint>
#include <span>

namespace ppl::detail {

/// The body of a loop with threads. The other arguments are those of its kernel.
using ChunkFunction = void (*)(const double *prepared, double *scratch, const double *inputs,
                               double *outputs, const int64_t *numbers, int64_t chunk);

struct Callee {
  const char *name;
  void *address;
};

/// All of them. This ppl_run_chunks stays on the caller's thread.
std::span<const Callee> callees();

} // namespace ppl::detail
