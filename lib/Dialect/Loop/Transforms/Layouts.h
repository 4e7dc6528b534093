#pragma once

// Changes to a kernel that let lanes find their elements side by side.

#include "Dialect/Loop/IR/Ops.h"

namespace ppl::loop {

/// The loads and stores of a buffer, each with an address.
using Accesses = llvm::SmallVector<std::pair<mlir::Operation *, Address>>;

/// Nothing for an op that is no load or store.
std::optional<Address> addressOf(mlir::Operation *op);
/// Nothing if some other op uses the buffer.
std::optional<Accesses> accessesOf(mlir::Value buffer);
void assign(const Accesses &accesses);

/// The same accesses to a local in which the axis that has this stride has been made the last.
/// Nothing if there is no such axis, or if an access runs across its ends.
std::optional<Accesses> withAxisLast(Accesses accesses, int64_t stride);

/// Makes one loop of two that do nothing but walk the same rows in order.
void joinRows(KernelOp kernel);

} // namespace ppl::loop
