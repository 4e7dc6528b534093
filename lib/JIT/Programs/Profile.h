#pragma once

#include "ppl/JIT/Program.h"

namespace ppl::detail {

/// What the compiler makes of a program for some data. The work of one gradient is counted from the
/// planned loops, so it needs no clock. A loop that may end early counts in full.
struct Profile {
  struct Line {
    Location location;
    /// Of the instructions.
    double share = 0;
  };

  /// For the named x86-64 processor, or else for this one.
  static Profile of(const Program &program, const Data &data, const std::string &processor = {});

  /// An estimate. That of a call of a kernel follows from its sizes alone.
  double instructions = 0;
  /// The bytes that are read from and written to arrays too large to stay near the processor.
  double traffic = 0;
  /// The bytes of the prepared data and of the scratch space.
  double memory = 0;
  /// The largest first.
  std::vector<Line> lines;
  /// Those of the data, in words.
  std::vector<std::string> rewrites;
};

class Session;

/// Profile::instructions for a module at Stage::Loops, with vectors of some width.
double countInstructions(Session &session, int width);

} // namespace ppl::detail
