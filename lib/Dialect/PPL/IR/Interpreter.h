#pragma once

#include "Dialect/PPL/IR/Conversions.h"
#include "Dialect/PPL/IR/Statements.h"

namespace ppl::ir {

/// Lifts a `ppl.model` to tensors: runs its ops in order on abstract ones, and shows the visitor
/// each statement. This is what the ops mean. Throws an Error at the first op that is at fault.
/// It stops before `end`, if that is given.
void interpret(mlir::Operation *model, ModelVisitor &visitor, mlir::Operation *end = nullptr);

/// Runs a `ppl.model` as a C++ model runs: on the tensors that the visitor gives, and with
/// ppl::scan for each loop. The visitor sees every step's statements, and makes each site's result.
void execute(mlir::Operation *model, ModelVisitor &visitor);

} // namespace ppl::ir
