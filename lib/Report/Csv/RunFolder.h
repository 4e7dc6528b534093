#pragma once

// The files of a run in its folder.

#include "Inference/Runs/RunSettings.h"

#include <array>
#include <chrono>
#include <filesystem>
#include <mutex>

namespace ppl::detail {

/// Of the files of a chain, after "chain-1". The first holds the draws.
constexpr std::array<std::string_view, 2> chainEndings = {".csv", "_config.json"};
/// Ends the name of a file that is being copied, and counts for nothing yet.
constexpr std::string_view draftSuffix = ".draft";
/// Has the settings and the bookmarks of a run that has not ended.
constexpr std::string_view checkpointName = "checkpoint.partial";

/// The files that the chains of a run have left in a folder, with a further suffix.
std::vector<std::filesystem::path> filesOfRun(const std::filesystem::path &folder,
                                              std::string_view suffix);
/// Those that only a run which has not ended well leaves, the checkpoint among them.
std::vector<std::filesystem::path> leftoversOfRun(const std::filesystem::path &folder);
/// Whether a run may write, replace or remove a file of this name in its folder.
bool isFileOfRun(std::string_view name);

/// Keeps other writers out of a folder, until it is destroyed or its process ends.
class FolderLock {
public:
  /// If another has it, that is an ErrorKind::BadOutput.
  explicit FolderLock(const std::filesystem::path &folder);
  FolderLock(const FolderLock &) = delete;
  FolderLock &operator=(const FolderLock &) = delete;
  ~FolderLock();

private:
  int descriptor_;
};

/// Keeps a folder's checkpoint up to date. The file is always whole, and is never ahead of the
/// rows.
class Checkpoint {
public:
  explicit Checkpoint(const std::filesystem::path &folder);

  /// Writes the settings, and the bookmarks that these chains have.
  void begin(std::shared_ptr<const RunSettings> run, const std::vector<Draws::Chain> &chains);
  /// Notes a chain whose rows have been written, and writes the file about once a second. Any
  /// number of threads may call it at once.
  void advance(const std::shared_ptr<const ChainState> &state);
  /// Writes it now.
  void write();
  /// Puts back the one that was there before, if any was.
  void withdraw() const;

private:
  std::filesystem::path path_;
  std::optional<std::string> earlier_;
  std::shared_ptr<const RunSettings> run_;
  std::map<int, std::shared_ptr<const ChainState>> states_;
  std::chrono::steady_clock::time_point due_;
  std::mutex mutex_;
};

} // namespace ppl::detail
