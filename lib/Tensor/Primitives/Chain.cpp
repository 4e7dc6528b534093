#include "Tensor/Primitives/Chain.h"

#include "Tensor/Graph/Walks.h"
#include "Tensor/Numerics/ChainKernel.h"
#include "Tensor/Primitives/Rules.h"
#include "Tensor/SizeObserver.h"

#include <fmt/core.h>

#include <limits>

namespace ppl::detail {

using namespace rules;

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

/// The primitive that takes the operands of a chain, and then the exponentials of its two tables.
/// See ChainKernel.h.
Op sweepOp();

/// An Op::Chain and its derivatives by the gates, all from one sweep.
struct ChainSweep {
  explicit ChainSweep(const Node &chain);

  Tensor total;
  Tensor byEmissionGates;
  Tensor byTransitionGates;
};

ChainSweep::ChainSweep(const Node &chain) {
  const Tensor &emissions = chain.operands[emissionsAt];
  const Tensor &transitions = chain.operands[transitionsAt];
  Shifted nodes = shiftedEmissions(emissions);
  Shifted links = shifted(transitions, {-3, -2});
  Tensor sweep = apply(sweepOp(), {nodes.log, chain.operands[emissionsAt + 1], links.log,
                                   chain.operands[transitionsAt + 1], nodes.weight, links.weight});

  Size steps = emissions.size(-1);
  Tensor shifts = isStaticOne(transitions.size(-1)) ? Tensor(steps - 1) * links.shift
                                                    : where(arange(steps) > 0, links.shift, 0.0);
  total = select(sweep, -1, -1) + sum(nodes.shift, Axes::last(2)) + sum(shifts, Axes::last(3));
  Size middle = emissions.shape().last(2).numel();
  byEmissionGates = reshape(slice(sweep, -1, 0, middle), emissions.shape());
  byTransitionGates = reshape(slice(sweep, -1, middle, -1), transitions.shape());
}

void inferChain(Node &node) {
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

void inferSweep(Node &node) {
  inferChain(node);
  if (!compatible(node.operands[4].shape(), node.operands[emissionsAt].shape()) ||
      !compatible(node.operands[5].shape(), node.operands[transitionsAt].shape()))
    throw Error(ErrorKind::ShapeMismatch, "the weights of a chain need the shapes of their tables");
  node.shape.append(sweepSize(node));
}

void evaluateChain(Node &node) {
  Deferral now(false);
  node.shareElements(nodeOf(ChainSweep(node).total));
}

Adjoint reverseChain(const Tensor &result, const Adjoint &adjoint, size_t operand) {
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

/// The value then shares its sweep with the derivatives.
Tensor expandChain(const Node &node, const std::vector<Tensor> &operands, bool isFinal) {
  return isFinal ? ChainSweep(nodeOf(reapply(node, operands))).total : Tensor();
}

/// The axes before those of states and steps.
std::optional<int64_t> batchAxes(const Node &node, size_t, int64_t axis) {
  return keptIf(axis < node.operands[emissionsAt].rank() - 2, axis);
}

ArrayKernel::Call describeSweep(const Node &node) {
  const Extents table = extentsOf(node.operands[emissionsAt].shape().last(2));
  return {{countOf(node.shape.dropLast(1)), table[0], table[1],
           Extent(node.operands[transitionsAt].size(-1))},
          arrays::chainSweepWork(table[0], table[1])};
}

void runSweep(Element *const *x, const int64_t *n) {
  arrays::chainSweep(&x[0]->real, &x[1]->real, &x[2]->real, &x[3]->real, &x[4]->real, &x[5]->real,
                     &x[7]->real, &x[6]->real, n[0], n[1], n[2], n[3]);
}

Tensor exampleChain(ExampleInput x) {
  return chain({x({2, 3, 5}), ones({2, 3, 5})}, {x({2, 3, 3, 1}), ones({2, 3, 3, 1})});
}

// clang-format off
constexpr Primitive table[] = {
    kernel({.name = "chain", .arity = 4, .infer = inferChain, .evaluate = evaluateChain,
            .reverse = reverseChain, .forward = byTransposing, .pins = &pins::chain,
            .axis = batchAxes, .batch = batchInFull, .expand = expandChain, .example = exampleChain}),
    // It has no derivative, so a chain has no second one.
    kernel({.name = "chain_sweep", .arity = 6, .infer = inferSweep, .axis = batchAxes,
            .batch = batchInFull, .kernel = {describeSweep, runSweep},
            .example = [](ExampleInput x) { return ChainSweep(nodeOf(exampleChain(x))).total; }}),
};
// clang-format on

Op sweepOp() { return row(table, "chain_sweep"); }

} // namespace

extern constinit const Family chainFamily = table;

constinit const Op Op::Chain = row(table, "chain");

Tensor chain(const GatedLog &emissions, const GatedLog &transitions) {
  return apply(Op::Chain, {emissions.log, emissions.gate, transitions.log, transitions.gate});
}

} // namespace ppl::detail
