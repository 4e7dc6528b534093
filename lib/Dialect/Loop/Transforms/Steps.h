#pragma once

// A tensor graph as steps over arrays. Every step is "for each point of a grid, read some elements,
// compute, and write or combine one element", so maps, reductions, gathers and scatters all fuse by
// one rule. Broadcasts, reshapes, transposes and slices leave no step, only strides.

#include "Dialect/PPL/IR/Statements.h"
#include "Tensor/Extent.h"
#include "Tensor/Graph/Node.h"

#include <unordered_map>

namespace ppl::loop {

using Integers = std::vector<int64_t>;
using ppl::detail::Extent;
using ppl::detail::Extents;
using Primitive = ppl::detail::Op;

/// Where a step reads or writes, in the row-major elements of an array.
struct Access {
  static constexpr int none = -1;

  int array = 0;
  Extent offset;
  /// For each axis of the step.
  Extents strides;
  /// The stride by which the step's first read, an index below `indexSize`, moves the access.
  Extent indexStride;
  Extent indexSize;
  /// For each axis of the step, the axis of the array that it alone walks, from end to end.
  std::vector<int> walks;
};

struct Array {
  /// A window is an array of the program round a recurrence, as its body sees it.
  enum class Home : uint8_t { Local, Literal, Data, Input, Output, Window };

  Extent count() const;
  Extent stride(int axis) const;

  Home home = Home::Local;
  DType dtype = DType::Real;
  /// Without the axes of size 1.
  Extents sizes;
  /// Of a literal or of data.
  Tensor leaf;
  /// Of an input or an output.
  Extent offset;
  /// Of a window: the array that it shows, and how far it moves with each step of the recurrence.
  int shown = 0;
  Extent stepStride;
  /// Sum, Prod or Max, if writes combine.
  std::optional<Primitive> combine;
  std::vector<int> writers;
};

class Steps;

struct Step {
  bool takesArraysWhole() const { return body || !callee.empty(); }

  /// An elementwise primitive or an array kernel. With none, the step writes its last read.
  std::optional<Primitive> op;
  /// The primitive's attributes, or a recurrence's direction.
  Integers attributes;
  /// A kernel's sizes, or a recurrence's length.
  Extents sizes;
  Location location;
  /// The grid, without axes of size 1. A kernel or a recurrence has none.
  Extents extents;
  std::vector<Access> reads;
  Access write;
  /// Of a kernel.
  std::string callee;
  /// Of a recurrence, whose first read is its carry. After each run of the body, the body's result
  /// is copied there.
  std::shared_ptr<const Steps> body;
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

  /// Of each open length.
  Integers typicalLengths;
  std::vector<Array> arrays;
  /// Writers come before readers.
  std::vector<Step> steps;
  Extent inputSize;
  Extent outputSize;
  /// The array that holds the objective, if there is one, or the next carry.
  std::optional<int> result;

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
  View lowerReshape(const View &x, const Extents &sizes, Location location);
  View lowerKernel(const Tensor &tensor);
  View lowerRecurrence(const Tensor &tensor);
  /// A window on the part of a view that belongs to one step, which its first axis counts.
  View addWindow(const Steps &outer, View steps);
  View addArray(Array array, const Extents &sizes);
  View copy(const View &x, Location location);
  void addStep(Step step, const Extents &grid, const std::vector<View> &reads, const View &write);

  /// Holds each tensor too, so that its address is not reused.
  std::unordered_map<const ppl::detail::Node *, std::pair<Tensor, View>> views_;
};

} // namespace ppl::loop
