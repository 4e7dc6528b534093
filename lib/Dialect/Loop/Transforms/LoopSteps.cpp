// A loop of the tensor graph as a sequence. Its body is lowered once, to ordinary steps and arrays
// that have a further first axis, of its iterations. The schedule later drops that axis from each
// array that no other loop reads.

#include "Dialect/Loop/Transforms/Steps.h"
#include "Tensor/Regions/Carries.h"
#include "Tensor/Regions/While.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::loop {

using namespace ppl::detail;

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
Steps::Home Steps::addDelayLine(const View &first, const CarryUpdate::Shift &shift,
                                const Sequence &sequence) {
  Extents sizes = first.sizes;
  const Extent travel = sequence.length * std::abs(shift.distance);
  sizes[shift.axis] += travel;
  View window = addArray({.dtype = arrays[first.base.array].dtype}, sizes);
  const Extent move = window.strides[shift.axis] * shift.distance;
  window.sizes = first.sizes;
  window.offset = shift.distance < 0 ? travel * window.strides[shift.axis] : 0;
  addStep({.location = LocationScope::current()}, first.sizes, {first}, window);

  Home home{.before = window, .last = window};
  home.last.offset += move * sequence.length;
  if (sequence.backwards)
    home.before.offset += move * (sequence.length - 1);
  home.before.base.strides.push_back(sequence.backwards ? move * -1 : move);
  home.after = home.before;
  home.after.offset += move;
  return home;
}

void Steps::shiftInPlace(const View &window, const CarryUpdate::Shift &shift) {
  const Node &node = nodeOf(shift.window);
  windows_.insert_or_assign(&node, std::pair(window, shift.part));
  if (tiles(node))
    return;
  View fresh = window;
  fresh.sizes[shift.axis] = std::abs(shift.distance);
  if (shift.distance > 0)
    fresh.offset += window.strides[shift.axis] * (window.sizes[shift.axis] - shift.distance);
  addStep({.location = node.location}, fresh.sizes, {viewOf(cast(0, node.dtype))}, fresh);
}

void Steps::changeInPlace(const View &carry, const CarryUpdate::Change &change) {
  const Node &term = nodeOf(change.term);
  const LocationScope scope(term.location);
  const Step sum{.op = change.sign, .location = term.location};
  if (!change.isSparse)
    return addStep(sum, carry.sizes, {carry, viewOf(change.term)}, carry);
  const int64_t axis = term.attributes[0];
  const View sources = operandView(term, 0), indices = operandView(term, 1);
  for (int64_t i = 0; i < sources.sizes[axis].constant(); ++i) {
    auto element = [&](View x) {
      x.offset += std::exchange(x.sizes[axis], 1) == 1 ? 0 : x.strides[axis] * i;
      return x;
    };
    const View source = element(sources), index = element(indices);
    const View old = addGather(carry, axis, index, source.sizes);
    const View changed = addArray({.dtype = term.dtype}, source.sizes);
    addStep(sum, source.sizes, {old, source}, changed);
    addScatter(carry, axis, index, changed);
  }
}

std::vector<Steps::View> Steps::lowerIteration(const std::vector<Carry> &carries,
                                               const std::vector<CarryUpdate> &updates,
                                               const std::vector<Home> &homes,
                                               std::span<const Tensor> outputs) {
  const Location location = LocationScope::current();
  // An iteration works on a copy of each carry that it will replace. A carry that changes in place
  // has a copy too, for its history, but that is dropped unless something reads it.
  std::vector<View> values;
  for (auto [carry, update, home] : llvm::zip(carries, updates, homes)) {
    const bool onlyShifts = update.shift && update.changes.empty();
    values.push_back(onlyShifts ? home.before : copy(home.before, location));
    views_.try_emplace(rawNode(carry.previous), carry.previous,
                       update.isInPlace() ? home.before : values.back());
    if (update.shift)
      shiftInPlace(home.after, *update.shift);
  }
  for (auto [carry, update, home] : llvm::zip(carries, updates, homes)) {
    const View next = viewOf(carry.next);
    if (!update.isInPlace())
      addStep({.location = location}, next.sizes, {next}, home.after);
    if (update.shift)
      windows_.erase(rawNode(update.shift->window));
  }

  // What is read after a carry has changed in place must be no view of that.
  auto detach = [&](const Tensor &x) {
    const View view = viewOf(x);
    for (auto [update, home] : llvm::zip(updates, homes))
      if (!update.changes.empty() && home.after.base.array == view.base.array)
        views_.at(rawNode(x)).second = copy(view, location);
    return viewOf(x);
  };
  llvm::transform(outputs, std::back_inserter(values), detach);
  for (const CarryUpdate &update : updates)
    for (const auto &[sign, term, isSparse] : update.changes)
      llvm::for_each(isSparse ? std::span(nodeOf(term).operands).first(2) : std::span(&term, 1),
                     detach);
  for (auto [update, home] : llvm::zip(updates, homes))
    for (const CarryUpdate::Change &change : update.changes)
      changeInPlace(home.after, change);
  return values;
}

Steps::Results Steps::addSequence(Sequence sequence, const std::vector<Carry> &carries,
                                  std::span<const Tensor> outputs, Views inputs) {
  const Location location = LocationScope::current();
  const int id = static_cast<int>(sequences.size());
  sequence.extent =
      sequence.length == 0 || (sequence.length != 1 && !sequence.condition) ? sequence.length : 2;
  Results results;
  std::vector<CarryUpdate> updates;
  std::vector<Home> homes;
  for (const Carry &carry : carries) {
    // A delay line would be as long as the limit of a loop with a condition.
    const CarryUpdate update = CarryUpdate::of(carry);
    updates.push_back(sequence.condition && update.shift ? CarryUpdate() : update);
    const View first = viewOf(carry.init);
    if (updates.back().shift) {
      homes.push_back(addDelayLine(first, *updates.back().shift, sequence));
    } else {
      const View own = copy(first, location);
      homes.push_back({own, own, own});
    }
    results.homes.push_back(homes.back().last);
    results.last.emplace(rawNode(carry.next), homes.back().last);
  }
  const View starts = sequence.condition ? viewOf(any(carries.front().init)) : View();
  sequences.push_back(sequence);

  open_.push_back(id);
  std::swap(views_, inputs);
  const std::vector<View> values = lowerIteration(carries, updates, homes, outputs);
  std::swap(views_, inputs);
  if (sequence.condition) {
    const View &flags = homes.front().after;
    const View goesOn = addArray({.dtype = DType::Bool}, flags.sizes);
    addStep({.op = Op::And, .location = location}, flags.sizes, {starts, flags}, goesOn);
    sequences[id].condition = goesOn.base.array;
  }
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
  // One more carry, for the number of steps.
  const Tensor count = loop.add(0);
  loop.carries.back().next = count + 1;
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
