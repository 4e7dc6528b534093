#pragma once

// Whether new data has the rows of a fit, by what the fit's record keeps of them.

#include "Algorithms/Prediction/NewRows.h"

namespace ppl::detail {

/// The position in a fit of a group, a row or a step that it did not have.
constexpr int64_t newPlace = -1;

/// Whether an entry begins as the fit's did, and goes on along some of its axes at most. With
/// `fills`, it may have values where the fit's had gaps.
bool beginsAsFitted(const FitFacts::Entry &fitted, const Data &data, bool fills);

/// What the entries that had one size in the fit show of those rows. Each is empty if the new data
/// has no such entry.
struct RowEvidence {
  /// With `firstOnly`, an entry speaks only for its first axis, and only if the others are as they
  /// were: a panel with other periods has the same units, whatever its numbers.
  RowEvidence(const NewRows &rows, int64_t size, bool firstOnly);

  std::optional<bool> sameObservations;
  std::optional<bool> sameCovariates;
};

/// The position in the fit of each of `now` rows. Nothing unless the fit's table named each of its
/// `fitted` rows, and the new one has that column.
std::optional<std::vector<int64_t>> placesByName(const NewRows &rows, int64_t fitted, int64_t now);

/// Whether the data is, in all that the fit observed, what the fit had. So it is with no record.
bool hasFittedObservations(const NewRows &rows);

} // namespace ppl::detail
