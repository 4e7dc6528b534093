#pragma once

// No command may write over what it reads, nor one of its outputs over another.

#include "Output.h"

namespace ppl::run {

/// All that a command line names. Words that are no files, such as `--init prior`, do no harm.
struct NamedFiles {
  const InputOptions &model;
  /// Further files that are read.
  std::vector<std::string> files;
  /// Draws that are read, as folders or as files.
  std::vector<std::string> draws;
  const OutputOptions &output;
  /// Further files that are written.
  std::vector<std::string> written;
};

/// Throws a UsageError if there is a clash. It changes nothing on the disk.
void refuseClashes(const NamedFiles &named);

} // namespace ppl::run
