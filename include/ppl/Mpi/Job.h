#pragma once

// One model on many processes. This is the component pplc::mpi; see docs/mpi.md.

#include "ppl/Algorithms/Predict.h"
#include "ppl/Data/Table.h"

#include <mpi.h>

namespace ppl::detail {
struct Leadership;
class ShardReader;
} // namespace ppl::detail

namespace ppl::mpi {

struct JobOptions {
  /// The ranks form this many groups of one size, each of which has all the rows and takes its part
  /// of the chains. With 0 there is one group, or without a plate one for each rank.
  Integer<int> groups = 0;
  /// The plate whose rows the ranks of a group share out. Without one, each rank has all the data.
  std::string plate = {};
  /// See CompileOptions.
  bool strict = true;
  /// The most threads that share the rows of one rank, or 0 for one on each core.
  Integer<int> threads = 1;
};

/// The model with all its rows, as the first rank has it during Job::lead(). Neither it nor what is
/// made from it may be used after that.
class WholeModel {
public:
  /// For nuts(), resume(), optimize(), laplace() and pathfinder(). The first two spread their
  /// chains over the groups.
  std::unique_ptr<Density> density(CompileOptions options = {}) const;
  /// The same from program(), compiled for data().
  std::unique_ptr<Density> density(const CompiledModel &compiled) const;

  /// For svi() and guides: the model, with one factor in the place of its rows, and its data.
  const Program &program() const;
  const Data &data() const;
  /// Draws that were made from those, with the labels and the record that predictions need.
  Draws described(Draws draws) const;

private:
  friend class Job;
  explicit WholeModel(const detail::Leadership &whole) : whole_(whole) {}

  const detail::Leadership &whole_;
};

/// Every rank of a communicator makes one, and makes the same calls on it in the same order. If a
/// call fails on one rank, it throws the same error on all. MPI must have been started with at
/// least MPI_THREAD_SERIALIZED, and no other thread may use it during a call.
///
/// In each call, `own` is the rank's share of the rows, which may be empty, and all the data that
/// has no rows. The ranks number their labels alike by themselves.
class Job {
public:
  /// Throws ErrorKind::BadPlate if the plate cannot be sharded.
  Job(MPI_Comm communicator, const Program &program, const JobOptions &options = {});
  Job(const Job &) = delete;
  Job &operator=(const Job &) = delete;
  ~Job();

  /// Which share this rank has, from 0, and how many there are in a group.
  int share() const;
  int shares() const;

  /// This rank's data, from files that are merged in order. "{rank}" in a path stands for share().
  /// Of any other table with the plate's rows, the rank reads only its part.
  Data load(const std::vector<std::string> &paths, const TableOptions &options = {});

  /// Calls `work` on the first rank. The others serve it until that returns.
  void lead(const Data &own, const std::function<void(const WholeModel &)> &work);

  /// As ppl::predict(), for which every rank passes the same draws, or none for the prior. The
  /// first rank gets the predictions of all rows,
  Draws predict(const Draws &draws, const Data &own, const PredictOptions &options = {});
  /// or each rank of the first group those of its own, unless it has no rows.
  Draws predictOwn(const Draws &draws, const Data &own, const PredictOptions &options = {});
  /// As ppl::loo(). The first rank gets the result.
  Loo loo(const Draws &draws, const Data &own, const LooOptions &options = {});

  /// Calls `step` on every rank, so that none goes on alone if another fails.
  void together(const std::function<void()> &step) const;
  /// For the library's own tools.
  detail::ShardReader &reader();

private:
  struct State;
  std::unique_ptr<State> state_;
};

} // namespace ppl::mpi
