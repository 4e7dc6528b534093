#pragma once

// The scalar functions that the C library lacks. Eager tensors use them, and compiled code calls
// them for rare arguments.

#include <cstdint>

namespace ppl::special {

double sigmoid(double x);
double softplus(double x);
/// Unlike std::lgamma, this is safe to call from many threads.
double lgamma(double x);
double digamma(double x);
/// The derivative of digamma of an order of at least 1.
double polygamma(int64_t order, double x);
/// log Φ(x), and its derivative φ(x) / Φ(x).
double logNdtr(double x);
double logNdtrSlope(double x);
double inverseLogNdtr(double logarithm);

struct WithSlope {
  double value;
  double slope;
};
/// log I₀(x) - x, for x >= 0.
WithSlope logScaledBessel(double x);

} // namespace ppl::special
