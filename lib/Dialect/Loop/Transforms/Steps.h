#pragma once

// A tensor graph as steps over arrays. Every step is "for each point of a grid, read some elements,
// compute, and write or combine one element", so maps, reductions, gathers and scatters all fuse by
// one rule. Broadcasts, reshapes, transposes and slices leave no step, only strides.

#include "Dialect/PPL/IR/Statements.h"
#include "Tensor/Extent.h"
#include "Tensor/Graph/Primitive.h"

#include <unordered_map>

namespace ppl::loop {

using Integers = std::vector<int64_t>;
using ppl::detail::Extent;
using ppl::detail::Extents;
using ppl::detail::Op;

/// Where a step reads or writes, in the row-major elements of an array.
struct Access {
  static constexpr int none = -1;

  int array = 0;
  Extent offset;
  /// The stride for each axis of the step's grid.
  Extents strides;
  /// For a gather or scatter, the stride and bound of the index, which is the step's first read.
  Extent indexStride;
  Extent indexSize;
  /// For each axis of the step, the axis of the array that it alone walks, from end to end.
  std::vector<int> walks;
};

struct Array {
  /// A Window is the view that a sequential loop's body has of an array outside the loop.
  enum class Home : uint8_t { Local, Literal, Data, Input, Output, Window };

  Extent count() const;
  Extent stride(int axis) const;

  Home home = Home::Local;
  DType dtype = DType::Real;
  /// The array's sizes, without the axes of size 1.
  Extents sizes;
  /// For a literal or data, the tensor that the array holds.
  Tensor leaf;
  /// For an input or an output, where it starts among the kernel's inputs or outputs.
  Extent offset;
  /// For a window, the outer array that it shows, and how far it moves with each step of the loop.
  int shown = 0;
  Extent stepStride;
  /// Sum, Prod or Max, if writes combine.
  std::optional<Op> combine;
  std::vector<int> writers;
};

class Steps;

struct Step {
  bool takesArraysWhole() const {
    return body || (op && (*op)->kind == ppl::detail::OpKind::Kernel);
  }
  std::span<const Access> writes() const {
    return takesArraysWhole() ? std::span(outputs) : std::span(&write, 1);
  }

  /// An elementwise primitive or an array kernel. With none, the step writes its last read.
  std::optional<Op> op;
  /// The attributes of an elementwise primitive.
  Integers attributes;
  /// A kernel's sizes, or the most steps of a loop.
  Extents sizes;
  Location location;
  /// The grid, without axes of size 1. A kernel or a loop has none.
  Extents extents;
  std::vector<Access> reads;
  Access write;
  /// In place of `write`, the whole arrays that a kernel or a loop writes.
  std::vector<Access> outputs;
  /// The body, if the step is a sequential loop.
  std::shared_ptr<Steps> body;
  bool backwards = false;
  /// The array of one boolean that must be true for the loop to go on, if there is one.
  std::optional<int> condition;
};

/// Collects the steps of a model whose sizes are static or declared, and whose data-only work is
/// split off.
class Steps : public ir::ModelVisitor {
public:
  Tensor data(const std::string &key, const ir::DataType &type) override;
  Size size(const Tensor &scalar) override { return ir::requireDeclared(scalar); }
  Tensor input(const std::string &name, const Tensor &placeholder) override;
  Tensor site(const ir::Site &) override { ir::rejectSite(); }
  void check(const ir::Check &) override;
  void assume(const ir::Assumption &) override;
  void output(const std::string &name, const Tensor &value) override;
  void objective(const Tensor &value) override;

  /// The value of an extent that the code is tuned for.
  int64_t typicalOf(const Extent &extent) const;

  /// The typical value of each open length.
  Integers typicalLengths;
  std::vector<Array> arrays;
  /// The steps, in an order in which writers come before readers.
  std::vector<Step> steps;
  Extent inputSize;
  Extent outputSize;
  /// The array that holds the objective, if there is one.
  std::optional<int> result;
  /// For a loop body, the window on each carry and the array copied into it after each iteration.
  std::vector<std::pair<int, int>> updates;

private:
  /// A tensor as a strided window on an array.
  struct View {
    int array = 0;
    Extent offset;
    Extents sizes;
    Extents strides;
  };

  View viewOf(const Tensor &tensor);
  View lower(const Tensor &tensor);
  using Node = ppl::detail::Node;
  View operandView(const Node &node, size_t i) { return viewOf(node.operands[i]); }
  View lowerLeaf(const Tensor &tensor);
  View lowerBroadcast(const Tensor &tensor);
  View lowerReshape(const Tensor &tensor);
  View lowerTranspose(const Tensor &tensor);
  View lowerSlice(const Tensor &tensor);
  View lowerAssemble(const Tensor &tensor);
  View lowerGather(const Tensor &tensor);
  View lowerScatterAdd(const Tensor &tensor);
  View lowerReduction(const Tensor &tensor);
  View lowerElementwise(const Tensor &tensor);
  View lowerKernel(const Tensor &tensor);

  // LoopSteps.cpp
  /// A sequential loop that has been lowered. The values of a carry in all steps are stored only
  /// once an Op::Result asks for them.
  struct Sequence {
    int step;
    /// For each carry, its placeholder and the array that holds it.
    std::vector<std::pair<Tensor, View>> carries;
  };
  View lowerRecurrence(const Tensor &tuple);
  View lowerWhile(const Tensor &tuple);
  View lowerResult(const Tensor &tensor);
  /// `inputs` pairs each other tensor that the body reads with its view, steps first.
  Sequence &addSequence(const Tensor &tuple, const std::vector<ppl::detail::Carry> &carries,
                        const std::vector<std::pair<Tensor, View>> &inputs);
  /// Adds a window that shows the current step of `steps`, a view whose first axis has the steps.
  View addWindow(const Steps &outer, View steps);
  /// Gives a view a first axis of steps, along which it does not vary.
  static View inEachStep(View view);

  /// Adds a step that takes arrays whole. addOutput() then adds each array that it writes.
  int addWholeStep(Step step, const std::vector<View> &reads);
  void addOutput(int step, const View &view);
  View addArray(Array array, const Extents &sizes);
  View copy(const View &x, Location location);
  void addStep(Step step, const Extents &grid, const std::vector<View> &reads, const View &write);

  /// Holds each tensor too, so that its address is not reused.
  std::unordered_map<const ppl::detail::Node *, std::pair<Tensor, View>> views_;
  std::unordered_map<const Node *, Sequence> sequences_;
};

} // namespace ppl::loop
