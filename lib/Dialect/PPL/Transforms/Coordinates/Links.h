#pragma once

// What a chart follows beside its prior. These only choose: a poor answer costs speed, and nothing
// else.

#include "Dialect/PPL/Transforms/Coordinates/Block.h"

namespace ppl::ir {

/// Follows a latent of a block into its evidence, for as long as it has one use that is a sum or a
/// product. The link reads no latent of `barred`. An intercept can be offset by only one latent, so
/// it takes none of `claimed`, and adds its own.
Link findLink(const Joint &joint, const Block &block, size_t latent, const LatentSet &barred,
              LatentSet &claimed);

/// A scale as the product of one number, which holds its scalar latents, and the rest.
struct ScaleFactors {
  explicit ScaleFactors(const Tensor &scale);

  Tensor shared = 1.0, rest = 1.0;
};

/// The scalar that is a factor of the scale of every term of a block's evidence, or else 1.
Tensor findNoise(const Joint &joint, const Block &block, const LatentSet &barred);

} // namespace ppl::ir
