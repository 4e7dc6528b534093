#pragma once

// What the library knows about its own constraints.

#include "ppl/Distributions/Constraint.h"

namespace ppl::detail {

/// A range of reals. An undefined bound is infinite.
struct Bounds {
  Tensor lower;
  Tensor upper;
  /// Whether the bound of a half-line is left out.
  bool open = false;
  /// Whether any element of a defined bound may be infinite, which its bijection must then test.
  bool mayBeInfinite = false;
};

/// The bounds of a built-in range of reals, or nothing for any other constraint.
std::optional<Bounds> boundsOf(const Constraint &constraint);
Constraint rangeOf(const Bounds &bounds);
/// The numbers from `bound` on, upwards where `direction` is positive and downwards elsewhere. It
/// is the support of a half-line under a scale whose sign is not yet known.
Constraint halfLine(const Tensor &bound, const Tensor &direction);

struct Ray {
  Tensor bound;
  Tensor direction;
  bool open = false;
};
/// The form of a halfLine() or of a range with one bound, or nothing for any other constraint.
std::optional<Ray> halfLineOf(const Constraint &constraint);

/// Both bounds of a set of numbers, which are infinite where none is known.
Bounds extentOf(const Constraint &constraint);

/// The support of a law on the reals that gives some single values a probability. It has no
/// bijection, since no sampler of densities could reach those.
Constraint withAtoms(const Constraint &base);
bool hasAtoms(const Constraint &constraint);

/// Vectors of nonnegative whole numbers with a given sum, and those with the sum 1.
Constraint countsSummingTo(const Tensor &totalCount);
extern const Constraint oneHot;

/// The constraint inside any independent().
Constraint coreOf(const Constraint &constraint);
inline bool sameRule(const Constraint &a, const Constraint &b) { return &a.rule() == &b.rule(); }
/// Whether the set is all arrays of reals.
inline bool isUnconstrained(const Constraint &constraint) {
  return sameRule(coreOf(constraint), real);
}

/// The shape to which the bounds of a constraint on numbers, or on arrays of them, broadcast.
Shape parameterShapeOf(const Constraint &constraint);

/// Whether each matrix is symmetric and has `factor`, its cholesky(), as a valid factor.
Tensor isPositiveDefinite(const Tensor &matrix, const Tensor &factor);

} // namespace ppl::detail
