#pragma once

#include "ppl/Data/Data.h"

namespace ppl::test {

/// A random valid model of a table of rows: latents on many supports, in plates and scans, feed
/// likelihoods with masks, scales and enumerated sites. Its axes are of any length from 1 to long.
struct RandomModel {
  void operator()(const Data &data) const;

  /// Data for the model. Variants 0 and 1 have the same shapes, and later ones have other lengths.
  Data data(uint64_t variant) const;
  /// The same model with its discrete sites summed out in tensor operations, which runs eagerly.
  RandomModel byHand() const { return {seed, false}; }

  uint64_t seed;
  bool enumerates = true;
};

} // namespace ppl::test
