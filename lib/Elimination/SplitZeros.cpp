// The slope of a sum by a probability that is exactly zero is finite, but through the logarithm of
// that probability it comes out as 0 times infinity. So such a probability stays a factor.

#include "Elimination/Weights.h"
#include "Tensor/Graph/Walks.h"
#include "ppl/Tensor/Operations.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace ppl::detail {

namespace {

/// How many operations deep the formula of a density is searched for logarithms.
constexpr int deepestLogarithm = 12;

bool isLiteral(const Node &node, double number) {
  return node.op == Op::Constant && node.count == 1 && node.asReal(0) == number;
}

/// Whether there may be a gradient by an element that is exactly zero. An exponential, a sigmoid
/// and its complement get there only by rounding, and their slopes vanish with them.
bool mayHaveSlopeAtZero(const Tensor &x, int depth = deepestLogarithm) {
  const Node &node = nodeOf(sourceOf(x));
  if (!(node.dependence & (OnVariable | OnLatent)) || node.dtype != DType::Real)
    return false;
  if (node.op == Op::Sub)
    return !isLiteral(nodeOf(sourceOf(node.operands[0])), 1) ||
           nodeOf(sourceOf(node.operands[1])).op != Op::Sigmoid;
  if (node.op == Op::Assemble)
    return depth == 0 || std::ranges::any_of(node.operands, [&](const Tensor &part) {
             return mayHaveSlopeAtZero(part, depth / 2);
           });
  return node.op != Op::Exp && node.op != Op::Sigmoid && node.op != Op::Softplus;
}

/// The argument x of `log(x)`, or 1 + x for `log1p(x)`, if it needs a gate. Otherwise undefined.
Tensor probabilityIn(const Tensor &logarithm) {
  const Node *node = &nodeOf(logarithm);
  while (node->op == Op::Broadcast)
    node = &nodeOf(node->operands[0]);
  if (node->op != Op::Log && node->op != Op::Log1p)
    return {};
  const Tensor &x = node->operands[0];
  const Node &inner = nodeOf(x);
  if (!mayHaveSlopeAtZero(node->op == Op::Log1p && inner.op == Op::Neg ? inner.operands[0] : x))
    return {};
  return node->op == Op::Log ? x : 1.0 + x;
}

Tensor orOne(const Tensor &gate) { return gate.defined() ? gate : 1.0; }

GatedLog split(const Tensor &x, int depth) {
  const Node &node = nodeOf(x);
  if (depth == 0 || node.operands.empty())
    return {x, {}};
  auto part = [&](size_t i) { return split(node.operands[i], depth - 1); };
  auto combine = [&](const GatedLog &a, const GatedLog &b, auto ofLogs, auto ofGates) -> GatedLog {
    if (!a.gate.defined() && !b.gate.defined())
      return {x, {}};
    return {ofLogs(a.log, b.log), ofGates(orOne(a.gate), orOne(b.gate))};
  };

  if (node.op == Op::Add)
    return combine(part(0), part(1), std::plus<>(), std::multiplies<>());
  if (node.op == Op::Sub)
    return combine(part(0), {node.operands[1], {}}, std::minus<>(), std::multiplies<>());
  if (node.op == Op::Where) {
    auto select = [&](const Tensor &a, const Tensor &b) { return where(node.operands[0], a, b); };
    return combine(part(1), part(2), select, select);
  }
  if (node.op == Op::Broadcast) {
    const GatedLog inner = part(0);
    return {inner.gate.defined() ? expand(inner.log, node.shape) : x, inner.gate};
  }
  // What is left is a logarithm, perhaps times a count n. Only n = 1 needs a gate, since for larger
  // n the slope of p^n at zero is zero.
  const bool isCounted = node.op == Op::MulOrZero;
  const Tensor p = probabilityIn(isCounted ? node.operands[1] : x);
  if (!p.defined())
    return {x, {}};
  const Tensor shut = isCounted ? p == 0 && node.operands[0] == 1 : p == 0;
  return {where(shut, 0.0, x), where(shut, p, 1.0)};
}

Tensor exponential(const Tensor &x, int depth) {
  const Node &node = nodeOf(x);
  if (isLiteral(node, 0) || isLiteral(node, -std::numeric_limits<double>::infinity()))
    return std::exp(node.asReal(0));
  if (depth == 0 || node.operands.empty())
    return {};
  auto part = [&](size_t i) { return exponential(node.operands[i], depth - 1); };
  if (node.op == Op::Log || node.op == Op::Broadcast)
    return node.op == Op::Log ? node.operands[0] : part(0);
  if (node.op != Op::Sub && node.op != Op::Where)
    return {};
  const Tensor a = part(node.operands.size() - 2), b = part(node.operands.size() - 1);
  if (!a.defined() || !b.defined())
    return {};
  return node.op == Op::Sub ? a / b : where(node.operands[0], a, b);
}

} // namespace

Tensor chanceIn(const Tensor &logProbability) {
  Tensor chance = exponential(logProbability, deepestLogarithm);
  return chance.defined() ? expand(chance, logProbability.shape()) : chance;
}

GatedLog splitZeros(const Tensor &logProbability) {
  GatedLog result = split(logProbability, deepestLogarithm);
  if (result.gate.defined())
    result.gate = expand(result.gate, result.log.shape());
  return result;
}

} // namespace ppl::detail
