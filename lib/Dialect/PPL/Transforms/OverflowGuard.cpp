#include "Dialect/PPL/Transforms/OverflowGuard.h"

#include "Dialect/PPL/Transforms/GuardedLoop.h"
#include "Dialect/PPL/Transforms/Patterns.h"
#include "Tensor/Limits.h"
#include "Tensor/Regions/Recurrence.h"
#include "ppl/Tensor/Operations.h"

#include <cmath>

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

namespace {

constexpr double anyInteger = 0x1p63;
/// Leaves room for the rounding of the reals.
constexpr double surelyFits = anyInteger * (1 - 0x1p-20);

/// Whether a result that fits is right even if operands have wrapped round.
bool isModular(const Tensor &x) {
  return x.dtype() == DType::Int && (rawNode(x)->op->has(MayOverflow) || is(x, Op::Where) ||
                                     is(x, Op::Assemble) || showsElements(*rawNode(x)));
}

} // namespace

double OverflowGuard::largest(const Tensor &x) {
  auto skip = [&](const Node &node) { return node.dtype != DType::Int || bounds_.contains(&node); };
  auto known = [&](const Tensor &y) -> Interval {
    if (y.dtype() == DType::Int)
      return bounds_.at(rawNode(y)).second;
    return y.dtype() == DType::Bool ? Interval{0, 1} : Interval{-anyInteger, anyInteger};
  };
  auto fromOperands = [&](const Tensor &y) -> Interval {
    const Node &node = *rawNode(y);
    if (node.op->bounds)
      return node.op->bounds(node, known);
    double most = isExtent(y) ? double{limits::abstractElements} : anyInteger;
    if (node.op == Op::Constant)
      most = node.count == 0 ? 0 : max(abs(cast(y, DType::Real))).item();
    return {-most, most};
  };
  Deferral now(false);
  for (const Tensor &y : topologicalOrder({&x, 1}, skip))
    bounds_.try_emplace(rawNode(y), y, fromOperands(y));
  return known(x).magnitude();
}

Tensor OverflowGuard::inReals(const Tensor &x) const {
  return mayWrap(x) ? reals_.at(rawNode(x)).second : cast(x, DType::Real);
}

Tensor OverflowGuard::fits(const Tensor &x) const {
  return mayWrap(x) ? abs(inReals(x)) < surelyFits : true;
}

Tensor OverflowGuard::ofResult(const Tensor &root) {
  Tensor result = (*this)(root);
  if (mayWrap(result))
    observe_(fits(result));
  return result;
}

Tensor OverflowGuard::guardBody(const Tensor &loop, std::vector<Tensor> operands) {
  const Node &node = *rawNode(loop);
  if (node.op == Op::While)
    return guardWhile(
        node, operands, [](const Observer &observe) { return OverflowGuard(observe); }, observe_);
  std::vector<Tensor> conditions;
  OverflowGuard inside([&](const Tensor &fits) { conditions.push_back(fits); });
  auto body = std::make_shared<Body>(*node.body);
  for (Tensor &next : body->results)
    next = inside.ofResult(next);
  Tensor result = apply(node.op, std::move(operands), node.attributes, body);
  for (const Tensor &condition : conditions)
    observe_(inEveryStep(result, condition));
  return result;
}

Tensor OverflowGuard::rebuild(const Tensor &tensor, std::vector<Tensor> operands) {
  if (operands.empty())
    return tensor;
  const Node &node = *rawNode(tensor);
  Tensor result =
      node.results.empty() ? withOperands(tensor, operands) : guardBody(tensor, operands);
  const bool isCast = node.op == Op::Cast && node.dtype == DType::Real;
  const bool isComparison = node.op == Op::Equal || node.op == Op::Less || node.op == Op::LessEqual;

  bool followsWrapped = false;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!mayWrap(operands[i]))
      continue;
    if (operandRole(node, i) == OperandRole::Elements &&
        (isCast || isComparison || isModular(tensor)))
      followsWrapped = true;
    else
      observe_(fits(operands[i]));
  }
  if (!followsWrapped &&
      !(node.dtype == DType::Int && node.op->has(MayOverflow) && largest(result) >= anyInteger))
    return result;

  std::vector<Tensor> reals = operands;
  for (size_t i = 0; i < operands.size(); ++i)
    if (operandRole(node, i) == OperandRole::Elements)
      reals[i] = inReals(operands[i]);
  if (isCast)
    return where(fits(operands[0]), result, reals[0]);
  Tensor real = reapply(node, std::move(reals));
  if (isComparison)
    return where(fits(operands[0]) && fits(operands[1]), result, real);
  reals_.try_emplace(rawNode(result), result, real);
  return result;
}

} // namespace ppl::ir
