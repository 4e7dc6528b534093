// Run it as `mpiexec -n 2 visits`, in the folder that has examples/. See docs/mpi.md.

#include <ppl/Mpi/Job.h>
#include <ppl/ppl.h>

#include <iostream>

using namespace ppl;

static void visits(const Data &data) {
  Tensor slope = sample("slope", Normal(0, 1));
  Tensor level = sample("level", Normal(0, 1).expand({data["clinic_count"]}).toEvent());
  auto rows = with(plate("rows", data["age"].size(0)));
  observe("visits", Poisson(exp(level[data["clinic"]] + slope * data["age"])), data["visits"]);
}

static void fit(MPI_Comm communicator) {
  // Any small table of the right columns serves to trace the model.
  Program program = lower(visits, parseTable("clinic,age,visits\na,0.5,1\nb,1.5,2\n"));
  mpi::Job job(communicator, program, {.plate = "rows"});
  Data own = job.load({"examples/visits.csv"});
  job.lead(own, [](const mpi::WholeModel &whole) { std::cout << summary(nuts(*whole.density())); });
}

int main(int argc, char **argv) {
  int level = 0, status = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
  try {
    fit(MPI_COMM_WORLD);
  } catch (const Error &error) {
    std::cerr << error.what() << '\n';
    status = 1;
  }
  MPI_Finalize();
  return status;
}
