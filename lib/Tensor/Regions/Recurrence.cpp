#include "Tensor/Regions/Recurrence.h"

#include "Tensor/Primitives/Rules.h"
#include "Tensor/Regions/Carries.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

namespace ppl::detail {

using namespace rules;

namespace {

/// For each carry, all those that its next value derives from, over any number of steps.
std::vector<std::set<size_t>> findSources(const std::vector<Carry> &carries) {
  std::unordered_map<const Node *, size_t> positions;
  for (const Carry &carry : carries)
    positions.emplace(rawNode(carry.previous), positions.size());
  std::vector<std::set<size_t>> sources(carries.size());
  for (size_t i = 0; i < carries.size(); ++i)
    for (const Tensor &tensor : topologicalOrder({&carries[i].next, 1}, isSameInEachStep))
      if (auto found = positions.find(rawNode(tensor)); found != positions.end())
        sources[i].insert(found->second);
  for (size_t through = 0; through < carries.size(); ++through)
    for (std::set<size_t> &own : sources)
      if (&own != &sources[through] && own.contains(through))
        own.insert(sources[through].begin(), sources[through].end());
  return sources;
}

/// A tensor with each size that is known as a number.
Tensor withStaticSizes(const Tensor &x, int64_t from = 0) {
  Shape shape = x.shape();
  for (int64_t axis = from; axis < x.rank(); ++axis)
    if (shape[axis].peek() != Size::unknown)
      shape = shape.with(axis, int64_t{shape[axis]});
  return reshape(x, shape);
}

/// Copies what lies between some carries and their next values into a body. All else that this
/// reads becomes an input.
class BodyBuilder : public GraphRewriter {
public:
  BodyBuilder(const Loop &loop, const std::vector<Carry> &carries, Batcher &stack)
      : operands{loop.length}, stack_(stack) {
    std::vector<Tensor> next;
    for (const Carry &carry : carries) {
      next.push_back(resolved(carry.next));
      if (!carry.previous.defined())
        continue;
      inside_.insert(rawNode(carry.previous));
      const Tensor &init = operands.emplace_back(withStaticSizes(carry.init));
      replace(carry.previous,
              body.parameters.emplace_back(makeStepValue(init.dtype(), init.shape())));
    }
    for (const Tensor &tensor : topologicalOrder(next, isSameInEachStep))
      if (std::ranges::any_of(rawNode(tensor)->operands,
                              [&](const Tensor &x) { return inside_.contains(rawNode(x)); }))
        inside_.insert(rawNode(tensor));
    for (const Tensor &tensor : topologicalOrder(next, [&](const Node &x) { return stopsAt(x); }))
      fixSizesOf(*rawNode(tensor));
    for (const Tensor &tensor : next)
      body.results.push_back((*this)(tensor));
  }

  Body body;
  std::vector<Tensor> operands;

private:
  void fixSizesOf(const Node &node) {
    for (size_t i = 0; i < node.operands.size(); ++i)
      if (T x = node.operands[i]; operandRole(node, i) == OperandRole::Size && !x.isAbstract())
        replace(x, x.item<int64_t>());
  }

  // A broadcast stays inside, where the simplifier can see through it.
  bool stopsAt(const Node &node) const override {
    return !inside_.contains(&node) && node.op != Op::Broadcast;
  }

  Tensor rebuild(const Tensor &tensor, std::vector<Tensor> own) override {
    if (!own.empty())
      return reapply(nodeOf(tensor), std::move(own));
    if (literalOf(tensor))
      return tensor;
    const Tensor &input =
        operands.emplace_back(withStaticSizes(padAfter(stack_(tensor), 0, tensor.rank() + 1), 1));
    return body.parameters.emplace_back(
        makeStepValue(input.dtype(), input.shape().last(tensor.rank())));
  }

