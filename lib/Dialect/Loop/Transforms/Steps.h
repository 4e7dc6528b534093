#pragma once

// A tensor graph as steps over arrays. Every step is "for each point of a grid, read some elements,
// compute, and write or combine one element", so maps, reductions, gathers and scatters all fuse by
// one rule. Broadcasts, reshapes, transposes and slices leave no step, only strides.

#include "Dialect/Loop/Transforms/CarryUpdate.h"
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
  enum class Home : uint8_t { Local, Literal, Data, Input, Output };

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
  /// The innermost sequence in whose body it is. It then has a first axis for each that is open.
  int sequence = Access::none;
  /// Sum, Prod or Max, if writes combine.
  std::optional<Op> combine;
  std::vector<int> writers;
};

/// A loop whose iterations must run in order.
struct Sequence {
  /// Whether its loop can hold no other work.
  bool standsAlone() const { return condition || extent != length; }

  /// The most iterations.
  Extent length;
  bool backwards = false;
  /// If the loop may end early, an array of booleans in its body, of which any must be true for it
  /// to go on. The step that writes them first reads whether it is to start at all. A loop of a
  /// plate round it so has each group of lanes go on for only as long as that needs.
  std::optional<int> condition = {};
  /// The size of its axis in grids and arrays. That is the length, unless this is 1, for which
  /// there would be no axis, or only a limit, which may be huge.
  Extent extent = {};
  Location location = ppl::detail::LocationScope::current();
};

struct Step {
  bool takesArraysWhole() const { return op && (*op)->kind == ppl::detail::OpKind::Kernel; }
  std::span<const Access> writes() const {
    return takesArraysWhole() ? std::span(outputs) : std::span(&write, 1);
  }

  /// An elementwise primitive or an array kernel. With none, the step writes its last read.
  std::optional<Op> op;
  /// The attributes of an elementwise primitive.
  Integers attributes;
  /// A kernel's sizes.
  Extents sizes;
  Location location;
  /// The sequences in whose bodies it is, outermost first.
  std::vector<int> sequences;
  /// The grid, without axes of size 1. It starts with an axis for each of those sequences, and that
  /// of a kernel has no others.
  Extents extents;
  std::vector<Access> reads;
  Access write;
  /// In place of `write`, the whole arrays that a kernel writes.
  std::vector<Access> outputs;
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
  /// Drops the steps whose results are not used.
  void finish() override;

  /// Whether the parts of an Op::Assemble fill it, and do not overlap.
  static bool tiles(const ppl::detail::Node &assemble);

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
  std::vector<Sequence> sequences;

private:
  /// A tensor as a strided window on an array.
  struct View {
    struct Base {
      int array = 0;
      /// How far the window moves with an iteration of each open sequence. Missing ones are zero.
      Extents strides = {};
    };

    Base base;
    Extent offset;
    Extents sizes;
    Extents strides;
  };
  using Node = ppl::detail::Node;
  /// Holds each tensor too, so that its address is not reused.
  using Views = std::unordered_map<const Node *, std::pair<Tensor, View>>;

  View viewOf(const Tensor &tensor);
  View lower(const Tensor &tensor);
  View operandView(const Node &node, size_t i) { return viewOf(node.operands[i]); }
  View lowerLeaf(const Tensor &tensor);
  View lowerBroadcast(const Tensor &tensor);
  View lowerReshape(const Tensor &tensor);
  View lowerTranspose(const Tensor &tensor);
  View lowerSlice(const Tensor &tensor);
  View lowerAssemble(const Tensor &tensor);
  View lowerGather(const Tensor &tensor);
  View lowerScatterAdd(const Tensor &tensor);
  View addGather(View table, int64_t axis, const View &index, const Extents &sizes);
  /// Combines, if the table's array does.
  void addScatter(View table, int64_t axis, const View &index, const View &source);
  View lowerReduction(const Tensor &tensor);
  View lowerElementwise(const Tensor &tensor);
  View lowerKernel(const Tensor &tensor);

  // LoopSteps.cpp
  /// What a sequence leaves behind.
  struct Results {
    /// For each carry and then each output, its value in all iterations.
    std::vector<View> stacked;
    /// For each carry, where its last value is.
    std::vector<View> homes;
    /// By the next value of a carry, what that was in the last iteration.
    std::unordered_map<const Node *, View> last;
  };
  /// Where a carry is: at the start of an iteration, at its end, and after the last.
  struct Home {
    View before, after, last;
  };
  View lowerRecurrence(const Tensor &tuple);
  View lowerWhile(const Tensor &tuple);
  View lowerResult(const Tensor &tensor);
  /// The carry that a slice of an output is, if it takes the next value of the last iteration.
  std::optional<View> lastCarryIn(const Node &slice) const;
  /// `inputs` has all else that the body reads. If the sequence has a condition, the first carry
  /// becomes that.
  Results addSequence(Sequence sequence, const std::vector<ppl::detail::Carry> &carries,
                      std::span<const Tensor> outputs, Views inputs);
  /// Returns the value with which each carry starts, and then each output.
  std::vector<View> lowerIteration(const std::vector<ppl::detail::Carry> &carries,
                                   const std::vector<CarryUpdate> &updates,
                                   const std::vector<Home> &homes, std::span<const Tensor> outputs);
  Home addDelayLine(const View &first, const CarryUpdate::Shift &shift, const Sequence &sequence);
  void shiftInPlace(const View &window, const CarryUpdate::Shift &shift);
  void changeInPlace(const View &carry, const CarryUpdate::Change &change);
  /// Convert between a view with a first axis of iterations and what the body of that sequence
  /// sees. The sequence must not be open.
  View inIteration(View all) const;
  View inAllIterations(View one, const Extent &length) const;

  /// The sizes of the axes of the open sequences.
  Extents openExtents() const;
  /// Completes an access from a view that is aligned with the last axes of `grid`.
  void place(Access &access, const View &view, const Extents &grid, const Extents &extents) const;
  View addArray(Array array, const Extents &sizes);
  View copy(const View &x, Location location);
  void append(Step step);
  void addStep(Step step, const Extents &grid, const std::vector<View> &reads, const View &write);

  /// Those of the body that is being lowered.
  Views views_;
  std::vector<int> open_;
  std::unordered_map<const Node *, Results> results_;
  /// By the new window of a carry that shifts: its place, and its operand that is there already.
  std::unordered_map<const Node *, std::pair<View, size_t>> windows_;
};

} // namespace ppl::loop
