#pragma once

#include "ppl/Data/Names.h"
#include "ppl/Inference/Draws.h"
#include "ppl/Inference/Loo.h"
#include "ppl/Inference/Optimize.h"
#include "ppl/Inference/Progress.h"
#include "ppl/JIT/CompiledModel.h"

#include <stop_token>

namespace ppl {

struct PredictOptions {
  /// The number of draws from the prior. With posterior draws there is one for each of those.
  Integer<int64_t> draws = 1000;
  /// Adds a site "y_log_lik" for each observed site or factor "y": the log density of each of its
  /// elements, unscaled, and 0 where it is masked or missing. Sites that are enumerated for each
  /// row are summed out of it.
  bool logLikelihood = false;
  /// Called after each batch of draws, on the caller's thread.
  ProgressCallback progress = {};
  /// Latents to draw from their priors although there are draws of them.
  Names resample = {};
  /// States that the data begins with the rows or the series of the fit, whatever numbers it has in
  /// them, so that their latents keep their posterior.
  bool sameRows = false;
  /// Fixes the draws.
  Integer<uint64_t> seed = 0;
  /// A stop keeps the draws that are finished.
  std::stop_token stopToken = {};
  /// See CompileOptions.
  bool strict = true;
  /// 0 for as many as there are cores. The draws do not depend on it.
  Integer<int> threads = 0;
};

/// Posterior predictive draws: the compiled model runs once for each draw, on every row of `data`.
/// The result has the chains of `draws`. It holds a replicate of each observed site, the
/// deterministic sites, and each latent that is not wholly among the draws.
///
/// Groups are matched by label. Those that the fit had keep their posterior, and new groups and new
/// rows come from the prior. An observed site passes its given value on to the rest of the model,
/// and its replicate where the data lacks the value or has NaN. Params and statistics of the rows
/// are those of the fit. See docs/prediction.md.
Draws predict(const Model &model, const Draws &draws, const Data &data = {},
              const PredictOptions &options = {});

/// Prior predictive draws of every site, as one chain. Observed sites pass on their replicates.
Draws predict(const Model &model, const Data &data = {}, const PredictOptions &options = {});

/// A mode as one draw, to predict from or to save. It has the labels and the record of the fit, and
/// the most probable values of the enumerated sites that all rows share.
Draws asDraws(const CompiledModel &model, const Optimum &mode);

/// Leave-one-out cross-validation of a fit on its own data. An observation is a row: the terms that
/// share its plates and scans are added, and a row that is masked or missing is left out. So is a
/// factor that reads no measurement, which is taken for a prior. By default `options.reff` is that
/// of the draws, as in ArviZ.
Loo loo(const Model &model, const Draws &draws, const Data &data, const LooOptions &options = {});

} // namespace ppl
