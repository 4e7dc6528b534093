#pragma once

#include "Dialect/PPL/IR/Dialect.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#define GET_TYPEDEF_CLASSES
#include "Dialect/PPL/IR/Types.h.inc"

#define GET_OP_CLASSES
#include "Dialect/PPL/IR/Ops.h.inc"
