#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>

namespace ppl::detail {

/// A file that is being read. A failure is an ErrorKind::BadData with the system's reason.
class InputFile {
public:
  explicit InputFile(const std::filesystem::path &path);

  /// Fills the buffer, unless the file ends first, and returns the part that it filled.
  std::string_view read(std::span<char> buffer);
  /// Goes to a byte, counted from the start.
  void seek(size_t position);
  /// The handle, for a library that does its own reading. Call check() if that reading fails.
  std::FILE *get() const { return file_.get(); }
  void check() const;

private:
  struct Close {
    void operator()(std::FILE *file) const { std::fclose(file); }
  };

  [[noreturn]] void fail() const;

  std::string name_;
  std::unique_ptr<std::FILE, Close> file_;
};

} // namespace ppl::detail
