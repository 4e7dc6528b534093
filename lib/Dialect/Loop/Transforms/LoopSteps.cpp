// A loop of the tensor graph as a sequence. Its body is lowered once, to ordinary steps and arrays
// that have a further first axis, of its iterations. The schedule later drops that axis from each
// array that no other loop reads.

#include "Dialect/Loop/Transforms/Steps.h"
#include "Tensor/Regions/Carries.h"
#include "Tensor/Regions/While.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::loop {

using namespace ppl::detail;

namespace {

/// A carry that is a window on past values: each step drops some elements at one end of an axis,
/// and adds as many at the other.
struct Shift {
  int64_t axis;
  /// The operand of the next value that holds the elements which stay.
  size_t part;
  /// By how many places those move towards the start.
  int64_t distance;
};

std::optional<Shift> shiftOf(const Carry &carry) {
  const Node &next = nodeOf(carry.next);
  if (next.op != Op::Assemble || isOpen(next.shape) || !Steps::tiles(next))
    return std::nullopt;
  const int64_t axis = next.attributes[0];
  for (size_t i = 1; i < next.operands.size(); i += 2) {
    const Node &part = nodeOf(next.operands[i]);
    if (part.op != Op::Slice || part.attributes[0] != axis ||
        rawNode(part.operands[0]) != rawNode(carry.previous))
      continue;
    const int64_t distance = Size(part.operands[1]).peek() - Size(next.operands[i + 1]).peek();
    if (distance != 0 && part.shape[axis].peek() + std::abs(distance) == next.shape[axis].peek())
      return Shift{axis, i, distance};
  }
  return std::nullopt;
}

/// An Op::ScatterAdd, and whether it is added or subtracted.
using Change = std::pair<const Node *, Op>;

/// The changes that make the next value of a carry, if there are no others, and they touch only a
/// few of its elements. Empty otherwise.
std::vector<Change> changesTo(const Carry &carry) {
  // Each element of a change has steps of its own, since it may meet another.
  constexpr int64_t mostElements = 8;
  std::vector<Change> changes;
  for (const Node *sum = rawNode(carry.next); sum != rawNode(carry.previous);) {
    if (sum->op != Op::Add && sum->op != Op::Sub)
      return {};
    const size_t side = sum->op == Op::Add && nodeOf(sum->operands[1]).op != Op::ScatterAdd ? 0 : 1;
    const Node &scatter = nodeOf(sum->operands[side]);
    if (scatter.op != Op::ScatterAdd || isOpen(scatter.shape) ||
        isOpen(scatter.operands[0].shape()))
      return {};
    const int64_t axis = scatter.attributes[0], elements = scatter.operands[0].size(axis).peek();
    if (elements > mostElements || elements >= scatter.shape[axis].peek())
      return {};
    changes.emplace(changes.begin(), &scatter, sum->op);
    sum = rawNode(sum->operands[1 - side]);
  }
  return changes;
}

} // namespace

Steps::View Steps::inIteration(View all) const {
  all.base.strides.resize(open_.size());
  all.base.strides.push_back(all.sizes[0] != 1 ? all.strides[0] : 0);
  all.sizes.erase(all.sizes.begin());
  all.strides.erase(all.strides.begin());
  return all;
}

Steps::View Steps::inAllIterations(View one, const Extent &length) const {
  one.base.strides.resize(open_.size() + 1);
  one.sizes.insert(one.sizes.begin(), length);
  one.strides.insert(one.strides.begin(), one.base.strides.back());
  one.base.strides.pop_back();
  return one;
}

// The window of step t starts at `distance * t` in one long array, so the elements that stay are in
// place already.
Steps::View Steps::addDelayLine(const View &first, int64_t axis, int64_t distance,
                                const Sequence &sequence) {
  Extents sizes = first.sizes;
  const Extent travel = sequence.length * std::abs(distance);
  sizes[axis] += travel;
  View window = addArray({.dtype = arrays[first.base.array].dtype}, sizes);
  const Extent move = window.strides[axis] * distance;
  window.sizes = first.sizes;
  window.offset = distance < 0 ? travel * window.strides[axis] : 0;
  addStep({.location = LocationScope::current()}, first.sizes, {first}, window);
  if (sequence.backwards)
    window.offset += move * (sequence.length - 1);
  window.base.strides.push_back(sequence.backwards ? move * -1 : move);
  return window;
}

