#include "Output.h"

#include "Data/OutputFile.h"
#include "Report/Html.h"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>

namespace ppl::run {

Output::Output(OutputOptions options) : options_(std::move(options)) {
  if (const std::filesystem::path folder = options_.folder; !folder.empty()) {
    writer_.emplace(folder, SaveOptions{.overwrite = options_.overwrite});
    detail::requireWritable(folder / paramsFile, options_.overwrite);
  }
  if (!options_.report.empty())
    detail::requireWritable(options_.report, options_.overwrite);
}

void Output::requireSites(const Outline &outline, bool predictive) const {
  for (const std::string &name : options_.sites)
    if (std::ranges::none_of(outline.sites, [&](const ir::Site &site) {
          return isObserved(site) && site.kind == ir::Site::Kind::Sample
                     ? predictive && (name == site.name || name == site.name + "_log_lik")
                     : name == site.name;
        }))
      throw UsageError(fmt::format("--site {}: the model has no such site, or it is observed; "
                                   "`ppl-run describe` lists them",
                                   name));
}

DrawSink Output::sink(const NutsOptions &options) {
  return writer_ ? writer_->sink(options) : DrawSink();
}

void Output::save(const Draws &draws, const ParamStore *params) {
  if (!writer_)
    return;
  writer_->finish(draws);
  if (draws.size() == 0)
    return;
  // An earlier run's params must not pass for this one's.
  const std::filesystem::path file = std::filesystem::path(options_.folder) / paramsFile;
  detail::removeFile(file);
  if (params)
    params->save(file);
}

void Output::show(const Draws &draws, std::string title, std::vector<double> losses) const {
  const Summary found = summary(draws, {.sites = options_.sites});
  std::cout << found.str(options_.maxRows) << std::flush;
  if (options_.report.empty() || draws.size() == 0)
    return;
  detail::requireWritable(options_.report, options_.overwrite);
  detail::replaceFile(
      options_.report,
      detail::pageHtml(draws, found, {.losses = std::move(losses), .title = std::move(title)}));
}

} // namespace ppl::run
