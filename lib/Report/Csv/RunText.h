#pragma once

// What resume() needs, as comments of a Stan CSV file. docs/reports.md describes them.

#include "Inference/Runs/RunSettings.h"

#include <map>

namespace ppl::detail {

std::string runComments(const RunSettings &run);
std::string bookmarkComment(int chain, const Bookmark &bookmark);

/// Gathers what those two have written.
class RunReader {
public:
  /// Ignores other keys. Damage is an Error.
  void read(std::string_view key, std::span<const std::string_view> words);

  /// Null until the last of its comments has been read.
  std::shared_ptr<const RunSettings> run;
  /// By chain.
  std::map<int, Bookmark> bookmarks;

private:
  RunSettings pending_;
};

} // namespace ppl::detail
