#pragma once

#include <unistd.h>

#include <fstream>

namespace ppl::test {

/// Of this process, in bytes.
struct Memory {
  size_t mapped = 0;
  size_t resident = 0;
};

inline Memory memory() {
  Memory pages;
  std::ifstream("/proc/self/statm") >> pages.mapped >> pages.resident;
  return {pages.mapped * getpagesize(), pages.resident * getpagesize()};
}

} // namespace ppl::test
