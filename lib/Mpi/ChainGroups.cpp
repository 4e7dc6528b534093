#include "Mpi/ChainGroups.h"

#include "Mpi/RunPackets.h"
#include "ppl/Tensor/Shaping.h"

#include <chrono>
#include <thread>

namespace ppl::detail {

namespace {

using namespace std::chrono_literals;

/// The first three go out from the first leader, and the others come back to it.
enum class News : uint8_t { Start, Stop, Dismiss, Progressed, Adapted, Drawn, Ended };

/// How often a leader looks for news while its own chains run, and how often it tells of progress.
constexpr auto pollingInterval = 1ms, progressInterval = 100ms;

/// Appends the rows of several batches to those that a chain has.
Data joined(const Data &earlier, const std::vector<Draws::Chain> &batches,
            Data Draws::Chain::*part) {
  Data all;
  for (const std::string &name : earlier.keys()) {
    std::vector<Tensor> rows{earlier.given(name)};
    for (const Draws::Chain &batch : batches)
      rows.push_back((batch.*part).given(name));
    all.set(name, cat(rows));
  }
  return all;
}

/// Brings the news of the other leaders into the run.
class Collector {
public:
  Collector(const Ranks &leaders, Run &run, int busy)
      : leaders_(leaders), run_(run), batches_(run.chains().size()), isTorn_(batches_.size()) {
    for (int leader = 1; leader < busy; ++leader)
      busy_.push_back(leader);
  }

  void collect() {
    for (bool hasStopped = false; !busy_.empty(); std::this_thread::sleep_for(pollingInterval)) {
      if (run_.halted() && !std::exchange(hasStopped, true))
        for (int leader : busy_)
          leaders_.send(leader, Packet::of(News::Stop));
      std::erase_if(busy_, [&](int leader) {
        bool hasEnded = false;
        for (std::optional<Packet> packet; !hasEnded && (packet = leaders_.poll(leader));) {
          const auto news = packet->take<News>();
          hasEnded = news == News::Ended;
          run_.attempt([&] { hasEnded ? end(*packet) : hear(news, *packet); });
        }
        return hasEnded;
      });
    }
  }

private:
  Draws::Chain takeChain(Packet &packet) const {
    auto chain = packet.take<Draws::Chain>();
    ChainState state = *chain.state;
    state.run = run_.settings();
    chain.state = std::make_shared<ChainState>(std::move(state));
    return chain;
  }

  void hear(News news, Packet &packet) {
    const ResumeOptions &options = run_.options();
    if (news == News::Progressed)
      return run_.show(packet.take<Progress>());
    const auto number = packet.take<int>();
    if (news == News::Adapted) {
      if (options.sink.adapted)
        options.sink.adapted(number, packet.take<Adaptation>());
      return;
    }
    const Draws::Chain batch = takeChain(packet);
    if (options.retain)
      batches_[number].push_back(batch);
    // A sink that has missed a batch must not get those after it.
    if (!options.sink.drawn || isTorn_[number])
      return;
    isTorn_[number] = true;
    options.sink.drawn(number, batch);
    isTorn_[number] = false;
  }

  void end(Packet &packet) {
    const auto failure = packet.take<std::optional<Failure>>();
    std::vector<int> numbers;
    for (auto count = packet.take<size_t>(); numbers.size() < count;) {
      Draws::Chain last = takeChain(packet);
      const int number = numbers.emplace_back(last.state->chain);
      Draws::Chain &chain = run_.chains()[number];
      const std::vector<Draws::Chain> batches = std::move(batches_[number]);
      last.statistics = joined(chain.statistics, batches, &Draws::Chain::statistics);
      last.values = joined(chain.values, batches, &Draws::Chain::values);
      chain = std::move(last);
    }
    if (failure)
      failure->raise();
    for (int number : numbers)
      if (const DrawSink &sink = run_.options().sink; sink.finished && !run_.hasFailed())
        sink.finished(number, run_.chains()[number]);
  }

