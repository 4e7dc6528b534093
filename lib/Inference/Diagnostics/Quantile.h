#pragma once

#include <algorithm>
#include <cmath>
#include <span>

namespace ppl::detail {

/// A quantile, interpolated as NumPy does by default, to the last bit. It reorders the values,
/// which must not be empty or hold a NaN.
inline double quantileOf(std::span<double> values, double level) {
  const double position = level * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<ptrdiff_t>(position);
  std::ranges::nth_element(values, below);
  const double share = position - std::floor(position);
  if (share == 0)
    return *below;
  const double above = *std::min_element(below + 1, values.end());
  const double gap = above - *below;
  if (!std::isfinite(gap))
    return (1 - share) * *below + share * above;
  return share < 0.5 ? *below + gap * share : above - gap * (1 - share);
}

} // namespace ppl::detail
