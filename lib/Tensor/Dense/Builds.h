#pragma once

// The kernels on one row-major matrix or chain, in a build for each instruction set. None
// allocates, throws or needs more than 40 kilobytes of stack. No result may overlap an operand.

#include <cstdint>
#include <span>

namespace ppl::detail::dense {

struct Chains;

struct Build {
  void (*multiply)(const double *a, const double *b, double *out, int64_t rows, int64_t inner,
                   int64_t columns);
  /// Returns whether the matrix is positive definite. If not, `lower` is unspecified.
  bool (*factorise)(const double *x, double *lower, int64_t size);
  void (*solve)(const double *lower, const double *b, double *out, int64_t size, int64_t columns,
                bool transpose);
  /// The same two for as many matrices of a batch as gain from having a lane each. They return how
  /// many that is. The last element of a factor is positive only if its matrix is positive
  /// definite.
  int64_t (*factoriseInLanes)(const double *x, double *lower, int64_t batch, int64_t size);
  int64_t (*solveInLanes)(const double *lower, const double *b, double *out, int64_t batch,
                          int64_t size, int64_t columns, bool transpose);
  /// The inverse of L Lᵀ.
  void (*invert)(const double *lower, double *out, int64_t size);
  void (*sweepForward)(const Chains &chains);
  /// The slopes of the sum of the chains' log totals, each times its adjoint.
  void (*sweepBackward)(const Chains &chains, const double *adjoints);
  /// For each z, the sums over n of c[n] zⁿ and of n c[n] zⁿ. The coefficients have a row for each
  /// term, and a column for each z unless they are shared.
  void (*polynomials)(const double *coefficients, const double *z, double *totals, double *moments,
                      int64_t terms, int64_t count, bool isShared);
};

extern const Build baseline, avx2, avx512;

/// The builds that this processor can run, with the fastest last.
std::span<const Build *const> supportedBuilds();

} // namespace ppl::detail::dense
