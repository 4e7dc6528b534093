#include "Tensor/Derivatives/Pinning.h"

#include "Tensor/Graph/Walks.h"
#include "Tensor/Regions/Recurrence.h"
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

/// Of a tensor that the gradient does not pass through.
Pins ofConstant(const Tensor &x) {
  if (x.dtype() != DType::Real)
    return {.finite = Doubt::always(), .zero = Doubt::always()};
  return {.finite = Doubt::always(),
          .zero = Doubt::whereZero(x),
          .infinite = Doubt::ifInfinite(x),
          .isNonnegative = literalOf(x).value_or(-1) >= 0};
}

/// Of elements that are each taken from one of the two.
Pins either(const Pins &a, const Pins &b) {
  return {.finite = a.finite | b.finite,
          .zero = a.zero | b.zero,
          .infinite = a.infinite | b.infinite,
          .isNonnegative = a.isNonnegative && b.isNonnegative,
          .variables = a.variables | b.variables};
}

Pins ofSum(const Pins &a, const Pins &b, bool subtracts) {
  Pins sum{.finite = a.finite & b.finite, .infinite = a.infinite | b.infinite};
  sum.isNonnegative = !subtracts && a.isNonnegative && b.isNonnegative;
  // As on the diagonal of a matrix of differences, or for two equal rows of the data.
  if ((a.variables & b.variables) != 0 && !sum.isNonnegative)
    sum.finite = sum.finite | (a.formula == b.formula ? Doubt::always() : Doubt::faint());
  sum.zero = sum.isNonnegative ? a.zero & b.zero : sum.finite;
  return sum;
}

Pins ofProduct(const Pins &a, const Pins &b) {
  Doubt zero = a.zero | b.zero;
  return {.finite = zero | (a.finite & b.finite),
          .zero = zero,
          .infinite = a.infinite | b.infinite,
          .isNonnegative = a.isNonnegative && b.isNonnegative};
}

/// Where a divisor may be pinned at zero. A loop that divides one function of its carry by another,
/// as a filter does, would meet 0 / 0 there. That has no gradient to save, and the guards would
/// spread through the whole body.
Doubt dividesByZero(const Pins &dividend, const Pins &divisor) {
  return dividend.isCarried && divisor.isCarried ? Doubt() : divisor.zero.withoutFaint();
}

Pins ofQuotient(const Pins &a, const Pins &b) {
  Pins quotient = ofProduct(a, {.finite = b.finite | b.infinite,
                                .zero = b.infinite,
                                .infinite = dividesByZero(a, b),
                                .isNonnegative = b.isNonnegative});
  if (a.formula == b.formula)
    quotient.finite = Doubt::always();
  return quotient;
}

/// Of sums along axes, whose terms may cancel.
Pins ofTotal(const Pins &terms) {
  Pins total = terms.anywhere();
  if (!total.isNonnegative)
    total.zero = total.finite = total.finite | Doubt::faint();
  return total;
}

/// Of a function of one number.
Pins ofFunction(Op op, const Pins &x) {
  Pins y{.finite = x.finite | x.infinite};
  y.zero = y.finite;
  switch (op) {
  case Op::Neg:
  case Op::Abs:
  case Op::Sqrt:
    y = x;
    y.isNonnegative = op != Op::Neg;
    break;
  case Op::Exp:
  case Op::Softplus:
  case Op::LogNdtrSlope:
    y.infinite = x.infinite;
    [[fallthrough]];
  case Op::Sigmoid:
  case Op::Erfc:
    y.zero = x.infinite;
    y.isNonnegative = true;
    break;
  case Op::Expm1:
    y.infinite = x.infinite;
    [[fallthrough]];
  case Op::Tanh:
  case Op::Erf:
    y.zero = x.zero;
    break;
  case Op::Log1p:
    y.zero = x.zero;
    y.infinite = x.isNonnegative ? x.infinite : x.infinite | x.finite.withoutFaint();
    y.isNonnegative = x.isNonnegative;
    break;
  case Op::Floor:
    y.zero = y.finite = Doubt::always();
    [[fallthrough]];
  case Op::LogNdtr:
    y.infinite = x.infinite;
    break;
  case Op::Sin:
  case Op::Cos:
    break;
  default:
    // The logarithm and the gamma functions.
    y.infinite = x.infinite | x.zero.withoutFaint();
  }
  return y;
}

