#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ppl::codegen {

/// The processor that code is generated for.
struct Target {
  /// This machine, using vectors of `width` doubles, or its widest for 0. Below 8 the code has no
  /// AVX-512 in it, and is what an AVX2 machine would run.
  static Target host(int width = 0);
  /// Any machine that has those cpuFeatures() which the named processor has, or this one for
  /// "native". The code is tuned for that processor.
  static Target portable(const std::string &name);

  std::string cpu;
  /// The processor to tune for, if it is another.
  std::string tuning;
  /// Sorted, and in LLVM's spelling, such as "+avx2".
  std::vector<std::string> features;
  int64_t width = 1;
  bool avx512 = false;
};

} // namespace ppl::codegen
