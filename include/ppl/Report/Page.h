#pragma once

#include "ppl/Report/Summary.h"

namespace ppl {

struct ReportOptions {
  /// SviResult::losses, for a curve of the ELBO.
  std::vector<double> losses = {};
  /// Lets saveReport() replace a file.
  bool overwrite = false;
  SummaryOptions summary = {};
  /// Plain text.
  std::string title = "Posterior";
};

/// One page of HTML that needs no other file and no network: the summary and its warnings, with
/// plots of the elements that mix worst. Its size is bounded, however large the model.
std::string reportHtml(const Draws &draws, const ReportOptions &options = {});

/// Writes that page, whole or not at all. A failure is an ErrorKind::BadOutput.
void saveReport(const Draws &draws, const std::filesystem::path &path,
                const ReportOptions &options = {});

} // namespace ppl
