// The Simplifier's rules for recurrences.

#include "Dialect/PPL/Transforms/Patterns.h"
#include "Dialect/PPL/Transforms/Simplify/AffineRecurrence.h"
#include "Dialect/PPL/Transforms/Simplify/Simplifier.h"
#include "Tensor/Regions/Recurrence.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

namespace {

/// Rewrites a body in the square of its carry, as far as it can.
class Squarer : public GraphRewriter {
public:
  explicit Squarer(const Tensor &carry)
      : squared(makeStepValue(carry.dtype(), carry.shape())), carry_(carry) {}

  bool readsCarry(const Tensor &x) const {
    return std::ranges::any_of(topologicalOrder({&x, 1}),
                               [&](const Tensor &tensor) { return same(tensor, carry_); });
  }

  Tensor squared;

private:
  /// y, if x is the product of the carry and y.
  Tensor cofactor(const Tensor &x) const {
    if (!is(x, Op::Mul))
      return {};
    return same(operand(x), carry_)      ? operand(x, 1)
           : same(operand(x, 1), carry_) ? operand(x)
                                         : Tensor();
  }

  Tensor rebuild(const Tensor &tensor, std::vector<Tensor> operands) override {
    if (operands.empty())
      return tensor;
    Tensor result = reapply(*rawNode(tensor), std::move(operands));
    Tensor once = cofactor(result);
    if (once.defined() && same(once, carry_))
      return squared;
    Tensor twice = once.defined() ? cofactor(once) : Tensor();
    return twice.defined() ? twice * squared : result;
  }

  Tensor carry_;
};

} // namespace

/// Recurses on how deep recurrences are nested.
void Simplifier::describe(const Body &body, Integers &key) {
  std::unordered_map<const Node *, int64_t> positions{{rawNode(body.carry), 0}};
  for (const Tensor &input : body.inputs)
    positions.emplace(rawNode(input), positions.size());
  auto isPlaceholder = [](const Node &node) { return node.op == Op::Placeholder; };
  for (const Tensor &tensor : topologicalOrder({&body.next, 1}, isPlaceholder)) {
    const Node &node = *rawNode(tensor);
    key.insert(key.end(), {static_cast<int64_t>(node.op), static_cast<int64_t>(node.dtype),
                           std::ssize(node.attributes), std::ssize(node.operands)});
    key.insert(key.end(), node.attributes.begin(), node.attributes.end());
    for (const Tensor &x : node.operands)
      key.push_back(positions.at(rawNode(x)));
    if (literalOf(tensor))
      key.push_back(node.integers()[0]);
    if (node.body)
      describe(*node.body, key);
    positions.emplace(&node, positions.size());
  }
  key.push_back(-1 - positions.at(rawNode(body.next)));
}

Tensor Simplifier::recurrence(const Node &node, const std::vector<Tensor> &operands) {
  const Body &old = *node.body;
  Loop loop{.length = node.shape[0], .backwards = node.attributes[0] != 0};
  if (isStaticOne(loop.length))
    return reshape(operands[0], extentsOf(node.shape));

  // The body sees what each input is a broadcast of, and sees equal inputs as one.
  Simplifier inside(options_);
  Batcher stack({loop.length});
  std::map<std::pair<const Node *, int64_t>, Tensor> placeholders;
  for (size_t i = 0; i < old.inputs.size(); ++i) {
    const Tensor &input = operands[Body::firstInput + i];
    const Tensor &source = unbroadcast(input);
    Tensor &seen = placeholders[{rawNode(source), input.rank()}];
    if (literalOf(source)) {
      seen = inside.literal(source);
    } else if (!seen.defined()) {
      Tensor steps = narrowed(input);
      seen = makeStepValue(input.dtype(), steps.shape().last(input.rank() - 1));
      inside.bounds_.assume(seen, bounds_.of(source));
      stack.replace(seen, isStaticOne(steps.size(0)) ? reshape(steps, extentsOf(seen)) : steps);
    }
    inside.replace(old.inputs[i], inside.broadcast(seen, extentsOf(old.inputs[i])));
  }

  // Cutting the body anew drops the inputs that it does not read, and moves out whatever the carry
  // does not feed.
  auto recur = [&](const Carry &carry) {
    Tensor cut = makeRecurrence(loop, {carry}, stack);
    std::vector<Tensor> inputs;
    for (const Tensor &x : rawNode(cut)->operands)
      inputs.push_back((*this)(x));
    Tensor whole = intern(Op::Recurrence, std::move(inputs), node.attributes, rawNode(cut)->body);
    std::optional<AffineRecurrence> affine =
        options_.sweeps ? AffineRecurrence::of(whole) : std::nullopt;
    if (!affine)
      return whole;
    affine->factors = narrowed((*this)(affine->factors));
    if (!affine->isSafeInBlocks(bounds_))
      return whole;
    Tensor blocks = affine->blocks();
    inputs.clear();
    for (const Tensor &x : rawNode(blocks)->operands)
      inputs.push_back((*this)(x));
    Tensor result = (*this)(affine->stepsOf(
        intern(Op::Recurrence, std::move(inputs), node.attributes, rawNode(blocks)->body)));
    bounds_.assume(result, bounds_.of(whole));
    return result;
  };
  const Tensor &init = operands[0];
  Tensor next = inside(old.next);
  if (!is(next, Op::Sqrt))
    return recur({old.carry, init, next});

  // s' = sqrt(f(s²)) runs as h' = f(h), unless a negative f has a NaN to hand on.
  Squarer squarer(old.carry);
  inside.bounds_.assume(squarer.squared, {.low = 0});
  Tensor nextSquared = inside(squarer(operand(next)));
  if (squarer.readsCarry(nextSquared) || inside.bounds_.of(nextSquared).low < 0)
    return recur({old.carry, init, next});
  Tensor isFirst = arange(loop.length) == (loop.backwards ? loop.length - 1 : Size(0));
  Tensor squares = recur({squarer.squared, square(init), nextSquared});
  Tensor roots = (*this)(where(padAfter(isFirst, 1, init.rank()), init, sqrt(squares)));
  squares_[rawNode(roots)] = squares;
  return roots;
}

} // namespace ppl::ir
