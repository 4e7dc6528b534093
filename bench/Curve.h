#pragma once

// A compute-bound plate, and the timing of its gradient in several forms.

#include "ppl/ppl.h"

#include <chrono>

namespace ppl::bench {

/// A robust fit of a curve: many functions, and two numbers of data, for each row.
inline void curve(const Data &data) {
  Tensor a = sample("a", Normal(0, 1).expand({4}).toEvent());
  Tensor sigma = sample("sigma", HalfNormal(1));
  Tensor x = data["x"];
  auto rows = with(plate("rows", x.size(0)));
  observe("y", StudentT(4, a[0] * tanh(a[1] * x) + a[2] * exp(a[3] * x), sigma), data["y"]);
}

/// The rows from `first` to below `end`.
inline Data curveRows(int64_t first, int64_t end) {
  const Tensor position = first + arange(end - first);
  return {{"x", constant(sin(position))}, {"y", constant(cos(3 * position))}};
}

struct Timing {
  double microseconds = 1e9;
  std::vector<double> gradient;
};

/// The two take turns at a run of gradients, and each keeps its best time.
inline std::array<Timing, 2> timeInTurns(const Density &first, const Density &second) {
  constexpr int run = 10;
  const std::vector<double> q(first.dimension(), 0.3);
  std::array<Timing, 2> best{{{.gradient = q}, {.gradient = q}}};
  for (int i = 0; i < 80 * run; ++i) {
    Timing &own = best[i / run % 2];
    const auto start = std::chrono::steady_clock::now();
    (i / run % 2 == 0 ? first : second).logDensity(q, own.gradient);
    const std::chrono::duration<double, std::micro> elapsed =
        std::chrono::steady_clock::now() - start;
    own.microseconds = std::min(own.microseconds, elapsed.count());
  }
  return best;
}

} // namespace ppl::bench
