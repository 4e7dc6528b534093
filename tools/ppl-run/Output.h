#pragma once

// Where the draws of a subcommand go: to a folder, a summary and a report.

#include "Inputs.h"
#include "Report/Csv/CsvFormat.h"
#include "ppl/Effects/ParamStore.h"
#include "ppl/Report/Report.h"

namespace ppl::run {

using detail::paramsFile;

/// The draws in all chains, whether they were retained or only written.
int64_t countMade(const Draws &draws);

struct OutputOptions {
  /// Whether the folder holds the run that is being resumed, which may then be replaced.
  bool extends = false;
  /// Like `report`, empty for none.
  std::string folder;
  size_t maxRows = 40;
  bool overwrite = false;
  std::string report;
  /// Those to summarise, or none for all.
  std::vector<std::string> sites;
};

class Output {
public:
  /// Checks that every file can and may be written, so that no work is wasted.
  explicit Output(OutputOptions options);

  const OutputOptions &options() const { return options_; }
  /// Checks, also before any work, that the model has the sites to summarise. Only predictions have
  /// draws of observed ones.
  void requireSites(const Outline &outline, bool predictive) const;
  /// The same for the sites that a run is about to draw.
  void requireSites(const Draws &planned) const;

  DrawSink sink(const NutsOptions &options);
  /// Completes the folder, if there is one.
  void save(const Draws &draws, const ParamStore *params = nullptr);
  /// Extends the run in `from`, and saves it to the folder, of which there must be one.
  Draws resume(const Density &density, const std::string &from, const ResumeOptions &options);
  /// Prints the summary, and writes the report if one is wanted.
  void show(const Draws &draws, std::string title, std::vector<double> losses = {}) const;

private:
  void replaceParams(const Draws &draws, const ParamStore *params) const;

  OutputOptions options_;
  std::optional<DrawWriter> writer_;
};

} // namespace ppl::run
