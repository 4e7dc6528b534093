#include "ppl/Mpi/Job.h"

#include "Data/Formats.h"
#include "Model/FitFacts.h"
#include "Mpi/ChainGroups.h"
#include "Mpi/ShardLoo.h"
#include "Mpi/ShardPrediction.h"
#include "Mpi/WholeDensity.h"

#include <fmt/core.h>

namespace ppl::mpi {

using namespace detail;

namespace {

MPI_Comm requireThreads(MPI_Comm communicator) {
  int isStarted = 0, level = MPI_THREAD_SINGLE;
  MPI_Initialized(&isStarted);
  if (isStarted)
    MPI_Query_thread(&level);
  if (level < MPI_THREAD_SERIALIZED)
    throw Error(ErrorKind::BadUsage,
                "start MPI first, by MPI_Init_thread with MPI_THREAD_SERIALIZED or more");
  return communicator;
}

int ranksInGroup(int ranks, const JobOptions &options) {
  const int groups = options.groups != 0 ? +options.groups : options.plate.empty() ? ranks : 1;
  if (groups < 1 || ranks % groups != 0)
    throw Error(ErrorKind::BadUsage,
                fmt::format("{} ranks cannot form {} groups of one size", ranks, groups));
  if (options.plate.empty() && groups != ranks)
    throw Error(ErrorKind::BadUsage, "a group of several ranks needs a plate to share out");
  return ranks / groups;
}

} // namespace

struct Job::State {
  State(MPI_Comm communicator, const Program &program, const JobOptions &options)
      : program(program), options(options), all(requireThreads(communicator), 0),
        group(communicator, all.rank() / ranksInGroup(all.size(), options)),
        peers(communicator, group.rank()), reader(group, program, options.plate) {}

  bool isSharded() const { return !options.plate.empty(); }
  std::unique_ptr<Shard> shardOf(const Data &own, const FitRecord &fit = {}) const {
    Data data;
    group.together([&] { data = withFittedMatrices(own, fit); });
    return std::make_unique<Shard>(group, program, options.plate, std::move(data),
                                   reader.sourceOf(own));
  }
  /// The other groups have the same rows, and would only repeat the work.
  void inFirstGroup(const std::function<void()> &step) const {
    all.together([&] {
      if (peers.rank() == 0)
        step();
    });
  }
  Draws predict(const Draws &draws, const Data &own, const PredictOptions &settings,
                bool joins) const;

  Program program;
  JobOptions options;
  /// The peers of a rank have the same share in the other groups. Those of share 0 are the leaders.
  Ranks all, group, peers;
  ShardReader reader;
};

Job::Job(MPI_Comm communicator, const Program &program, const JobOptions &options)
    : state_(std::make_unique<State>(communicator, program, options)) {}

Job::~Job() = default;

int Job::share() const { return state_->group.rank(); }
int Job::shares() const { return state_->group.size(); }
void Job::together(const std::function<void()> &step) const { state_->all.together(step); }
ShardReader &Job::reader() { return state_->reader; }

Data Job::load(const std::vector<std::string> &paths, const TableOptions &options) {
  Data data;
  together([&] {
    for (const std::string &path : paths)
      data.merge(reader().read(path, options, {},
                               [&](const std::string &own) { return readFile(own, options); }));
    data = reader().finish(std::move(data), options, {});
  });
  return data;
}

void Job::lead(const Data &own, const std::function<void(const WholeModel &)> &work) {
  const State &job = *state_;
  Leadership whole{job.program, own, nullptr, {}, job.options.strict, job.peers};
  std::unique_ptr<Shard> shard;
  together([&] {
    if (!job.isSharded())
      return;
    shard = job.shardOf(own);
    whole.description = describeFit(*shard, job.options.strict);
    whole.rows = std::make_shared<RowSum>(*shard, job.options.threads);
    whole.data = shard->outline();
    whole.strict = false;
    if (share() == 0)
      whole.program = withRowsElsewhere(job.program, job.options.plate, whole.data,
                                        RowSum::asFunction(whole.rows));
  });
  together([&] {
    if (share() > 0)
      return whole.rows->serve();
    std::exception_ptr thrown;
    try {
      if (job.peers.rank() == 0)
        work(WholeModel(whole));
      else
        serveChains(job.peers, [&](Packet recipe) {
          return std::make_unique<WholeDensity>(whole, std::move(recipe));
        });
    } catch (...) {
      thrown = std::current_exception();
    }
    if (job.peers.rank() == 0)
      dismissLeaders(job.peers);
    if (whole.rows)
      whole.rows->dismiss();
    if (thrown)
      std::rethrow_exception(thrown);
  });
}

Draws Job::State::predict(const Draws &draws, const Data &own, const PredictOptions &settings,
                          bool joins) const {
  Draws result;
  inFirstGroup([&] {
    if (!isSharded()) {
      result = draws.chains().empty() ? ppl::predict(program, own, settings)
                                      : ppl::predict(program, draws, own, settings);
      return;
    }
    if (!draws.chains().empty() && draws.size() == 0)
      throw Error(ErrorKind::BadUsage, "there are no draws to predict from");
    const std::unique_ptr<Shard> shard = shardOf(own, draws.record());
    result = predictShard(*shard, draws, settings);
    if (joins)
      result = joinPredictions(*shard, result);
  });
  return result;
}

Draws Job::predict(const Draws &draws, const Data &own, const PredictOptions &options) {
  return state_->predict(draws, own, options, /*joins=*/true);
}

Draws Job::predictOwn(const Draws &draws, const Data &own, const PredictOptions &options) {
  return state_->predict(draws, own, options, /*joins=*/false);
}

Loo Job::loo(const Draws &draws, const Data &own, const LooOptions &options) {
  Loo result;
  state_->inFirstGroup([&] {
    result = state_->isSharded()
                 ? looOfShards(*state_->shardOf(own, draws.record()), draws, options)
                 : ppl::loo(state_->program, draws, own, options);
  });
  return result;
}

std::unique_ptr<Density> WholeModel::density(CompileOptions options) const {
  options.strict &= whole_.strict;
  return density(compile(program(), data(), std::move(options)));
}

std::unique_ptr<Density> WholeModel::density(const CompiledModel &compiled) const {
  return std::make_unique<WholeDensity>(whole_, compiled);
}

const Program &WholeModel::program() const { return whole_.program; }
const Data &WholeModel::data() const { return whole_.data; }

Draws WholeModel::described(Draws draws) const {
  if (!whole_.rows)
    return draws;
  // The fit has the params, which a guide may have moved.
  FitFacts facts = FitFacts::of(whole_.description.record);
  facts.params.merge(draws.record().params());
  return draws.setLabels(whole_.description.labels).setRecord(std::move(facts).record());
}

} // namespace ppl::mpi
