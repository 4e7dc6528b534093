#pragma once

// Writing files. Each failure is an ErrorKind::BadOutput that names the file and the cause.

#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>

namespace ppl::detail {

/// The file must not exist.
void createFile(const std::filesystem::path &path, std::string_view text);
void appendToFile(const std::filesystem::path &path, std::string_view text);
uintmax_t fileSize(const std::filesystem::path &path);
void truncateFile(const std::filesystem::path &path, uintmax_t bytes);
/// Waits until the file is on the disk.
void syncFile(const std::filesystem::path &path);
void renameFile(const std::filesystem::path &from, const std::filesystem::path &to);
/// The file need not exist.
void removeFile(const std::filesystem::path &path);
/// Writes a file whole, or leaves it as it was.
void replaceFile(const std::filesystem::path &path, std::string_view text);

/// Checks that a file can be written, and that there is none yet unless `overwrite` is set.
void requireWritable(const std::filesystem::path &path, bool overwrite);
/// Throws if a file that a command would write or remove is one that it reads, under any name or
/// link. "-" stands for standard input among the inputs, and for standard output among the outputs.
void requireNotInputs(std::span<const std::filesystem::path> outputs,
                      std::span<const std::filesystem::path> inputs);
/// Makes a folder if there is none, and checks that files can be made in it.
void prepareFolder(const std::filesystem::path &folder);
/// Throws the error for output that is in the way.
[[noreturn]] void refuseToOverwrite(const std::filesystem::path &path);

} // namespace ppl::detail
