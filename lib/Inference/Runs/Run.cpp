#include "Inference/Runs/Run.h"

#include "Inference/Nuts/Warmup.h"
#include "Inference/Options.h"
#include "Inference/Runs/ChainRecord.h"
#include "Inference/Start.h"
#include "Tensor/Team.h"

#include <algorithm>
#include <chrono>
#include <cmath>

namespace ppl::detail {
namespace {

using Clock = std::chrono::steady_clock;

double secondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// The seeds of one chain.
struct Seeds {
  Seeds(const RunSettings &run, int chain) {
    Philox seeds(Philox(run.seed, chain)());
    for (uint64_t *seed : {&start, &sampler, &summedOut})
      *seed = seeds();
  }

  uint64_t start, sampler, summedOut;
};

void requireFit(const Adaptation &adaptation, size_t dimension) {
  const Shape shape = adaptation.inverseMetric.shape();
  if (shape != Shape{dimension} && shape != Shape{dimension, dimension})
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("the earlier fit's metric has the shape {}, but the model now has {} "
                            "coordinates, so that adaptation cannot be reused",
                            shape.str(), dimension));
  if (!(adaptation.stepSize > 0) || std::isinf(adaptation.stepSize))
    throw Error(ErrorKind::BadParameter,
                fmt::format("the earlier fit's step size is {}", adaptation.stepSize));
  Geometry(dimension).setInverseMetric(adaptation.inverseMetric);
}

[[noreturn]] void refuseDensity(const std::string &difference) {
  throw Error(ErrorKind::BadUsage,
              fmt::format("the run cannot be resumed with this model and data, since it was made "
                          "with others: {}. Give those of the run, or start a new run that reuses "
                          "its adaptation",
                          difference));
}

} // namespace

Run::Run(const Density &density, RunSettings settings, std::vector<Draws::Chain> earlier,
         const ResumeOptions &options)
    : density_(density), options_(options),
      run_(std::make_shared<RunSettings>(std::move(settings))), chains_(std::move(earlier)),
      halt_{options.stopToken} {
  requireOption(options.threads >= 0, "threads", options.threads, "0 or more");
  requireJacobian(density, "NUTS");
  for (const WarmStart &start : run_->warmStarts)
    requireFit(start.adaptation, density.dimension());
  record_ = density.record();
  if (run_->fingerprint) {
    requireSameDensity();
    findStarts();
  } else {
    findStarts();
    run_->fingerprint = maker_.emplace(density, record_, *run_, starts_.front()).fingerprint();
  }

  chains_.resize(run_->chains);
  for (int number = 0; Draws::Chain &chain : chains_) {
    ChainState state = chain.state ? *chain.state : ChainState{};
    state.run = run_;
    state.chain = number++;
    if (chain.adaptation)
      requireFit(*chain.adaptation, density.dimension());
    else
      state.bookmark.reset();
    if (chain.size() == 0 || !options.retain) {
      chain.statistics = maker_->empty().statistics;
      chain.values = maker_->empty().values;
    }
    chain.maxTreeDepth = run_->maxTreeDepth;
    chain.omitted = maker_->empty().omitted;
    chain.state = std::make_shared<ChainState>(std::move(state));
    chain.warmup = run_->warmup;
  }
  labels_ = density.labels();
  const Draws planned = result();
  if (options.sink.started)
    options.sink.started(planned);
}

void Run::findStarts() {
  starts_.resize(run_->chains);
  std::vector<std::exception_ptr> errors(run_->chains);
  Team(options_.threads).run(run_->chains, [&](int64_t number) {
    const auto chain = static_cast<int>(number);
    try {
      const WarmStart *earlier = run_->warmStartOf(chain);
      starts_[chain] = earlier && isFiniteAt(density_, earlier->position)
                           ? earlier->position
                           : findStart(density_, run_->initOf(chain), Seeds(*run_, chain).start);
    } catch (...) {
      errors[chain] = std::current_exception();
    }
  });
  for (const std::exception_ptr &error : errors)
    if (error)
      std::rethrow_exception(error);
}

void Run::requireSameDensity() {
  const std::vector<double> &point = run_->fingerprint->point;
  if (point.size() != density_.dimension())
    refuseDensity("its sites have other names, shapes or labels");
  maker_.emplace(density_, record_, *run_, point);
  if (const auto difference = run_->fingerprint->differenceFrom(maker_->fingerprint()))
    refuseDensity(*difference);
  // Check each chain's last point too: at the start, a huge likelihood can hide a changed prior.
  std::vector<double> gradient(density_.dimension());
  for (const Draws::Chain &chain : chains_) {
    if (const std::optional<Bookmark> &last = chain.state->bookmark;
        last && (last->position.size() != gradient.size() ||
                 !(std::abs(density_.logDensity(last->position, gradient) - last->logDensity) <=
                   1e-8 * std::max(std::abs(last->logDensity), 1.0))))
      refuseDensity("its log density differs");
    if (chain.size() > 0 && chain.values.keys() != maker_->empty().values.keys())
      refuseDensity("its draws have other sites");
  }
}

