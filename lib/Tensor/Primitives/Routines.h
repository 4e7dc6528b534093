#pragma once

// Elementwise functions that need a loop for each element, so that they have no inline form.
// Compiled code calls the very code that eager tensors run.

#include "Tensor/Graph/Node.h"

namespace ppl::detail {

struct Routine {
  /// (log p): the x with Φ(x) = p.
  static const Op NormalQuantile;
  /// (x): log I₀(x) - x, and its derivative.
  static const Op LogScaledBessel, LogScaledBesselSlope;
  /// (a, x): the logarithms of the two tails of Gamma(a, 1), and their derivatives by a.
  static const Op LogGammaCdf, LogGammaSurvival, LogGammaCdfSlope, LogGammaSurvivalSlope;
  /// (a, b, logit x): log P(X <= x) for Beta(a, b), and its derivatives by a and b.
  static const Op LogBetaCdf, LogBetaCdfByA, LogBetaCdfByB;
  /// Draws, whose last operand is a uniform number. See Samplers.h.
  static const Op LogGammaDraw, PoissonDraw, BinomialDraw, VonMisesDraw;
  /// (a, log x): the derivative by a of a draw of log x, with its quantile held fixed.
  static const Op LogGammaDrawSlope;
};

/// An elementwise function of reals, on operands of any dtype.
Tensor call(Op function, std::vector<Tensor> operands);

} // namespace ppl::detail
