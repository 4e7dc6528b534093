// An entry is a file: the digest of its key and its bytes, and then those bytes.

#include "JIT/Native/DiskCache.h"

#include "JIT/Native/Digest.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/raw_ostream.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace fs = llvm::sys::fs;

namespace ppl::detail {

namespace {

/// Of entries, and of the files that are to become entries. No other file is ever removed.
constexpr llvm::StringLiteral extension = ".pplc";
constexpr uint32_t defaultMegabytes = 64;

/// A program that runs with another's privileges has no environment to trust.
llvm::StringRef variable(const char *name) { return secure_getenv(name); }

std::filesystem::path defaultFolder() {
  if (llvm::StringRef chosen = variable("PPL_CACHE_DIR"); !chosen.empty())
    return chosen == "off" ? "" : chosen.str();
  if (llvm::StringRef caches = variable("XDG_CACHE_HOME"); caches.starts_with("/"))
    return std::filesystem::path(caches.str()) / "pplc";
  if (llvm::StringRef home = variable("HOME"); home.starts_with("/") && fs::is_directory(home))
    return std::filesystem::path(home.str()) / ".cache/pplc";
  return {};
}

uint64_t capacity() {
  uint32_t megabytes = 0;
  if (variable("PPL_CACHE_MEGABYTES").getAsInteger(10, megabytes))
    megabytes = defaultMegabytes;
  return uint64_t{megabytes} << 20;
}

bool isPrivate(const fs::file_status &status, fs::file_type type) {
  return status.type() == type && status.getUser() == geteuid() &&
         (status.permissions() & (fs::group_write | fs::others_write)) == fs::no_perms;
}

std::string checksum(llvm::StringRef key, llvm::StringRef bytes) {
  return Digest().add(key).add(bytes).hex();
}

} // namespace

DiskCache::DiskCache(const std::optional<std::filesystem::path> &folder)
    : folder_(folder ? *folder : defaultFolder()) {}

bool DiskCache::isUsable() const {
  fs::file_status status;
  return !folder_.empty() && !fs::status(folder_.native(), status) &&
         isPrivate(status, fs::file_type::directory_file);
}

std::string DiskCache::pathOf(const std::string &key) const {
  return folder_ / (key + extension.str());
}

std::optional<std::string> DiskCache::load(const std::string &key) const {
  if (!isUsable())
    return std::nullopt;
  int file = open(pathOf(key).c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (file < 0)
    return std::nullopt;
  llvm::scope_exit closer([&] { close(file); });
  // The open file is checked too, since the folder may have been swapped.
  fs::file_status status;
  if (fs::status(file, status) || !isPrivate(status, fs::file_type::regular_file) ||
      status.getSize() > capacity())
    return std::nullopt;
  auto buffer = llvm::MemoryBuffer::getOpenFile(file, key, status.getSize(),
                                                /*RequiresNullTerminator=*/true,
                                                /*IsVolatile=*/true);
  if (!buffer)
    return std::nullopt;
  llvm::StringRef contents = (*buffer)->getBuffer();
  llvm::StringRef bytes = contents.substr(Digest::length);
  if (contents.take_front(Digest::length) != checksum(key, bytes))
    return std::nullopt;
  futimens(file, nullptr);
  return bytes.str();
}

void DiskCache::store(const std::string &key, const std::string &bytes) const {
  if (folder_.empty() ||
      fs::create_directories(folder_.native(), /*IgnoreExisting=*/true, fs::owner_all) ||
      !isUsable())
    return;
  std::string draft = pathOf("draft-XXXXXX");
  int file = mkostemps(draft.data(), static_cast<int>(extension.size()), O_CLOEXEC);
  if (file < 0)
    return;
  llvm::raw_fd_ostream out(file, /*shouldClose=*/true);
  out << checksum(key, bytes) << bytes;
  out.close();
  if (out.has_error() || fs::rename(draft, pathOf(key)))
    unlink(draft.c_str());
  out.clear_error();
  evict();
}

void DiskCache::evict() const {
  std::vector<std::tuple<llvm::sys::TimePoint<>, uint64_t, std::string>> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder_.native(), error, /*follow_symlinks=*/false), end;
       !error && entry != end; entry.increment(error))
    if (llvm::sys::path::extension(entry->path()) == extension)
      if (auto status = entry->status())
        entries.emplace_back(status->getLastModificationTime(), status->getSize(), entry->path());
  std::ranges::sort(entries, std::greater());
  const uint64_t limit = capacity();
  uint64_t total = 0;
  for (const auto &[time, size, path] : entries) {
    total += size;
    if (total > limit)
      unlink(path.c_str());
  }
}

} // namespace ppl::detail
