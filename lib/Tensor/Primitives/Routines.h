#pragma once

// Functions of numbers that need a loop. Compiled code calls the very code that eager tensors run.

#include "Tensor/Graph/Node.h"

namespace ppl::detail {

/// The attribute of an Op::Routine. IR files hold these numbers, so a new one goes last.
enum class Routine : uint8_t {
  Atan,
  /// (log p): the x with Φ(x) = p.
  NormalQuantile,
  /// (x): log I₀(x) - x, and its derivative.
  LogScaledBessel,
  LogScaledBesselSlope,
  /// (a, x): the logarithms of the two tails of Gamma(a, 1), and their derivatives by a.
  LogGammaCdf,
  LogGammaSurvival,
  LogGammaCdfSlope,
  LogGammaSurvivalSlope,
  // Draws, whose last operand is a uniform number. See Samplers.h.
  LogGammaDraw,
  /// (a, log x): the derivative by a of a draw of log x, with its quantile held fixed.
  LogGammaDrawSlope,
  PoissonDraw,
  BinomialDraw,
  VonMisesDraw,
};

/// The operands broadcast together. A gradient that has no rule throws ErrorKind::Unsupported.
Tensor call(Routine routine, std::vector<Tensor> operands);

namespace arrays {
/// Applies a routine to each element, with one array for each of its operands.
void routine1(const double *a, double *out, int64_t count, int64_t which);
void routine2(const double *a, const double *b, double *out, int64_t count, int64_t which);
void routine3(const double *a, const double *b, const double *c, double *out, int64_t count,
              int64_t which);
} // namespace arrays

namespace shapes {
void routine(Node &node);
} // namespace shapes

namespace kernels {
void routine(Node &node);
} // namespace kernels

namespace derivatives {
Adjoint routine(const Tensor &result, const Adjoint &adjoint, size_t operand);
} // namespace derivatives

} // namespace ppl::detail
