#include "Algorithms/Prediction/FittedRows.h"

#include "JIT/Survey/Record.h"
#include "ppl/Tensor/Shaping.h"

#include <algorithm>
#include <cmath>

namespace ppl::detail {

bool beginsAsFitted(const FitFacts::Entry &fitted, const Data &data, bool fills) {
  Tensor start = valueOf(data.given(fitted.key));
  if (start.rank() != std::ssize(fitted.shape))
    return false;
  for (int64_t axis = 0; axis < start.rank(); ++axis) {
    if (start.size(axis).peek() < fitted.shape[axis])
      return false;
    start = slice(start, axis, 0, fitted.shape[axis]);
  }
  if (fills && !fitted.gaps.empty()) {
    std::vector<double> numbers = start.toVector();
    for (int64_t gap : fitted.gaps)
      if (gap < std::ssize(numbers))
        numbers[gap] = NAN;
    start = tensor(numbers, start.shape());
  }
  return digestOf(start) == fitted.digest;
}

RowEvidence::RowEvidence(const NewRows &rows, int64_t size, bool firstOnly) {
  for (const FitFacts::Entry &entry : rows.fit().entries) {
    if (std::ranges::count(entry.shape, size) == 0 || !entry.groups.empty() ||
        !rows.data().contains(entry.key))
      continue;
    const std::vector<int64_t> now = rows.data().given(entry.key).shape().peek();
    if (firstOnly &&
        (entry.shape[0] != size || now.empty() ||
         !std::equal(now.begin() + 1, now.end(), entry.shape.begin() + 1, entry.shape.end())))
      continue;
    std::optional<bool> &same = entry.isObserved ? sameObservations : sameCovariates;
    same = same.value_or(true) && beginsAsFitted(entry, rows.data(), /*fills=*/true);
  }
}

std::optional<std::vector<int64_t>> placesByName(const NewRows &rows, int64_t fitted, int64_t now) {
  for (const auto &[key, names] : rows.fit().rowNames) {
    const std::vector<std::string> asked = labelsOfRows(rows.data(), key);
    if (std::ssize(names) != fitted || std::ssize(asked) != now)
      continue;
    std::unordered_map<std::string_view, int64_t> positions;
    for (int64_t i = 0; i < fitted; ++i)
      positions[names[i]] = i;
    std::vector<int64_t> places;
    for (const std::string &name : asked)
      places.push_back(positions.try_emplace(name, newPlace).first->second);
    return places;
  }
  return std::nullopt;
}

bool hasFittedObservations(const NewRows &rows) {
  return std::ranges::all_of(rows.fit().entries, [&](const FitFacts::Entry &entry) {
    return !entry.isObserved || !rows.data().contains(entry.key) ||
           digestOf(valueOf(rows.data().given(entry.key))) == entry.digest;
  });
}

} // namespace ppl::detail
