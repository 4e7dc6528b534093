#include "Data/OutputFile.h"

#include "ppl/Tensor/Error.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <unistd.h>

namespace ppl::detail {

namespace fs = std::filesystem;

namespace {

void check(const std::error_code &code, const fs::path &path) {
  if (code)
    throw Error(ErrorKind::BadOutput,
                fmt::format("cannot write {}: {}", path.string(), code.message()));
}

std::error_code lastError() { return {errno, std::generic_category()}; }

std::error_code writeFile(const fs::path &path, int flags, std::string_view text, bool sync) {
  const int file = open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, 0666);
  if (file < 0)
    return lastError();
  std::error_code code;
  while (!text.empty() && !code) {
    if (const ssize_t written = write(file, text.data(), text.size()); written >= 0)
      text.remove_prefix(written);
    else if (errno != EINTR)
      code = lastError();
  }
  if (sync && !code && fsync(file) != 0)
    code = lastError();
  // Some file systems report a full disk only when the file is closed.
  if (close(file) != 0 && !code)
    code = lastError();
  return code;
}

/// A device or a pipe, which takes text but cannot be replaced.
bool isStream(const fs::path &path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

/// The file that a path names after links are followed, and the temporary file to write first.
std::pair<fs::path, fs::path> targetAndDraft(const fs::path &path) {
  std::error_code code;
  const fs::path target = fs::weakly_canonical(path, code);
  check(code, path);
  return {target, fmt::format("{}.{}.partial", target.string(), gettid())};
}

} // namespace

void createFile(const fs::path &path, std::string_view text) {
  check(writeFile(path, O_CREAT | O_EXCL, text, false), path);
}

void appendToFile(const fs::path &path, std::string_view text) {
  check(writeFile(path, O_APPEND, text, false), path);
}

uintmax_t fileSize(const fs::path &path) {
  std::error_code code;
  const uintmax_t bytes = fs::file_size(path, code);
  check(code, path);
  return bytes;
}

void truncateFile(const fs::path &path, uintmax_t bytes) {
  std::error_code code;
  fs::resize_file(path, bytes, code);
  check(code, path);
}

void syncFile(const fs::path &path) { check(writeFile(path, 0, "", true), path); }

void renameFile(const fs::path &from, const fs::path &to) {
  std::error_code code;
  fs::rename(from, to, code);
  check(code, to);
}

void removeFile(const fs::path &path) {
  std::error_code code;
  fs::remove(path, code);
  check(code, path);
}

void replaceFile(const fs::path &path, std::string_view text) {
  if (isStream(path))
    return appendToFile(path, text);
  const auto [target, draft] = targetAndDraft(path);
  std::error_code code = writeFile(draft, O_CREAT | O_TRUNC, text, true);
  if (!code)
    fs::rename(draft, target, code);
  if (code)
    unlink(draft.c_str());
  check(code, path);
}

void requireWritable(const fs::path &path, bool overwrite) {
  if (isStream(path))
    return;
  std::error_code ignored;
  if (fs::is_directory(path, ignored))
    check(std::make_error_code(std::errc::is_a_directory), path);
  if (!overwrite && fs::exists(path, ignored))
    refuseToOverwrite(path);
  // Only creating a file reveals a name that is too long, or a link into an unwritable folder.
  const fs::path draft = targetAndDraft(path).second;
  check(writeFile(draft, O_CREAT, "", false), path);
  unlink(draft.c_str());
}

void requireNotInputs(std::span<const fs::path> outputs, std::span<const fs::path> inputs) {
  std::error_code ignored;
  for (const fs::path &output : outputs) {
    const fs::path written = output == "-" ? "/dev/stdout" : output;
    if (!fs::is_regular_file(written, ignored))
      continue;
    for (const fs::path &input : inputs)
      if (fs::equivalent(written, input == "-" ? "/dev/stdin" : input, ignored))
        throw Error(ErrorKind::BadOutput,
                    fmt::format("{} would replace {}, which the command reads; write to another "
                                "place",
                                output == "-" ? "the output" : "writing " + output.string(),
                                input == "-" ? "the standard input" : input.string()));
  }
}

void prepareFolder(const fs::path &folder) {
  std::error_code code;
  fs::create_directories(folder, code);
  check(code, folder);
  if (access(folder.c_str(), R_OK | W_OK | X_OK) != 0)
    check(lastError(), folder);
}

void refuseToOverwrite(const fs::path &path) {
  throw Error(ErrorKind::BadOutput,
              fmt::format("{} is there from an earlier run; write to another place, or replace it "
                          "with --overwrite (in C++, {{.overwrite = true}})",
                          path.string()));
}

} // namespace ppl::detail
