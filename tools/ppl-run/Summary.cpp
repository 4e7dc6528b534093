#include "Commands.h"

#include <fmt/format.h>

namespace ppl::run {

Draws SavedDraws::load() const {
  return loadDraws(std::vector<std::filesystem::path>(paths.begin(), paths.end()),
                   {.partial = partial});
}

void summary(const SavedDraws &saved, const Output &output) {
  const Draws draws = saved.load();
  // Nothing is at stake here, so a wrong name is refused at once.
  if (draws.size() > 0)
    for (const std::string &site : output.options().sites)
      if (!draws.contains(site))
        throw std::runtime_error(fmt::format("there are no draws of '{}'; the sites are {}", site,
                                             fmt::join(draws.sites(), ", ")));
  output.show(draws, fmt::format("Draws in {}", fmt::join(saved.paths, ", ")));
}

} // namespace ppl::run
