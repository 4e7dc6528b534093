#pragma once

#include "Inference/Runs/RunSettings.h"

namespace ppl::detail {

/// What one Stan CSV file holds.
struct CsvChain {
  struct Labels {
    bool operator==(const Labels &) const = default;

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
  /// The number of rows of draws in the file, whether or not they were kept.
  int64_t rows = 0;
  /// Null unless the run can be resumed. The chain then has a state, and this number in the run.
  std::shared_ptr<const RunSettings> run;
  int number = 0;
  /// The bookmarks, by the number of the chain. Only a checkpoint has more than one.
  std::map<int, Bookmark> bookmarks;
};

/// What to do with the rows. With None, reading ends at the names of the columns.
enum class CsvRows : uint8_t { Keep, Count, None };

/// Reads a file, which may be cut short. Any other fault is a BadData error that names the line.
CsvChain readCsvChain(const std::filesystem::path &path, CsvRows rows = CsvRows::Keep);

} // namespace ppl::detail
