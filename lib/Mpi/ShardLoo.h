#pragma once

#include "Mpi/Shard.h"
#include "ppl/Inference/Loo.h"

namespace ppl::detail {

/// Each rank scores its own rows, and the first gets what loo() gives for all. It is collective.
Loo looOfShards(const Shard &shard, const Draws &draws, LooOptions options);

} // namespace ppl::detail
