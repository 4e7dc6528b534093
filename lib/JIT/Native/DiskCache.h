#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace ppl::detail {

/// Bytes by key, in a folder that any number of processes of one user share. The bytes may be
/// executed, so nothing is taken that another user could have written. No failure is an error:
/// an entry is then not found, or not stored.
class DiskCache {
public:
  /// See CompileOptions::cacheFolder.
  explicit DiskCache(const std::optional<std::filesystem::path> &folder);

  /// Empty if the cache is off.
  const std::filesystem::path &folder() const { return folder_; }

  /// A key is a Digest.
  std::optional<std::string> load(const std::string &key) const;
  /// Makes room by removing the entries that have gone unused for longest.
  void store(const std::string &key, const std::string &bytes) const;

private:
  bool isUsable() const;
  std::string pathOf(const std::string &key) const;
  void evict() const;

  std::filesystem::path folder_;
};

} // namespace ppl::detail
