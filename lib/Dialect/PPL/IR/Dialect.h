#pragma once

#include "ppl/Tensor/Error.h"

#include "mlir/IR/Dialect.h"

#include <optional>

#include "Dialect/PPL/IR/Dialect.h.inc"
