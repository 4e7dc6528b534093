#include "Dialect/PPL/IR/Ops.h"

#include "Dialect/PPL/IR/Interpreter.h"
#include "Dialect/PPL/IR/Syntax.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include "Dialect/PPL/IR/Dialect.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "Dialect/PPL/IR/Types.cpp.inc"

#define GET_OP_CLASSES
#include "Dialect/PPL/IR/Ops.cpp.inc"

namespace ppl::ir {

void PPLDialect::initialize() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "Dialect/PPL/IR/Types.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "Dialect/PPL/IR/Ops.cpp.inc"
      >();
}

// Shapes, families and names are verified by running the model on abstract tensors, so each rule is
// the one that the eager library applies.
mlir::LogicalResult ModelOp::verifyRegions() {
  if (getVersion() < 1 || getVersion() > currentVersion)
    return emitOpError("has an unknown format version");
  ModelVisitor nothing;
  return reportErrors(*this, [&] { interpret(*this, nothing); });
}

mlir::LogicalResult PlateOp::verify() {
  if (getStaticSize().size() != 1)
    return emitOpError("needs one size");
  if (getDim().has_value() == getIteration().has_value())
    return emitOpError("needs either a dim or an iteration");
  return mlir::success();
}

mlir::LogicalResult SampleOp::verify() {
  if (getObserved() && getReplayed())
    return emitOpError("cannot be both observed and replayed");
  return mlir::success();
}

} // namespace ppl::ir
