#include "Tensor/Primitives/Chain.h"

#include "Tensor/SizeObserver.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

#include <limits>

namespace ppl::detail {

namespace {

// The operands of both primitives: a table of logarithms and its gates, twice.
constexpr size_t emissionsAt = 0;
constexpr size_t transitionsAt = 2;

/// A table less what brings its greatest logarithm to zero, and the exponential of that.
struct Shifted {
  Tensor shift;
  Tensor log;
  Tensor weight;
};

Shifted shifted(const Tensor &logs, const Axes &axes) {
  Tensor top = max(logs, axes, {.keepDims = true});
  Tensor shift = where(isFinite(top), top, 0.0);
  Tensor rest = logs - shift;
  return {shift, rest, exp(rest)};
}

/// Of two states, only the lesser needs an exponential. A weight of NaN sends the sweep to the
/// logarithms.
Shifted shiftedEmissions(const Tensor &logs) {
  if (logs.size(-2).isSymbolic() || logs.size(-2).peek() != 2)
    return shifted(logs, -2);
  Tensor a = slice(logs, -2, 0, 1), b = slice(logs, -2, 1, 2);
  Tensor isSecond = a < b;
  Tensor top = where(isSecond, b, a);
  Tensor isProper = isFinite(top);
  Tensor shift = where(isProper, top, 0.0);
  Tensor greater = where(isProper, 1.0, std::numeric_limits<double>::quiet_NaN());
  Tensor lesser = exp(-abs(a - b));
  return {shift, cat({a - shift, b - shift}, -2),
          cat({where(isSecond, lesser, greater), where(isSecond, greater, lesser)}, -2)};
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
  Shifted nodes = shiftedEmissions(emissions);
  Shifted links = shifted(transitions, {-3, -2});
  Tensor sweep =
      apply(Op::ChainSweep, {nodes.log, chain.operands[emissionsAt + 1], links.log,
                             chain.operands[transitionsAt + 1], nodes.weight, links.weight});

  Size steps = emissions.size(-1);
  Tensor shifts = isStaticOne(transitions.size(-1)) ? Tensor(steps - 1) * links.shift
                                                    : where(arange(steps) > 0, links.shift, 0.0);
  total = select(sweep, -1, -1) + sum(nodes.shift, Axes::last(2)) + sum(shifts, Axes::last(3));
  Size middle = emissions.shape().last(2).numel();
  byEmissionGates = reshape(slice(sweep, -1, 0, middle), emissions.shape());
  byTransitionGates = reshape(slice(sweep, -1, middle, -1), transitions.shape());
}

void shapes::chain(Node &node) {
  // The IR calls these by name, with any arguments.
  if (const size_t count = node.op == Op::Chain ? 4 : 6; node.operands.size() != count)
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("{} takes {} operands", primitive(node.op).name, count));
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
  if (SizeObserver *observer = SizeObserver::current())
    observer->order(1, emissions.last(2).numel());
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
