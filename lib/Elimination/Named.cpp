#include "Elimination/Named.h"

#include "Tensor/Graph/Batching.h"
#include "ppl/Tensor/Shaping.h"

#include <algorithm>
#include <numeric>

namespace ppl::detail {

bool Named::has(AxisId axis) const { return std::ranges::binary_search(axes, axis); }

int64_t Named::position(AxisId axis) const {
  return std::ranges::lower_bound(axes, axis) - axes.begin();
}

AxisIds unite(const AxisIds &a, const AxisIds &b) {
  AxisIds result;
  std::ranges::set_union(a, b, std::back_inserter(result));
  return result;
}

AxisIds without(const AxisIds &a, const AxisIds &b) {
  AxisIds result;
  std::ranges::set_difference(a, b, std::back_inserter(result));
  return result;
}

/// Reorders the first axes, and leaves the others.
static Tensor permuteFirst(const Tensor &x, std::vector<int64_t> order) {
  while (std::ssize(order) < x.rank())
    order.push_back(std::ssize(order));
  return permute(x, order);
}

Named name(const Tensor &value, const AxisIds &axes) {
  std::vector<int64_t> order(axes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int64_t i) { return axes[i]; });
  Named result{axes, permuteFirst(value, order)};
  std::ranges::sort(result.axes);
  return result;
}

Tensor align(const Named &x, const AxisIds &axes) {
  std::vector<int64_t> order;
  Shape shape;
  for (AxisId axis : axes) {
    if (x.has(axis))
      order.push_back(x.position(axis));
    shape.append(x.has(axis) ? x.value.size(order.back()) : Size(1));
  }
  return reshape(permuteFirst(x.value, order),
                 shape + x.value.shape().last(x.value.rank() - std::ssize(x.axes)));
}

Named zip(const Named &a, const Named &b,
          const std::function<Tensor(const Tensor &, const Tensor &)> &function) {
  AxisIds axes = unite(a.axes, b.axes);
  auto operand = [&](const Named &x) { return x.axes.empty() ? x.value : align(x, axes); };
  return {axes, function(operand(a), operand(b))};
}

Named pick(const Named &table, AxisId axis, const Named &index) {
  if (!table.has(axis))
    return table;
  Named wide{unite(table.axes, index.axes), {}};
  wide.value = align(table, wide.axes);
  int64_t lead = std::ssize(wide.axes);
  Tensor positions = padAfter(align(index, wide.axes), lead, wide.value.rank() - lead);
  int64_t at = wide.position(axis);
  return {without(wide.axes, {axis}), squeeze(gather(wide.value, at, positions), at)};
}

} // namespace ppl::detail
