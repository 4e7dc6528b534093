#include "Elimination/Table.h"

#include "ppl/Tensor/Operations.h"

#include <limits>

namespace ppl::detail {

namespace {

constexpr double impossible = -std::numeric_limits<double>::infinity();
constexpr ReduceOptions keepDims{.keepDims = true};

/// The logarithms, with no gradient where they are -inf: the slope upstream may be infinite.
Tensor guarded(const Tensor &logs) { return where(logs == impossible, impossible, logs); }

} // namespace

Named Table::logs() const {
  if (!gate.defined())
    return log;
  return zip(log, gate,
             [](const Tensor &x, const Tensor &open) { return where(open == 0, impossible, x); });
}

Table multiply(const Table &a, const Table &b) {
  Table product{zip(a.log, b.log, std::plus<>()), a.gate.defined() ? a.gate : b.gate};
  if (a.gate.defined() && b.gate.defined())
    product.gate = zip(a.gate, b.gate, std::multiplies<>());
  return product;
}

Table sumOut(const Table &table, AxisId axis, const Size &size, bool keepsGate) {
  Named logs{unite(table.axes(), {axis}), {}};
  AxisIds rest = without(logs.axes, {axis});
  int64_t at = logs.position(axis);
  Tensor x = guarded(align(table.log, logs.axes));
  x = expand(x, x.shape().with(at, size));
  if (!table.gate.defined())
    return {{rest, logsumexp(x, at)}, {}};

  Tensor gate = align(table.gate, logs.axes);
  Tensor top = max(where(gate == 0, impossible, detach(x)), at, keepDims);
  // If every gate is shut, the slopes by them must still be in range.
  if (keepsGate)
    top = where(top == impossible, max(detach(x), at, keepDims), top);
  Tensor shift = where(isFinite(top), top, 0.0);
  Tensor total = sum(mulOrZero(gate, exp(x - shift)), at);
  Tensor isZero = total == 0;
  if (!keepsGate)
    return {{rest, where(isZero, impossible, log(total) + squeeze(shift, at))}, {}};
  return {{rest, where(isZero, 0.0, log(total)) + squeeze(shift, at)},
          {rest, where(isZero, total, 1.0)}};
}

Table maxOut(const Table &table, AxisId axis) {
  Named logs = table.logs();
  if (!logs.has(axis))
    return {logs, {}};
  return {{without(logs.axes, {axis}), max(logs.value, logs.position(axis))}, {}};
}

Table productOut(const Table &table, AxisId plate, const Size &size) {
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
