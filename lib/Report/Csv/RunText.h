#pragma once

// What resume() needs, as comments of a Stan CSV file. docs/reports.md describes them.

#include "Inference/Runs/RunSettings.h"

#include <map>

namespace ppl::detail {

std::string runComments(const RunSettings &run);
std::string bookmarkComment(int chain, const Bookmark &bookmark);
/// All of an adaptation but its step size and its inverse metric, which Stan's comments hold.
std::string tuningComment(const Adaptation &adaptation);

/// Reads back the comments that the functions above write.
class RunReader {
public:
  /// Reads one comment, ignoring keys that are not its own. Throws if the comment is damaged.
  void read(std::string_view key, std::span<const std::string_view> words);

  /// The run's settings, or null until the last of their comments has been read.
  std::shared_ptr<const RunSettings> run;
  /// The bookmarks, by the number of the chain.
  std::map<int, Bookmark> bookmarks;
  Adaptation tuning;

private:
  RunSettings pending_;
};

} // namespace ppl::detail
