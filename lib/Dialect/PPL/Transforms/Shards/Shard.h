#pragma once

// The two parts of --ppl-shard, for a caller that has the data and the other shares at hand.

#include "Model/RowLayout.h"
#include "ppl/Data/Data.h"

#include <functional>

namespace mlir {
class Operation;
} // namespace mlir

namespace ppl::ir {

/// These replace the body of a model. `sample` is as for withKnownRank().
ppl::detail::RowLayout keepRows(mlir::Operation *model, const std::string &plate,
                                const Data &sample);
/// `scoreRows` takes a vector of a zero and then all the shared values, in order. Its result
/// becomes a factor with the name of RowLayout::countKey().
void keepRest(mlir::Operation *model, const std::string &plate, const Data &sample,
              const std::function<Tensor(const Tensor &)> &scoreRows);

} // namespace ppl::ir
