#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace ppl::codegen {

/// Marks a lowered module in which a sequential loop runs in lanes.
constexpr llvm::StringLiteral seriesAttribute = "ppl.has_series";

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Codegen/Passes.h.inc"

} // namespace ppl::codegen
