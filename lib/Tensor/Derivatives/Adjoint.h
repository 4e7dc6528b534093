#pragma once

// The two passes that take derivatives, and the algebra of adjoints that reverse rules use.

#include "Tensor/Derivatives/Pinning.h"
#include "ppl/Tensor/Reductions.h"
#include "ppl/Tensor/Shaping.h"

namespace ppl::detail::derivatives {

/// What is known of a graph that is part of a larger one, as the body of a loop is.
struct Surroundings {
  /// Those of each tensor that the derivative is taken by.
  std::function<Pins(size_t)> pins = Pins::ofVariable;
  bool isAbsorbed = false;
  /// Nothing that derives from those tensors has a lesser Node::serial.
  uint64_t firstSerial = 0;
};

/// The adjoint of each of `xs`, given those of `ys`.
Adjoints pullBack(const std::vector<Tensor> &ys, const Adjoints &adjoints,
                  const std::vector<Tensor> &xs, const Surroundings &surroundings = {});

/// The tangent of each of `ys`, given those of `xs`. One that is zero throughout may be undefined.
std::vector<Tensor> pushForward(const std::vector<Tensor> &ys, const std::vector<Tensor> &xs,
                                const std::vector<Tensor> &tangents,
                                const Surroundings &surroundings = {});

/// One step of pullBack(): the adjoints that are wanted, in the shapes of the operands.
Adjoints ofOperands(const Backward &backward);

/// Whether a derivative goes from an operand to its node.
bool passesDerivative(const Node &node, size_t operand);

/// Throws the error for a primitive that lacks a derivative.
[[noreturn]] void refuse(const Node &node);

Adjoint add(const Adjoint &a, const Adjoint &b);
/// Sums an adjoint over the axes along which a tensor of this shape was broadcast.
Adjoint sumTo(const Adjoint &adjoint, const Shape &shape);
/// The adjoint of a tensor from those of any number of its slices along one axis, in one step.
Adjoint joinSlices(std::span<const std::pair<Tensor, Adjoint>> slices);

/// 1 for each live element, and 0 for the others.
Tensor liveCounts(const Adjoint &adjoint);
/// Whether any element along some axes is live; undefined if all are.
Tensor anyLive(const Adjoint &adjoint, const Axes &axes);
/// x where `live` is true or undefined, and otherwise zero.
Tensor zeroUnless(const Tensor &live, const Tensor &x);
/// A new value, which is live where the adjoint is and the condition holds.
Adjoint restrictTo(const Adjoint &adjoint, const Tensor &value, const Tensor &condition);
/// The adjoint of a matrix of which only the lower triangle is read.
Adjoint ofLowerTriangle(const Adjoint &adjoint);
/// The same from a symmetric gradient, in which an element below the diagonal also stands for its
/// mirror image.
Adjoint fromSymmetric(const Adjoint &adjoint);

/// Moves the elements of an adjoint about.
template <class View>
Adjoint moved(const Adjoint &adjoint, View view) {
  Tensor live = adjoint.live;
  if (live.defined() && live.rank() > 0)
    live = view(expand(live, adjoint.value.shape()));
  return {view(adjoint.value), live, adjoint.clean};
}

} // namespace ppl::detail::derivatives
