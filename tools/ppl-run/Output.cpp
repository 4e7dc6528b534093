#include "Output.h"

#include "Data/OutputFile.h"
#include "Inference/Runs/RunSettings.h"
#include "Report/Html/Html.h"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>

namespace ppl::run {

int64_t countMade(const Draws &draws) {
  int64_t count = 0;
  for (const Draws::Chain &chain : draws.chains())
    count += chain.state ? chain.state->draws : chain.size();
  return count;
}

Output::Output(OutputOptions options) : options_(std::move(options)) {
  if (const std::filesystem::path folder = options_.folder; !folder.empty()) {
    const bool overwrite = options_.overwrite || options_.extends;
    writer_.emplace(folder, SaveOptions{.overwrite = overwrite});
    detail::requireWritable(folder / paramsFile, overwrite);
  }
  if (!options_.report.empty())
    detail::requireWritable(options_.report, options_.overwrite);
}

void Output::requireSites(const Outline &outline, bool predictive) const {
  for (const std::string &name : options_.sites)
    if (std::ranges::none_of(outline.sites, [&](const ir::Site &site) {
          const bool isScore = site.kind == ir::Site::Kind::Factor ||
                               (isObserved(site) && site.kind == ir::Site::Kind::Sample);
          return isScore ? predictive && (name == site.name || name == site.name + "_log_lik")
                         : name == site.name;
        }))
      throw UsageError(fmt::format("--site {}: the model has no such site, or it is observed; "
                                   "`ppl-run describe` lists them",
                                   name));
}

void Output::requireSites(const Draws &planned) const {
  for (const std::string &name : options_.sites)
    if (!planned.contains(name))
      throw UsageError(fmt::format("--site {}: there are no draws of that site, but only of {}",
                                   name, fmt::join(planned.sites(), ", ")));
}

DrawSink Output::sink(const NutsOptions &options) {
  return writer_ ? writer_->sink(options) : DrawSink();
}

void Output::save(const Draws &draws, const ParamStore *params) {
  if (!writer_)
    return;
  writer_->finish(draws);
  replaceParams(draws, params);
}

Draws Output::resume(const Density &density, const std::string &from,
                     const ResumeOptions &options) {
  Draws draws = ppl::resume(density, from, *writer_, options);
  replaceParams(draws, nullptr);
  return draws;
}

void Output::replaceParams(const Draws &draws, const ParamStore *params) const {
  if (countMade(draws) == 0)
    return;
  // An earlier run's params must not pass for this one's.
  const std::filesystem::path file = std::filesystem::path(options_.folder) / paramsFile;
  detail::removeFile(file);
  if (params)
    params->save(file);
}

void Output::show(const Draws &draws, std::string title, std::vector<double> losses) const {
  // The work is done, so a name that has no draws must not cost the summary of the others.
  std::vector<std::string> sites = options_.sites;
  std::erase_if(sites, [&](const std::string &name) { return !draws.contains(name); });
  const Summary found = summary(draws, {.sites = sites});
  std::cout << found.str(options_.maxRows) << std::flush;
  if (draws.size() == 0)
    return;
  if (!options_.report.empty()) {
    detail::requireWritable(options_.report, options_.overwrite);
    detail::replaceFile(
        options_.report,
        detail::pageHtml(draws, found, {.losses = std::move(losses), .title = std::move(title)}));
  }
  requireSites(draws);
}

} // namespace ppl::run
