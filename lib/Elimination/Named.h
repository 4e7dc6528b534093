#pragma once

// Tensors whose first axes have names, so that they line up by name and not by position.

#include "ppl/Tensor/Tensor.h"

#include <functional>

namespace ppl::detail {

/// A variable or a plate of a FactorGraph. Variables sort before plates.
using AxisId = int32_t;
using AxisIds = std::vector<AxisId>;

struct Named {
  bool defined() const { return value.defined(); }
  bool has(AxisId axis) const;
  /// Where an axis lies among those of the value.
  int64_t position(AxisId axis) const;

  /// The names of the value's first axes, sorted. Each has its full size, and unnamed ones follow.
  AxisIds axes;
  Tensor value;
};

// The union and the difference of two sorted sets of axes.
AxisIds unite(const AxisIds &a, const AxisIds &b);
AxisIds without(const AxisIds &a, const AxisIds &b);

/// Gives names to the first axes of a tensor, which may come in any order.
Named name(const Tensor &value, const AxisIds &axes);
/// x's value with its named axes in the order of `axes`. Axes that x lacks get size 1.
Tensor align(const Named &x, const AxisIds &axes);
/// An elementwise function of two tensors that have only named axes.
Named zip(const Named &a, const Named &b,
          const std::function<Tensor(const Tensor &, const Tensor &)> &function);
/// The elements of `table` at `index` along one of its axes.
Named pick(const Named &table, AxisId axis, const Named &index);

} // namespace ppl::detail
