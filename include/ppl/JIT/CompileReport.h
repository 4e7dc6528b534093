#pragma once

#include "ppl/Tensor/Remark.h"

#include <cstdint>
#include <vector>

namespace ppl {

/// Where machine code came from.
enum class CodeOrigin : uint8_t {
  /// LLVM made it.
  Compiled,
  /// It was read from the cache on disk.
  Loaded,
  /// This process had it already.
  Shared,
};

/// What one compile() or bind() had to do, and the wall time of each step. A step that was not
/// needed has exactly zero seconds.
struct CompileReport {
  /// Checking the data, and doing the work that depends on it alone.
  double bindSeconds = 0;
  CodeOrigin code = CodeOrigin::Shared;
  /// Finding the machine code, and loading it or running LLVM.
  double codeSeconds = 0;
  /// The passes from sites to vector loops.
  double passSeconds = 0;
  /// Where the code is slower than it might be, and why. They hold for reused code too.
  std::vector<Remark> remarks = {};
  /// Running the C++ model, and lowering its trace.
  double traceSeconds = 0;
};

} // namespace ppl
