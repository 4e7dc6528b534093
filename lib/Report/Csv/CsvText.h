#pragma once

// The parts of one chain's Stan CSV file, in their order, and the JSON file beside it.

#include "Inference/Runs/RunSettings.h"
#include "Report/Csv/CsvFormat.h"

namespace ppl::detail {

/// What a file says of the run that made it.
struct CsvSettings {
  size_t chain = 0;
  size_t chains = 1;
  /// The number of draws that were asked for.
  int64_t draws = 0;
  /// 0 unless the draws come from NUTS.
  int maxTreeDepth = 0;
  int64_t warmup = 0;
  /// Null unless the files are to hold one whole run of NUTS.
  std::shared_ptr<const RunSettings> run;
};

/// The statistics of a chain, and then its sites.
std::vector<CsvVariable> csvVariables(const Draws::Chain &chain);

/// The comments for what all the chains share: labels, omitted sites and the record of the fit.
std::string csvNotes(const Draws &draws);

/// All that comes before the first row.
std::string csvOpening(const CsvSettings &settings, const std::vector<CsvVariable> &variables,
                       std::string_view notes, const std::optional<Adaptation> &adaptation);
/// Gives `write` the rows of the draws from `first` on, in pieces of a bounded size.
void csvRows(const Draws::Chain &chain, int64_t first,
             const std::function<void(std::string_view)> &write);
/// Notes that were not known at the opening, the bookmark if there is a state, and the line that
/// shows that the file is not cut short.
std::string csvClosing(std::string_view notes, const ChainState *state, bool stopped, int64_t rows);

/// The settings as in CmdStan's chain-1_config.json, where CmdStanPy 2 looks for them.
std::string configJson(const CsvSettings &settings);

} // namespace ppl::detail
