#include "Tensor/Derivatives/Pinning.h"

#include "Tensor/Derivatives/PinRules.h"
#include "Tensor/Derivatives/Plain.h"
#include "Tensor/Graph/Walks.h"
#include "Tensor/Primitives/Functions.h"
#include "ppl/Tensor/Operations.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace ppl::detail {

namespace {

/// A slope beyond this counts as infinite, since the next sum or product might make it so.
constexpr double steepest = 0x1p960;

uint64_t mix(uint64_t a, uint64_t b) {
  const uint64_t product = (a ^ (a >> 29) ^ 0x5bd1e995) * 0x9e3779b97f4a7c15;
  return product + b;
}

/// A hash of a node's operation, without its operands.
uint64_t formulaOf(const Node &node) {
  return std::hash<Op>()(node.op) + (node.op == Op::Result ? node.attributes[0] : 0);
}

const PinRule &pinRuleOf(const Node &node) {
  if (node.op->pins)
    return *node.op->pins;
  return node.op->kind == OpKind::Elementwise ? pins::anyFunction : pins::anyKernel;
}

/// True where `given`, which a reverse rule computed from `adjoint`, is infinite or nearly so.
Tensor isSteep(const Tensor &result, const Adjoint &adjoint, const Adjoint &given) {
  const Op op = nodeOf(result).op;
  // For these the values alone decide, so a loop need not wait for the adjoint.
  if (op == Op::Sqrt)
    return result == 0;
  if (op == smoothPow && derivatives::Plain::isOn())
    return nodeOf(result).operands[0] == 0 && nodeOf(result).operands[1] < 1;
  const Tensor steep = !(abs(given.value) < steepest);
  if (op->kind != OpKind::Elementwise)
    return steep;
  // Do not hide an infinity that came in with the adjoint, or a NaN that the value has too.
  return steep && abs(adjoint.value) < steepest && !isNan(result);
}

bool isKnownToBeModerate(const Tensor &slope) {
  const Node &node = nodeOf(slope);
  return hasFinalValue(node) && std::all_of(node.reals(), node.reals() + node.count,
                                            [](double x) { return std::abs(x) < steepest; });
}

} // namespace

Pins Pins::ofVariable(size_t i) {
  return {.variables = uint64_t{1} << i % 64, .formula = mix(i + 1, 1)};
}

Pins Pins::ofConstant(const Tensor &x) {
  if (x.dtype() != DType::Real)
    return {.finite = Doubt::always(), .zero = Doubt::always()};
  return {.finite = Doubt::always(),
          .zero = Doubt::whereZero(x),
          .infinite = Doubt::ifInfinite(x),
          .isNonnegative = literalOf(x).value_or(-1) >= 0};
}

Pins Pins::anywhere() const {
  Pins pins = *this;
  for (Doubt *doubt : {&pins.finite, &pins.zero, &pins.infinite})
    *doubt = doubt->anywhere();
  return pins;
}

Pins Pins::inBody(bool isCarry) const {
  Pins pins = anywhere();
  pins.isCarried = isCarry;
  return pins;
}

bool Pinning::isLeaf(const Node &node) const {
  if (leaves_.contains(&node) || node.operands.empty() || node.dtype != DType::Real)
    return true;
  return !isActive_(node) && (node.hasValue() || !(node.dependence & (OnLatent | OnStep)));
}

const Pins &Pinning::of(const Tensor &x) {
  const Node *node = rawNode(x);
  if (auto found = known_.find(node); found != known_.end())
    return found->second;
  if (auto leaf = leaves_.find(node); leaf != leaves_.end())
    return known_[node] = leaf->second();
  if (isLeaf(*node))
    return known_[node] = Pins::ofConstant(x);

  auto skip = [&](const Node &next) { return known_.contains(&next) || isLeaf(next); };
  for (const Tensor &tensor : topologicalOrder({&x, 1}, skip)) {
    const Node &next = *rawNode(tensor);
    Pins pins = pinRuleOf(next).of(next, *this);
    pins.variables = pins.formula = 0;
    pins.isCarried = false;
    for (size_t i = 0; i < next.operands.size(); ++i)
      if (operandRole(next, i) == OperandRole::Elements && next.op != Op::Detach) {
        const Pins &operand = of(next.operands[i]);
        pins.variables |= operand.variables;
        pins.isCarried |= operand.isCarried;
        pins.formula = next.op->has(Commutes) ? pins.formula + mix(operand.formula, 0)
                                              : mix(pins.formula, operand.formula);
      }
    pins.formula = showsElements(next) ? of(next.operands[0]).formula
                   : pins.variables    ? mix(pins.formula, formulaOf(next))
                                       : 0;
    known_[&next] = std::move(pins);
  }
  return known_.at(node);
}

bool Pinning::absorbs(const Node &node, size_t operand) {
  const auto rule = pinRuleOf(node).absorbs;
  return rule && rule(node, operand);
}

Adjoint Pinning::derivative(const Tensor &result, const Adjoint &adjoint, size_t operand,
                            bool isAbsorbed) {
  const Node &node = nodeOf(result);
  const auto steepness = pinRuleOf(node).steepness;
  Adjoint own = node.op->reverse(result, adjoint, operand);
  if (!steepness || !derivatives::Plain::guards(node, operand) || isKnownToBeModerate(own.value))
    return own;
  const Tensor mayBePinned = steepness(result, operand, isAbsorbed, *this).condition();
  if (!mayBePinned.defined())
    return own;

  // The slopes of a matrix product are the other matrix, and its rule sums over them.
  if (node.op == Op::Matmul) {
    std::vector<Tensor> operands = node.operands;
    Tensor &slopes = operands[1 - operand];
    slopes =
        where(mayBePinned && abs(slopes) == std::numeric_limits<double>::infinity(), 0.0, slopes);
    return node.op->reverse(reapply(node, std::move(operands)), adjoint, operand);
  }
  own.value = where(mayBePinned && isSteep(result, adjoint, own), 0.0, own.value);
  return own;
}

} // namespace ppl::detail
