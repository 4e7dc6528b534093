#pragma once

#include <algorithm>
#include <limits>

namespace ppl::detail {

/// Holds every element of a tensor that is not NaN.
struct Interval {
  friend Interval operator-(Interval x) { return {-x.high, -x.low}; }
  friend Interval operator+(Interval a, Interval b) { return {a.low + b.low, a.high + b.high}; }
  friend Interval operator*(Interval a, Interval b) {
    auto times = [](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; };
    auto [low, high] = std::minmax(
        {times(a.low, b.low), times(a.low, b.high), times(a.high, b.low), times(a.high, b.high)});
    return {low, high};
  }
  /// The least interval that holds both.
  friend Interval operator|(Interval a, Interval b) {
    return {std::min(a.low, b.low), std::max(a.high, b.high)};
  }
  double magnitude() const { return std::max(-low, high); }

  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

} // namespace ppl::detail
