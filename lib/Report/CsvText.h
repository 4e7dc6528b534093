#pragma once

// The parts of one chain's Stan CSV file, in their order, and the JSON file beside it.

#include "Report/CsvFormat.h"
#include "ppl/Inference/Draws.h"

namespace ppl::detail {

/// What a file says of the run that made it.
struct CsvSettings {
  size_t chain = 0;
  size_t chains = 1;
  /// As many as were asked for.
  int64_t draws = 0;
  /// 0 unless the draws come from NUTS.
  int maxTreeDepth = 0;
  std::optional<uint64_t> seed;
  int64_t warmup = 0;
};

/// The statistics of a chain, and then its sites.
std::vector<CsvVariable> csvVariables(const Draws::Chain &chain);

/// All that comes before the first row.
std::string csvOpening(const CsvSettings &settings, const std::vector<CsvVariable> &variables,
                       const std::optional<Adaptation> &adaptation);
/// The rows of the draws from `begin` to below `end`.
std::string csvRows(const Draws::Chain &chain, int64_t begin, int64_t end);
/// The labels, and the line that shows that the file is not cut short.
std::string csvClosing(const Draws &draws, size_t chain);

/// The settings as in CmdStan's chain-1_config.json, where CmdStanPy 2 looks for them.
std::string configJson(const CsvSettings &settings);

} // namespace ppl::detail
