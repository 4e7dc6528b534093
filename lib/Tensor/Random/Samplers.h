#pragma once

// Rejection samplers as pure functions. The bits of `noise`, a uniform number, seed a stream of
// their own, which gives a draw as many numbers as it needs. An invalid parameter gives NaN.

namespace ppl::detail::samplers {

/// The logarithm of a Gamma(concentration, 1) draw, which is finite where the draw would underflow.
double logGamma(double concentration, double noise);
double poisson(double rate, double noise);
double binomial(double count, double probability, double noise);
/// About zero, from -π to π.
double vonMises(double concentration, double noise);

} // namespace ppl::detail::samplers
