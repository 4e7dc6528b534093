#pragma once

// Loops on tensors. A loop is written once, for one step, in placeholders for the step's index and
// for its carries. StepStacker turns that into tensors with an axis of steps, in which only the
// cycles through a carry are left as a loop, Op::Recurrence. All other work runs on whole arrays.
//
// The operands of an Op::Recurrence are (length, first carries..., inputs...). Its attributes tell
// whether to start at the last step, and how many outputs it has. An input has a first axis of
// steps, in full or at size 1. The parameters of the body are placeholders of static sizes, for the
// carries and for one step of each input, and its results are the next carries and then the
// outputs. The node is a tuple: for each carry the value with which each step begins, and for each
// output its value in each step, along a new first axis.

#include "Tensor/Graph/Batching.h"
#include "Tensor/Graph/Primitive.h"
#include "Tensor/Regions/Body.h"

namespace ppl::detail {

/// A placeholder for the index of a step.
Tensor makeStepIndex();

struct Loop {
  Size length;
  Tensor index;
  std::vector<Carry> carries;
  /// Starts at the last index.
  bool backwards = false;
};

/// Gives tensors of one step of a loop a first axis, of all its steps. As a rewriter it leaves
/// alone those that are the same in each. If a carry depends on itself, the sizes on that cycle are
/// converted to numbers.
class StepStacker : public Batcher {
public:
  explicit StepStacker(const Loop &loop);

private:
  void shift(const Loop &loop, const Carry &carry);
};

/// The Op::Recurrence of some carries, of which the last may have only a next value, and are then
/// outputs. `stack` gives its axis of steps to whatever else they read.
Tensor makeRecurrence(const Loop &loop, const std::vector<Carry> &carries, Batcher &stack);

/// The value that a tensor of the body of a recurrence has in each step, along a first axis.
Tensor inEveryStep(const Tensor &recurrence, const Tensor &ofBody);

namespace derivatives {
Adjoints reverseRecurrence(const Backward &backward);
Tensor forwardRecurrence(const Tensor &recurrence, std::span<const Tensor> tangents, Pinning &);
} // namespace derivatives

} // namespace ppl::detail
