#pragma once

#include "Algorithms/Prediction/NewRows.h"

namespace ppl::detail {

/// Surveys a run of a model in which no latent has numbers and no plate takes a subsample. Params
/// take the values of `params`, or else those of the current store. With `strict`, it makes the
/// checks of CompileOptions::strict.
///
/// A key that the data lacks is an ErrorKind::MissingKey, unless the model only observes it.
Survey surveyModel(const Model &model, NewRows &rows, const Data &params, bool strict);

/// Whether an observed site has a value that says something of these rows. It has none if the data
/// lacks it, or if the model holds one of another shape, such as that of the fit.
bool isGiven(const Message &site, NewRows &rows);

/// The batch shape of a replicate of a site: that of its distribution, and of any value that fits.
Shape replicateShape(const Message &site);

} // namespace ppl::detail
