#pragma once

// Finds which elements of a model's latents are tied together, and so the forms of their blocks.

#include "Dialect/PPL/Transforms/Coordinates/Block.h"
#include "Dialect/PPL/Transforms/Rows/Evidence.h"

namespace ppl::ir {

class Structure {
public:
  Structure(const Joint &joint, Evidence &evidence) : joint_(joint), evidence_(evidence) {}

  /// A block for each latent that has a standard form, or for each set of them that make one
  /// series. Its form is what its priors call for.
  std::vector<Block> blocks() const;
  /// The other latents that the priors of a block read.
  LatentSet parentsOf(const Block &block) const;
  /// Whether it is proved that no term of the evidence ties elements of two groups, or any two.
  bool keepsGroupsApart(const Block &block) const;
  bool keepsElementsApart(const Block &block) const;
  /// Widens a band to hold its evidence too. Returns false if no narrow band does.
  bool widenForEvidence(Block &block) const;
  /// One group of all elements of blocks whose priors are independent.
  Block joinDensely(const std::vector<Block> &blocks) const;

private:
  const StandardForm *formOf(size_t latent) const;
  Block blockOf(std::vector<size_t> latents) const;
  Block withTies(const Block &block) const;
  std::vector<size_t> seriesOf(size_t latent) const;
  std::optional<Block> asBand(const std::vector<size_t> &latents) const;
  std::optional<int64_t> bandWidth(const Block &block, const std::vector<size_t> &terms) const;
  std::optional<int64_t> spread(const Block &block, const std::vector<size_t> &terms,
                                const Tensor &labels) const;

  const Joint &joint_;
  Evidence &evidence_;
};

} // namespace ppl::ir
