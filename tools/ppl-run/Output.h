#pragma once

// Where the draws of a subcommand go: to a folder, a summary and a report.

#include "Inputs.h"
#include "ppl/Effects/ParamStore.h"
#include "ppl/Report/Report.h"

namespace ppl::run {

/// The file beside the draws that holds the params that were fitted with them.
constexpr std::string_view paramsFile = "fitted-params.json";

struct OutputOptions {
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

  DrawSink sink(const NutsOptions &options);
  /// Completes the folder, if there is one.
  void save(const Draws &draws, const ParamStore *params = nullptr);
  /// Prints the summary, and writes the report if one is wanted.
  void show(const Draws &draws, std::string title, std::vector<double> losses = {}) const;

private:
  OutputOptions options_;
  std::optional<DrawWriter> writer_;
};

} // namespace ppl::run
