#pragma once

#include <string>
#include <vector>

namespace ppl::detail {

/// An extension of x86-64.
struct CpuFeature {
  /// In LLVM's spelling, such as "avx2".
  std::string name;
  /// Whether this processor has it, and the operating system saves its registers.
  bool isUsable;
};

/// The extensions that exported code may use. It gets no others, so it can test for all that it
/// needs. There are none on another architecture.
std::vector<CpuFeature> cpuFeatures();

} // namespace ppl::detail
