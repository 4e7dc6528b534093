#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace ppl::loop {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Dialect/Loop/Transforms/Passes.h.inc"

} // namespace ppl::loop
