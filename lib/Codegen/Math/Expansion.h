#pragma once

#include "Codegen/Math/InlineMath.h"
#include "Codegen/Math/Real.h"

#include "mlir/IR/Value.h"

namespace ppl::codegen::math {

/// Where the operations of one expansion go.
struct Expansion {
  mlir::OpBuilder &builder;
  mlir::Location location;
  /// The type of a Real: f64 or a vector of it.
  mlir::Type type;
  MathTarget target;

  template <typename Result = Real>
  Result wrap(mlir::Value value) {
    return {this, value.getAsOpaquePointer()};
  }

  mlir::Value unwrap(Real x);
  mlir::Value unwrap(Bits x);
  mlir::Value unwrap(Mask x);
};

} // namespace ppl::codegen::math
