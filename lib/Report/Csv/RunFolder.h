#pragma once

// The files of a run in its folder.

#include "Inference/Runs/RunSettings.h"

#include <array>
#include <chrono>
#include <filesystem>
#include <mutex>

namespace ppl::detail {

/// What follows "chain-1" in the names of a chain's files. The first holds the draws.
constexpr std::array<std::string_view, 2> chainEndings = {".csv", "_config.json"};
/// Ends the name of a file that is still being copied, and that readers ignore.
constexpr std::string_view draftSuffix = ".draft";
/// The file that holds the settings and the bookmarks of a run that has not ended.
constexpr std::string_view checkpointName = "checkpoint.partial";

/// The files that the chains of a run have left in a folder, with a further suffix.
std::vector<std::filesystem::path> filesOfRun(const std::filesystem::path &folder,
                                              std::string_view suffix);
/// The files that only a run which has not ended well leaves, the checkpoint among them.
std::vector<std::filesystem::path> leftoversOfRun(const std::filesystem::path &folder);
/// Whether a run may write, replace or remove a file of this name in its folder.
bool isFileOfRun(std::string_view name);

/// Keeps other writers out of a folder, until it is destroyed or its process ends.
class FolderLock {
public:
  /// Throws ErrorKind::BadOutput if another writer holds the lock.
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
  /// Writes the file now, without waiting until it is due.
  void write();
  /// Restores the checkpoint that the folder had before, or removes the file if it had none.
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
