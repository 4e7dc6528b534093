#pragma once

#include "ppl/JIT/CompiledModel.h"

namespace ppl {

struct ExportOptions {
  /// The oldest processor that is to run the library, as LLVM and clang's -march name it, such as
  /// "x86-64-v4" or "znver3", or "native" for this one. The default has AVX2 and FMA. Another name
  /// is an ErrorKind::BadUsage.
  std::string cpu = "x86-64-v3";
  /// Gives each observed site `y` the generated quantities `y_rep` and `y_log_lik`.
  bool generated = true;
};

struct ExportReport {
  /// Each names a length that other data cannot change, or another bound on them, and why, as in
  /// "the length of axis 0 of 'x' must stay 4, since ...". Later releases may improve the words.
  std::vector<std::string> limits;
};

/// Writes a shared library that implements BridgeStan's C interface for the model's program(), and
/// needs only the C library at run time. It holds none of the model's data(), and is given data
/// when it is constructed. That may have other lengths, but the code is fastest for data like this.
/// Of the model's options, `freeParams`, `fuse` and `reduceData` carry over.
///
/// A file at `path` is replaced in one step, or left as it was. The system's C++ compiler does the
/// linking: without one this is an ErrorKind::Unsupported, and a file that cannot be linked or
/// written is an ErrorKind::BadOutput.
ExportReport exportLibrary(const CompiledModel &model, const std::filesystem::path &path,
                           const ExportOptions &options = {});

} // namespace ppl
