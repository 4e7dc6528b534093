#pragma once

#include "Inference/Runs/DrawMaker.h"

#include <mutex>

namespace ppl::detail {

/// One call of nuts() or of resume(). A new run is treated as one whose chains have no draws yet.
class Run {
public:
  /// Finds every start and checks all that can be known before sampling. `earlier` is empty, or has
  /// the chains of the run with these settings.
  Run(const Density &density, RunSettings settings, std::vector<Draws::Chain> earlier,
      const ResumeOptions &options);

  /// Runs the chains until they are done or stopped, or until one fails.
  void sample() { sample(0, 1, options_.threads); }
  /// The same for every `stride`-th chain from `first` on, of which at most `threads` run at once.
  void sample(int first, int stride, int threads);
  /// The first error, if there has been one.
  std::exception_ptr error() const { return error_; }
  /// The draws so far.
  Draws result() const;

  // For a ChainHost.
  const std::shared_ptr<RunSettings> &settings() const { return run_; }
  const ResumeOptions &options() const { return options_; }
  std::vector<Draws::Chain> &chains() { return chains_; }
  bool halted() const { return halt_.requested(); }
  bool hasFailed() const { return halt_.failed; }
  void show(const Progress &progress);
  /// Calls `action`. If it throws, notes the error and halts every chain.
  void attempt(const std::function<void()> &action);

private:
  void findStarts();
  /// For a resumed run, throws unless the density is the one that it began with. Creates maker_.
  void requireSameDensity();
  void runChain(int number);
  void report(Progress &progress, const Transition &transition);

  const Density &density_;
  const ResumeOptions &options_;
  std::shared_ptr<RunSettings> run_;
  std::vector<Draws::Chain> chains_;
  std::vector<std::vector<double>> starts_;
  std::optional<DrawMaker> maker_;
  AxisLabels labels_;
  FitRecord record_;
  Halt halt_;
  std::mutex progressMutex_;
  std::exception_ptr error_;
};

/// What a Density also is if other processes can run chains on it.
class ChainHost {
public:
  virtual ~ChainHost() = default;

  /// Does what Run::sample() does.
  virtual void sample(Run &run) const = 0;
};

} // namespace ppl::detail
