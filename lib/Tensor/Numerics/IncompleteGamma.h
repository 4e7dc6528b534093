#pragma once

// The tails of Gamma(a, 1), and their derivatives by a. Invalid arguments give NaN.

#include "Tensor/Numerics/SpecialFunctions.h"

namespace ppl::special {

/// log P(X <= x) or log P(X > x).
WithSlope logGammaTail(double a, double x, bool upper);
/// The derivative by a of log x, where x moves so that its tails keep their probabilities.
double logGammaQuantileSlope(double a, double logX);

} // namespace ppl::special