  const Ranks &leaders_;
  Run &run_;
  std::vector<int> busy_;
  /// For each chain, the draws that have come, and whether the sink has failed on some.
  std::vector<std::vector<Draws::Chain>> batches_;
  std::vector<bool> isTorn_;
};

ResumeOptions reportingTo(const Ranks &leaders, int chains, bool showsProgress) {
  ResumeOptions options{.retain = false};
  options.sink.adapted = [&leaders](int chain, const Adaptation &found) {
    leaders.send(0, Packet::of(News::Adapted, chain, found));
  };
  options.sink.drawn = [&leaders](int chain, const Draws::Chain &batch) {
    leaders.send(0, Packet::of(News::Drawn, chain, batch));
  };
  using Clock = std::chrono::steady_clock;
  if (showsProgress)
    options.progress =
        [&leaders, due = std::vector<Clock::time_point>(chains)](const Progress &progress) mutable {
          if (progress.done < progress.total && Clock::now() < due[progress.chain])
            return;
          due[progress.chain] = Clock::now() + progressInterval;
          leaders.send(0, Packet::of(News::Progressed, progress));
        };
  return options;
}

void runOwnChains(const Ranks &leaders, Packet &start,
                  const std::function<std::unique_ptr<Density>(Packet)> &densityOf) {
  std::optional<Failure> failure;
  std::vector<Draws::Chain> own;
  try {
    const std::unique_ptr<Density> density = densityOf(Packet(start.take<Packet::Words>()));
    auto settings = start.take<RunSettings>();
    ResumeOptions options = reportingTo(leaders, settings.chains, start.take<bool>());
    options.threads = start.take<int>();
    const std::stop_source stop;
    options.stopToken = stop.get_token();
    Run run(*density, std::move(settings), start.take<std::vector<Draws::Chain>>(), options);
    {
      const std::jthread listener([&](const std::stop_token &isOver) {
        while (!isOver.stop_requested() && !leaders.poll(0))
          std::this_thread::sleep_for(pollingInterval);
        std::stop_source(stop).request_stop();
      });
      run.sample(leaders.rank(), leaders.size(), options.threads);
    }
    for (size_t chain = leaders.rank(); chain < run.chains().size(); chain += leaders.size())
      own.push_back(run.chains()[chain]);
    if (run.error())
      std::rethrow_exception(run.error());
  } catch (...) {
    failure = Failure::of(std::current_exception());
  }
  leaders.send(0, Packet::of(News::Ended, failure, own));
}

} // namespace

void spreadChains(const Ranks &leaders, Run &run, const Packet::Words &recipe, int threads) {
  const int busy = std::min(leaders.size(), run.settings()->chains);
  std::vector<Draws::Chain> states = run.chains();
  for (Draws::Chain &chain : states)
    chain.values = chain.statistics = {};
  const Packet::Words start = Packet::of(News::Start, recipe, *run.settings(),
                                         bool(run.options().progress), threads, std::move(states));
  for (int leader = 1; leader < busy; ++leader)
    leaders.send(leader, start);
  const std::jthread collector([&] { Collector(leaders, run, busy).collect(); });
  run.sample(0, leaders.size(), threads);
}

void dismissLeaders(const Ranks &leaders) {
  for (int leader = 1; leader < leaders.size(); ++leader)
    leaders.send(leader, Packet::of(News::Dismiss));
}

void serveChains(const Ranks &leaders,
                 const std::function<std::unique_ptr<Density>(Packet)> &densityOf) {
  for (;;) {
    Packet packet = leaders.receive(0);
    // A stop may come after the run that it was meant for.
    const auto news = packet.take<News>();
    if (news == News::Dismiss)
      return;
    if (news == News::Start)
      runOwnChains(leaders, packet, densityOf);
  }
}

} // namespace ppl::detail