/// Whether all slopes are finite wherever the result is a number.
bool hasBoundedSlope(const Node &node) {
  switch (node.op) {
  case Op::Add:
  case Op::Sub:
  case Op::Neg:
  case Op::Where:
  case Op::Cast:
  case Op::Abs:
  case Op::Sigmoid:
  case Op::Softplus:
  case Op::Tanh:
  case Op::Sin:
  case Op::Cos:
  case Op::Erf:
  case Op::Erfc:
    return true;
  case Op::Prod:
  case Op::Matmul:
  case Op::Chain:
  case Op::Routine:
    return false;
  default:
    return primitive(node.op).kind != OpKind::Elementwise;
  }
}

/// Where a rule has given no usable number, from the adjoint of the result.
Tensor isSteep(const Tensor &result, const Adjoint &adjoint, const Adjoint &given) {
  const Op op = nodeOf(result).op;
  // This is known before the adjoint is, so a loop need not wait for it.
  if (op == Op::Sqrt)
    return result == 0;
  const Tensor steep = !(abs(given.value) < steepest);
  if (primitive(op).kind != OpKind::Elementwise && op != Op::Routine)
    return steep;
  // A fault that comes from further on, or that the value has too, is not this slope's to hide.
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
    return known_[node] = ofConstant(x);

  auto skip = [&](const Node &next) { return known_.contains(&next) || isLeaf(next); };
  for (const Tensor &tensor : topologicalOrder({&x, 1}, skip)) {
    const Node &next = *rawNode(tensor);
    Pins pins = fromOperands(next);
    pins.variables = pins.formula = 0;
    pins.isCarried = false;
    for (size_t i = 0; i < next.operands.size(); ++i)
      if (operandRole(next.op, i) == OperandRole::Elements && next.op != Op::Detach) {
        const Pins &operand = of(next.operands[i]);
        pins.variables |= operand.variables;
        pins.isCarried |= operand.isCarried;
        pins.formula = next.op == Op::Add || next.op == Op::Mul
                           ? pins.formula + mix(operand.formula, 0)
                           : mix(pins.formula, operand.formula);
      }
    pins.formula = showsElements(next) ? of(next.operands[0]).formula
                   : pins.variables    ? mix(pins.formula, static_cast<uint64_t>(next.op))
                                       : 0;
    known_[&next] = std::move(pins);
  }
  return known_.at(node);
}

Pins Pinning::fromOperands(const Node &node) {
  auto at = [&](size_t i) -> const Pins & { return of(node.operands[i]); };
  switch (node.op) {
  case Op::Add:
  case Op::Sub:
    return ofSum(at(0), at(1), node.op == Op::Sub);
  case Op::Mul:
  case Op::MulOrZero: {
    Pins product = ofProduct(at(0), at(1));
    product.isNonnegative |= rawNode(node.operands[0]) == rawNode(node.operands[1]);
    return product;
  }
  case Op::Div:
    return ofQuotient(at(0), at(1));
  case Op::Pow: {
    const Pins &base = at(0), &exponent = at(1);
    Pins power{.finite = base.finite | base.infinite | exponent.zero | exponent.infinite,
               .zero = base.zero | base.infinite | exponent.infinite,
               .isNonnegative = base.isNonnegative};
    power.infinite =
        exponent.isNonnegative ? base.infinite | exponent.infinite : power.zero.withoutFaint();
    return power;
  }
  case Op::Where:
    return either(at(1), at(2));
  case Op::Cast:
  case Op::Broadcast:
    return at(0);
  case Op::Detach: {
    Pins same = at(0);
    same.finite = Doubt::always();
    return same;
  }
  case Op::Reshape:
  case Op::Transpose:
  case Op::Slice:
  case Op::Gather:
  case Op::Max:
  case Op::Prod:
    return at(0).anywhere();
  case Op::Assemble: {
    Pins parts{.isNonnegative = true};
    for (size_t i = 1; i < node.operands.size(); i += 2)
      parts = either(parts, at(i).anywhere());
    return parts;
  }
  case Op::Sum:
  case Op::Cumsum:
    // The elements of a variable move freely, so they cannot cancel.
    return leaves_.contains(rawNode(node.operands[0])) ? at(0).anywhere() : ofTotal(at(0));
  case Op::ScatterAdd:
    return either(at(0).anywhere(), ofConstant(0.0));
  case Op::Matmul:
    return ofTotal(ofProduct(at(0), at(1)));
  case Op::Recurrence:
    return ofRecurrence(node);
  default:
    break;
  }
  if (primitive(node.op).kind == OpKind::Elementwise)
    return ofFunction(node.op, at(0));
  Pins all;
  for (const Tensor &operand : node.operands)
    all = either(all, of(operand));
  all.zero = all.finite = all.finite | all.infinite;
  return ofTotal(all);
}

