#pragma once

// A fit's record speaks of all rows, however they were shared out. So a fit that was made on some
// ranks serves any others, and one process too. Both functions are collective.

#include "Mpi/Shard.h"
#include "ppl/Model/Density.h"

namespace ppl::detail {

struct FitDescription {
  FitRecord record;
  AxisLabels labels;
};

/// What a fit in one process would have. With `strict`, it makes the checks of CompileOptions.
FitDescription describeFit(const Shard &shard, bool strict);

/// The record that the fit would have if it had seen only as many rows as this rank has now. An
/// entry has the digest of the rank's own if, on all ranks together, it is the fit's.
FitRecord recordForShard(const Shard &shard, const FitRecord &record);

} // namespace ppl::detail
