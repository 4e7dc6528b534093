#pragma once

#include "Dialect/PPL/IR/Conversions.h"
#include "Dialect/PPL/IR/Statements.h"

namespace ppl::ir {

/// Lifts a `ppl.model` to tensors: runs its ops in order on abstract ones, and shows the visitor
/// each statement. This is what the ops mean. Throws an Error at the first op that is at fault.
/// It stops before `end`, if that is given.
void interpret(mlir::Operation *model, ModelVisitor &visitor, mlir::Operation *end = nullptr);

} // namespace ppl::ir
