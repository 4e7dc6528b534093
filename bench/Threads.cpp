// ppl-bench-threads ROWS THREADS times a compute-bound plate on one thread and on several.

#include "ppl/ppl.h"

#include <chrono>
#include <cstdio>
#include <cstdlib>

using namespace ppl;

/// A robust fit of a curve: many functions, and two numbers of data, for each row.
static void curve(const Data &data) {
  Tensor a = sample("a", Normal(0, 1).expand({4}).toEvent());
  Tensor sigma = sample("sigma", HalfNormal(1));
  Tensor x = data["x"];
  auto rows = with(plate("rows", x.size(0)));
  observe("y", StudentT(4, a[0] * tanh(a[1] * x) + a[2] * exp(a[3] * x), sigma), data["y"]);
}

int main(int argc, char **argv) {
  int64_t rows = argc == 3 ? std::atoll(argv[1]) : 0;
  int threads = argc == 3 ? std::atoi(argv[2]) : 0;
  if (rows < 1 || threads < 1) {
    std::fputs("usage: ppl-bench-threads ROWS THREADS\n", stderr);
    return 2;
  }
  Data data{{"x", constant(sin(arange(rows)))}, {"y", constant(cos(3 * arange(rows)))}};
  std::array forms{compile(curve, data), compile(curve, data, {.threads = threads})};

  // The two take turns at a run of gradients, and each keeps its best time.
  constexpr int run = 10;
  std::vector<double> q(forms[0].dimension(), 0.3);
  std::array gradients{q, q};
  std::array<double, 2> best{1e9, 1e9};
  for (int i = 0; i < 80 * run; ++i) {
    int turn = i / run % 2;
    auto start = std::chrono::steady_clock::now();
    forms[turn].logDensity(q, gradients[turn]);
    std::chrono::duration<double, std::micro> elapsed = std::chrono::steady_clock::now() - start;
    best[turn] = std::min(best[turn], elapsed.count());
  }
  bool same = gradients[0] == gradients[1];
  std::printf("1 thread: %.0f us; %d: %.0f us; %.2f times as fast, with %s bits\n", best[0],
              threads, best[1], best[0] / best[1], same ? "the same" : "other");
  return same ? 0 : 1;
}
