#include "Output.h"

#include "Report/Files.h"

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

void Output::requireSites(const Outline &outline) const {
  for (const std::string &name : options_.sites)
    if (std::ranges::none_of(outline.sites, [&](const ir::Site &site) {
          return name == site.name || name == site.name + "_log_lik";
        }))
      throw UsageError(fmt::format("--site {}: the model has no such site; `ppl-run describe` "
                                   "lists them",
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
  const SummaryOptions rows{.sites = options_.sites};
  std::cout << summary(draws, rows).str(options_.maxRows) << std::flush;
  if (!options_.report.empty() && draws.size() > 0)
    saveReport(draws, options_.report,
               {std::move(losses), options_.overwrite, rows, std::move(title)});
}

} // namespace ppl::run
