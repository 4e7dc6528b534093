// The cost of eager sites: a chain of scalar Normal sites under a dense trace, with logProbSum.
// Usage: ppl-bench-sites [SITES]

#include "ppl/Distributions/Families.h"
#include "ppl/Effects/Effects.h"

#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>

using namespace ppl;

static void chain(int64_t sites) {
  Tensor x = 0.0;
  for (int64_t i = 0; i < sites; ++i)
    x = sample("x_" + std::to_string(i), Normal(x, 1.0));
}

int main(int argc, char **argv) {
  int64_t sites = argc > 1 ? std::atoll(argv[1]) : 100000;
  if (argc > 2 || sites < 1) {
    std::fprintf(stderr, "usage: %s [SITES]\n", argv[0]);
    return 2;
  }

  constexpr int repeats = 5;
  auto model = trace(seed(chain, 1), {.graphType = GraphType::Dense});
  double best = INFINITY, logJoint = 0;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    auto start = std::chrono::steady_clock::now();
    logJoint = model.getTrace(sites).logProbSum().item();
    std::chrono::duration<double, std::nano> elapsed = std::chrono::steady_clock::now() - start;
    best = std::min(best, elapsed.count());
  }

  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("sites        %lld\nlog joint    %.6f\nns per site  %.0f\npeak MB      %.1f\n",
              static_cast<long long>(sites), logJoint, best / static_cast<double>(sites),
              static_cast<double>(usage.ru_maxrss) * 1024 / 1e6);
}
