#pragma once

#include "Mpi/Ranks.h"
#include "ppl-run/Host.h"
#include "ppl/Mpi/Job.h"

namespace ppl::run {

/// All the ranks of MPI_COMM_WORLD.
class MpiHost final : public Host {
public:
  std::string name() const override { return "ppl-run-mpi"; }
  std::vector<InputFlag> flags() override;

  bool isFirst() const override { return ranks.rank() == 0; }
  std::string ownPath(std::string path) const override;
  void together(const std::function<void()> &step) override { ranks.together(step); }

  void start(const Program &program, const InputOptions &options) override;
  Data read(const std::string &argument, const TableOptions &table, const FitRecord &fit,
            const ReadWhole &readWhole) override;
  Data finish(Data data, const TableOptions &table, const FitRecord &fit) override;

  void lead(const Inputs &inputs, const std::function<void(const Inputs &)> &work) override;
  std::unique_ptr<Density> density(const CompiledModel &model) const override {
    return whole_->density(model);
  }
  Draws described(Draws draws) const override { return whole_->described(std::move(draws)); }

  Draws predict(const Inputs &inputs, const Draws *posterior, const PredictOptions &options,
                bool joins) override;
  Loo loo(const Inputs &inputs, const Draws &posterior, const LooOptions &options) override {
    return job_->loo(posterior, inputs.data, options);
  }

  const detail::Ranks ranks{MPI_COMM_WORLD, 0};

private:
  std::vector<std::string> plate_, groups_, threads_;
  std::unique_ptr<mpi::Job> job_;
  /// Null but during lead().
  const mpi::WholeModel *whole_ = nullptr;
};

} // namespace ppl::run
