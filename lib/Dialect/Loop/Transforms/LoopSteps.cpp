// A loop of the tensor graph as one step, whose body has steps of its own. Each carry is an array
// outside the loop. The body sees it, and all else that it reads, through windows.

#include "Dialect/Loop/Transforms/Steps.h"
#include "Tensor/Regions/While.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::loop {

using namespace ppl::detail;

Steps::View Steps::inEachStep(View view) {
  view.sizes.insert(view.sizes.begin(), 1);
  view.strides.insert(view.strides.begin(), 0);
  return view;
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

Steps::Sequence &Steps::addSequence(const Tensor &tuple, const std::vector<Carry> &carries,
                                    const std::vector<std::pair<Tensor, View>> &inputs) {
  const Node &node = nodeOf(tuple);
  auto body = std::make_shared<Steps>();
  body->typicalLengths = typicalLengths;
  std::vector<View> reads;
  auto show = [&](const Tensor &inside, const View &all) {
    reads.push_back(all);
    body->views_.try_emplace(rawNode(inside), inside, body->addWindow(*this, all));
  };
  Sequence sequence{};
  for (const Carry &carry : carries) {
    const View array = copy(viewOf(carry.init), node.location);
    sequence.carries.emplace_back(carry.previous, array);
    show(carry.previous, inEachStep(array));
  }
  for (const auto &[inside, all] : inputs)
    show(inside, all);
  for (const Carry &carry : carries)
    if (rawNode(carry.next) != rawNode(carry.previous) && product(extentsOf(carry.next)) != 0)
      body->updates.emplace_back(body->viewOf(carry.previous).array,
                                 body->copy(body->viewOf(carry.next), node.location).array);
  sequence.step = addWholeStep(
      {.sizes = {Extent(Size(node.operands[0]))}, .location = node.location, .body = body}, reads);
  for (const auto &[previous, array] : sequence.carries)
    addOutput(sequence.step, array);
  return sequences_[&node] = std::move(sequence);
}

Steps::View Steps::lowerRecurrence(const Tensor &tuple) {
  const Node &node = nodeOf(tuple);
  const Body &body = *node.body;
  std::vector<Carry> carries;
  std::vector<std::pair<Tensor, View>> inputs;
  for (size_t i = 0; i < body.parameters.size(); ++i)
    if (const Tensor &given = node.operands[Body::firstOperand + i]; i < body.results.size())
      carries.push_back({body.parameters[i], given, body.results[i]});
    else
      inputs.emplace_back(body.parameters[i], viewOf(given));
  const int step = addSequence(tuple, carries, inputs).step;
  steps[step].backwards = node.attributes[0] != 0;
  return {};
}

Steps::View Steps::lowerWhile(const Tensor &tuple) {
  const Node &node = nodeOf(tuple);
  WhileLoop loop = WhileLoop::of(node, node.operands);
  std::vector<std::pair<Tensor, View>> inputs;
  for (const Tensor &x : std::span(node.operands).subspan(Body::firstOperand + loop.carries.size()))
    inputs.emplace_back(x, inEachStep(viewOf(x)));
  // Two more carries: the number of steps, and whether to go on.
  const Tensor count = loop.add(0);
  loop.carries.back().next = count + 1;
  loop.add(any(loop.carries[0].init));
  loop.carries.back().next = any(loop.carries[0].next);
  const Sequence &sequence = addSequence(tuple, loop.carries, inputs);
  steps[sequence.step].condition = sequence.carries.back().second.array;
  return {};
}

Steps::View Steps::lowerResult(const Tensor &tensor) {
  const Node &loop = nodeOf(nodeOf(tensor).operands[0]);
  const Sequence &sequence = sequences_.at(&loop);
  size_t position = nodeOf(tensor).attributes[0];
  if (const size_t lasts = loop.body->results.size() + 1; loop.op == Op::While) {
    if (position < lasts)
      return sequence.carries[position].second;
    position -= lasts;
  }
  const View all = addArray({.dtype = tensor.dtype()}, extentsOf(tensor));
  Steps &body = *steps[sequence.step].body;
  const View now = body.viewOf(sequence.carries[position].first);
  body.addStep({.location = loop.location}, now.sizes, {now}, body.addWindow(*this, all));
  addOutput(sequence.step, all);
  return all;
}

} // namespace ppl::loop
