#include "Dialect/PPL/Transforms/OverflowGuard.h"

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

double mostElements(const Tensor &x) {
  const int64_t count = peekCount(x.shape());
  return count == Size::unknown ? limits::abstractElements : static_cast<double>(count);
}

bool isArithmetic(Op op) {
  return op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Sum || op == Op::Prod ||
         op == Op::Cumsum || op == Op::ScatterAdd;
}

/// Whether a result that fits is right even if operands have wrapped round.
bool isModular(const Tensor &x) {
  return x.dtype() == DType::Int && (isArithmetic(rawNode(x)->op) || is(x, Op::Where) ||
                                     is(x, Op::Assemble) || showsElements(*rawNode(x)));
}

} // namespace

double OverflowGuard::largest(const Tensor &x) {
  auto skip = [&](const Node &node) { return node.dtype != DType::Int || bounds_.contains(&node); };
  auto known = [&](const Tensor &y) {
    return y.dtype() == DType::Int    ? bounds_.at(rawNode(y)).second
           : y.dtype() == DType::Bool ? 1
                                      : anyInteger;
  };
  auto fromOperands = [&](const Tensor &y) {
    auto at = [&](size_t i) { return known(operand(y, i)); };
    switch (const Node &node = *rawNode(y); node.op) {
    case Op::Constant:
      return node.count == 0 ? 0 : max(abs(cast(y, DType::Real))).item();
    case Op::Iota:
      return mostElements(y);
    case Op::Add:
    case Op::Sub:
      return at(0) + at(1);
    case Op::Mul:
      return at(0) * at(1);
    case Op::Sum:
    case Op::Cumsum:
    case Op::ScatterAdd:
      return at(0) * mostElements(operand(y));
    case Op::Prod:
      return std::pow(std::max(at(0), 1.0), mostElements(operand(y)));
    case Op::Where:
      return std::max(at(1), at(2));
    case Op::Assemble: {
      double total = 0;
      for (size_t i = 1; i < node.operands.size(); i += 2)
        total += at(i);
      return total;
    }
    default:
      if (showsElements(node) || node.op == Op::Max)
        return at(0);
      return isExtent(y) ? double{limits::abstractElements} : anyInteger;
    }
  };
  Deferral now(false);
  for (const Tensor &y : topologicalOrder({&x, 1}, skip))
    bounds_.try_emplace(rawNode(y), y, fromOperands(y));
  return known(x);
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

Tensor OverflowGuard::guardBody(const Tensor &recurrence, std::vector<Tensor> operands) {
  const Node &node = *rawNode(recurrence);
  std::vector<Tensor> conditions;
  auto body = std::make_shared<Body>(*node.body);
  body->next =
      OverflowGuard([&](const Tensor &fits) { conditions.push_back(fits); }).ofResult(body->next);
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
      is(tensor, Op::Recurrence) ? guardBody(tensor, operands) : withOperands(tensor, operands);
  const bool isCast = node.op == Op::Cast && node.dtype == DType::Real;
  const bool isComparison = node.op == Op::Equal || node.op == Op::Less || node.op == Op::LessEqual;

  bool followsWrapped = false;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!mayWrap(operands[i]))
      continue;
    if (operandRole(node.op, i) == OperandRole::Elements &&
        (isCast || isComparison || isModular(tensor)))
      followsWrapped = true;
    else
      observe_(fits(operands[i]));
  }
  if (!followsWrapped &&
      !(node.dtype == DType::Int && isArithmetic(node.op) && largest(result) >= anyInteger))
    return result;

  std::vector<Tensor> reals = operands;
  for (size_t i = 0; i < operands.size(); ++i)
    if (operandRole(node.op, i) == OperandRole::Elements)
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
