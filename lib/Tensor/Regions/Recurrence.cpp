#include "Tensor/Regions/Recurrence.h"

#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

namespace ppl::detail {

namespace {

bool isSameInEachStep(const Node &node) { return !(node.dependence & OnStep); }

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

/// Several carries as one vector of reals.
Tensor pack(const std::vector<Carry> &carries, Tensor Carry::*member) {
  if (carries.size() == 1)
    return carries[0].*member;
  std::vector<Tensor> parts;
  for (const Carry &carry : carries)
    parts.push_back(cast(flatten(carry.*member), DType::Real));
  return cat(parts);
}

/// Tells a rewriter which part of `packed` each carry is. That may have axes in front.
void unpack(const std::vector<Carry> &carries, const Tensor &packed, GraphRewriter &rewriter) {
  if (carries.size() == 1)
    return rewriter.replace(carries[0].previous, packed);
  Size start = 0;
  for (const Carry &carry : carries) {
    Tensor part = slice(packed, -1, start, start + carry.init.numel());
    rewriter.replace(
        carry.previous,
        cast(reshape(part, packed.shape().dropLast(1) + carry.init.shape()), carry.init.dtype()));
    start += carry.init.numel();
  }
}

/// Copies what lies between some carries and their next values into a body. All else that this
/// reads becomes an input.
class BodyBuilder : public GraphRewriter {
public:
  BodyBuilder(const std::vector<Carry> &cycle, const Tensor &next) {
    for (const Carry &carry : cycle)
      inside_.insert(rawNode(carry.previous));
    for (const Tensor &tensor : topologicalOrder({&next, 1}, isSameInEachStep))
      if (std::ranges::any_of(rawNode(tensor)->operands,
                              [&](const Tensor &x) { return inside_.contains(rawNode(x)); }))
        inside_.insert(rawNode(tensor));
  }

  Body body;
  /// What each of the body's inputs stands for.
  std::vector<Tensor> sources;

private:
  // A broadcast stays inside, where the simplifier can see through it.
  bool stopsAt(const Node &node) const override {
    return !inside_.contains(&node) && node.op != Op::Broadcast;
  }

  Tensor rebuild(const Tensor &tensor, std::vector<Tensor> operands) override {
    if (!operands.empty())
      return reapply(nodeOf(tensor), std::move(operands));
    if (literalOf(tensor))
      return tensor;
    sources.push_back(tensor);
    return body.inputs.emplace_back(makeStepValue(tensor.dtype(), tensor.shape()));
  }

  std::unordered_set<const Node *> inside_;
};

/// An input of a recurrence, without its axis of steps if it is the same in all.
Tensor asBatched(const Tensor &input) {
  return isStaticOne(input.size(0)) ? squeeze(input, 0) : input;
}

} // namespace

Tensor makeStepIndex() {
  return makePlaceholder(DType::Int, {}, static_cast<Dependence>(OnData | OnStep));
}

Tensor makeStepValue(DType dtype, const Shape &shape) {
  return makePlaceholder(dtype, shape, static_cast<Dependence>(OnLatent | OnStep));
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
  for (const auto &[key, group] : groups)
    if (cyclic.contains(key.second))
      unpack(group, makeRecurrence(loop, group, *this), *this);
    else
      shift(loop, group[0]);
}

void StepStacker::shift(const Loop &loop, const Carry &carry) {
  Tensor init = unsqueeze(carry.init, 0);
  Tensor next = expanded(carry.next);
  replace(carry.previous, loop.backwards ? cat({slice(next, 0, 1), init})
                                         : cat({init, slice(next, 0, 0, loop.length - 1)}));
}

Tensor makeRecurrence(const Loop &loop, const std::vector<Carry> &cycle, Batcher &stack) {
  Tensor init = pack(cycle, &Carry::init);
  Tensor next = pack(cycle, &Carry::next);
  BodyBuilder builder(cycle, next);
  builder.body.carry = makeStepValue(init.dtype(), init.shape());
  unpack(cycle, builder.body.carry, builder);
  builder.body.next = builder(next);

  std::vector<Tensor> operands{init, loop.length};
  for (const Tensor &source : builder.sources)
    operands.push_back(padAfter(stack(source), 0, source.rank() + 1));
  return apply(Op::Recurrence, operands, {loop.backwards}, std::make_shared<Body>(builder.body));
}

Tensor inEveryStep(const Tensor &recurrence, const Tensor &ofBody) {
  const Node &node = nodeOf(recurrence);
  Batcher stack({node.shape[0]});
  stack.replace(node.body->carry, recurrence);
  for (size_t i = 0; i < node.body->inputs.size(); ++i)
    stack.replace(node.body->inputs[i], asBatched(node.operands[Body::firstInput + i]));
  return stack.expanded(ofBody);
}

void shapes::recurrence(Node &node) {
  const Body &body = *node.body;
  const Tensor &init = node.operands[0];
  Size length = node.operands[1];
  auto require = [](const Tensor &x, DType dtype, const Shape &shape, std::string_view what) {
    if (x.dtype() != dtype || !compatible(x.shape(), shape))
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("{} of a recurrence must keep its element type and have the shape "
                              "{}, but it has {}",
                              what, shape.str(), x.shape().str()));
  };
  require(body.carry, init.dtype(), init.shape(), "the carry");
  require(body.next, init.dtype(), init.shape(), "the next carry");
  for (size_t i = 0; i < body.inputs.size(); ++i) {
    const Tensor &input = node.operands[Body::firstInput + i];
    bool isShared = input.rank() > 0 && isStaticOne(input.size(0));
    require(input, body.inputs[i].dtype(),
            Shape{isShared ? Size(1) : length} + body.inputs[i].shape(), "an input");
  }
  node.dtype = init.dtype();
  node.shape = Shape{length} + init.shape();
}

void kernels::recurrence(Node &node) {
  const Body &body = *node.body;
  std::unordered_map<const Node *, Tensor> inputs;
  for (size_t i = 0; i < body.inputs.size(); ++i)
    inputs[rawNode(body.inputs[i])] = valueOf(node.operands[Body::firstInput + i]);

  Element *out = node.allocate();
  int64_t length = node.shape[0].peek();
  Tensor carry = valueOf(node.operands[0]);
  for (int64_t done = 0; done < length; ++done) {
    int64_t step = node.attributes[0] ? length - 1 - done : done;
    const Node &now = nodeOf(carry);
    std::copy_n(now.elements, now.count, out + step * now.count);
    if (done + 1 < length)
      carry = evaluate({&body.next, 1}, [&](const Tensor &leaf) {
        auto input = inputs.find(rawNode(leaf));
        return input == inputs.end() ? carry
                                     : input->second[input->second.size(0).peek() == 1 ? 0 : step];
      })[0];
  }
}

} // namespace ppl::detail
