#pragma once

// Running a primitive on many sets of operands at once. Enumeration and scans both rest on it.

#include "Tensor/Graph/Walks.h"

namespace ppl::detail {

/// The primitive of `node` for each point of a batch. An operand either has the rank of the node's
/// own, and serves the whole batch, or has the batch's axes in front, each in full or at size 1.
/// The result has them in the same way.
Tensor applyBatched(const Node &node, std::vector<Tensor> operands, const Shape &batch);

/// The primitive of `node` on operands whose axes are numbered differently. `newAxes` tells what an
/// axis of the old operands has become, and `shape` is that of the result.
Tensor applyRearranged(const Node &node, std::vector<Tensor> operands, const Shape &shape,
                       const std::function<std::vector<int64_t>(int64_t)> &newAxes);

/// Moves the first `count` axes of x behind the `past` that follow them.
Tensor rotateAxes(const Tensor &x, int64_t count, int64_t past);

/// Puts axes of size 1 after the first `lead` axes of x, until `rank` axes follow those.
Tensor padAfter(const Tensor &x, int64_t lead, int64_t rank);

/// Rebuilds graphs with other tensors in the place of some. If those have the axes of a batch in
/// front, so has whatever is computed from them.
class Batcher : public GraphRewriter {
public:
  /// Only what has one of the bits of `varying` is looked into.
  explicit Batcher(Shape batch = {}, uint8_t varying = OnStep)
      : batch_(std::move(batch)), varying_(varying) {}

  /// The result of this rewriter, with the batch's axes in full.
  Tensor expanded(const Tensor &x);

private:
  bool stopsAt(const Node &node) const override { return !(node.dependence & varying_); }
  Tensor rebuild(const Tensor &tensor, std::vector<Tensor> operands) override;

  Shape batch_;
  uint8_t varying_;
};

} // namespace ppl::detail
