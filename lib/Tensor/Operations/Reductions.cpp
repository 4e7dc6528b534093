#include "Tensor/Graph/Node.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <numeric>

namespace ppl {

using namespace detail;

Axes Axes::last(int64_t count) {
  std::vector<int64_t> axes(std::max<int64_t>(count, 0));
  std::iota(axes.begin(), axes.end(), -count);
  return axes;
}

std::vector<int64_t> Axes::resolve(int64_t rank) const {
  if (!list_) {
    std::vector<int64_t> all(rank);
    std::iota(all.begin(), all.end(), 0);
    return all;
  }
  std::vector<int64_t> axes = *list_;
  for (int64_t &axis : axes)
    axis = resolveAxis(axis, rank);
  std::ranges::sort(axes);
  if (std::ranges::adjacent_find(axes) != axes.end())
    throw Error(ErrorKind::BadUsage, "a reduction names the same axis twice");
  return axes;
}

namespace {

constexpr ReduceOptions keepDims{.keepDims = true};

Tensor asNumbers(const Tensor &x) { return x.dtype() == DType::Bool ? cast(x, DType::Int) : x; }

Size countAlong(const Tensor &x, const Axes &axes) {
  Size count = 1;
  for (int64_t axis : axes.resolve(x.rank()))
    count = count * x.size(axis);
  return count;
}

Tensor reduce(Op op, const Operand &x, const Axes &axes, ReduceOptions options) {
  LocationScope scope(x);
  std::vector<int64_t> dropped = axes.resolve(x.rank());
  if (dropped.empty())
    return asNumbers(x);
  Tensor result = apply(op, {asNumbers(x)}, dropped);
  if (!options.keepDims)
    return result;
  Shape shape = x.shape();
  for (int64_t axis : dropped)
    shape = shape.with(axis, 1);
  return reshape(result, shape);
}

/// Turns the order of numbers round, and is its own inverse. The least integer has no negative.
Tensor reverseOrder(const Tensor &x) {
  return x.dtype() == DType::Real ? -x : x.dtype() == DType::Int ? -1 - x : !x;
}

/// `name` is max or min.
void refuseClipping(std::string_view name, const Tensor &x, const Axes &axes,
                    ReduceOptions options) {
  if (axes.isBareZero() && x.rank() == 1 && !options.keepDims)
    throw Error(ErrorKind::BadUsage,
                fmt::format("{0}(x, 0) would reduce the vector to one number; write {0}imum(x, 0) "
                            "to compare each element with 0, or {0}(x) for that number",
                            name));
}

/// x less its maximum, where that is finite, and that maximum. No gradient needs the shift.
std::pair<Tensor, Tensor> shiftToMaximum(const Tensor &x, const Axes &axes) {
  Tensor real = cast(x, DType::Real);
  Tensor top = max(detach(real), axes, keepDims);
  Tensor shift = where(isFinite(top), top, 0.0);
  return {real - shift, shift};
}

} // namespace

Tensor sum(const Operand &x, const Axes &axes, ReduceOptions options) {
  return reduce(Op::Sum, x, axes, options);
}

Tensor mean(const Operand &x, const Axes &axes, ReduceOptions options) {
  LocationScope scope(x);
  return sum(cast(x, DType::Real), axes, options) / countAlong(x, axes);
}

Tensor variance(const Operand &x, const Axes &axes, VarianceOptions options) {
  LocationScope scope(x);
  const Tensor squares = square(x - mean(x, axes, keepDims));
  return sum(squares, axes, {.keepDims = options.keepDims}) /
         maximum(countAlong(x, axes) - int64_t{options.ddof}, 0);
}

Tensor stddev(const Operand &x, const Axes &axes, VarianceOptions options) {
  LocationScope scope(x);
  return sqrt(variance(x, axes, options));
}

Tensor prod(const Operand &x, const Axes &axes, ReduceOptions options) {
  return reduce(Op::Prod, x, axes, options);
}

Tensor max(const Operand &x, const Axes &axes, ReduceOptions options) {
  LocationScope scope(x);
  refuseClipping("max", x, axes, options);
  Tensor top = reduce(Op::Max, x, axes, options);
  return x.dtype() == DType::Bool ? top > 0 : top;
}

Tensor min(const Operand &x, const Axes &axes, ReduceOptions options) {
  LocationScope scope(x);
  refuseClipping("min", x, axes, options);
  return reverseOrder(max(reverseOrder(x), axes, options));
}

Tensor any(const Operand &x, const Axes &axes, ReduceOptions options) {
  LocationScope scope(x);
  return reduce(Op::Max, cast(x, DType::Bool), axes, options) > 0;
}

Tensor all(const Operand &x, const Axes &axes, ReduceOptions options) {
  LocationScope scope(x);
  return !any(!x, axes, options);
}

Tensor logsumexp(const Operand &x, const Axes &axes, ReduceOptions options) {
  LocationScope scope(x);
  auto [shifted, shift] = shiftToMaximum(x, axes);
  Tensor total = sum(exp(shifted), axes, options);
  return where(total == 0, -std::numeric_limits<double>::infinity(),
               log(total) + reshape(shift, total.shape()));
}

Tensor argmax(const Operand &x, AxisNumber axis) {
  LocationScope scope(x);
  axis = resolveAxis(axis, x.rank());
  if (x.size(axis).peek() == 0)
    throw Error(ErrorKind::ShapeMismatch, "an axis of size 0 has no extreme element");
  Tensor positions = arange(x.size(axis));
  for (int64_t later = axis + 1; later < x.rank(); ++later)
    positions = unsqueeze(positions, -1);
  Tensor wins = x == max(x, axis, keepDims) || isNan(x);
  return min(where(wins, positions, x.size(axis)), axis);
}

Tensor argmin(const Operand &x, AxisNumber axis) {
  LocationScope scope(x);
  return argmax(reverseOrder(x), axis);
}

Tensor softmax(const Operand &x, AxisNumber axis) {
  LocationScope scope(x);
  Tensor weights = exp(shiftToMaximum(x, axis).first);
  return weights / sum(weights, axis, keepDims);
}

Tensor logSoftmax(const Operand &x, AxisNumber axis) {
  LocationScope scope(x);
  Tensor shifted = shiftToMaximum(x, axis).first;
  return shifted - log(sum(exp(shifted), axis, keepDims));
}

Tensor cumsum(const Operand &x, AxisNumber axis) {
  LocationScope scope(x);
  return apply(Op::Cumsum, {asNumbers(x)}, {resolveAxis(axis, x.rank()), false});
}

} // namespace ppl
