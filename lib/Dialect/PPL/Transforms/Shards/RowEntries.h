#pragma once

#include "Dialect/PPL/IR/Statements.h"
#include "Model/RowLayout.h"
#include "ppl/Data/Data.h"

namespace mlir {
class Operation;
} // namespace mlir

namespace ppl::ir {

/// Finds the axes of entries that the model's shape rules take to have the size of a plate. Throws
/// unless that size is the data's to choose. `sample` is as for withKnownRank().
ppl::detail::RowEntries findRowEntries(mlir::Operation *model, const std::string &plate,
                                       const Data &sample);

[[noreturn]] void refusePlate(const std::string &plate, std::string_view cause,
                              Location location = {});

/// Whether a node is x[arange(n)], as the indices of a plate give.
bool picksInOrder(const ppl::detail::Node &node);

/// The type of an entry, with the rank that it has in `sample` if the model leaves that open.
DataType withKnownRank(const std::string &key, DataType type, const Data &sample);

} // namespace ppl::ir