Pins Pinning::ofRecurrence(const Node &node) {
  const Body &body = *node.body;
  Pins carry = of(node.operands[0]).anywhere();
  Leaves leaves{{rawNode(body.carry), [&] { return carry.inBody(true); }}};
  for (size_t i = 0; i < body.inputs.size(); ++i)
    leaves[rawNode(body.inputs[i])] = [&, i] {
      return of(node.operands[Body::firstInput + i]).inBody(false);
    };
  // Doubts only grow, and there are few of them.
  for (;;) {
    Pinning inside(leaves, [](const Node &) { return false; });
    Pins wider = either(carry, inside.of(body.next).anywhere());
    wider.formula = reinterpret_cast<uintptr_t>(&node);
    if (wider == carry)
      return carry;
    carry = std::move(wider);
  }
}

bool Pinning::absorbs(const Node &node, size_t operand) {
  switch (node.op) {
  case Op::Add:
  case Op::Sub:
  case Op::Mul:
  case Op::Neg:
  case Op::Cast:
  case Op::Abs:
  case Op::Sqrt:
  case Op::Log:
  case Op::Log1p:
  case Op::Lgamma:
  // These may drop an infinity too, but its adjoint is then not live.
  case Op::Where:
  case Op::MulOrZero:
    return false;
  case Op::Div:
    return operand == 1;
  case Op::Routine:
    return true;
  case Op::Recurrence:
    return std::ranges::any_of(topologicalOrder({&node.body->next, 1}), [](const Tensor &x) {
      return rawNode(x)->dtype == DType::Real && absorbs(*rawNode(x), 1);
    });
  default:
    return primitive(node.op).kind == OpKind::Elementwise;
  }
}

Doubt Pinning::steepness(const Tensor &result, size_t operand, bool isAbsorbed) {
  const Node &node = nodeOf(result);
  auto at = [&](size_t i) -> const Pins & { return of(node.operands[i]); };
  auto ifInfinite = [&](const Tensor &x) { return isAbsorbed ? of(x).infinite : Doubt(); };
  switch (node.op) {
  case Op::Sqrt:
    return at(0).zero;
  case Op::Pow:
    if (literalOf(node.operands[1]).value_or(0) >= 1)
      return ifInfinite(result);
    return at(0).zero | at(1).infinite | ifInfinite(result) |
           (operand == 1 ? at(1).zero.withoutFaint() : Doubt());
  case Op::Mul:
  case Op::Matmul:
    return ifInfinite(node.operands[1 - operand]);
  case Op::MulOrZero:
    return (operand == 0 ? at(0).zero.withoutFaint() : Doubt()) |
           ifInfinite(node.operands[1 - operand]);
  case Op::Div:
    return operand == 1 ? ifInfinite(result) : isAbsorbed ? dividesByZero(at(0), at(1)) : Doubt();
  case Op::Log:
    return isAbsorbed ? at(0).zero.withoutFaint() : Doubt();
  case Op::LogNdtrSlope:
    return at(0).infinite;
  case Op::Chain:
    // The slope by a gate that is shut is finite, but may be far beyond the range of doubles.
    return operand % 2 == 1 ? at(operand).zero.withoutFaint() : Doubt();
  case Op::Routine:
    return at(operand).zero.withoutFaint() | of(result).infinite;
  default:
    return ifInfinite(result);
  }
}

Adjoint Pinning::derivative(const Tensor &result, const Adjoint &adjoint, size_t operand,
                            bool isAbsorbed) {
  const Node &node = nodeOf(result);
  const Primitive &rules = primitive(node.op);
  Adjoint own = rules.derivative(result, adjoint, operand);
  if (hasBoundedSlope(node) || isKnownToBeModerate(own.value))
    return own;
  const Tensor mayBePinned = steepness(result, operand, isAbsorbed).condition();
  if (!mayBePinned.defined())
    return own;

  // The slopes of a matrix product are the other matrix, and its rule sums over them.
  if (node.op == Op::Matmul) {
    std::vector<Tensor> operands = node.operands;
    Tensor &slopes = operands[1 - operand];
    slopes =
        where(mayBePinned && abs(slopes) == std::numeric_limits<double>::infinity(), 0.0, slopes);
    return rules.derivative(reapply(node, std::move(operands)), adjoint, operand);
  }
  own.value = where(mayBePinned && isSteep(result, adjoint, own), 0.0, own.value);
  return own;
}

} // namespace ppl::detail
