#pragma once

// The special functions as straight-line arithmetic, so that loops over them vectorise.

#include <cstdint>

namespace mlir {
class Location;
class OpBuilder;
class Value;
class ValueRange;
} // namespace mlir

namespace ppl::codegen {

enum class MathFunction {
  Exp,
  Expm1,
  Log,
  Log1p,
  Sigmoid,
  Softplus,
  Tanh,
  Sin,
  Cos,
  Erf,
  Erfc,
  LogNdtr,
  LogNdtrSlope,
  Lgamma,
  Digamma,
  Polygamma,
  Pow
};

/// What an expansion may assume of the processor, beyond fused multiply-add.
struct MathTarget {
  /// AVX-512 F, DQ and VL.
  bool avx512 = false;
};

/// Emits `function` of `operands` at the insertion point, which is in a function in a module.
/// There is one operand, or a base and an exponent for Pow, of type f64 or vector<Nxf64> with N a
/// power of two. `order` is Polygamma's.
///
/// Related functions of one operand (softplus and sigmoid, lgamma and digamma, logNdtr and its
/// slope) emit their common part identically, for CSE to merge. Sin, Cos, Lgamma and Digamma
/// call a runtime symbol for rare arguments, and Polygamma always does; the others never branch.
///
/// The ops are from the arith, func, llvm, math, scf and vector dialects, which must be loaded.
/// Their rounding steps are deliberate, so they must not be given fast-math flags.
mlir::Value expandMath(mlir::OpBuilder &builder, mlir::Location location, MathFunction function,
                       mlir::ValueRange operands, MathTarget target, int64_t order = 0);

} // namespace ppl::codegen