  Batcher &stack_;
  std::unordered_set<const Node *> inside_;
};

void inferRecurrence(Node &node) {
  const Body &body = *node.body;
  const Size length = node.operands[0];
  auto require = [](const Tensor &x, DType dtype, const Shape &shape, std::string_view what) {
    if (x.dtype() != dtype || !compatible(x.shape(), shape))
      mismatch("{} of a recurrence must keep its element type and have the shape {}, but it has {}",
               what, shape.str(), x.shape().str());
  };
  for (size_t i = 0; i < body.parameters.size(); ++i) {
    const Tensor &given = node.operands[Body::firstOperand + i], &parameter = body.parameters[i];
    if (i < carryCount(node)) {
      require(parameter, given.dtype(), given.shape(), "the carry");
      require(body.results[i], given.dtype(), given.shape(), "the next carry");
    } else {
      const bool isShared = given.rank() > 0 && isStaticOne(given.size(0));
      require(given, parameter.dtype(), Shape{isShared ? Size(1) : length} + parameter.shape(),
              "an input");
    }
  }
  for (size_t i = 0; i < body.results.size(); ++i) {
    const Tensor &step =
        i < carryCount(node) ? node.operands[Body::firstOperand + i] : body.results[i];
    addResult(node, step.dtype(), Shape{length} + step.shape());
  }
}

void evaluateRecurrence(Node &node) {
  Deferral now(false);
  const size_t carries = carryCount(node);
  const int64_t length = Size(node.operands[0]).peek();
  std::vector<Tensor> given, stacks;
  for (const Tensor &x : std::span(node.operands).subspan(Body::firstOperand))
    given.push_back(valueOf(x));
  std::vector<Element *> rows;
  for (const Tensor &result : node.results)
    stacks.push_back(makeConstant(result.dtype(), Shape(result.shape().peek()),
                                  [&](Element *out) { rows.push_back(out); }));
  std::vector<Tensor> arguments = given;
  for (int64_t done = 0; done < length; ++done) {
    const int64_t step = node.attributes[0] ? length - 1 - done : done;
    auto store = [&](size_t i, const Tensor &value) {
      const Node &own = nodeOf(value);
      std::copy_n(own.elements, own.count, rows[i] + step * own.count);
    };
    for (size_t i = 0; i < carries; ++i)
      store(i, arguments[i]);
    if (done + 1 == length && carries == rows.size())
      break;
    for (size_t i = carries; i < given.size(); ++i)
      arguments[i] = given[i][given[i].size(0).peek() == 1 ? 0 : step];
    const std::vector<Tensor> next = runStep(node, arguments);
    std::copy_n(next.begin(), carries, arguments.begin());
    for (size_t i = carries; i < rows.size(); ++i)
      store(i, next[i]);
  }
  setResults(node, std::move(stacks));
}

/// One loop serves the whole batch, whose axes go after that of the steps.
Tensor batchRecurrence(Batch batch) {
  const Body &old = *batch.node.body;
  const int64_t lead = batch.shape.rank();
  Body body;
  Batcher inBody(batch.shape);
  for (size_t i = 0; i < old.parameters.size(); ++i) {
    const size_t at = Body::firstOperand + i;
    const bool isCarry = i < carryCount(batch.node);
    Tensor &x = batch.operands[at];
    if (isCarry || batch.isBatched(at))
      x = isCarry ? withStaticSizes(batch.inFull(at)) : withStaticSizes(rotateAxes(x, lead, 1), 1);
    inBody.replace(old.parameters[i], body.parameters.emplace_back(makeStepValue(
                                          x.dtype(), x.shape().last(x.rank() - !isCarry))));
  }
  for (const Tensor &next : old.results)
    body.results.push_back(withStaticSizes(inBody.expanded(next)));
  std::vector<Tensor> results = resultsOf(
      apply(Op::Recurrence, batch.operands, batch.node.attributes, std::make_shared<Body>(body)));
  for (Tensor &result : results)
    result = rotateAxes(result, 1, lead);
  return makeTuple(std::move(results));
}

/// A vector and a number that feed each other.
Tensor exampleRecurrence(ExampleInput x) {
  const Tensor a = makeStepValue(DType::Real, {2}), b = makeStepValue(DType::Real, {});
  Loop loop{4, makeStepIndex()};
  const Tensor first = x({2}), second = x({}), input = x({4, 2})[loop.index];
  loop.carries = {{a, first, sin(a * b + input)}, {b, second, sum(a) * b}};
  return StepStacker(loop).expanded(a * b);
}

// clang-format off
constexpr Primitive table[] = {
    {.name = "recurrence", .kind = OpKind::Region, .attributes = 2, .takes = Takes::Anything,
     .role = roleInLoop, .infer = inferRecurrence, .evaluate = evaluateRecurrence,
     .reverseAll = derivatives::reverseRecurrence, .forward = derivatives::forwardRecurrence,
     .pins = &pins::loop, .batch = batchRecurrence, .example = exampleRecurrence},
};
// clang-format on

} // namespace

extern constinit const Family recurrenceFamily = table;

constinit const Op Op::Recurrence = row(table, "recurrence");

Tensor makeStepIndex() {
  return makePlaceholder(DType::Int, {}, static_cast<Dependence>(OnData | OnStep));
}

StepStacker::StepStacker(const Loop &loop) : Batcher({loop.length}) {
  replace(loop.index, arange(loop.length));
  std::vector<std::set<size_t>> sources = findSources(loop.carries);
  // A carry reaches more than any that it needs and that does not need it.
  std::map<std::pair<size_t, size_t>, std::vector<Carry>> groups;
  std::set<size_t> cyclic;
  for (size_t i = 0; i < sources.size(); ++i) {
    auto first = std::ranges::find_if(sources[i], [&](size_t j) { return sources[j].contains(i); });
    bool inCycle = first != sources[i].end();
    if (inCycle)
      cyclic.insert(*first);
    groups[{sources[i].size() + !inCycle, inCycle ? *first : i}].push_back(loop.carries[i]);
  }
  for (const auto &[key, group] : groups) {
    if (!cyclic.contains(key.second)) {
      shift(loop, group[0]);
      continue;
    }
    const Tensor recurrence = makeRecurrence(loop, group, *this);
    for (size_t i = 0; i < group.size(); ++i)
      replace(group[i].previous, resultOf(recurrence, i));
  }
}

void StepStacker::shift(const Loop &loop, const Carry &carry) {
  Tensor init = unsqueeze(carry.init, 0);
  Tensor next = expanded(carry.next);
  replace(carry.previous, loop.backwards ? cat({slice(next, 0, 1), init})
                                         : cat({init, slice(next, 0, 0, loop.length - 1)}));
}

Tensor makeRecurrence(const Loop &loop, const std::vector<Carry> &carries, Batcher &stack) {
  BodyBuilder builder(loop, carries, stack);
  const int64_t outputs =
      std::ranges::count_if(carries, [](const Carry &carry) { return !carry.previous.defined(); });
  return apply(Op::Recurrence, std::move(builder.operands), {loop.backwards, outputs},
               std::make_shared<Body>(std::move(builder.body)));
}

Batcher stepsOf(const Tensor &recurrence) {
  const Node &node = nodeOf(recurrence);
  Batcher stack({node.operands[0]});
  for (size_t i = 0; i < node.body->parameters.size(); ++i) {
    Tensor steps = node.operands[Body::firstOperand + i];
    if (i < carryCount(node))
      steps = resultOf(recurrence, i);
    else if (isStaticOne(steps.size(0)))
      steps = squeeze(steps, 0);
    stack.replace(node.body->parameters[i], steps);
  }
  return stack;
}

Tensor inEveryStep(const Tensor &recurrence, const Tensor &ofBody) {
  return stepsOf(recurrence).expanded(ofBody);
}

} // namespace ppl::detail
