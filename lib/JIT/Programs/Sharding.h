#pragma once

// A program, split at a plate. See --ppl-shard.

#include "Model/RowLayout.h"
#include "ppl/JIT/Program.h"
#include "ppl/Tensor/External.h"

namespace ppl::detail {

/// In all of these, `sample` gives the ranks of the entries for which the program states none.
RowEntries rowEntriesOf(const Program &program, const std::string &plate, const Data &sample = {});

struct RowsPart {
  static RowsPart of(const Program &program, const std::string &plate, const Data &sample);

  Program program;
  RowLayout layout;
};

/// The whole model, in which `scoreRows` gives the log density of all rows. It takes a zero and
/// then all the shared values, in order.
Program withRowsElsewhere(const Program &program, const std::string &plate, const Data &sample,
                          const ExternalFunction &scoreRows);

} // namespace ppl::detail