void Steps::scatterInPlace(const View &home, const Node &scatter, Op sign) {
  const LocationScope scope(scatter.location);
  const int64_t axis = scatter.attributes[0];
  const View sources = operandView(scatter, 0), indices = operandView(scatter, 1);
  for (int64_t i = 0; i < sources.sizes[axis].constant(); ++i) {
    auto element = [&](View x) {
      x.offset += std::exchange(x.sizes[axis], 1) == 1 ? 0 : x.strides[axis] * i;
      return x;
    };
    const View source = element(sources), index = element(indices);
    const View old = addGather(home, axis, index, source.sizes);
    const View sum = addArray({.dtype = scatter.dtype}, source.sizes);
    addStep({.op = sign, .location = scatter.location}, sum.sizes, {old, source}, sum);
    addScatter(home, axis, index, sum);
  }
}

Steps::Results Steps::addSequence(Sequence sequence, const std::vector<Carry> &carries,
                                  std::span<const Tensor> outputs, Views inputs) {
  const Location location = LocationScope::current();
  const int id = static_cast<int>(sequences.size());
  sequence.extent =
      sequence.length == 0 || (sequence.length != 1 && !sequence.condition) ? sequence.length : 2;
  Results results;
  std::vector<std::optional<Shift>> shifts;
  std::vector<View> homes;
  for (const Carry &carry : carries) {
    const std::optional<Shift> shift =
        shifts.emplace_back(sequence.condition ? std::nullopt : shiftOf(carry));
    const View first = viewOf(carry.init);
    homes.push_back(shift ? addDelayLine(first, shift->axis, shift->distance, sequence)
                          : copy(first, location));
  }
  if (sequence.condition)
    sequence.condition = homes.back().base.array;
  sequences.push_back(sequence);

  // An iteration works on a copy of each carry, unless that shifts or changes in a few places only.
  open_.push_back(id);
  std::swap(views_, inputs);
  std::vector<View> values;
  std::vector<std::vector<Change>> changes;
  for (size_t i = 0; i < carries.size(); ++i) {
    const bool isInPlace =
        !changes.emplace_back(sequence.condition ? std::vector<Change>() : changesTo(carries[i]))
             .empty();
    values.push_back(shifts[i] ? homes[i] : copy(homes[i], location));
    views_.try_emplace(rawNode(carries[i].previous), carries[i].previous,
                       isInPlace ? homes[i] : values[i]);
    if (shifts[i]) {
      View next = homes[i];
      next.offset += next.strides[shifts[i]->axis] * shifts[i]->distance;
      windows_.insert_or_assign(rawNode(carries[i].next), std::pair(next, shifts[i]->part));
    }
  }
  for (size_t i = 0; i < carries.size(); ++i)
    if (const View next = viewOf(carries[i].next); !shifts[i] && changes[i].empty())
      addStep({.location = location}, next.sizes, {next}, homes[i]);
  // What is read after a carry has changed in place must be no view of that.
  auto detach = [&](const Tensor &x) {
    const View view = viewOf(x);
    for (size_t i = 0; i < carries.size(); ++i)
      if (!changes[i].empty() && homes[i].base.array == view.base.array)
        views_.at(rawNode(x)).second = copy(view, location);
    return viewOf(x);
  };
  std::ranges::transform(outputs, std::back_inserter(values), detach);
  for (const std::vector<Change> &own : changes)
    for (const Change &change : own)
      std::ranges::for_each(std::span(change.first->operands).first(2), detach);
  for (size_t i = 0; i < carries.size(); ++i)
    for (const auto &[scatter, sign] : changes[i])
      scatterInPlace(homes[i], *scatter, sign);
  std::swap(views_, inputs);
  open_.pop_back();

  // What the body computes is copied out, so that its own arrays hold only one iteration.
  for (const View &value : values) {
    if (arrays[value.base.array].sequence != id) {
      results.stacked.push_back(inAllIterations(value, sequence.length));
      continue;
    }
    Extents sizes = value.sizes;
    sizes.insert(sizes.begin(), sequence.length);
    const View all = addArray({.dtype = arrays[value.base.array].dtype}, sizes);
    const View row = inIteration(all);
    open_.push_back(id);
    addStep({.location = location}, value.sizes, {value}, row);
    open_.pop_back();
    results.stacked.push_back(all);
  }
  for (size_t i = 0; i < carries.size(); ++i)
    if (!shifts[i])
      results.last.emplace(rawNode(carries[i].next), homes[i]);
    else
      windows_.erase(rawNode(carries[i].next));
  results.homes = std::move(homes);
  return results;
}

