#pragma once

#include "ppl/JIT/Program.h"

namespace ppl::detail {

/// What the compiler makes of a program for some data.
struct Profile {
  struct Line {
    Location location;
    /// Of the instructions that one gradient runs. It is an estimate.
    double share = 0;
  };

  static Profile of(const Program &program, const Data &data);

  /// The largest first.
  std::vector<Line> lines;
  /// Those of the data, in words.
  std::vector<std::string> rewrites;
};

} // namespace ppl::detail
