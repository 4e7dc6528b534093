// ppl-bench-threads ROWS THREADS times a compute-bound plate on one thread and on several.

#include "Curve.h"

#include <cstdio>
#include <cstdlib>

using namespace ppl;
using namespace ppl::bench;

int main(int argc, char **argv) {
  int64_t rows = argc == 3 ? std::atoll(argv[1]) : 0;
  int threads = argc == 3 ? std::atoi(argv[2]) : 0;
  if (rows < 1 || threads < 1) {
    std::fputs("usage: ppl-bench-threads ROWS THREADS\n", stderr);
    return 2;
  }
  const Data data = curveRows(0, rows);
  const auto [one, many] =
      timeInTurns(compile(curve, data), compile(curve, data, {.threads = threads}));
  bool same = one.gradient == many.gradient;
  std::printf("1 thread: %.0f us; %d: %.0f us; %.2f times as fast, with %s bits\n",
              one.microseconds, threads, many.microseconds, one.microseconds / many.microseconds,
              same ? "the same" : "other");
  return same ? 0 : 1;
}
