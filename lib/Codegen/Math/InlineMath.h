#pragma once

// The special functions as straight-line arithmetic, so that loops over them vectorise.

namespace mlir {
class Operation;
} // namespace mlir

namespace ppl::codegen {

/// What an expansion may assume of the processor, beyond fused multiply-add.
struct MathTarget {
  /// AVX-512 F, DQ and VL.
  bool avx512 = false;
};

/// Replaces an op on f64 or on vector<Nxf64> by its inline form. If it is a
/// primitive with neither that nor an instruction of its own, it becomes a call for each lane.
/// Anything else stays. The op must be in a function in a module.
///
/// Related functions of one operand (softplus and sigmoid, lgamma and digamma, logNdtr and its
/// slope) emit their common part identically, for CSE to merge. sin, cos, lgamma and digamma make
/// the call for rare arguments; the others never branch.
///
/// The ops are from the arith, func, llvm, math, scf and vector dialects, which must be loaded.
/// Their rounding steps are deliberate, so they must not be given fast-math flags.
void expandMath(mlir::Operation *op, MathTarget target);

} // namespace ppl::codegen
