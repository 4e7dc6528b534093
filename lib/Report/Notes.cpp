#include "Report/Notes.h"

#include "Report/Text.h"

#include <fmt/format.h>

#include <algorithm>

namespace ppl::detail {

std::vector<std::string> findNotes(const Draws &draws) {
  std::vector<std::string> notes;
  auto addNew = [&](std::vector<std::string> Adaptation::*part) {
    for (const Draws::Chain &chain : draws.chains())
      if (chain.adaptation)
        for (const std::string &note : *chain.adaptation.*part)
          if (std::ranges::count(notes, printable(note)) == 0)
            notes.push_back(printable(note));
  };
  addNew(&Adaptation::rewrites);

  size_t rank = 0;
  bool isDense = false;
  for (const Draws::Chain &chain : draws.chains())
    if (chain.adaptation) {
      rank = std::max(rank, chain.adaptation->stretches.size());
      isDense |= std::cmp_equal(rank, chain.adaptation->inverseMetric.numel().peek());
    }
  if (rank > 0)
    notes.push_back(isDense ? "The metric is dense."
                            : fmt::format("The metric is diagonal but for up to {}.",
                                          counted(rank, "direction")));
  addNew(&Adaptation::notes);
  return notes;
}

} // namespace ppl::detail
