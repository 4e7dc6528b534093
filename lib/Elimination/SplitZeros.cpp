// The slope of a sum by a probability that is exactly zero is finite, but through the logarithm of
// that probability it comes out as 0 times infinity. So such a probability stays a factor.

#include "Elimination/Weights.h"
#include "Tensor/Graph/Walks.h"
#include "ppl/Tensor/Operations.h"

#include <algorithm>
#include <cmath>

namespace ppl::detail {

namespace {

/// How many operations deep the formula of a density is searched for logarithms.
constexpr int deepestLogarithm = 12;

bool isLiteral(const Node &node, double number) {
  return node.op == Op::Constant && node.count == 1 && node.asReal(0) == number;
}

/// Which probabilities need a gate.
class Slopes {
public:
  explicit Slopes(const IsFlag &isFlag) : isFlag_(isFlag) {}

  /// The argument x of `log(x)`, or 1 + x for `log1p(x)`, if it needs a gate. Otherwise undefined.
  Tensor probabilityIn(const Tensor &logarithm) const {
    const Node *node = &nodeOf(logarithm);
    while (node->op == Op::Broadcast)
      node = &nodeOf(node->operands[0]);
    if (node->op != Op::Log && node->op != Op::Log1p)
      return {};
    const Tensor &x = node->operands[0];
    if (node->op == Op::Log)
      return mayBeAt(0, x) ? x : Tensor();
    const Node &inner = nodeOf(x);
    const Tensor &complement = inner.op == Op::Neg ? inner.operands[0] : x;
    // A gate would shut where the log-log link rounds to 1, though the logarithm is still finite.
    return nodeOf(sourceOf(complement)).op != Op::Exp && mayBeAt(1, complement) ? 1.0 + x
                                                                                : Tensor();
  }

private:
  /// Whether there may be a gradient by an element that is exactly at an end, which is 0 or 1. An
  /// exponential or a sigmoid gets there only by rounding, and its slope vanishes on the way.
  bool mayBeAt(int end, const Tensor &x, int depth = deepestLogarithm) const {
    const Node &node = nodeOf(sourceOf(x));
    if (!(node.dependence & (OnVariable | OnLatent)) || node.dtype != DType::Real || isFlag(x))
      return false;
    auto any = [&](size_t first) {
      return std::ranges::any_of(std::span(node.operands).subspan(first),
                                 [&](const Tensor &part) { return mayBeAt(end, part, depth / 2); });
    };
    if (depth > 0 && (node.op == Op::Assemble || node.op == Op::Where))
      return any(1);
    if (depth > 0 && node.op == Op::Sub && isLiteral(nodeOf(sourceOf(node.operands[0])), 1))
      return mayBeAt(1 - end, node.operands[1], depth - 1);
    if (depth > 0 && node.op == Op::Mul &&
        (end == 0 || isFlag(node.operands[0]) || isFlag(node.operands[1])))
      return any(0);
    return node.op != Op::Sigmoid && (end == 1 || (node.op != Op::Exp && node.op != Op::Softplus));
  }

  bool isFlag(const Tensor &x) const {
    return nodeOf(sourceOf(x)).dtype == DType::Bool || (isFlag_ && isFlag_(sourceOf(x)));
  }

  const IsFlag &isFlag_;
};

Tensor orOne(const Tensor &gate) { return gate.defined() ? gate : 1.0; }

GatedLog split(const Tensor &x, const Slopes &slopes, int depth) {
  const Node &node = nodeOf(x);
  if (depth == 0 || node.operands.empty())
    return {x, {}};
  auto part = [&](size_t i) { return split(node.operands[i], slopes, depth - 1); };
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
  const Tensor p = slopes.probabilityIn(isCounted ? node.operands[1] : x);
  if (!p.defined())
    return {x, {}};
  const Tensor shut = isCounted ? p == 0 && node.operands[0] == 1 : p == 0;
  return {where(shut, 0.0, x), where(shut, p, 1.0)};
}

/// Whether a probability may be that of a link function, such as a sigmoid. The simplifier takes
/// the logarithm of one from its argument, and so reaches further than the probability does.
bool mayBeLink(const Tensor &p) {
  const Node &node = nodeOf(sourceOf(p));
  if (!(node.dependence & (OnVariable | OnLatent)) || node.operands.empty())
    return false;
  if (node.op == Op::Sub || node.op == Op::Mul || node.op == Op::Div)
    return std::ranges::any_of(
               node.operands, [](const Tensor &x) { return literalOf(sourceOf(x)).has_value(); }) &&
           (node.op == Op::Div || std::ranges::any_of(node.operands, mayBeLink));
  return node.op != Op::Where && node.op != Op::Assemble && node.op != Op::Add;
}

/// y log(p) + (1 - y) log1p(-p) is the logarithm of where(y == 0, 1 - p, p).
Tensor chanceOfTrial(const Node &sum) {
  if (sum.op != Op::Add)
    return {};
  const Node &success = nodeOf(sum.operands[0]), &failure = nodeOf(sum.operands[1]);
  if (success.op != Op::MulOrZero || failure.op != Op::MulOrZero)
    return {};
  const Node &log = nodeOf(success.operands[1]), &log1p = nodeOf(failure.operands[1]);
  if (log.op != Op::Log || log1p.op != Op::Log1p || mayBeLink(log.operands[0]))
    return {};
  return where(success.operands[0] == 0, 1.0 - log.operands[0], log.operands[0]);
}

Tensor exponential(const Tensor &x, int depth) {
  const Node &node = nodeOf(x);
  if (const std::optional<double> log = literalOf(x))
    return std::isinf(*log) || std::isnormal(std::exp(*log)) ? std::exp(*log) : Tensor();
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

Tensor withOneLogarithm(const Tensor &ofTrial) {
  const Node &node = nodeOf(ofTrial);
  if (node.op == Op::Broadcast)
    return expand(withOneLogarithm(node.operands[0]), node.shape);
  if (node.op == Op::Where)
    return where(node.operands[0], withOneLogarithm(node.operands[1]),
                 withOneLogarithm(node.operands[2]));
  const Tensor chance = chanceOfTrial(node);
  return chance.defined() ? log(chance) : ofTrial;
}

Tensor chanceIn(const Tensor &logProbability) {
  Tensor chance = exponential(logProbability, deepestLogarithm);
  return chance.defined() ? expand(chance, logProbability.shape()) : chance;
}

GatedLog splitZeros(const Tensor &logProbability, const IsFlag &isFlag) {
  GatedLog result = split(logProbability, Slopes(isFlag), deepestLogarithm);
  if (result.gate.defined())
    result.gate = expand(result.gate, result.log.shape());
  return result;
}

} // namespace ppl::detail
