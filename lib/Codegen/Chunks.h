#pragma once

#include "Model/Callees.h"

namespace ppl::codegen {

/// Runs each of `count` chunks once, on at most `threads` threads, or on all for 0. Any thread may
/// call it, also from within a parallel loop.
void runChunks(ppl::detail::ChunkFunction body, const double *prepared, double *scratch,
               const double *inputs, double *outputs, const int64_t *numbers, int64_t count,
               int64_t threads) noexcept;

} // namespace ppl::codegen
