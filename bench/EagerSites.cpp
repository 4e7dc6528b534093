// The cost of eager sites: scalar Normal sites under a dense trace, with logProbSum.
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

/// Sites that are observed, with a scale and a value from the data.
static void rows(const Data &data) {
  Tensor mu = sample("mu", Normal(0, 1));
  Tensor y = data["y"], sigma = data["sigma"];
  for (int64_t i = 0, sites = y.size(0); i < sites; ++i)
    observe("y_" + std::to_string(i), Normal(mu, sigma[i]), y[i]);
}

/// Prints the best time of several traces, and the process's peak memory.
template <class Model, class Argument>
static void measure(const char *kind, Model model, const Argument &argument, int64_t sites) {
  auto traced = trace(seed(model, 1), {.graphType = GraphType::Dense});
  double best = INFINITY;
  for (int64_t repeat = 0; repeat < std::max<int64_t>(5, 200000 / sites); ++repeat) {
    auto start = std::chrono::steady_clock::now();
    traced.getTrace(argument).logProbSum();
    std::chrono::duration<double, std::nano> elapsed = std::chrono::steady_clock::now() - start;
    best = std::min(best, elapsed.count());
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("%-8s %6.0f ns a site, peak %.0f MB\n", kind, best / static_cast<double>(sites),
              static_cast<double>(usage.ru_maxrss) * 1024 / 1e6);
}

int main(int argc, char **argv) {
  std::string kind = argc > 1 ? argv[1] : "";
  int64_t sites = argc > 2 ? std::atoll(argv[2]) : 100000;
  if ((kind != "drawn" && kind != "observed") || argc > 3 || sites < 1) {
    std::fprintf(stderr, "usage: %s drawn|observed [SITES]\n", argv[0]);
    return 2;
  }
  if (kind == "drawn")
    measure("drawn", chain, sites, sites);
  else
    measure("observed", rows,
            Data{{"y", Normal(0, 1).sample({sites})}, {"sigma", LogNormal(0, 1).sample({sites})}},
            sites);
}
