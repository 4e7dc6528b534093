#include "Tensor/Chain.h"

#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

namespace ppl::detail {

namespace {

// The operands of both primitives: a table of logarithms and its gates, twice.
constexpr size_t emissionsAt = 0;
constexpr size_t transitionsAt = 2;

/// What brings the greatest of some logarithms to zero.
Tensor shiftOf(const Tensor &logs, const Axes &axes) {
  Tensor top = max(logs, axes, {.keepDims = true});
  return where(isFinite(top), top, 0.0);
}

Size sweepSize(const Node &node) {
  return node.operands[emissionsAt].shape().last(2).numel() +
         node.operands[transitionsAt].shape().last(3).numel() + 1;
}

} // namespace

Tensor chain(const GatedLog &emissions, const GatedLog &transitions) {
  return apply(Op::Chain, {emissions.log, emissions.gate, transitions.log, transitions.gate});
}

ChainSweep::ChainSweep(const Node &chain) {
  const Tensor &emissions = chain.operands[emissionsAt];
  const Tensor &transitions = chain.operands[transitionsAt];
  Tensor emissionShift = shiftOf(emissions, -2);
  Tensor transitionShift = shiftOf(transitions, {-3, -2});
  std::vector<Tensor> operands = chain.operands;
  operands[emissionsAt] = emissions - emissionShift;
  operands[transitionsAt] = transitions - transitionShift;
  operands.insert(operands.end(), {exp(operands[emissionsAt]), exp(operands[transitionsAt])});
  Tensor sweep = apply(Op::ChainSweep, operands);

  Size steps = emissions.size(-1);
  Tensor shifts = isStaticOne(transitions.size(-1))
                      ? Tensor(steps - 1) * transitionShift
                      : where(arange(steps) > 0, transitionShift, 0.0);
  total = select(sweep, -1, -1) + sum(emissionShift, Axes::last(2)) + sum(shifts, Axes::last(3));
  Size middle = emissions.shape().last(2).numel();
  byEmissionGates = reshape(slice(sweep, -1, 0, middle), emissions.shape());
  byTransitionGates = reshape(slice(sweep, -1, middle, -1), transitions.shape());
}

void shapes::chain(Node &node) {
  const Shape &emissions = node.operands[emissionsAt].shape();
  const Shape &transitions = node.operands[transitionsAt].shape();
  bool fits = emissions.rank() >= 2 && transitions.rank() == emissions.rank() + 1 &&
              compatible(transitions.dropLast(1), emissions.with(-1, emissions[-2])) &&
              (isStaticOne(transitions[-1]) || compatible(transitions[-1], emissions[-1])) &&
              emissions[-1].peek() != 0 && emissions[-2].peek() != 0;
  if (!fits)
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("a chain needs emissions [..., states, steps] and transitions [..., "
                            "states, states, steps or 1], but the shapes are {} and {}",
                            emissions.str(), transitions.str()));
  for (size_t at : {emissionsAt, transitionsAt})
    if (!compatible(node.operands[at].shape(), node.operands[at + 1].shape()))
      throw Error(ErrorKind::ShapeMismatch, "the gates of a chain need the shapes of their tables");
  node.shape = emissions.dropLast(2);
}

void shapes::chainSweep(Node &node) {
  chain(node);
  if (!compatible(node.operands[4].shape(), node.operands[emissionsAt].shape()) ||
      !compatible(node.operands[5].shape(), node.operands[transitionsAt].shape()))
    throw Error(ErrorKind::ShapeMismatch, "the weights of a chain need the shapes of their tables");
  node.shape.append(sweepSize(node));
}

void kernels::chain(Node &node) {
  Deferral now(false);
  node.shareElements(nodeOf(ChainSweep(node).total));
}

Adjoint derivatives::chain(const Tensor &result, const Adjoint &adjoint, size_t operand) {
  const Node &node = nodeOf(result);
  // The simplifier makes one sweep of those that the operands ask for.
  ChainSweep sweep(node);
  Tensor slope = operand < transitionsAt ? sweep.byEmissionGates : sweep.byTransitionGates;
  if (operand % 2 == 0)
    slope = mulOrZero(node.operands[operand + 1], slope);
  Shape spread = node.shape + Shape(std::vector<int64_t>(slope.rank() - result.rank(), 1));
  // An entry that no path passes through may be -inf, and have any slope upstream.
  Tensor live = slope != 0;
  if (adjoint.live.defined())
    live = live && reshape(expand(adjoint.live, node.shape), spread);
  return {reshape(adjoint.value, spread) * slope, live};
}

} // namespace ppl::detail
