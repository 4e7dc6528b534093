#include "Dialect/PPL/IR/Ops.h"

#include "Dialect/PPL/IR/Externals.h"
#include "Dialect/PPL/IR/Interpreter.h"
#include "Dialect/PPL/IR/Syntax.h"

#include "mlir/Bytecode/BytecodeImplementation.h"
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

namespace {

/// Bytecode states the format version ahead of its ops, which a later version may lay out anew.
struct BytecodeVersion : mlir::BytecodeDialectInterface {
  explicit BytecodeVersion(mlir::Dialect *dialect) : BytecodeDialectInterface(dialect) {}

  void writeVersion(mlir::DialectBytecodeWriter &writer) const override {
    writer.writeSignedVarInt(ModelOp::currentVersion);
  }
  std::unique_ptr<mlir::DialectVersion>
  readVersion(mlir::DialectBytecodeReader &reader) const override {
    int64_t version = 0;
    if (failed(reader.readSignedVarInt(version)) ||
        failed(verifyVersion(version, [&] { return reader.emitError("the bytecode "); })))
      return nullptr;
    return std::make_unique<mlir::DialectVersion>();
  }
};

} // namespace

void PPLDialect::initialize() {
  addInterfaces<BytecodeVersion, Externals>();
  addTypes<
#define GET_TYPEDEF_LIST
#include "Dialect/PPL/IR/Types.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "Dialect/PPL/IR/Ops.cpp.inc"
      >();
}

mlir::LogicalResult ModelOp::verify() {
  return verifyVersion(getVersionAttr().getInt(), [&] { return emitOpError(); });
}

// Shapes, families and names are verified by running the model on abstract tensors, so each rule is
// the one that the eager library applies.
mlir::LogicalResult ModelOp::verifyRegions() {
  ModelVisitor nothing;
  return reportErrors(*this, [&] { interpret(*this, nothing); });
}

mlir::LogicalResult PlateOp::verify() {
  if (getStaticSize().size() != 1)
    return emitOpError("needs one size");
  if (getDim().has_value() == getIteration().has_value())
    return emitOpError("needs either a dim, such as dim -1, or an iteration");
  if (getIteration() && getIterationAttr().getInt() < 1)
    return emitOpError("counts its iterations from 1");
  return mlir::success();
}

mlir::LogicalResult SampleOp::verify() {
  if (getObserved() && getReplayed())
    return emitOpError("cannot be both observed and replayed");
  if ((getExact() || getTrusted()) && !getObserved() && !getReplayed())
    return emitOpError("can be exact or trusted only if it is observed or replayed");
  return mlir::success();
}

} // namespace ppl::ir
