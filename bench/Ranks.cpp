// `mpiexec -n RANKS ppl-bench-ranks ROWS` times a compute-bound plate in one process and on all
// ranks. It then times a plate of one row for each rank, whose gradient is all exchange.

#include "Curve.h"
#include "ppl/Mpi/Job.h"

#include <cstdio>
#include <cstdlib>

using namespace ppl;
using namespace ppl::bench;

static void timeRows(int64_t rows) {
  mpi::Job job(MPI_COMM_WORLD, lower(curve, curveRows(0, 2)), {.plate = "rows"});
  const Data own =
      curveRows(rows * job.share() / job.shares(), rows * (job.share() + 1) / job.shares());
  job.lead(own, [&](const mpi::WholeModel &whole) {
    const auto [one, many] = timeInTurns(compile(curve, curveRows(0, rows)), *whole.density());
    std::printf("1 process: %.0f us, or %.1f ns a row; %d ranks: %.0f us; %.2f times as fast\n",
                one.microseconds, 1e3 * one.microseconds / static_cast<double>(rows), job.shares(),
                many.microseconds, one.microseconds / many.microseconds);
  });
}

static void timeExchange(int64_t width) {
  auto lookUp = [width](const Data &data) {
    Tensor table = sample("table", Normal(0, 1).expand({width}).toEvent());
    auto rows = with(plate("rows", data["at"].size(0)));
    observe("y", Normal(table[data["at"]], 1), data["y"]);
  };
  const Data row{{"at", tensor({0})}, {"y", tensor({0.5})}};
  mpi::Job job(MPI_COMM_WORLD, lower(lookUp, row), {.plate = "rows"});
  job.lead(row, [&](const mpi::WholeModel &whole) {
    const auto [one, many] = timeInTurns(compile(lookUp, row), *whole.density());
    std::printf("an exchange of %ld numbers: %.1f us\n", width,
                many.microseconds - one.microseconds);
  });
}

int main(int argc, char **argv) {
  const int64_t rows = argc == 2 ? std::atoll(argv[1]) : 0;
  if (rows < 1) {
    std::fputs("usage: mpiexec -n RANKS ppl-bench-ranks ROWS\n", stderr);
    return 2;
  }
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
  timeRows(rows);
  for (int64_t width : {10, 1000, 100'000})
    timeExchange(width);
  MPI_Finalize();
}
