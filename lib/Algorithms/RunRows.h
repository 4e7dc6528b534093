#pragma once

#include "JIT/Functions/Procedure.h"
#include "ppl/Inference/Progress.h"

#include <stop_token>

namespace ppl::detail {

struct RowOptions {
  /// Each chain has other noise.
  int chain = 0;
  ProgressCallback progress;
  uint64_t seed = 0;
  std::stop_token stopToken;
  int threads = 0;
};

/// Calls a procedure `count` times, each with its own noise and with one row of each of the
/// `arguments`. Gives each result with the calls as its first axis: after a stop, the first ones.
Data runRows(const Procedure &procedure, const Data &arguments, int64_t count,
             const RowOptions &options);

} // namespace ppl::detail
