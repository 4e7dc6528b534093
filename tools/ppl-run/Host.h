#pragma once

// The processes on which a subcommand runs. Here that is this one alone. ppl-run-mpi has a host of
// many, each of which goes through the same calls.

#include "Inputs.h"
#include "ppl/Algorithms/Predict.h"
#include "ppl/Data/Table.h"

namespace ppl::run {

class Host {
public:
  using ReadWhole = std::function<Data(const std::string &argument)>;

  virtual ~Host() = default;

  /// The program's.
  virtual std::string name() const { return "ppl-run"; }
  /// Further flags for the subcommands that take a model.
  virtual std::vector<InputFlag> flags() { return {}; }

  /// Whether this process prints, and writes the results that all have worked on.
  virtual bool isFirst() const { return true; }
  /// This process's own form of a path.
  virtual std::string ownPath(std::string path) const { return path; }
  /// If the step fails in any process, all throw.
  virtual void together(const std::function<void()> &step) { step(); }

  /// These three read the data: once, for each --data, and with all of those merged.
  virtual void start(const Program &, const InputOptions &) {}
  virtual Data read(const std::string &argument, const TableOptions &, const FitRecord &,
                    const ReadWhole &readWhole) {
    return readWhole(argument);
  }
  virtual Data finish(Data data, const TableOptions &table, const FitRecord &);

  /// Calls `work` in the first process, with inputs that stand for those of all.
  virtual void lead(const Inputs &inputs, const std::function<void(const Inputs &)> &work) {
    work(inputs);
  }
  /// During that, these two add what a model and its draws cannot know of the other processes.
  virtual std::unique_ptr<Density> density(const CompiledModel &model) const {
    return std::make_unique<CompiledModel>(model);
  }
  virtual Draws described(Draws draws) const { return draws; }

  /// With `joins`, the first process gets the predictions of all. `posterior` may be null.
  virtual Draws predict(const Inputs &inputs, const Draws *posterior, const PredictOptions &options,
                        bool joins);
  virtual Loo loo(const Inputs &inputs, const Draws &posterior, const LooOptions &options) {
    return ppl::loo(inputs.program, posterior, inputs.data, options);
  }
};

/// All that main() does, on a host.
int runOn(Host &host, int argc, char **argv);

} // namespace ppl::run
