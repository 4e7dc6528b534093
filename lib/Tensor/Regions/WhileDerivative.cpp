// The derivatives of a loop that ends on a condition are those of the steps that it took. Tangents
// run beside the carries. Adjoints need a second loop, which goes back through the history.

#include "Tensor/Derivatives/Adjoint.h"
#include "Tensor/Regions/While.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::detail {

using namespace derivatives;

namespace {

/// For a body whose parameters are the tensors that a derivative is taken by.
Surroundings surroundingsOf(const Tensor &loop, Pinning &pinning) {
  return {[&](size_t i) {
    const Node &node = nodeOf(loop);
    const bool isCarry = i < node.body->results.size();
    return pinning.of(isCarry ? loop : node.operands[Body::firstOperand + i]).inBody(isCarry);
  }};
}

/// An adjoint as two carries of a loop.
class CarriedAdjoint {
public:
  CarriedAdjoint(WhileLoop &loop, const std::optional<Adjoint> &init, const Shape &shape)
      : loop_(loop), at_(loop.carries.size()), shape_(shape) {
    const auto [value, live] = partsOf(init);
    previous = {loop.add(value), loop.add(live), true};
  }

  void setNext(const std::optional<Adjoint> &next) {
    std::tie(loop_.carries[at_].next, loop_.carries[at_ + 1].next) = partsOf(next);
  }

  Adjoint last(const Tensor &tuple) const {
    return {resultOf(tuple, at_), resultOf(tuple, at_ + 1), true};
  }

  Adjoint previous;

private:
  std::pair<Tensor, Tensor> partsOf(const std::optional<Adjoint> &adjoint) const {
    const Adjoint own = adjoint.value_or(Adjoint{0.0, false, true});
    return {expand(own.selected(), shape_), expand(own.live.defined() ? own.live : true, shape_)};
  }

  WhileLoop &loop_;
  size_t at_;
  Shape shape_;
};

} // namespace

Tensor derivatives::forwardWhile(const Tensor &tuple, std::span<const Tensor> tangents,
                                 Pinning &pinning) {
  const Node &node = nodeOf(tuple);
  const size_t carries = node.body->results.size();
  std::vector<Tensor> operands = node.operands;
  for (size_t i = Body::firstOperand + carries; i < operands.size(); ++i)
    if (tangents[i].defined())
      operands[i] = makeAlias(operands[i]);
  WhileLoop loop = WhileLoop::of(node, operands);

  std::vector<Tensor> xs(operands.begin() + Body::firstOperand, operands.end()), next;
  std::vector<Tensor> inStep(tangents.begin() + Body::firstOperand, tangents.end());
  std::vector<size_t> reals;
  for (size_t i = 0; i < carries; ++i) {
    xs[i] = loop.carries[i].previous;
    if (xs[i].dtype() != DType::Real)
      continue;
    reals.push_back(i);
    next.push_back(loop.carries[i].next);
    inStep[i] = loop.add(inStep[i].defined() ? inStep[i] : zeros(xs[i].shape()));
  }
  next = pushForward(next, xs, inStep, surroundingsOf(tuple, pinning));
  for (size_t k = 0; k < reals.size(); ++k)
    loop.carries[carries + k].next = next[k].defined() ? next[k] : 0.0;

  const Tensor both = loop.close();
  std::vector<Tensor> results(node.results.size());
  for (size_t k = 0; k < reals.size(); ++k) {
    results[reals[k]] = resultOf(both, carries + k);
    if (loop.keepsHistory)
      results[carries + 1 + reals[k]] = resultOf(both, loop.carries.size() + 1 + carries + k);
  }
  return makeTuple(std::move(results));
}

Adjoints derivatives::reverseWhile(const Backward &backward) {
  const Node &node = nodeOf(backward.node);
  const size_t carries = node.body->results.size();
  // The simplifier merges this with the loop that gives the value.
  const std::vector<Tensor> past = resultsOf(apply(Op::While, node.operands, {true}, node.body));

  WhileLoop loop{node.operands[0]};
  loop.add(past[carries] > 0);
  const Tensor left = loop.add(past[carries]) - 1;
  loop.carries[0].next = left > 0;
  loop.carries[1].next = left;
  // In a batch, a member that took no step runs along with the others.
  const Tensor step = maximum(left, 0);

  // The adjoints of the carries that the step hands on, and the sums of those of all else.
  std::vector<Tensor> arguments(node.operands.begin() + Body::firstOperand, node.operands.end());
  std::vector<std::optional<CarriedAdjoint>> carried(arguments.size());
  Adjoints later(carries);
  std::vector<Tensor> xs;
  auto carry = [&](size_t i) {
    carried[i].emplace(loop, i < carries ? backward.adjoints[i] : std::nullopt, xs[i].shape());
    if (i < carries)
      later[i] = carried[i]->previous;
  };
  for (size_t i = 0; i < arguments.size(); ++i) {
    const bool isCarry = i < carries;
    if (isCarry)
      arguments[i] = past[carries + 1 + i][step];
    xs.push_back(makeAlias(arguments[i]));
    if (isCarry ? xs[i].dtype() != DType::Real : !backward.isWanted[Body::firstOperand + i])
      continue;
    arguments[i] = xs[i];
    if (!isCarry || backward.adjoints[i] ||
        (node.attributes[0] && backward.adjoints[carries + 1 + i]))
      carry(i);
  }
  Surroundings surroundings = surroundingsOf(backward.node, backward.pinning);
  surroundings.isAbsorbed = backward.isAbsorbed || Pinning::absorbs(node, 0);
  // Any other carry has an adjoint once a step hands it one.
  const std::vector<Tensor> next = (*node.body)(arguments);
  Adjoints own;
  for (bool grows = true; std::exchange(grows, false);) {
    own = pullBack(next, later, xs, surroundings);
    for (size_t i = 0; i < carries; ++i)
      if (own[i] && !carried[i]) {
        carry(i);
        grows = true;
      }
  }

  for (size_t i = 0; i < carried.size(); ++i) {
    if (!carried[i])
      continue;
    std::optional<Adjoint> more;
    if (i >= carries)
      more = carried[i]->previous;
    else if (node.attributes[0] && backward.adjoints[carries + 1 + i])
      more = moved(*backward.adjoints[carries + 1 + i], [&](const Tensor &x) { return x[step]; });
    carried[i]->setNext(own[i] && more ? add(*own[i], *more) : own[i] ? own[i] : more);
  }
  const Tensor tuple = loop.close();
  Adjoints adjoints(node.operands.size());
  for (size_t i = 0; i < carried.size(); ++i)
    if (carried[i])
      adjoints[Body::firstOperand + i] = carried[i]->last(tuple);
  return adjoints;
}

} // namespace ppl::detail
