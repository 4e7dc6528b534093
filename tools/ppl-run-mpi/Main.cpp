// ppl-run-mpi is ppl-run on many ranks.

#include "MpiHost.h"

#include <csignal>
#include <fstream>
#include <iostream>

static int runRank(int argc, char **argv) {
  ppl::run::MpiHost host;
  static std::ofstream nowhere("/dev/null");
  if (!host.isFirst()) {
    // The first rank speaks for all. It also ends a run that is interrupted, and needs the others
    // until it has.
    std::cout.rdbuf(nowhere.rdbuf());
    std::cerr.rdbuf(nowhere.rdbuf());
    std::signal(SIGINT, SIG_IGN);
    std::signal(SIGTERM, SIG_IGN);
  }
  return host.ranks.from(0, runOn(host, argc, argv));
}

int main(int argc, char **argv) {
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
  const int status = runRank(argc, argv);
  MPI_Finalize();
  return status;
}
