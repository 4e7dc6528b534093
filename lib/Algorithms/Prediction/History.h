#pragma once

// Where the given values of a model's series end, and a forecast begins.

#include "Algorithms/Prediction/Matching.h"

namespace ppl::detail {

/// Steps are those of the outermost scan round a site.
struct History {
  /// Stands for a step that never comes.
  static constexpr int64_t never = INT64_MAX;

  /// The first step in which an observed site of a scan may have a gap.
  int64_t firstGap(const std::string &site) const { return lookUp(firstGaps, site); }
  /// For a site of the last scan that has given values, if that scan has states to sum out, the
  /// first step after all those values.
  int64_t end(const std::string &site) const { return lookUp(ends, site); }

  std::map<std::string, int64_t> firstGaps, ends;

private:
  static int64_t lookUp(const std::map<std::string, int64_t> &steps, const std::string &site) {
    const auto found = steps.find(site);
    return found == steps.end() ? never : found->second;
  }
};

/// Also changes the matches, so that the states after the end are drawn from their prior. That is
/// their posterior, and it spares the sum a series that feeds on its own replicates, which would
/// depend on all earlier states.
History findHistory(const Survey &survey, Matches &matches);

} // namespace ppl::detail
