#include "Inference/Runs/RunSettings.h"

#include "Inference/Nuts/Sampler.h"
#include "Inference/Options.h"
#include "Tensor/Graph/Node.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace ppl::detail {
namespace {

std::vector<WarmStart> warmStartsOf(const NutsOptions &options) {
  std::vector<WarmStart> starts;
  const bool startIsGiven = !options.inits.empty() || !isDefault(options.init);
  for (const Draws::Chain &chain : options.adaptFrom.chains())
    if (chain.adaptation && std::ssize(starts) < options.chains) {
      if (options.plain && !chain.adaptation->rewrites.empty())
        throw Error(ErrorKind::BadUsage, "the earlier fit was tuned to a rewritten model, so a "
                                         "plain run cannot reuse its adaptation");
      starts.push_back({*chain.adaptation});
      if (chain.state && chain.state->bookmark && !startIsGiven)
        starts.back().position = chain.state->bookmark->position;
    }
  if (starts.empty() && !options.adaptFrom.chains().empty())
    throw Error(ErrorKind::BadUsage,
                "the earlier fit has no adaptation to reuse: its draws are not "
                "from NUTS, or its warm-up did not end");
  return starts;
}

bool sameInit(const Init &a, const Init &b) {
  return a.from == b.from && a.radius == b.radius && a.values.toJson() == b.values.toJson();
}

bool sameWarmStart(const WarmStart &a, const WarmStart &b) {
  auto partsOf = [](const WarmStart &start) {
    const Adaptation &own = start.adaptation;
    return std::tie(start.position, own.stepSize, own.directions, own.stretches, own.rewrites,
                    own.coefficients, own.refinesSteps);
  };
  return partsOf(a) == partsOf(b) &&
         sameValue(a.adaptation.inverseMetric, b.adaptation.inverseMetric);
}

} // namespace

bool isDefault(const Init &init) { return sameInit(init, {}); }

RunSettings RunSettings::of(const NutsOptions &options) {
  RunSettings run{.chains = options.chains,
                  .draws = options.draws,
                  .drawSummedOut = options.drawSummedOut,
                  .inits = options.inits.empty() ? std::vector{options.init} : options.inits,
                  .keep = {options.keep.begin(), options.keep.end()},
                  .maxTreeDepth = options.maxTreeDepth,
                  .metric = options.plain && options.metric == Metric::Auto ? Metric::Diagonal
                                                                            : options.metric,
                  .plain = options.plain,
                  .seed = options.seed,
                  .targetAccept = options.targetAccept,
                  .thin = options.thin,
                  .warmup = options.warmup};
  run.check();
  if (!options.inits.empty() && std::ssize(options.inits) != run.chains)
    throw Error(ErrorKind::BadUsage,
                fmt::format("each chain needs a start of its own, but the chains are {} and the "
                            "starts {}",
                            run.chains, options.inits.size()));
  if (!options.inits.empty() && !isDefault(options.init))
    throw Error(ErrorKind::BadUsage, "give the option 'init' or the option 'inits', but not both");
  std::ranges::sort(run.keep);
  run.keep.erase(std::ranges::unique(run.keep).begin(), run.keep.end());
  run.warmStarts = warmStartsOf(options);
  for (const WarmStart &start : run.warmStarts)
    if (start.adaptation.inverseMetric.rank() == 2)
      run.metric = Metric::Dense;
  return run;
}

void RunSettings::check() const {
  constexpr int64_t mostIterations = int64_t{1} << 60;
  requireOption(chains >= 1, "chains", chains, "at least 1");
  requireOption(draws >= 0, "draws", draws, "0 or more");
  requireOption(warmup >= 0 && warmup <= mostIterations, "warmup", warmup,
                "0 or more, and at most 2^60");
  requireOption(thin >= 1, "thin", thin, "at least 1");
  requireOption(draws <= mostIterations / thin, "draws", draws, "at most 2^60 over the thinning");
  requireOption(maxTreeDepth >= 1 && maxTreeDepth <= Sampler::deepestTree, "maxTreeDepth",
                maxTreeDepth, "from 1 to 30");
  requireOption(targetAccept > 0 && targetAccept < 1, "targetAccept", targetAccept,
                "above 0 and below 1");
}

std::optional<std::string> RunSettings::differenceFrom(const RunSettings &other) const {
  std::optional<std::string> found;
  auto compare = [&](std::string_view what, const auto &describe) {
    if (const auto ours = std::invoke(describe, *this), theirs = std::invoke(describe, other);
        ours != theirs && !found)
      found = fmt::format("{} {}, not {}", what, ours, theirs);
  };
  compare("the seed", &RunSettings::seed);
  compare("a number of chains of", &RunSettings::chains);
  compare("a warm-up of", &RunSettings::warmup);
  compare("a thinning of", &RunSettings::thin);
  compare("the maximum tree depth", &RunSettings::maxTreeDepth);
  compare("the target acceptance", &RunSettings::targetAccept);
  compare("a sampler that is", [](const RunSettings &run) {
    return std::string_view(run.plain ? "plain" : "the default");
  });
  compare("a metric that is",
          [](const RunSettings &run) { return metricNames[static_cast<int>(run.metric)]; });
  compare("its enumerated sites", [](const RunSettings &run) {
    return std::string_view(run.drawSummedOut ? "drawn" : "left out");
  });
  compare("kept", [](const RunSettings &run) {
    return run.keep.empty() ? "every site" : fmt::format("'{}'", fmt::join(run.keep, "', '"));
  });
  if (!found && !std::ranges::equal(inits, other.inits, sameInit))
    found = "other starts";
  if (!found && !std::ranges::equal(warmStarts, other.warmStarts, sameWarmStart))
    found = warmStarts.empty() ? "not reused an adaptation" : "reused another adaptation";
  return found;
}

bool RunSettings::isSameRun(const RunSettings &other) const {
  return this == &other ||
         (fingerprint && fingerprint == other.fingerprint && !differenceFrom(other));
}

const RunSettings *runOf(const std::vector<Draws::Chain> &chains) {
  if (chains.empty() || !chains.front().state)
    return nullptr;
  const RunSettings &run = *chains.front().state->run;
  if (run.chains != std::ssize(chains))
    return nullptr;
  for (int i = 0; i < run.chains; ++i)
    if (const auto &state = chains[i].state;
        !state || state->chain != i || !run.isSameRun(*state->run) ||
        (chains[i].size() > 0 && chains[i].size() != state->draws))
      return nullptr;
  return &run;
}

} // namespace ppl::detail
