#pragma once

// A run of NUTS as its folder has it, however it ended.

#include "Inference/Runs/RunSettings.h"

#include <filesystem>

namespace ppl::detail {

/// The settings of the latest run in a folder. If it has none that can be resumed, that is an
/// ErrorKind::BadData.
std::shared_ptr<const RunSettings> savedSettings(const std::filesystem::path &folder);

struct SavedRun {
  /// Without `retain`, the chains have their states but not their draws.
  static SavedRun read(const std::filesystem::path &folder, bool retain);

  /// Every chain of the run, each with a state.
  std::vector<Draws::Chain> chains;
  /// For each chain, the file that has its rows, or an empty path if there is none.
  std::vector<std::filesystem::path> files;
};

/// Appends the first rows of one Stan CSV file to another, as they are.
void copyRows(const std::filesystem::path &from, int64_t rows, const std::filesystem::path &to);

} // namespace ppl::detail
