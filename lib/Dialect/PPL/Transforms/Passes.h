#pragma once

#include "ppl/Data/Data.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace ppl::ir {

#define GEN_PASS_DECL
#include "Dialect/PPL/Transforms/Passes.h.inc"

/// Whether --ppl-enumerate has anything to do.
bool hasEnumeratedSites(mlir::Operation *model);

/// Specialises to data in memory.
std::unique_ptr<mlir::Pass> createSpecialize(Data data);

#define GEN_PASS_REGISTRATION
#include "Dialect/PPL/Transforms/Passes.h.inc"

} // namespace ppl::ir
