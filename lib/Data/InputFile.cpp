#include "Data/InputFile.h"

#include "ppl/Tensor/Error.h"

#include <fmt/core.h>

#include <cerrno>

namespace ppl::detail {

InputFile::InputFile(const std::filesystem::path &path)
    : name_(path.string()), file_(std::fopen(path.c_str(), "rb")) {
  check();
}

std::string_view InputFile::read(std::span<char> buffer) {
  size_t count = std::fread(buffer.data(), 1, buffer.size(), get());
  check();
  return {buffer.data(), count};
}

void InputFile::seek(size_t position) {
  if (std::fseek(get(), static_cast<long>(position), SEEK_SET) != 0)
    fail();
}

void InputFile::check() const {
  if (!file_ || std::ferror(get()))
    fail();
}

void InputFile::fail() const {
  std::string reason = std::generic_category().message(errno);
  throw Error(ErrorKind::BadData, fmt::format("cannot read '{}': {}", name_, reason));
}

} // namespace ppl::detail
