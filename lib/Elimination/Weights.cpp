#include "Elimination/Weights.h"

#include "ppl/Tensor/Operations.h"

#include <cmath>
#include <limits>

namespace ppl::detail {

namespace {

constexpr double impossible = -std::numeric_limits<double>::infinity();
constexpr ReduceOptions keepDims{.keepDims = true};

/// The logarithms, with no gradient where they are -inf: the slope upstream may be infinite.
Tensor guarded(const Tensor &logs) { return where(logs == impossible, impossible, logs); }

/// The logsumexp along an axis of size 2, with one exponential for the value and both slopes.
Tensor logAddExp(const Tensor &logs, int64_t axis) {
  // The lowest double stands in for -inf, so that the difference of two such terms is not NaN.
  constexpr double least = std::numeric_limits<double>::lowest();
  Tensor x = where(logs < least, least, logs);
  Tensor a = select(x, axis, 0), b = select(x, axis, 1);
  Tensor isFirst = b < a;
  Tensor high = where(isFirst, a, b);
  // The gap is not computed by abs(), whose slope at a tie is zero.
  return high + where(high == least, impossible, 0.0) +
         softplus(where(isFirst, -1.0, 1.0) * (a - b));
}

/// The table of `total * exp(shift)`.
Weights fromTotal(const AxisIds &axes, const Tensor &total, const Tensor &shift, bool keepsGate) {
  Tensor isZero = total == 0;
  if (!keepsGate)
    return {{axes, where(isZero, impossible, log(total)) + shift}, {}};
  return {{axes, where(isZero, 0.0, log(total)) + shift}, {axes, where(isZero, total, 1.0)}};
}

} // namespace

Named Weights::logs() const {
  if (!gate.defined())
    return log;
  return zip(log, gate,
             [](const Tensor &x, const Tensor &open) { return where(open == 0, impossible, x); });
}

Weights multiply(const Weights &a, const Weights &b) {
  Weights product{zip(a.log, b.log, std::plus<>()), a.gate.defined() ? a.gate : b.gate};
  if (a.gate.defined() && b.gate.defined())
    product.gate = zip(a.gate, b.gate, std::multiplies<>());
  return product;
}

Weights sumOut(const Weights &table, AxisId axis, const Size &size, bool keepsGate) {
  Named logs{unite(table.axes(), {axis}), {}};
  AxisIds rest = without(logs.axes, {axis});
  int64_t at = logs.position(axis);
  Tensor x = align(table.log, logs.axes);
  x = expand(x, x.shape().with(at, size));
  if (!table.gate.defined() && size.peek() == 2 && !size.isSymbolic())
    return {{rest, logAddExp(x, at)}, {}};
  x = guarded(x);
  if (!table.gate.defined())
    return {{rest, logsumexp(x, at)}, {}};

  Tensor gate = align(table.gate, logs.axes);
  Tensor top = max(where(gate == 0, impossible, detach(x)), at, keepDims);
  // If every gate is zero, shift by the largest log anyway, so that their slopes stay in range.
  if (keepsGate)
    top = where(top == impossible, max(detach(x), at, keepDims), top);
  Tensor shift = where(isFinite(top), top, 0.0);
  return fromTotal(rest, sum(mulOrZero(gate, exp(x - shift)), at), squeeze(shift, at), keepsGate);
}

Weights sumOutChances(const Weights &a, const Weights &b, AxisId axis, const Size &size,
                      bool keepsGate) {
  // Probabilities are at most 1, so scaling them up is safe and keeps tiny products in range.
  constexpr double lift = 0x1p480, liftOfProduct = lift * lift;
  Named all{unite(unite(a.axes(), b.axes()), {axis}), {}};
  int64_t at = all.position(axis);
  Tensor products = (lift * align(a.chance, all.axes)) * (lift * align(b.chance, all.axes));
  Tensor lifted = sum(expand(products, products.shape().with(at, size)), at);
  // Undo the scaling before the log where it cannot underflow, since doing so after loses digits.
  Tensor isTiny = lifted < lift && 0 < lifted;
  return fromTotal(without(all.axes, {axis}), lifted * where(isTiny, 1.0, 1 / liftOfProduct),
                   where(isTiny, -std::log(liftOfProduct), 0.0), keepsGate);
}

Weights maxOut(const Weights &table, AxisId axis) {
  Named logs = table.logs();
  if (!logs.has(axis))
    return {logs, {}};
  return {{without(logs.axes, {axis}), max(logs.value, logs.position(axis))}, {}};
}

Weights productOut(const Weights &table, AxisId plate, const Size &size) {
  auto reduce = [&](const Named &x, auto reduction) -> Named {
    Named wide{unite(x.axes, {plate}), {}};
    Tensor value = align(x, wide.axes);
    int64_t at = wide.position(plate);
    return {without(x.axes, {plate}),
            reduction(expand(value, value.shape().with(at, size)), at, {})};
  };
  return {reduce(table.log, sum), table.gate.defined() ? reduce(table.gate, prod) : Named()};
}

} // namespace ppl::detail
