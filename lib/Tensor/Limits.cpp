#include "Tensor/Limits.h"

#include "ppl/Tensor/Error.h"

#include <fmt/core.h>

#include <sys/mman.h>

namespace ppl::detail {

void Limit::refuse() const {
  throw Error(ErrorKind::TooLarge, fmt::format(fmt::runtime(statement), most));
}

void requireMemory(size_t bytes) {
  constexpr size_t megabyte = size_t{1} << 20;
  bytes += 64 * megabyte;
  // Only a cap on the process, or a kernel that does not overcommit, refuses this.
  void *room = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (room == MAP_FAILED)
    throw Error(ErrorKind::TooLarge,
                fmt::format("the compiler may need {} MB more memory than the process can get; "
                            "raise its limit, or make the model smaller",
                            bytes / megabyte));
  munmap(room, bytes);
}

} // namespace ppl::detail
