#pragma once

// The kernels on one row-major matrix or chain, in a build for each instruction set. None
// allocates, throws or needs more than a few kilobytes of stack. No result may overlap an operand.

#include <cstdint>
#include <span>

namespace ppl::detail::dense {

/// One chain of arrays::chainSweep().
struct Sweep {
  struct Table {
    const double *log;
    const double *gate;
    const double *weight;
    /// The derivative of the log total by each gate.
    double *slope;
  };

  Table emissions;
  Table transitions;
  double *work;
  int64_t states;
  int64_t steps;
  int64_t transitionSteps;
};

struct Build {
  void (*multiply)(const double *a, const double *b, double *out, int64_t rows, int64_t inner,
                   int64_t columns);
  /// Returns whether the matrix is positive definite. If not, `lower` is unspecified.
  bool (*factorise)(const double *x, double *lower, int64_t size);
  void (*solve)(const double *lower, const double *b, double *out, int64_t size, int64_t columns,
                bool transpose);
  /// The inverse of L Lᵀ.
  void (*invert)(const double *lower, double *out, int64_t size);
  /// Returns whether linear space was exact to rounding. If not, the results are unspecified.
  bool (*sweep)(const Sweep &chain, double &logTotal);
};

extern const Build baseline, avx2, avx512;

/// The builds that this processor can run, with the fastest last.
std::span<const Build *const> supportedBuilds();

} // namespace ppl::detail::dense
