#include "Inference/Runs/Run.h"

#include "Inference/Options.h"
#include "Inference/Runs/ChainRecord.h"
#include "Inference/Runs/ChainRunner.h"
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
    // Other data may call for other rewrites of the same model. Warm-up then starts afresh.
    if (run_->warmup == 0 || sharesCoordinates(start.adaptation, density) ||
        start.position.size() != density.dimension())
      requireFit(start.adaptation, density);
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
      requireFit(*chain.adaptation, density);
    if (!chain.adaptation ||
        (state.bookmark && !chain.adaptation->rewrites.empty() &&
         state.bookmark->rewritten.size() != density.transport()->layout().dimension))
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
  // The caller's thread compiles, so that its handler of remarks hears of it.
  if (std::ranges::any_of(chains_, [&](const Draws::Chain &chain) { return !chain.adaptation; }) &&
      run_->warmStarts.empty() && run_->hasFullWarmup())
    density.transport();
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
      starts_[chain] =
          earlier && isFiniteAt(density_, earlier->position)
              ? earlier->position
              : findStart(density_, run_->initOf(chain), ChainSeeds(*run_, chain).start);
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

void Run::sample(int first, int stride, int threads) {
  const int count = (run_->chains - first + stride - 1) / stride;
  const Team team(threads > 0 ? std::min(threads, count) : count);
  std::atomic<int> next = first;
  team.run(team.size(), [&](int64_t) {
    for (int chain = next.fetch_add(stride); chain < run_->chains; chain = next.fetch_add(stride))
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
  show(progress);
}

void Run::show(const Progress &progress) {
  const std::scoped_lock lock(progressMutex_);
  options_.progress(progress);
}

void Run::runChain(int number) {
  Draws::Chain &chain = chains_[number];
  Clock::time_point start = Clock::now();
  const bool isWarm = chain.state->bookmark.has_value();
  ChainRunner runner(density_, chain, std::exchange(starts_[number], {}), halt_,
                     std::bind_front(&Run::report, this));
  const bool goesOn = runner.warmUp();
  chain.warmupSeconds += isWarm ? 0 : secondsSince(start);
  if (!goesOn)
    return;
  if (options_.sink.adapted)
    options_.sink.adapted(number, *chain.adaptation);

  start = Clock::now();
  ChainRecord record(*maker_, options_, chain, runner.seeds().summedOut);
  attempt([&] { runner.draw(record); });
  attempt([&] { record.flush(); });
  record.close();
  chain.samplingSeconds += secondsSince(start);
}

} // namespace ppl::detail
