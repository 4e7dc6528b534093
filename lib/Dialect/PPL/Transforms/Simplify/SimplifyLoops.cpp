// The Simplifier's rules for loops.

#include "Dialect/PPL/Transforms/Patterns.h"
#include "Dialect/PPL/Transforms/Simplify/AffineRecurrence.h"
#include "Dialect/PPL/Transforms/Simplify/Simplifier.h"
#include "Tensor/Regions/Carries.h"
#include "Tensor/Regions/Recurrence.h"
#include "Tensor/Regions/While.h"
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

bool Simplifier::leavesLoop(const Tensor &x) {
  if (carried_.empty())
    return false;
  auto isCarried = [&](const Tensor &y) { return carried_.at(rawNode(y)).second; };
  for (const Tensor &y :
       topologicalOrder({&x, 1}, [&](const Node &node) { return carried_.contains(&node); }))
    carried_.try_emplace(rawNode(y), y, std::ranges::any_of(rawNode(y)->operands, isCarried));
  return !isCarried(x);
}

Tensor Simplifier::whileLoop(const Node &node) {
  WhileLoop loop = WhileLoop::of(node, node.operands);
  for (Carry &carry : loop.carries)
    carry.next = (*this)(carry.next);
  // That makes it the loop that its derivative runs. A history is stored only if it is read.
  loop.keepsHistory |= options_.sweeps && (node.dependence & OnLatent);
  return keep(loop.close());
}

Tensor Simplifier::recurrence(const Node &node) {
  const Body &old = *node.body;
  const size_t count = carryCount(node);
  const std::span<const Tensor> given = std::span(node.operands).subspan(Body::firstOperand);
  const Loop loop{.length = node.operands[0], .backwards = node.attributes[0] != 0};
  if (isStaticOne(loop.length)) {
    std::vector<Tensor> arguments;
    for (size_t i = 0; i < given.size(); ++i)
      arguments.push_back(reshape(given[i], old.parameters[i].shape()));
    std::vector<Tensor> results = old(arguments);
    std::copy_n(arguments.begin(), count, results.begin());
    for (size_t i = 0; i < results.size(); ++i)
      results[i] = (*this)(reshape(results[i], node.results[i].shape()));
    return makeTuple(std::move(results));
  }

  // The body sees what each input is a broadcast of, and sees equal inputs as one.
  Simplifier inside(options_);
  for (const Tensor &carry : std::span(old.parameters).first(count))
    inside.carried_.emplace(rawNode(carry), std::pair(carry, true));
  Batcher stack({loop.length});
  std::map<std::pair<const Node *, int64_t>, Tensor> placeholders;
  for (size_t i = count; i < given.size(); ++i) {
    const Tensor &input = given[i];
    const Tensor &source = unbroadcast(input);
    Tensor &seen = placeholders[{rawNode(source), input.rank()}];
    if (literalOf(source)) {
      seen = inside.literal(source);
    } else if (!seen.defined()) {
      Tensor steps = narrowed(input);
      seen = makeStepValue(input.dtype(), steps.shape().last(input.rank() - 1));
      inside.bounds_.assume(seen, bounds_.of(source));
      stack.replace(seen,
                    isStaticOne(steps.size(0)) ? (*this)(reshape(steps, seen.shape())) : steps);
    }
    inside.replace(old.parameters[i], inside.broadcast(seen, old.parameters[i].shape()));
  }
  // Cutting the body anew drops the inputs that it does not read, and moves out whatever no carry
  // feeds.
  auto recur = [&](const std::vector<Carry> &carries) {
    const Tensor whole = keep(makeRecurrence(loop, carries, stack));
    std::optional<AffineRecurrence> affine =
        options_.sweeps ? AffineRecurrence::of(whole) : std::nullopt;
    if (!affine)
      return whole;
    affine->factors = narrowed((*this)(affine->factors));
    if (!affine->isSafeInBlocks(bounds_))
      return whole;
    const Tensor result = (*this)(literalOf(unbroadcast(affine->factors)) == 1
                                      ? affine->runningSum()
                                      : affine->stepsOf(resultOf(keep(affine->blocks()), 0)));
    bounds_.assume(result, bounds_.of(whole));
    return makeTuple({result});
  };

  std::vector<Carry> carries;
  for (size_t i = 0; i < old.results.size(); ++i)
    carries.push_back(i < count ? Carry{old.parameters[i], given[i], inside(old.results[i])}
                                : Carry{.next = inside(old.results[i])});
  const auto &[previous, init, next] = carries[0];
  if (carries.size() > 1 || !is(next, Op::Sqrt))
    return recur(carries);
  // s' = sqrt(f(s²)) runs as h' = f(h), unless a negative f has a NaN to hand on.
  Squarer squarer(previous);
  inside.bounds_.assume(squarer.squared, {.low = 0});
  const Tensor nextSquared = inside(squarer(operand(next)));
  if (squarer.readsCarry(nextSquared) || inside.bounds_.of(nextSquared).low < 0)
    return recur(carries);
  const Tensor isFirst = arange(loop.length) == (loop.backwards ? loop.length - 1 : Size(0));
  const Tensor squares =
      (*this)(resultOf(recur({{squarer.squared, square(init), nextSquared}}), 0));
  const Tensor roots = (*this)(where(padAfter(isFirst, 1, init.rank()), init, sqrt(squares)));
  squares_[rawNode(roots)] = squares;
  return makeTuple({roots});
}

} // namespace ppl::ir
