#pragma once

#include "llvm/IR/Function.h"

namespace ppl::detail {

/// Keeps masks in lanes of 64 bits, for a processor with no mask registers. LLVM's code generator
/// does that only for masks that it sees come from a comparison in the same block. It packs any
/// other into narrower lanes, with all that is combined with it, and unpacks the result at each
/// use.
void widenMasks(llvm::Function &function);

} // namespace ppl::detail
