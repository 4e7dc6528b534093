#pragma once

// The memory plan of a kernel for data of open lengths, some of whose numbers are formulas.

#include "Model/Abi.h"
#include "ppl/Data/Data.h"

namespace ppl::detail {

struct OpenNumber {
  /// In numbersOf() the plan.
  size_t position = 0;
  /// A real scalar, which cannot wrap round, in terms of the entries that hold the lengths.
  Tensor value;
};

/// Every size, offset and stride of a plan, and its table.
std::vector<int64_t *> numbersOf(MemoryPlan &plan);

/// The plan for the lengths in some data.
MemoryPlan resolve(MemoryPlan plan, std::span<const OpenNumber> open, const Data &lengths);

} // namespace ppl::detail
