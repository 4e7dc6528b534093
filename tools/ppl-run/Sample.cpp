#include "Commands.h"
#include "Interrupt.h"
#include "ProgressBars.h"
#include "Report/Csv/SavedRun.h"
#include "Start.h"
#include "ppl/JIT/CompiledModel.h"

#include <fmt/format.h>

#include <iostream>

namespace ppl::run {

namespace {

NutsOptions optionsOf(const RunOptions &run, const SampleOptions &options) {
  NutsOptions nuts = options.nuts;
  if (!options.adaptFrom.empty())
    nuts.adaptFrom = loadDraws(options.adaptFrom, {.partial = true, .retain = false});
  nuts.draws = run.draws;
  const Init shared = parseInit(run.init);
  for (const std::string &start : options.chainInits)
    nuts.inits.push_back(parseInit({start}, shared));
  if (nuts.inits.empty())
    nuts.init = shared;
  nuts.keep = options.keep;
  nuts.metric = static_cast<Metric>(std::ranges::find(detail::metricNames, options.metric) -
                                    detail::metricNames.begin());
  nuts.retain = !options.stream;
  nuts.seed = run.seed;
  nuts.threads = run.threads;
  return nuts;
}

/// A run that is resumed has its settings already, so a flag may only repeat one.
void requireAgreement(NutsOptions asked, const SampleOptions &options) {
  const detail::RunSettings earlier = *detail::savedSettings(options.resume);
  auto inherit = [&](const char *flag, auto &option, const auto &setting) {
    if (!options.given.contains(flag))
      option = setting;
  };
  inherit("--chains", asked.chains, earlier.chains);
  inherit("--discrete", asked.drawSummedOut, earlier.drawSummedOut);
  inherit("--keep", asked.keep, earlier.keep);
  inherit("--max-depth", asked.maxTreeDepth, earlier.maxTreeDepth);
  inherit("--metric", asked.metric, earlier.metric);
  inherit("--plain", asked.plain, earlier.plain);
  inherit("--seed", asked.seed, earlier.seed);
  inherit("--target-accept", asked.targetAccept, earlier.targetAccept);
  inherit("--thin", asked.thin, earlier.thin);
  inherit("--warmup", asked.warmup, earlier.warmup);
  if (asked.inits.empty() && std::ssize(earlier.inits) == 1)
    inherit("--init", asked.init, earlier.inits.front());
  else if (asked.inits.empty() && std::ssize(earlier.inits) == asked.chains)
    inherit("--init", asked.inits, earlier.inits);
  detail::RunSettings settings = detail::RunSettings::of(asked);
  inherit("--adapt-from", settings.warmStarts, earlier.warmStarts);
  if (const std::optional<std::string> difference = earlier.differenceFrom(settings))
    throw UsageError(fmt::format("the run in {} has {}; leave out its settings, since --resume "
                                 "takes them from there",
                                 options.resume, *difference));
}

Draws runChains(const Density &model, NutsOptions nuts, const SampleOptions &options,
                Output &output) {
  std::optional<ProgressBars> bars;
  nuts.progress = [&](const Progress &progress) {
    bars->update(progress.chain,
                 {progress.done, progress.total,
                  progress.phase == Progress::Phase::Warmup ? "warm-up" : "sampling",
                  progress.divergences});
  };
  nuts.sink.started = [&, write = nuts.sink.started](const Draws &planned) {
    output.requireSites(planned);
    if (write)
      write(planned);
    bars.emplace("chain", planned.chains().size());
  };
  if (options.resume.empty()) {
    Draws draws = ppl::nuts(model, nuts);
    output.save(draws);
    return draws;
  }
  return output.resume(
      model, options.resume,
      {.draws = options.given.contains("--draws") ? std::optional(nuts.draws) : std::nullopt,
       .progress = nuts.progress,
       .retain = nuts.retain,
       .sink = nuts.sink,
       .stopToken = nuts.stopToken,
       .threads = nuts.threads});
}

std::string describeStream(const Draws &draws, const std::string &folder) {
  return fmt::format("{} in {}{}; `ppl-run summary` checks them\n",
                     detail::counted(countMade(draws), "draw"), folder,
                     draws.stopped() ? ", from a run that was stopped early" : "");
}

} // namespace

void sample(const Inputs &inputs, const RunOptions &run, const SampleOptions &options,
            Output &output) {
  const std::string &folder = output.options().folder;
  if (options.stream && folder.empty())
    throw UsageError("--stream needs --output, or the draws would go nowhere");
  Interrupt interrupt;
  NutsOptions nuts = optionsOf(run, options);
  nuts.stopToken = interrupt.token();
  if (options.resume.empty())
    nuts.sink = output.sink(nuts);
  else
    requireAgreement(nuts, options);

  const std::unique_ptr<Density> model = inputs.host->density(inputs.compile());
  const std::string title = "Posterior of " + inputs.outline.name;
  interrupt.listen();
  Draws draws;
  try {
    draws = runChains(*model, std::move(nuts), options, output);
  } catch (const std::exception &) {
    // With a folder, the draws that were finished are in its files.
    if (const Draws finished = salvageDraws(); finished.size() > 0 && folder.empty())
      output.show(finished, title);
    throw;
  }
  if (options.stream)
    std::cout << describeStream(draws, folder);
  else
    output.show(draws, title);
}

} // namespace ppl::run
