#pragma once

// Writing files. Each failure is an ErrorKind::BadOutput that names the file and the cause.

#include <filesystem>
#include <string_view>

namespace ppl::detail {

/// The file must not exist.
void createFile(const std::filesystem::path &path, std::string_view text);
void appendToFile(const std::filesystem::path &path, std::string_view text);
/// Waits until the file is on the disk.
void syncFile(const std::filesystem::path &path);
void renameFile(const std::filesystem::path &from, const std::filesystem::path &to);
/// The file need not exist.
void removeFile(const std::filesystem::path &path);
/// Writes a file whole, or leaves it as it was.
void replaceFile(const std::filesystem::path &path, std::string_view text);

/// Checks that a file can be written, and that there is none yet unless `overwrite` is set.
void requireWritable(const std::filesystem::path &path, bool overwrite);
/// Makes a folder if there is none, and checks that files can be made in it.
void prepareFolder(const std::filesystem::path &folder);
/// Throws the error for output that is in the way.
[[noreturn]] void refuseToOverwrite(const std::filesystem::path &path);

} // namespace ppl::detail
