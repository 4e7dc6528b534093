#pragma once

#include "Dialect/PPL/Transforms/Coordinates/Block.h"
#include "Dialect/PPL/Transforms/Rows/Evidence.h"

namespace ppl::ir {

struct PlannerOptions {
  bool charts = true;
  bool integrate = true;
};

/// Chooses the latents that get new coordinates, and those that are integrated out. Each block
/// depends only on those before it.
std::vector<Block> planBlocks(const Joint &joint, Evidence &evidence, PlannerOptions options);

/// What is done with a block, in a sentence for the user.
std::string describeBlock(const Joint &joint, const Block &block);

} // namespace ppl::ir
