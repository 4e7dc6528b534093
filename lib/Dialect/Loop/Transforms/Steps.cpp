#include "Dialect/Loop/Transforms/Steps.h"

#include "Tensor/Graph/Walks.h"

#include <algorithm>
#include <utility>

namespace ppl::loop {

using namespace ppl::detail;

namespace {

/// Row-major strides, with a stride of 0 for each size of 1.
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
  // An offset is never negative, but the remainder of an open one may be.
  bool isPlain = reach == access.offset || reach.isNeverNegative();
  auto add = [&](const Extent &step, const Extent &count) {
    const Extent rest = step % period;
    isPlain &= rest == 0 || rest == step;
    if (!rest.isStatic() || rest.constant() > 0)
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
  result = copy(viewOf(value), LocationScope::current()).base.array;
}

void Steps::finish() {
  std::vector<bool> isUsed(arrays.size()), isLive(steps.size());
  std::vector<int> pending;
  auto use = [&](int array) {
    if (!isUsed[array])
      pending.push_back(array);
    isUsed[array] = true;
  };
  for (int array = 0; array < std::ssize(arrays); ++array)
    if (array == result || arrays[array].home == Array::Home::Output)
      use(array);
  while (!pending.empty()) {
    const int array = pending.back();
    pending.pop_back();
    for (int writer : arrays[array].writers) {
      isLive[writer] = true;
      for (const Access &read : steps[writer].reads)
        use(read.array);
      for (int sequence : steps[writer].sequences)
        if (const std::optional<int> condition = sequences[sequence].condition)
          use(*condition);
    }
  }
  for (Array &array : arrays)
    array.writers.clear();
  for (size_t i = 0; Step &step : std::exchange(steps, {}))
    if (isLive[i++])
      append(std::move(step));
}

void Steps::append(Step step) {
  for (const Access &write : step.writes())
    arrays[write.array].writers.push_back(static_cast<int>(steps.size()));
  steps.push_back(std::move(step));
}

Steps::View Steps::viewOf(const Tensor &tensor) {
  auto skip = [&](const Node &node) { return views_.contains(&node); };
  for (const Tensor &next : topologicalOrder({&tensor, 1}, skip)) {
    LocationScope scope(rawNode(next)->location);
    views_.try_emplace(rawNode(next), next, lower(next));
  }
  return views_.at(rawNode(tensor)).second;
}

Extents Steps::openExtents() const {
  Extents extents;
  for (int sequence : open_)
    extents.push_back(sequences[sequence].extent);
  return extents;
}

Steps::View Steps::addArray(Array array, const Extents &sizes) {
  View view{{static_cast<int>(arrays.size())}, 0, sizes, rowMajor(sizes)};
  if (array.home == Array::Home::Local && !open_.empty()) {
    array.sequence = open_.back();
    array.sizes = openExtents();
    for (const Extent &stride : rowMajor(array.sizes))
      view.base.strides.push_back(stride * product(sizes));
  }
  array.sizes.insert(array.sizes.end(), sizes.begin(), sizes.end());
  std::erase(array.sizes, 1);
  arrays.push_back(std::move(array));
  return view;
}

Steps::View Steps::copy(const View &x, Location location) {
  View target = addArray({.dtype = arrays[x.base.array].dtype}, x.sizes);
  addStep({.location = location}, x.sizes, {x}, target);
  return target;
}

void Steps::place(Access &access, const View &view, const Extents &grid,
                  const Extents &extents) const {
  access.array = view.base.array;
  access.offset = view.offset;
  access.strides = view.base.strides;
  access.strides.resize(open_.size());
  const size_t missing = grid.size() - std::min(grid.size(), view.sizes.size());
  for (size_t axis = 0; axis < grid.size(); ++axis) {
    const bool repeats = axis < missing || view.sizes[axis - missing] == 1;
    if (!repeats && view.sizes[axis - missing] != grid[axis])
      throw Error(ErrorKind::BadProgram,
                  "two open sizes may differ; run --ppl-declare-lengths first");
    if (grid[axis] != 1)
      access.strides.push_back(repeats ? 0 : view.strides[axis - missing]);
  }
  findWalks(access, arrays[access.array], extents);
}

/// Views are aligned with the last axes of the grid. The step's last read and its write may already
/// have an index stride.
void Steps::addStep(Step step, const Extents &grid, const std::vector<View> &reads,
                    const View &write) {
  step.sequences = open_;
  step.extents = openExtents();
  step.extents.insert(step.extents.end(), grid.begin(), grid.end());
  std::erase(step.extents, 1);
  if (product(step.extents) == 0)
    return;
  step.reads.insert(step.reads.begin(), reads.size() - step.reads.size(), Access());
  for (size_t i = 0; i < reads.size(); ++i)
    place(step.reads[i], reads[i], grid, step.extents);
  place(step.write, write, grid, step.extents);
  append(std::move(step));
}

Steps::View Steps::lower(const Tensor &tensor) {
  using Rule = View (Steps::*)(const Tensor &);
  static const std::unordered_map<Op, Rule> ownRules = {
      {Op::Constant, &Steps::lowerLeaf},         {Op::Data, &Steps::lowerLeaf},
      {Op::Broadcast, &Steps::lowerBroadcast},   {Op::Reshape, &Steps::lowerReshape},
      {Op::Transpose, &Steps::lowerTranspose},   {Op::Slice, &Steps::lowerSlice},
      {Op::Assemble, &Steps::lowerAssemble},     {Op::Gather, &Steps::lowerGather},
      {Op::ScatterAdd, &Steps::lowerScatterAdd}, {Op::Sum, &Steps::lowerReduction},
      {Op::Prod, &Steps::lowerReduction},        {Op::Max, &Steps::lowerReduction},
      {Op::Recurrence, &Steps::lowerRecurrence}, {Op::While, &Steps::lowerWhile},
      {Op::Result, &Steps::lowerResult}};
  const Node &node = nodeOf(tensor);
  if (const auto own = ownRules.find(node.op); own != ownRules.end())
    return (this->*own->second)(tensor);
  if (node.op->has(IsFirstOperand))
    return operandView(node, 0);
  if (node.op->kind == OpKind::Elementwise)
    return lowerElementwise(tensor);
  if (node.op->kernel.run)
    return lowerKernel(tensor);
  if (node.op->expand || !dependsOnLatent(tensor) || node.operands.empty())
    rejectUnsplit();
  refuseMissingRule(node.op, "lowering");
}

Steps::View Steps::lowerLeaf(const Tensor &tensor) {
  const bool isLiteral = nodeOf(tensor).op == Op::Constant;
  if (isLiteral && tensor.rank() > 0)
    rejectUnsplit();
  return addArray({.home = isLiteral ? Array::Home::Literal : Array::Home::Data,
                   .dtype = tensor.dtype(),
                   .leaf = tensor},
                  extentsOf(tensor));
}

Steps::View Steps::lowerBroadcast(const Tensor &tensor) {
  const Extents sizes = extentsOf(tensor);
  View x = operandView(nodeOf(tensor), 0);
  x.strides.insert(x.strides.begin(), sizes.size() - x.sizes.size(), 0);
  for (size_t i = 1; i <= x.sizes.size(); ++i)
    if (x.sizes[x.sizes.size() - i] == 1)
      x.strides[sizes.size() - i] = 0;
  return {x.base, x.offset, sizes, x.strides};
}

Steps::View Steps::lowerReshape(const Tensor &tensor) {
  const Extents sizes = extentsOf(tensor);
  const View x = operandView(nodeOf(tensor), 0);
  if (auto strides = restride(x.sizes, x.strides, sizes); strides && product(sizes) != 0)
    return {x.base, x.offset, sizes, *strides};
  return {copy(x, nodeOf(tensor).location).base, 0, sizes, rowMajor(sizes)};
}

Steps::View Steps::lowerTranspose(const Tensor &tensor) {
  const View x = operandView(nodeOf(tensor), 0);
  Extents strides;
  for (int64_t from : nodeOf(tensor).attributes)
    strides.push_back(x.strides[from]);
  return {x.base, x.offset, extentsOf(tensor), strides};
}

Steps::View Steps::lowerSlice(const Tensor &tensor) {
  const Node &node = nodeOf(tensor);
  if (const std::optional<View> carry = lastCarryIn(node))
    return *carry;
  const View x = operandView(node, 0);
  const Extent start(Size(node.operands[1]));
  return {x.base, x.offset + start * x.strides[node.attributes[0]], extentsOf(tensor), x.strides};
}

bool Steps::tiles(const Node &assemble) {
  const int64_t axis = assemble.attributes[0];
  std::vector<std::pair<Extent, Extent>> parts;
  for (size_t i = 1; i < assemble.operands.size(); i += 2)
    parts.emplace_back(Size(assemble.operands[i + 1]), assemble.operands[i].size(axis));
  if (std::ranges::all_of(parts, [](const auto &part) { return part.first.isStatic(); }))
    std::ranges::sort(parts, {}, [](const auto &part) {
      return std::pair(part.first.constant(), part.second != 0);
    });
  Extent covered;
  for (const auto &[start, size] : parts)
    covered = covered == start ? covered + size : -1;
  return covered == Extent(assemble.shape[axis]);
}

Steps::View Steps::lowerAssemble(const Tensor &tensor) {
  const Node &node = nodeOf(tensor);
  const int64_t axis = node.attributes[0];
  const auto window = windows_.find(&node);
  const auto [target, inPlace] =
      window != windows_.end()
          ? window->second
          : std::pair(addArray({.dtype = node.dtype,
                                .combine = tiles(node) ? std::nullopt : std::optional(Op::Sum)},
                               extentsOf(tensor)),
                      size_t{0});
  for (size_t i = 1; i < node.operands.size(); i += 2) {
    if (i == inPlace)
      continue;
    const View part = operandView(node, i);
    const Extent start = Extent(Size(node.operands[i + 1])) * target.strides[axis];
    addStep({.location = node.location}, part.sizes, {part},
            {target.base, target.offset + start, part.sizes, target.strides});
  }
  return target;
}

Steps::View Steps::addGather(View table, int64_t axis, const View &index, const Extents &sizes) {
  Step step{.location = LocationScope::current(),
            .reads = {{.indexStride = table.sizes[axis] != 1 ? table.strides[axis] : 0,
                       .indexSize = table.sizes[axis]}}};
  table.sizes[axis] = 1;
  const View target = addArray({.dtype = arrays[table.base.array].dtype}, sizes);
  addStep(std::move(step), sizes, {index, table}, target);
  return target;
}

void Steps::addScatter(View table, int64_t axis, const View &index, const View &source) {
  Step step{.location = LocationScope::current(),
            .write = {.indexStride = table.strides[axis], .indexSize = table.sizes[axis]}};
  table.sizes[axis] = 1;
  addStep(std::move(step), source.sizes, {index, source}, table);
}

Steps::View Steps::lowerGather(const Tensor &tensor) {
  const Node &node = nodeOf(tensor);
  return addGather(operandView(node, 0), node.attributes[0], operandView(node, 1),
                   extentsOf(tensor));
}

Steps::View Steps::lowerScatterAdd(const Tensor &tensor) {
  const Node &node = nodeOf(tensor);
  const View target = addArray({.dtype = node.dtype, .combine = Op::Sum}, extentsOf(tensor));
  addScatter(target, node.attributes[0], operandView(node, 1), operandView(node, 0));
  return target;
}

Steps::View Steps::lowerReduction(const Tensor &tensor) {
  const Node &node = nodeOf(tensor);
  const View x = operandView(node, 0);
  Extents kept = x.sizes;
  for (int64_t reduced : node.attributes)
    kept[reduced] = 1;
  const View target = addArray({.dtype = node.dtype, .combine = node.op}, extentsOf(tensor));
  addStep({.location = node.location}, x.sizes, {x}, {target.base, 0, kept, rowMajor(kept)});
  return target;
}

Steps::View Steps::lowerElementwise(const Tensor &tensor) {
  const Node &node = nodeOf(tensor);
  std::vector<View> reads;
  for (const Tensor &operand : node.operands)
    reads.push_back(viewOf(operand));
  const View target = addArray({.dtype = node.dtype}, extentsOf(tensor));
  addStep({.op = node.op, .attributes = node.attributes, .location = node.location}, target.sizes,
          reads, target);
  return target;
}

Steps::View Steps::lowerKernel(const Tensor &tensor) {
  const Node &node = nodeOf(tensor);
  const ArrayKernel::Call call = node.op->kernel.describe(node);
  Step step{.op = node.op,
            .sizes = call.sizes,
            .location = node.location,
            .sequences = open_,
            .extents = openExtents()};
  for (const Tensor &operand : node.operands) {
    View view = viewOf(operand);
    const Array &array = arrays[view.base.array];
    const Extent count = product(view.sizes);
    const bool isWhole = array.home != Array::Home::Literal &&
                         array.sequence == (open_.empty() ? Access::none : open_.back()) &&
                         array.count() == count * product(step.extents) &&
                         restride(view.sizes, view.strides, {count}) == rowMajor({count});
    if (!isWhole)
      view = copy(view, node.location);
    // One copy serves all calls.
    if (open_.empty())
      views_.at(rawNode(operand)).second = view;
    place(step.reads.emplace_back(), view, {}, step.extents);
  }
  const View target = addArray({.dtype = node.dtype}, extentsOf(tensor));
  if (product(target.sizes) * product(step.extents) == 0)
    return target;
  place(step.outputs.emplace_back(), target, {}, step.extents);
  if (call.work != 0)
    place(step.outputs.emplace_back(), addArray({}, {call.work}), {}, step.extents);
  append(std::move(step));
  return target;
}

} // namespace ppl::loop
