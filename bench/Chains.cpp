// ppl-bench-chains STEPS times a hidden Markov model as a C++ loop and as a scan.

#include "ppl/ppl.h"

#include <sys/resource.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

using namespace ppl;

namespace {

constexpr int states = 4;

Model hiddenMarkov(bool asScan) {
  return configEnumerate([asScan](const Data &data) {
    Tensor moves = sample("moves", Dirichlet(ones({states, states})).toEvent());
    Tensor means = sample("means", Normal(arange(states), 1).toEvent());
    Tensor y = data["y"];
    auto step = [&](const Tensor &before, const Tensor &t, const std::string &suffix) {
      Tensor z = sample("z" + suffix, Categorical(moves[before]));
      observe("y" + suffix, Normal(means[z], 1), y[t]);
      return z;
    };
    Tensor z = 0;
    if (asScan)
      scan(y.size(0), z,
           [&](const Tensor &before, const Tensor &t) { return step(before, t, ""); });
    else
      for (int64_t t : markov(y.size(0)))
        z = step(z, t, "_" + std::to_string(t));
  });
}

template <class Work>
double secondsFor(Work work) {
  auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

} // namespace

int main(int argc, char **argv) {
  int64_t steps = argc == 2 ? std::atoll(argv[1]) : 0;
  if (steps < 1) {
    std::fputs("usage: ppl-bench-chains STEPS\n", stderr);
    return 2;
  }
  Data data{{"y", constant(1.5 + 2 * sin(0.05 * arange(steps)))}};
  std::vector<CompiledModel> forms;
  std::array<double, 2> compiling{};
  for (bool asScan : {false, true})
    compiling[asScan] = secondsFor([&] { forms.push_back(compile(hiddenMarkov(asScan), data)); });

  // The two take turns, and each keeps its best time.
  std::vector<double> q(forms[0].dimension(), 0.1);
  std::vector<double> gradient(q.size());
  std::array<double, 2> best{1e9, 1e9};
  for (int round = 0; round < 400; ++round)
    best[round % 2] =
        std::min(best[round % 2], secondsFor([&] { forms[round % 2].logDensity(q, gradient); }));

  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  for (bool asScan : {false, true})
    std::printf("%s: %.3f s to compile, %.1f us a gradient\n", asScan ? "scan" : "loop",
                compiling[asScan], 1e6 * best[asScan]);
  std::printf("peak memory: %ld MB\n", usage.ru_maxrss / 1024);
}
