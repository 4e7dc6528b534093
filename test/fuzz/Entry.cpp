#include "Fuzz.h"

#include "ppl/Tensor/Error.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <sstream>

std::string ppl::test::fileOf(std::string_view bytes) {
  static const int file = memfd_create("input", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, bytes.data(), bytes.size(), 0) != std::ssize(bytes))
    throw std::system_error(errno, std::generic_category());
  return "/proc/self/fd/" + std::to_string(file);
}

extern "C" int LLVMFuzzerTestOneInput(const char *bytes, size_t size) {
  try {
    ppl::test::fuzz({bytes, size});
  } catch (const ppl::Error &error) {
    // A pass turns any exception into an Error, but these are faults of pplc and not of the input.
    for (const char *sign : {"LLVM cannot compile", "a pass has failed", "internal error"})
      if (error.cause().starts_with(sign))
        throw;
  }
  return 0;
}

#ifdef PPL_REPLAY
int main(int argc, char **argv) {
  for (int i = 1; i < argc; ++i) {
    std::fprintf(stderr, "Running: %s\n", argv[i]);
    std::ostringstream bytes;
    bytes << std::ifstream(argv[i], std::ios::binary).rdbuf();
    LLVMFuzzerTestOneInput(bytes.view().data(), bytes.view().size());
  }
}
#endif