void Run::attempt(const std::function<void()> &action) {
  try {
    action();
  } catch (...) {
    if (!halt_.failed.exchange(true))
      error_ = std::current_exception();
  }
}

void Run::sample() {
  const Team team(options_.threads > 0 ? std::min<int>(options_.threads, run_->chains)
                                       : run_->chains);
  std::atomic<int> next = 0;
  team.run(team.size(), [&](int64_t) {
    for (int chain = next++; chain < run_->chains; chain = next++)
      attempt([&] {
        if (!halt_.requested())
          runChain(chain);
        if (options_.sink.finished && !halt_.failed)
          options_.sink.finished(chain, chains_[chain]);
      });
  });
}

Draws Run::result() const {
  const bool stopped = std::ranges::any_of(chains_, [&](const Draws::Chain &chain) {
    return !chain.adaptation || chain.state->draws < run_->draws;
  });
  return Draws(chains_, stopped).setLabels(labels_).setRecord(record_);
}

void Run::report(Progress &progress, const Transition &transition) {
  ++progress.done;
  if (!options_.progress)
    return;
  progress.value = transition.logDensity;
  progress.divergences += progress.phase == Progress::Phase::Sampling && transition.divergent;
  const std::scoped_lock lock(progressMutex_);
  options_.progress(progress);
}

void Run::runChain(int number) {
  Draws::Chain &chain = chains_[number];
  const std::optional<Bookmark> bookmark = chain.state->bookmark;
  const Seeds seeds(*run_, number);
  Sampler sampler(density_, bookmark ? bookmark->position : starts_[number], run_->maxTreeDepth,
                  Philox(seeds.sampler, bookmark ? bookmark->randomPosition : 0), halt_);
  starts_[number] = {};
  Progress progress{.chain = number,
                    .done = bookmark ? run_->warmup + bookmark->draws * run_->thin : 0,
                    .phase = Progress::Phase::Warmup,
                    .total = run_->warmup + run_->draws * run_->thin};
  attempt([&] {
    if (!bookmark && !warmUp(sampler, progress))
      return;
    if (options_.sink.adapted)
      options_.sink.adapted(number, *chain.adaptation);
    draw(sampler, progress, seeds.summedOut);
  });
  chain.gradients += sampler.gradients();
}

/// Gives the chain its adaptation and its first bookmark. Returns false if it is halted first.
bool Run::warmUp(Sampler &sampler, Progress &progress) {
  Draws::Chain &chain = chains_[progress.chain];
  const Clock::time_point start = Clock::now();
  const WarmStart *earlier = run_->warmStartOf(progress.chain);
  std::optional<Adaptation> found = earlier ? std::optional(earlier->adaptation) : std::nullopt;
  if (!earlier || run_->warmup > 0) {
    Warmup warmup(sampler, *run_, earlier ? &earlier->adaptation : nullptr);
    while (progress.done < run_->warmup)
      if (const std::optional<Transition> transition = warmup.iterate())
        report(progress, *transition);
      else
        break;
    found = warmup.result();
  }
  chain.warmupSeconds += secondsSince(start);
  // A halt may have cut short the last iteration's search for a step size, so discard the result.
  if (sampler.halted())
    return false;

  ChainState state = *chain.state;
  state.bookmark = {.logDensity = sampler.logDensity(),
                    .position = {sampler.position(), sampler.position() + sampler.dimension()},
                    .randomPosition = sampler.randomPosition()};
  chain.state = std::make_shared<ChainState>(std::move(state));
  chain.adaptation = std::move(found);
  return true;
}

void Run::draw(Sampler &sampler, Progress &progress, uint64_t seed) {
  Draws::Chain &chain = chains_[progress.chain];
  const Clock::time_point start = Clock::now();
  // Set the metric from the adaptation even after warm-up, so that resuming gives the same draws.
  sampler.geometry().setInverseMetric(chain.adaptation->inverseMetric);
  progress.phase = Progress::Phase::Sampling;
  ChainRecord record(*maker_, options_, chain, seed);
  attempt([&] {
    bool divergent = false;
    while (progress.done < progress.total) {
      const std::optional<Transition> transition = sampler.transition(chain.adaptation->stepSize);
      if (!transition)
        return;
      divergent |= transition->divergent;
      if ((progress.done + 1 - run_->warmup) % run_->thin == 0) {
        Transition kept = *transition;
        kept.divergent = std::exchange(divergent, false);
        record.add(sampler, kept);
      }
      report(progress, *transition);
    }
  });
  attempt([&] { record.flush(); });
  record.close();
  chain.samplingSeconds += secondsSince(start);
}

} // namespace ppl::detail
