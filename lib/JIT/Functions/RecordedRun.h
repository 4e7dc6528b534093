#pragma once

#include "JIT/Entries.h"

namespace ppl::detail {

/// While alive, this thread runs a random function for compilation, under a recording of its own.
class RecordedRun {
public:
  RecordedRun(const Data &data, Recording::Captured captured, Recording::NewData *newData)
      : recording(entriesOf(data), captured), input(inputFor(recording, data)) {
    recording.newData = newData;
  }

  Recording recording;
  /// What the function is to be called with.
  Data input;
};

} // namespace ppl::detail
