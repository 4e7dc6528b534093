#include "Commands.h"

#include <fmt/format.h>

namespace ppl::run {

Draws SavedDraws::load() const {
  return loadDraws(std::vector<std::filesystem::path>(paths.begin(), paths.end()),
                   {.partial = partial});
}

void summary(const SavedDraws &saved, const Output &output) {
  output.show(saved.load(), fmt::format("Draws in {}", fmt::join(saved.paths, ", ")));
}

} // namespace ppl::run
