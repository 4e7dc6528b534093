#include "MpiHost.h"

#include "Data/Numbers.h"
#include "Mpi/ShardReader.h"

#include <fmt/core.h>

#include <algorithm>

namespace ppl::run {

static int countOf(const char *flag, const std::vector<std::string> &given, int least,
                   int otherwise) {
  if (given.empty())
    return otherwise;
  const int64_t count = detail::parseInteger(given.back()).value_or(-1);
  if (count < least || count > INT32_MAX)
    throw UsageError(
        fmt::format("{} {}: expected a whole number of {} or more", flag, given.back(), least));
  return static_cast<int>(count);
}

std::vector<InputFlag> MpiHost::flags() {
  return {{"--shard", "PLATE", &plate_, "Share out the rows of this plate over the ranks"},
          {"--groups", "COUNT", &groups_, "Groups of ranks, each with all rows and some chains"},
          {"--row-threads", "COUNT", &threads_, "The threads for a rank's rows; 0 for all cores"}};
}

std::string MpiHost::ownPath(std::string path) const {
  return detail::pathOfRank(std::move(path), ranks.rank());
}

void MpiHost::start(const Program &program, const InputOptions &options) {
  if (plate_.size() > 1)
    throw UsageError("--shard takes one plate");
  if (std::ranges::count(options.data, "-") > 0)
    throw UsageError("--data -: only the first rank has a standard input; give a file");
  const std::string text = program.str(), first = ranks.from(0, text);
  together([&] {
    if (text != first)
      throw Error(ErrorKind::BadProgram,
                  fmt::format("{} is another model on rank {} than on rank 0", options.model,
                              ranks.rank()));
  });
  job_ = std::make_unique<mpi::Job>(
      MPI_COMM_WORLD, program,
      mpi::JobOptions{.groups = countOf("--groups", groups_, 1, 0),
                      .plate = plate_.empty() ? "" : plate_.front(),
                      .strict = options.strict,
                      .threads = countOf("--row-threads", threads_, 0, 1)});
}

Data MpiHost::read(const std::string &argument, const TableOptions &table, const FitRecord &fit,
                   const ReadWhole &readWhole) {
  return job_->reader().read(argument, table, fit, readWhole);
}

Data MpiHost::finish(Data data, const TableOptions &table, const FitRecord &fit) {
  return job_->reader().finish(std::move(data), table, fit);
}

void MpiHost::lead(const Inputs &inputs, const std::function<void(const Inputs &)> &work) {
  job_->lead(inputs.data, [&](const mpi::WholeModel &whole) {
    Inputs all = inputs;
    all.program = whole.program();
    all.data = whole.data();
    // The job has checked a sharded model as it was written.
    all.strict &= plate_.empty();
    whole_ = &whole;
    work(all);
  });
  whole_ = nullptr;
}

Draws MpiHost::predict(const Inputs &inputs, const Draws *posterior, const PredictOptions &options,
                       bool joins) {
  const Draws draws = posterior ? *posterior : Draws();
  return joins ? job_->predict(draws, inputs.data, options)
               : job_->predictOwn(draws, inputs.data, options);
}

} // namespace ppl::run
