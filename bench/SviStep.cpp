// ppl-bench-svi MODEL DATA.json [STEPS] times a step of svi() with an AutoNormal guide.

#include "Models.h"
#include "ppl/ppl.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <utility>

using namespace ppl;

int main(int argc, char **argv) try {
  constexpr int64_t batch = 500;
  const int64_t steps = argc == 4 ? std::atoll(argv[3]) : 20000;
  if (argc < 3 || argc > 4 || !bench::models().contains(argv[1]) || steps < 2 * batch) {
    std::fputs("usage: ppl-bench-svi MODEL DATA.json [STEPS], with at least 1000 steps\n", stderr);
    return 2;
  }
  const Model model = bench::models().at(argv[1]);
  const Data data = Data::load(argv[2]);

  // The first batch takes in the compilation. Of the others, the fastest counts.
  std::vector<double> seconds;
  auto last = std::chrono::steady_clock::now();
  auto lap = [&](const SviProgress &progress) {
    if (progress.step % batch != 0)
      return;
    const auto now = std::chrono::steady_clock::now();
    seconds.push_back(std::chrono::duration<double>(now - std::exchange(last, now)).count());
  };
  ParamStore store;
  const SviResult result =
      svi(model, AutoNormal(model, data), data, store, {.progress = lap, .steps = steps});
  std::printf("%s: %.2f us a step, %.2f s to compile, final loss %.1f\n", argv[1],
              1e6 * *std::min_element(seconds.begin() + 1, seconds.end()) / batch,
              seconds[0] - seconds[1],
              std::reduce(result.losses.end() - batch, result.losses.end()) / batch);
} catch (const Error &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
