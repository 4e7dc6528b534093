#pragma once

#include "Tensor/Graph/Primitive.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::ir {

/// An index that has been through a gather, which makes one that is out of range an error.
/// Arithmetic or a comparison on the index alone would hide that.
inline Tensor checkedIndex(const Tensor &index, int64_t size) {
  using namespace ppl::detail;
  return apply(Op::Gather, {withRank(arange(size), index.rank()), index}, {index.rank() - 1});
}

} // namespace ppl::ir