Steps::View Steps::lowerRecurrence(const Tensor &tuple) {
  const Node &node = nodeOf(tuple);
  const Body &body = *node.body;
  const size_t count = carryCount(node);
  std::vector<Carry> carries;
  Views inputs;
  for (size_t i = 0; i < body.parameters.size(); ++i)
    if (const Tensor &given = node.operands[Body::firstOperand + i]; i < count)
      carries.push_back({body.parameters[i], given, body.results[i]});
    else
      inputs.try_emplace(rawNode(body.parameters[i]), body.parameters[i],
                         inIteration(viewOf(given)));
  results_[&node] =
      addSequence({.length = Extent(Size(node.operands[0])), .backwards = node.attributes[0] != 0},
                  carries, std::span(body.results).subspan(count), std::move(inputs));
  return {};
}

Steps::View Steps::lowerWhile(const Tensor &tuple) {
  const Node &node = nodeOf(tuple);
  WhileLoop loop = WhileLoop::of(node, node.operands);
  Views inputs;
  for (const Tensor &x : std::span(node.operands).subspan(Body::firstOperand + loop.carries.size()))
    inputs.try_emplace(rawNode(x), x, viewOf(x));
  // Two more carries: the number of steps, and whether to go on.
  const Tensor count = loop.add(0);
  loop.carries.back().next = count + 1;
  loop.add(any(loop.carries[0].init));
  loop.carries.back().next = any(loop.carries[0].next);
  results_[&node] = addSequence({.length = Extent(Size(node.operands[0])), .condition = 0},
                                loop.carries, {}, std::move(inputs));
  return {};
}

Steps::View Steps::lowerResult(const Tensor &tensor) {
  const Node &loop = nodeOf(nodeOf(tensor).operands[0]);
  const Results &results = results_.at(&loop);
  const size_t position = nodeOf(tensor).attributes[0];
  if (loop.op != Op::While)
    return results.stacked[position];
  const size_t lasts = loop.body->results.size() + 1;
  return position < lasts ? results.homes[position] : results.stacked[position - lasts];
}

std::optional<Steps::View> Steps::lastCarryIn(const Node &slice) const {
  const Node &result = nodeOf(slice.operands[0]);
  if (result.op != Op::Result || slice.attributes[0] != 0 || !isStaticOne(slice.shape[0]))
    return std::nullopt;
  const Node &loop = nodeOf(result.operands[0]);
  if (loop.op != Op::Recurrence || std::cmp_less(result.attributes[0], carryCount(loop)) ||
      Extent(Size(slice.operands[1])) != (loop.attributes[0] ? 0 : Extent(result.shape[0]) - 1))
    return std::nullopt;
  const auto &last = results_.at(&loop).last;
  const auto found = last.find(rawNode(loop.body->results[result.attributes[0]]));
  return found == last.end() ? std::nullopt : std::optional(inAllIterations(found->second, 1));
}

} // namespace ppl::loop
