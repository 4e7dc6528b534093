#pragma once

// Each rank predicts its own rows, with the model as it was written.

#include "Mpi/Shard.h"
#include "ppl/Algorithms/Predict.h"

namespace ppl::detail {

/// The axis of one draw of a site, or of its log likelihood, along which its rows lie.
std::optional<int64_t> rowAxisOf(const Shard &shard, const std::string &name);

// The rest are collective.

/// The fit as one rank needs it, with only that rank's part of each site that has rows.
Draws fitForShard(const Shard &shard, const Draws &draws, const Names &resample);

/// With no draws, from the prior. A rank without rows gets no chains. What has no rows is drawn
/// once, and all ranks' rows follow from it.
Draws predictShard(const Shard &shard, const Draws &draws, PredictOptions options);

/// The predictions of all ranks as one, on the first.
Draws joinPredictions(const Shard &shard, const Draws &own);

} // namespace ppl::detail
