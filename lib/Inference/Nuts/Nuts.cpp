#include "ppl/Inference/Nuts.h"

#include "Inference/Runs/Run.h"

#include <fmt/core.h>

namespace ppl {

using namespace detail;

namespace {

/// The draws of a run that threw, kept for salvageDraws() since an exception cannot carry them.
thread_local Draws salvaged;

Draws complete(const Density &density, RunSettings settings, std::vector<Draws::Chain> earlier,
               const ResumeOptions &options) {
  Run run(density, std::move(settings), std::move(earlier), options);
  if (const auto *host = dynamic_cast<const ChainHost *>(&density))
    host->sample(run);
  else
    run.sample();
  if (!run.error())
    return run.result();
  salvaged = run.result();
  std::rethrow_exception(run.error());
}

} // namespace

Draws nuts(const Density &density, const NutsOptions &options) {
  salvaged = {};
  return complete(density, RunSettings::of(options), {},
                  {.progress = options.progress,
                   .retain = options.retain,
                   .sink = options.sink,
                   .stopToken = options.stopToken,
                   .threads = options.threads});
}

Draws detail::resumeChains(const Density &density, std::vector<Draws::Chain> chains,
                           const ResumeOptions &options) {
  salvaged = {};
  const RunSettings *earlier = runOf(chains);
  if (!earlier)
    throw Error(ErrorKind::BadUsage, "only a run of NUTS can be resumed, with all of its chains "
                                     "and their draws as it left them");
  RunSettings settings = *earlier;
  settings.draws = options.draws.value_or(settings.draws);
  settings.check();
  int64_t longest = 0;
  for (const Draws::Chain &chain : chains) {
    longest = std::max(longest, chain.state->draws);
    if (options.retain && chain.size() < chain.state->draws)
      throw Error(ErrorKind::BadUsage, "the run did not retain its draws; resume it from its "
                                       "files, or with {.retain = false}");
  }
  if (settings.draws < longest)
    throw Error(ErrorKind::BadUsage,
                fmt::format("the run cannot be extended to {} draws a chain, since one has {} "
                            "already; ask for at least that many, the earlier ones included",
                            settings.draws, longest));
  return complete(density, std::move(settings), std::move(chains), options);
}

Draws resume(const Density &density, const Draws &earlier, const ResumeOptions &options) {
  return resumeChains(density, earlier.chains(), options);
}

Draws salvageDraws() { return std::exchange(salvaged, {}); }

} // namespace ppl
