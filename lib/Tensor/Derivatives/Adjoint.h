#pragma once

// The Primitive::derivative of each primitive whose rule is more than a line, and the algebra of
// adjoints.

#include "Tensor/Derivatives/Pinning.h"

namespace ppl::detail::derivatives {

using Rule = Adjoint(const Tensor &result, const Adjoint &adjoint, size_t operand);

Rule passThrough, negate, sub, where, mulOrZero;
Rule reshape, transpose, slice, assemble, gather, scatterAdd;
Rule sum, prod, max, cumsum;
Rule matmul, cholesky, solveTriangular, choleskyInverse, logDet, inverseForm;
/// Throws ErrorKind::Unsupported, naming the primitive.
Rule unknown;

/// The adjoints of all operands at once, since they share one loop backwards. See
/// Pinning::derivative().
std::vector<std::optional<Adjoint>> recurrence(const Tensor &result, const Adjoint &adjoint,
                                               Pinning &pinning, bool isAbsorbed);

/// What is known of a graph that is part of a larger one, as the body of a loop is.
struct Surroundings {
  /// Those of each tensor that the gradient is taken by.
  std::function<Pins(size_t)> pins = Pins::ofVariable;
  bool isAbsorbed = false;
};

/// The adjoint of each of `xs`, given that of y. There is none for one that y does not derive from.
std::vector<std::optional<Adjoint>> pullBack(const Tensor &y, const Adjoint &adjoint,
                                             const std::vector<Tensor> &xs,
                                             const Surroundings &surroundings = {});

Adjoint add(const Adjoint &a, const Adjoint &b);
/// Sums an adjoint over the axes along which a tensor of this shape was broadcast.
Adjoint sumTo(const Adjoint &adjoint, const Shape &shape);
/// The adjoint of a tensor from those of any number of its slices along one axis, in one step.
Adjoint joinSlices(std::span<const std::pair<Tensor, Adjoint>> slices);

} // namespace ppl::detail::derivatives
