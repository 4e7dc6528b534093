#pragma once

// Leave-one-out from a model: which terms of its likelihood make up one observation.

#include "ppl/Algorithms/Predict.h"

namespace ppl::detail {

/// The sites that score the same rows.
struct ObservedRows {
  /// The positions of the observations in row-major order, and their terms as [chain, draw,
  /// observation]. A row that is masked or missing scores zero in every draw, and is none.
  std::pair<std::vector<int64_t>, Tensor> scored() const;
  /// That of the terms of one draw.
  Shape rowShape() const { return terms.shape().last(terms.rank() - 2); }

  /// The first of them.
  std::string site;
  /// The sum of their log likelihoods, as [chain, draw, ...].
  Tensor terms;
  /// What they observe, unless that depends on latents.
  std::vector<double> numbers = {};
  bool hasNumbers = true;
};

std::vector<ObservedRows> observedRows(const Model &model, const Draws &draws, const Data &data,
                                       const LooOptions &options);

/// For the observation at a position among rows of this shape.
std::string nameOfObservation(const std::string &site, const Shape &rows, int64_t position);

/// See Loo::observations. It is the same for any two models that observe the same numbers, in
/// whatever sites.
std::string digestOfObservations(const std::vector<ObservedRows> &groups);

/// Throws if there are none to leave out.
void requireObservations(size_t count);

} // namespace ppl::detail
