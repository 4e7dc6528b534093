#include "ppl/Inference/Nuts.h"

#include "Inference/ChainRecord.h"
#include "Inference/Options.h"
#include "Inference/Start.h"
#include "Inference/Warmup.h"
#include "Tensor/Team.h"

#include <atomic>
#include <chrono>
#include <mutex>

namespace ppl {
namespace {

using namespace detail;
using Clock = std::chrono::steady_clock;

double secondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

void check(const NutsOptions &options) {
  requireOption(options.chains >= 1, "chains", options.chains, "at least 1");
  requireOption(options.draws >= 0, "draws", options.draws, "0 or more");
  requireOption(options.warmup >= 0, "warmup", options.warmup, "0 or more");
  requireOption(options.threads >= 0, "threads", options.threads, "0 or more");
  requireOption(options.maxTreeDepth >= 1 && options.maxTreeDepth <= Sampler::deepestTree,
                "maxTreeDepth", options.maxTreeDepth, "from 1 to 30");
  requireOption(options.targetAccept > 0 && options.targetAccept < 1, "targetAccept",
                options.targetAccept, "above 0 and below 1");
}

/// One call of nuts().
class Run {
public:
  Run(const Density &density, const NutsOptions &options, const FitRecord &fit)
      : density_(density), options_(options), fit_(fit), halt_{options.stopToken},
        chains_(options.chains), errors_(options.chains) {}

  /// Runs chains in order until none is left. Any number of threads may call it.
  void work() {
    for (int chain = nextChain_++; chain < options_.chains; chain = nextChain_++) {
      try {
        chains_[chain] = halt_.requested() ? Draws::Chain{} : runChain(chain);
        chains_[chain].maxTreeDepth = options_.maxTreeDepth;
        if (options_.sink.finished && !halt_.failed)
          options_.sink.finished(chain, chains_[chain]);
      } catch (...) {
        errors_[chain] = std::current_exception();
        halt_.failed = true;
      }
    }
  }

  Draws result() {
    for (const std::exception_ptr &error : errors_)
      if (error)
        std::rethrow_exception(error);
    const bool stopped = std::ranges::any_of(chains_, [&](const Draws::Chain &chain) {
      return !chain.adaptation || chain.size() < options_.draws;
    });
    return Draws(std::move(chains_), stopped);
  }

private:
  Draws::Chain runChain(int number);
  void report(Progress &progress, const Transition &transition);

  const Density &density_;
  const NutsOptions &options_;
  const FitRecord &fit_;
  Halt halt_;
  std::atomic<int> nextChain_ = 0;
  std::mutex progressMutex_;
  std::vector<Draws::Chain> chains_;
  std::vector<std::exception_ptr> errors_;
};

void Run::report(Progress &progress, const Transition &transition) {
  ++progress.done;
  if (!options_.progress)
    return;
  progress.value = transition.logDensity;
  progress.divergences += progress.phase == Progress::Phase::Sampling && transition.divergent;
  const std::scoped_lock lock(progressMutex_);
  options_.progress(progress);
}

Draws::Chain Run::runChain(int number) {
  const Clock::time_point start = Clock::now();
  Philox seeds(Philox(options_.seed, number)());
  const std::vector<double> point = findStart(density_, options_.init, seeds());
  Sampler sampler(density_, point, options_.maxTreeDepth, seeds(), halt_);
  Progress progress{
      .chain = number, .phase = Progress::Phase::Warmup, .total = options_.warmup + options_.draws};

  Warmup warmup(sampler, options_);
  while (progress.done < options_.warmup) {
    const std::optional<Transition> transition = warmup.iterate();
    if (!transition)
      return {.gradients = sampler.gradients(), .warmupSeconds = secondsSince(start)};
    report(progress, *transition);
  }
  const Adaptation adaptation = warmup.result();
  if (options_.sink.adapted)
    options_.sink.adapted(number, adaptation);
  const double warmupSeconds = secondsSince(start);

  progress.phase = Progress::Phase::Sampling;
  ChainRecord record(density_, options_, fit_, number, seeds());
  while (progress.done < progress.total) {
    const std::optional<Transition> transition = sampler.transition(adaptation.stepSize);
    if (!transition)
      break;
    record.add(sampler.position(), *transition);
    report(progress, *transition);
  }
  Draws::Chain chain = record.finish();
  chain.adaptation = adaptation;
  chain.gradients = sampler.gradients();
  chain.samplingSeconds = secondsSince(start) - warmupSeconds;
  chain.warmupSeconds = warmupSeconds;
  return chain;
}

} // namespace

Draws nuts(const Density &density, const NutsOptions &options) {
  check(options);
  const AxisLabels labels = density.labels();
  const FitRecord fit = density.record();
  Run run(density, options, fit);
  const Team team(
      std::min(int{options.chains}, int{options.threads > 0 ? options.threads : options.chains}));
  team.run(team.size(), [&](int64_t) { run.work(); });
  return run.result().setLabels(labels).setRecord(fit);
}

} // namespace ppl
