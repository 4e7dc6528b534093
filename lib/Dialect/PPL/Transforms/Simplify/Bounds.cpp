#include "Dialect/PPL/Transforms/Simplify/Bounds.h"

#include "Dialect/PPL/Transforms/Patterns.h"
#include "Tensor/Graph/Walks.h"
#include "Tensor/Regions/Carries.h"
#include "Tensor/Regions/Recurrence.h"

#include <cmath>

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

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
  for (size_t i = 0; i < body.parameters.size(); ++i) {
    const Interval given = known_.at(rawNode(operand(recurrence, Body::firstOperand + i))).second;
    const bool isRealCarry =
        i < carryCount(*rawNode(recurrence)) && body.results[i].dtype() == DType::Real;
    if (isRealCarry && given.low < 0)
      return false;
    inside.assume(body.parameters[i], isRealCarry ? Interval{.low = 0} : given);
  }
  return std::ranges::all_of(body.results, [&](const Tensor &next) {
    return next.dtype() != DType::Real || inside.of(next).low >= 0;
  });
}

Interval Bounds::fromOperands(const Tensor &x) const {
  if (auto number = literalOf(x))
    return {*number, *number};
  if (is(x, Op::Recurrence))
    return keepsSign(x) ? Interval{.low = 0} : Interval();
  const Node &node = *rawNode(x);
  if (is(x, Op::Constant)) {
    // The union passes over a NaN on its right.
    Interval all{Interval().high, Interval().low};
    for (int64_t i = 0; i < node.count; ++i)
      all = all | Interval{node.asReal(i), node.asReal(i)};
    return all;
  }
  if (node.dtype != DType::Real || !node.op->bounds)
    return {};
  return node.op->bounds(node, [&](const Tensor &y) { return known_.at(rawNode(y)).second; });
}

} // namespace ppl::ir
