// ppl-bench-svi MODEL DATA.json [STEPS] gives the processor time of a step of Adam in svi(), with
// an AutoNormal guide.

#include "Models.h"
#include "ppl/ppl.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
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
  std::clock_t last = std::clock();
  auto lap = [&](const Progress &progress) {
    if (progress.done % batch != 0)
      return;
    const std::clock_t now = std::clock();
    seconds.push_back(static_cast<double>(now - std::exchange(last, now)) / CLOCKS_PER_SEC);
  };
  ParamStore store;
  const SviResult result = svi(model, AutoNormal(model, data), data, store,
                               {.learningRate = 0.05, .progress = lap, .steps = steps});
  std::printf("%s: %.2f us a step, %.2f s to compile, final loss %.1f\n", argv[1],
              1e6 * *std::min_element(seconds.begin() + 1, seconds.end()) / batch,
              seconds[0] - seconds[1],
              std::reduce(result.losses.end() - batch, result.losses.end()) / batch);
} catch (const Error &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
