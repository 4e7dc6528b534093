#include "Dialect/PPL/Transforms/Simplify/Bounds.h"

#include "Dialect/PPL/Transforms/Patterns.h"
#include "Tensor/Graph/Walks.h"
#include "Tensor/Regions/Recurrence.h"

#include <cmath>

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

namespace {

Interval negated(Interval x) { return {-x.high, -x.low}; }

Interval sumOf(Interval a, Interval b) { return {a.low + b.low, a.high + b.high}; }

Interval productOf(Interval a, Interval b) {
  auto times = [](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; };
  auto [low, high] = std::minmax(
      {times(a.low, b.low), times(a.low, b.high), times(a.high, b.low), times(a.high, b.high)});
  return {low, high};
}

} // namespace

void Bounds::assume(const Tensor &x, Interval interval) {
  bool isProper = interval.low <= interval.high;
  known_[rawNode(x)] = {x, isProper ? interval : Interval()};
}

Interval Bounds::of(const Tensor &x) {
  auto isKnown = [&](const Node &node) { return known_.contains(&node); };
  for (const Tensor &tensor : topologicalOrder({&x, 1}, isKnown))
    assume(tensor, fromOperands(tensor));
  return known_.at(rawNode(x)).second;
}

/// Recurses on how deep recurrences are nested.
bool Bounds::keepsSign(const Tensor &recurrence) const {
  const Body &body = *rawNode(recurrence)->body;
  Bounds inside;
  inside.assume(body.carry, {.low = 0});
  for (size_t i = 0; i < body.inputs.size(); ++i)
    inside.assume(body.inputs[i],
                  known_.at(rawNode(operand(recurrence, Body::firstInput + i))).second);
  return inside.of(body.next).low >= 0;
}

Interval Bounds::fromOperands(const Tensor &x) const {
  if (auto number = literalOf(x))
    return {*number, *number};
  if (x.dtype() != DType::Real)
    return {};
  auto known = [&](const Tensor &y) { return known_.at(rawNode(y)).second; };
  auto at = [&](size_t i) { return known(operand(x, i)); };
  switch (Op op = rawNode(x)->op) {
  case Op::Add:
    return sumOf(at(0), at(1));
  case Op::Sub:
    // a - a s, as an interval is mapped from its upper end.
    if (const Tensor &part = operand(x, 1); is(part, Op::Mul))
      for (size_t i = 0; i < 2; ++i)
        if (same(operand(part, i), operand(x)))
          return productOf(at(0), sumOf({1, 1}, negated(known(operand(part, 1 - i)))));
    return sumOf(at(0), negated(at(1)));
  case Op::Mul:
    return same(operand(x, 0), operand(x, 1)) ? Interval{.low = 0} : productOf(at(0), at(1));
  case Op::Div:
    return at(1).low > 0 ? productOf(at(0), {1 / at(1).high, 1 / at(1).low}) : Interval();
  case Op::Where:
    return {std::min(at(1).low, at(2).low), std::max(at(1).high, at(2).high)};
  case Op::Abs:
  case Op::Exp:
  case Op::Softplus:
  case Op::Sqrt:
    return {.low = 0};
  case Op::Sigmoid:
    return {0, 1};
  case Op::Erfc:
    return {0, 2};
  case Op::Recurrence:
    return at(0).low >= 0 && keepsSign(x) ? Interval{.low = 0} : Interval();
  case Op::Sum:
    return productOf(at(0), {.low = 0});
  default:
    return op == Op::Gather || primitive(op).kind == OpKind::View ? at(0) : Interval();
  }
}

} // namespace ppl::ir
