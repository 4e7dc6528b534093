#pragma once

#include <filesystem>
#include <span>
#include <string>

namespace ppl::detail {

/// Makes exported libraries, with the system's C++ compiler and the archive of lib/Runtime.
class Linker {
public:
  /// Throws if either is missing.
  Linker();

  /// The bytes of a shared library that holds these object files, and shows only BridgeStan's
  /// names.
  std::string link(std::span<const std::string> objects) const;

private:
  std::string compiler_;
  std::filesystem::path runtime_;
};

} // namespace ppl::detail
