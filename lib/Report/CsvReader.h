#pragma once

#include "ppl/Inference/Draws.h"

namespace ppl::detail {

/// What one Stan CSV file holds.
struct CsvChain {
  struct Labels {
    std::string site;
    int64_t axis = 0;
    std::vector<std::string> labels;
  };

  Draws::Chain chain;
  /// The number of chains in its run, or 0 if the file does not say.
  size_t chains = 0;
  /// Whether the file ends before its writer was done. The chain then has its whole rows.
  bool cutShort = false;
  std::vector<Labels> labels;
  FitRecord record;
  bool stopped = false;
};

/// Any other fault of the file is an ErrorKind::BadData that names the line.
CsvChain readCsvChain(const std::filesystem::path &path);

} // namespace ppl::detail
