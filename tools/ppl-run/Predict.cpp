#include "ppl/Algorithms/Predict.h"
#include "Commands.h"
#include "Interrupt.h"
#include "ProgressBars.h"
#include "ppl/Effects/Scope.h"
#include "ppl/JIT/AxisLabels.h"

#include <fmt/format.h>

#include <algorithm>

namespace ppl::run {

namespace {

namespace fs = std::filesystem;

fs::path folderOf(const fs::path &draws) {
  return fs::is_directory(draws) ? draws : draws.parent_path() / ".";
}

/// Those that were fitted with the draws, if any were.
ParamStore paramsOf(const SavedDraws &saved) {
  for (const std::string &path : saved.paths)
    if (const fs::path file = folderOf(path) / paramsFile; fs::exists(file))
      return ParamStore::load(file);
  return {};
}

/// The program reads what it observes, even where predict() puts a draw in its place.
void requireObservations(const Inputs &inputs) {
  for (const ir::Site &site : inputs.outline.sites)
    if (const auto key = site.observed ? keyOf(site.given) : std::nullopt;
        key && !inputs.data.contains(*key))
      throw Error(
          ErrorKind::MissingKey,
          fmt::format("the data has no key '{}' for the observed site '{}'. To predict that "
                      "site, leave out --observe; if the model's file observes it, give "
                      "any values of the right shape",
                      *key, site.name));
}

void warnOfDoubtfulDraws(const Draws &posterior, const Outline &outline) {
  if (posterior.stopped())
    warn("the posterior draws are from a run that was stopped early");
  for (const std::string &name : posterior.sites())
    if (std::ranges::count(outline.sites, name, &ir::Site::name) == 0)
      return warn(fmt::format("the draws have '{}', but the model has no such site. If they are "
                              "another model's, the latents that they lack come from the prior",
                              printable(name)));
}

/// A table numbers its own labels, so new data may give a group the index of another.
void requireSameLabels(const Draws &posterior, const AxisLabels &labels, const Names &resample) {
  for (const auto &[place, names] : labels) {
    const std::vector<std::string> &fitted = posterior.labels(place.first, place.second);
    const auto [old, fresh] = std::ranges::mismatch(fitted, names);
    if (old != fitted.end() && fresh != names.end() && !resample.contains(place.first))
      throw Error(ErrorKind::BadData,
                  fmt::format("the draws of '{0}' have '{1}' where the data has '{2}'; add "
                              "--labels-from with the table of the fit, or for new groups "
                              "--resample {0}",
                              printable(place.first), printable(*old), printable(*fresh)));
  }
}

} // namespace

void predict(const Inputs &inputs, const RunOptions &run, const PredictiveOptions &options,
             Output &output) {
  const SavedDraws &saved = options.posterior;
  std::error_code ignored;
  for (const std::string &path : saved.paths)
    if (fs::equivalent(folderOf(path), output.options().folder, ignored))
      throw UsageError("the predictions would replace the posterior; give another --output");
  requireObservations(inputs);
  const bool prior = saved.paths.empty();
  const Draws posterior = prior ? Draws() : saved.load();
  warnOfDoubtfulDraws(posterior, inputs.outline);
  const AxisLabels labels = axisLabels(inputs.program, inputs.data);
  AxisLabels reused = labels;
  std::erase_if(reused, [&](const auto &axis) {
    return std::ranges::none_of(inputs.outline.sites, [&](const ir::Site &site) {
      return site.name == axis.first.first && isLatent(site);
    });
  });
  requireSameLabels(posterior, reused, options.resample);

  Interrupt interrupt;
  Draws draws;
  {
    auto scope = with(paramsOf(saved));
    ProgressBars bar("predict", 1);
    auto progress = [&](const Progress &now) {
      interrupt.listen();
      bar.update(0, {now.done, now.total, "draws"});
    };
    const PredictOptions settings{.draws = run.draws,
                                  .logLikelihood = options.logLikelihood,
                                  .progress = progress,
                                  .resample = options.resample,
                                  .seed = run.seed,
                                  .stopToken = interrupt.token(),
                                  .threads = run.threads};
    draws = prior ? ppl::predict(inputs.program, inputs.data, settings)
                  : ppl::predict(inputs.program, posterior, inputs.data, settings);
    draws.setLabels(labels);
  }
  output.save(draws);
  output.show(draws, (prior ? "Prior predictions of " : "Predictions of ") + inputs.outline.name);
}

} // namespace ppl::run
