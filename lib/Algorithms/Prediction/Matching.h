#pragma once

// Which elements of each latent site a fit speaks for.

#include "Algorithms/Prediction/FittedRows.h"
#include "JIT/Survey/AxisClasses.h"
#include "ppl/Algorithms/Predict.h"

namespace ppl::detail {

struct Match {
  enum class Source : uint8_t {
    /// The draws lack the site, or it is to be resampled.
    Prior,
    Draws,
    /// It is enumerated, and follows from the draw and the observed values.
    Inferred,
  };

  /// Whether the source gives every element.
  bool isWhole() const { return isWholeBefore(INT64_MAX); }
  /// The same for the positions before `end` along the first axis.
  bool isWholeBefore(int64_t end) const;
  /// Of a site in a scan whose source is not the prior: the first step that the source lacks, or
  /// else the number of steps.
  int64_t firstNewStep() const;

  Source source = Source::Prior;
  /// The shape of one draw for the new data.
  std::vector<int64_t> shape;
  /// For each position along each axis, the position in the source. That of a new group, row or
  /// step is newPlace, and it comes from the prior.
  std::vector<std::vector<int64_t>> places;
  /// Whether it is summed out of the log likelihood.
  bool isSummed = false;
  /// Whether the fit knows nothing of it, and the user has not said to draw it.
  bool isLacking = false;
};

using Matches = std::map<std::string, Match>;

/// A match for each latent site of the survey. Throws where no match would be right.
Matches matchSites(const Survey &survey, const AxisClasses &axes, const Draws &draws,
                   const NewRows &rows, const PredictOptions &options);

/// Empty if there is none, as in a prediction from the prior.
inline Data firstDraw(const Draws &draws) { return draws.size() > 0 ? draws.draw(0) : Data(); }
/// Those of every axis that has any.
AxisLabels labelsOf(const Draws &draws);

/// The site that holds the missing values of an observed one.
inline std::string imputedName(const std::string &observed) { return observed + "_unobserved"; }

} // namespace ppl::detail
