#pragma once

// Loops on tensors. A loop is written once, for one step, in placeholders for the step's index and
// for its carries. StepStacker turns that into tensors with an axis of steps, in which only the
// cycles through a carry are left as a loop, Op::Recurrence. All other work runs on whole arrays.

#include "Tensor/Graph/Batching.h"

namespace ppl::detail {

/// One step of an Op::Recurrence. `next` is computed from the placeholders and from literals alone.
struct Body {
  /// The operand for which inputs[0] stands.
  static constexpr size_t firstInput = 2;

  Tensor carry;
  std::vector<Tensor> inputs;
  Tensor next;
};

/// A placeholder for the index of a step, and for any other value that has one in each step.
Tensor makeStepIndex();
Tensor makeStepValue(DType dtype, const Shape &shape);

/// What one step hands to the next. The three have one dtype and one shape.
struct Carry {
  /// A placeholder for `init` in the first step, and later for the last step's `next`.
  Tensor previous;
  Tensor init;
  Tensor next;
};

struct Loop {
  Size length;
  Tensor index;
  std::vector<Carry> carries;
  /// Starts at the last index.
  bool backwards = false;
};

/// Gives tensors of one step of a loop a first axis, of all its steps. As a rewriter it leaves
/// alone those that are the same in each. Sizes must be static if a carry depends on itself.
class StepStacker : public Batcher {
public:
  explicit StepStacker(const Loop &loop);

private:
  void shift(const Loop &loop, const Carry &carry);
};

/// The Op::Recurrence of carries that derive from each other, as one vector if there are several.
/// `stack` gives its axis of steps to whatever else they read.
Tensor makeRecurrence(const Loop &loop, const std::vector<Carry> &cycle, Batcher &stack);

/// The value that a tensor of the body of a recurrence has in each step, along a first axis.
Tensor inEveryStep(const Tensor &recurrence, const Tensor &ofBody);

namespace shapes {
void recurrence(Node &node);
} // namespace shapes

namespace kernels {
void recurrence(Node &node);
} // namespace kernels

} // namespace ppl::detail
