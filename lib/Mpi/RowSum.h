#pragma once

// The log density of the rows of all ranks. Rank 0 leads: it sends the shared values, each rank
// scores its own rows, and one reduction brings back the sum and its gradient. The others take no
// decision, so they stay in step whatever their processors are.

#include "Mpi/Shard.h"
#include "ppl/JIT/CompiledModel.h"

#include <mutex>

namespace ppl::detail {

class RowSum {
public:
  /// Compiles the rank's rows. It is collective, and the shard must outlive this.
  RowSum(const Shard &shard, int threads);

  /// That of the factor which stands for the rows.
  const std::string &name() const { return name_; }
  /// See Density::gradientCost().
  double cost() const { return cost_; }

  /// On every rank but the first: does as that says, until it is dismissed.
  void serve();

  // These are for the first, on any of its threads.

  /// See withRowsElsewhere(). It is an error to call the result after dismiss().
  static ExternalFunction asFunction(const std::shared_ptr<RowSum> &sum);
  /// Throws what a rank finds wrong at the values that were last sent, if any finds something.
  void explain();
  void dismiss();

private:
  enum class Command : uint8_t { Evaluate, Explain, Dismiss };
  /// What the reduction sums before the gradient.
  enum Slot : uint8_t { Value, Failures, SolverChecks, FailedSolves, SlotCount };

  double evaluate(std::span<const double> x, std::vector<double> &gradient);
  void command(Command command);
  void addOwnRows();
  void explainOwnRows();

  const Shard &shard_;
  std::string name_;
  /// Absent on a rank without rows.
  std::optional<CompiledModel> model_;
  /// For each coordinate of that, its place among the shared values.
  std::vector<size_t> places_;
  std::vector<double> point_, gradient_;
  /// The command, in the place of the zero, and then the shared values.
  std::vector<double> message_;
  std::vector<double> sums_;
  std::exception_ptr failure_;
  double cost_ = 0;
  bool isDismissed_ = false;
  std::mutex mutex_;
};

} // namespace ppl::detail
