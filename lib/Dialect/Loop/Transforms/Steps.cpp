#include "Dialect/Loop/Transforms/Steps.h"

#include "Tensor/Graph/Walks.h"
#include "Tensor/Primitives/KernelCall.h"
#include "Tensor/Regions/Recurrence.h"

#include <algorithm>
#include <utility>

namespace ppl::loop {

using namespace ppl::detail;

namespace {

/// With a stride of 0 for each size of 1.
Extents rowMajor(const Extents &sizes) {
  Extents strides(sizes.size());
  Extent stride = 1;
  for (size_t axis = sizes.size(); axis-- > 0; stride *= sizes[axis])
    strides[axis] = sizes[axis] == 1 ? 0 : stride;
  return strides;
}

[[noreturn]] void rejectUnsplit() {
  throw Error(ErrorKind::BadProgram,
              "loops cannot hold this; run --ppl-guard, --ppl-simplify and --ppl-split-data first");
}

/// The strides under which a strided array has another shape, if there are any. Runs of old axes
/// that are contiguous with each other can be cut anew.
std::optional<Extents> restride(const Extents &sizes, const Extents &strides,
                                const Extents &wanted) {
  Extents result(wanted.size(), 0);
  size_t next = sizes.size();
  Extent stride;
  Extent left = 1;
  for (size_t axis = wanted.size(); axis-- > 0;) {
    if (wanted[axis] == 0 || wanted[axis] == 1)
      continue;
    while (left % wanted[axis] != 0) {
      if (next-- == 0)
        return std::nullopt;
      if (left == 1)
        stride = strides[next];
      else if (sizes[next] != 1 && strides[next] != stride * left)
        return std::nullopt;
      left *= sizes[next];
    }
    result[axis] = stride;
    stride *= wanted[axis];
    left = left / wanted[axis];
  }
  return result;
}

/// Whether one axis of a step walks an axis of the array, and nothing else moves along that axis.
bool walksAlone(const Access &access, const Extents &extents, size_t walker, const Extent &stride,
                const Extent &size) {
  const Extent period = stride * size;
  if (access.strides[walker] != stride || extents[walker] != size || period == 0)
    return false;
  Extent reach = access.offset % period;
  // No offset or step is negative, but a part of an open one may be.
  bool isPlain = reach == access.offset || reach.isNeverNegative();
  auto add = [&](const Extent &step, const Extent &count) {
    const Extent rest = step % period;
    isPlain &= rest == 0 || rest == step;
    reach += rest * (count - 1);
  };
  for (size_t other = 0; other < extents.size(); ++other)
    if (other != walker)
      add(access.strides[other], extents[other]);
  add(access.indexStride, access.indexSize);
  return isPlain && (stride - reach - 1).isNeverNegative();
}

void findWalks(Access &access, const Array &array, const Extents &extents) {
  access.walks.assign(extents.size(), Access::none);
  for (size_t walker = 0; walker < extents.size(); ++walker)
    for (int axis = 0; axis < std::ssize(array.sizes); ++axis)
      if (walksAlone(access, extents, walker, array.stride(axis), array.sizes[axis]))
        access.walks[walker] = axis;
}

} // namespace

int64_t Steps::typicalOf(const Extent &extent) const {
  constexpr double largest = 0x1p40;
  auto valueOf = [&](int symbol) {
    if (symbol >= std::ssize(typicalLengths))
      throw Error(ErrorKind::BadProgram,
                  "a length has no typical value; run --ppl-declare-lengths first");
    return static_cast<double>(typicalLengths[symbol]);
  };
  return extent.isStatic()
             ? extent.constant()
             : static_cast<int64_t>(std::clamp(extent.at(0.0, valueOf), 2.0, largest));
}

Extent Array::count() const { return product(sizes); }
Extent Array::stride(int axis) const { return product(std::span(sizes).subspan(axis + 1)); }

Tensor Steps::data(const std::string &key, const ir::DataType &type) {
  return ModelVisitor::data(key, ir::requireDeclared(type));
}

Tensor Steps::input(const std::string &, const Tensor &placeholder) {
  View view =
      addArray({.home = Array::Home::Input, .dtype = placeholder.dtype(), .offset = inputSize},
               extentsOf(placeholder));
  inputSize += product(view.sizes);
  views_.try_emplace(rawNode(placeholder), placeholder, view);
  return placeholder;
}

void Steps::check(const ir::Check &) { rejectUnsplit(); }
void Steps::assume(const ir::Assumption &) { rejectUnsplit(); }

void Steps::output(const std::string &, const Tensor &value) {
  View source = viewOf(value);
  View target = addArray(
      {.home = Array::Home::Output, .dtype = value.dtype(), .offset = outputSize}, source.sizes);
  outputSize += product(source.sizes);
  addStep({.location = LocationScope::current()}, source.sizes, {source}, target);
}

void Steps::objective(const Tensor &value) {
  result = copy(viewOf(value), LocationScope::current()).array;
}

Steps::View Steps::viewOf(const Tensor &tensor) {
  auto skip = [&](const Node &node) { return views_.contains(&node); };
  for (const Tensor &next : topologicalOrder({&tensor, 1}, skip)) {
    LocationScope scope(rawNode(next)->location);
    views_.try_emplace(rawNode(next), next, lower(next));
  }
  return views_.at(rawNode(tensor)).second;
}

Steps::View Steps::addArray(Array array, const Extents &sizes) {
  array.sizes = sizes;
  std::erase(array.sizes, 1);
  arrays.push_back(std::move(array));
  return {static_cast<int>(arrays.size()) - 1, 0, sizes, rowMajor(sizes)};
}

Steps::View Steps::copy(const View &x, Location location) {
  View target = addArray({.dtype = arrays[x.array].dtype}, x.sizes);
  addStep({.location = location}, x.sizes, {x}, target);
  return target;
}

/// Views are aligned with the last axes of the grid. The step's last read and its write may already
/// have an index stride.
void Steps::addStep(Step step, const Extents &grid, const std::vector<View> &reads,
                    const View &write) {
  if (product(grid) == 0)
    return;
  step.extents = grid;
  std::erase(step.extents, 1);
  auto place = [&](Access &access, const View &view) {
    access.array = view.array;
    access.offset = view.offset;
    size_t missing = grid.size() - std::min(grid.size(), view.sizes.size());
    for (size_t axis = 0; axis < grid.size(); ++axis) {
      const bool repeats = axis < missing || view.sizes[axis - missing] == 1;
      if (!repeats && view.sizes[axis - missing] != grid[axis])
        throw Error(ErrorKind::BadProgram,
                    "two open sizes may differ; run --ppl-declare-lengths first");
      if (grid[axis] != 1)
        access.strides.push_back(repeats ? 0 : view.strides[axis - missing]);
    }
    findWalks(access, arrays[view.array], step.extents);
  };
  step.reads.insert(step.reads.begin(), reads.size() - step.reads.size(), Access());
  for (size_t i = 0; i < reads.size(); ++i)
    place(step.reads[i], reads[i]);
  place(step.write, write);
  arrays[write.array].writers.push_back(static_cast<int>(steps.size()));
  steps.push_back(std::move(step));
}

Steps::View Steps::lowerReshape(const View &x, const Extents &sizes, Location location) {
  if (auto strides = restride(x.sizes, x.strides, sizes); strides && product(sizes) != 0)
    return {x.array, x.offset, sizes, *strides};
  return {copy(x, location).array, 0, sizes, rowMajor(sizes)};
}

Steps::View Steps::lowerKernel(const Tensor &tensor) {
  const Node &node = nodeOf(tensor);
  Extents sizes = extentsOf(node.shape);
  KernelCall call = describeCall(node);
  if (call.callee.empty())
    rejectUnsplit();
  Step step{.sizes = call.sizes, .location = node.location, .callee = call.callee};
  std::vector<View> reads;
  for (const Tensor &operand : node.operands) {
    View view = viewOf(operand);
    const Array &array = arrays[view.array];
    bool whole = array.home != Array::Home::Literal && array.home != Array::Home::Window &&
                 array.count() == product(view.sizes) &&
                 restride(view.sizes, view.strides, {array.count()}) == rowMajor({array.count()});
    reads.push_back(whole ? view : copy(view, node.location));
  }
  if (call.work != 0)
    reads.push_back(addArray({}, {call.work}));
  View target = addArray({.dtype = node.dtype}, sizes);
  if (product(sizes) != 0)
    addStep(std::move(step), {}, reads, target);
  return target;
}

Steps::View Steps::addWindow(const Steps &outer, View steps) {
  const Array &shown = outer.arrays[steps.array];
  Array window{.home = Array::Home::Window,
               .dtype = shown.dtype,
               .shown = steps.array,
               .stepStride = steps.sizes[0] != 1 ? steps.strides[0] : 0};
  steps.array = addArray(shown.home == Array::Home::Literal ? shown : window, shown.sizes).array;
  steps.sizes.erase(steps.sizes.begin());
  steps.strides.erase(steps.strides.begin());
  return steps;
}

Steps::View Steps::lowerRecurrence(const Tensor &tensor) {
  const Node &node = nodeOf(tensor);
  Extents sizes = extentsOf(node.shape);
  View target = addArray({.dtype = node.dtype}, sizes);
  if (product(sizes) == 0)
    return target;

  auto body = std::make_shared<Steps>();
  body->typicalLengths = typicalLengths;
  std::vector<View> reads;
  auto show = [&](const Tensor &placeholder, const View &steps) {
    reads.push_back(steps);
    body->views_.try_emplace(rawNode(placeholder), placeholder, body->addWindow(*this, steps));
  };
  View carry = copy(viewOf(node.operands[0]), node.location);
  carry.sizes.insert(carry.sizes.begin(), 1);
  carry.strides.insert(carry.strides.begin(), 0);
  show(node.body->carry, carry);
  for (size_t i = 0; i < node.body->inputs.size(); ++i)
    show(node.body->inputs[i], viewOf(node.operands[Body::firstInput + i]));

  View now = body->viewOf(node.body->carry);
  body->addStep({.location = node.location}, now.sizes, {now}, body->addWindow(*this, target));
  body->result = body->copy(body->viewOf(node.body->next), node.location).array;
  addStep(
      {.attributes = node.attributes, .sizes = {sizes[0]}, .location = node.location, .body = body},
      {}, reads, target);
  return target;
}

Steps::View Steps::lower(const Tensor &tensor) {
  const Node &node = nodeOf(tensor);
  Extents sizes = extentsOf(node.shape);
  auto view = [&](size_t i) { return viewOf(node.operands[i]); };
  auto number = [&](size_t i) { return Extent(Size(node.operands[i])); };
  int64_t axis = node.attributes.empty() ? 0 : node.attributes[0];
  Step step{.location = node.location};

  switch (node.op) {
  case Op::Constant:
    if (!sizes.empty())
      rejectUnsplit();
    return addArray({.home = Array::Home::Literal, .dtype = node.dtype, .leaf = tensor}, sizes);
  case Op::Data:
    return addArray({.home = Array::Home::Data, .dtype = node.dtype, .leaf = tensor}, sizes);
  case Op::Detach:
    return view(0);
  case Op::Broadcast: {
    View x = view(0);
    x.strides.insert(x.strides.begin(), sizes.size() - x.sizes.size(), 0);
    for (size_t i = 1; i <= x.sizes.size(); ++i)
      if (x.sizes[x.sizes.size() - i] == 1)
        x.strides[sizes.size() - i] = 0;
    return {x.array, x.offset, sizes, x.strides};
  }
  case Op::Reshape:
    return lowerReshape(view(0), sizes, node.location);
  case Op::Transpose: {
    View x = view(0);
    Extents strides;
    for (int64_t from : node.attributes)
      strides.push_back(x.strides[from]);
    return {x.array, x.offset, sizes, strides};
  }
  case Op::Slice: {
    View x = view(0);
    return {x.array, x.offset + number(1) * x.strides[axis], sizes, x.strides};
  }
  case Op::Assemble: {
    Extent covered;
    for (size_t i = 1; i < node.operands.size(); i += 2)
      covered = covered == number(i + 1) ? covered + view(i).sizes[axis] : -1;
    bool tiles = covered == sizes[axis];
    View target = addArray(
        {.dtype = node.dtype, .combine = tiles ? std::nullopt : std::optional(Op::Sum)}, sizes);
    for (size_t i = 1; i < node.operands.size(); i += 2) {
      View part = view(i);
      addStep(step, part.sizes, {part},
              {target.array, number(i + 1) * target.strides[axis], part.sizes, target.strides});
    }
    return target;
  }
  case Op::Gather: {
    View table = view(0);
    step.reads = {{.indexStride = table.sizes[axis] != 1 ? table.strides[axis] : 0,
                   .indexSize = table.sizes[axis]}};
    table.sizes[axis] = 1;
    View target = addArray({.dtype = node.dtype}, sizes);
    addStep(std::move(step), sizes, {view(1), table}, target);
    return target;
  }
  case Op::ScatterAdd: {
    View target = addArray({.dtype = node.dtype, .combine = Op::Sum}, sizes);
    View table = target;
    step.write = {.indexStride = table.strides[axis],
                  .indexSize = std::exchange(table.sizes[axis], 1)};
    addStep(std::move(step), view(0).sizes, {view(1), view(0)}, table);
    return target;
  }
  case Op::Sum:
  case Op::Prod:
  case Op::Max: {
    View x = view(0);
    Extents kept = x.sizes;
    for (int64_t reduced : node.attributes)
      kept[reduced] = 1;
    View target = addArray({.dtype = node.dtype, .combine = node.op}, sizes);
    addStep(std::move(step), x.sizes, {x}, {target.array, 0, kept, rowMajor(kept)});
    return target;
  }
  case Op::Recurrence:
    return lowerRecurrence(tensor);
  case Op::Chain:
    rejectUnsplit();
  default:
    break;
  }
  if (primitive(node.op).kind == OpKind::Kernel)
    return lowerKernel(tensor);

  if (primitive(node.op).kind != OpKind::Elementwise)
    rejectUnsplit();
  std::vector<View> reads;
  for (size_t i = 0; i < node.operands.size(); ++i)
    reads.push_back(view(i));
  step.op = node.op;
  step.attributes = node.attributes;
  View target = addArray({.dtype = node.dtype}, sizes);
  addStep(std::move(step), sizes, reads, target);
  return target;
}

} // namespace ppl::loop
