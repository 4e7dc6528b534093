#pragma once

// The ways in which primitives pass on what is pinned. See Pinning.h.

#include "Tensor/Derivatives/Pinning.h"

namespace ppl::detail {

struct PinRule {
  /// The pins of a node, from those of its operands.
  Pins (*of)(const Node &, Pinning &);
  /// Where the slope by an operand may fail to be finite because something is pinned. Null if all
  /// slopes are finite wherever the result is a number.
  Doubt (*steepness)(const Tensor &result, size_t operand, bool isAbsorbed, Pinning &) = nullptr;
  /// Whether it may turn an infinite operand into a finite result, as exp does. Null if never.
  bool (*absorbs)(const Node &, size_t operand) = nullptr;
};

namespace pins {

/// For an elementwise primitive of which nothing is known, and for any other.
extern const PinRule anyFunction, anyKernel;

// Functions of one number, by how they behave.

/// Positive, and infinite or zero only at an infinity. Its slope grows without bound, or not.
extern const PinRule likeExp, likeSoftplus;
/// Positive and bounded, with a bounded slope, and zero only at an infinity.
extern const PinRule likeSigmoid;
/// Zero only at zero. It and its slope grow without bound, or are bounded.
extern const PinRule likeExpm1, likeTanh;
/// Bounded, with a bounded slope, and with zeros anywhere.
extern const PinRule likeSin;
/// Infinite at zero and at an infinity.
extern const PinRule poleAtZero;

/// Shows each element of its first operand in its place, or in another one.
extern const PinRule same, move;
/// Sums elements of its first operand.
extern const PinRule total;
/// Runs its Body again and again on the results.
extern const PinRule loop;

// Those of one primitive each.
extern const PinRule add, multiply, multiplyOrZero, divide, power, negate, absolute, root, floor,
    logarithm, log1p, logNdtr, logNdtrSlope, lgamma, choose, detach, assemble, scatter, product,
    matmul, chain;

} // namespace pins
} // namespace ppl::detail
