#pragma once

#include "ppl/Data/Names.h"
#include "ppl/Inference/Draws.h"
#include "ppl/Inference/Progress.h"
#include "ppl/JIT/Model.h"

#include <stop_token>

namespace ppl {

struct PredictOptions {
  /// The number of draws from the prior. With posterior draws there is one for each of those.
  Integer<int64_t> draws = 1000;
  /// Adds, for each observed site "y", a site "y_log_lik": the log density of each of its observed
  /// elements, unscaled, and 0 where it is masked. Every latent must then be among the draws, or be
  /// named in `resample`.
  bool logLikelihood = false;
  /// Called after each batch of draws, on the caller's thread.
  ProgressCallback progress = {};
  /// Latents to draw from their priors although there are draws of them, as for new groups.
  Names resample = {};
  /// Fixes the draws.
  Integer<uint64_t> seed = 0;
  /// A stop keeps the draws that are finished.
  std::stop_token stopToken = {};
  /// 0 for as many as there are cores. The draws do not depend on it.
  Integer<int> threads = 0;
};

/// Posterior predictive draws: the compiled model runs once for each draw, with the latents at that
/// draw's values. Its observed sites are drawn in place of being observed, and so are latents that
/// the draws lack. The result has those and the deterministic sites, in the chains of `draws`.
///
/// As in CompiledModel::bind(), tensors that the model holds are replaced by the entries of `data`,
/// unless that is empty. It may lack the values of a condition. Params are those of
/// ParamStore::current().
Draws predict(const Model &model, const Draws &draws, const Data &data = {},
              const PredictOptions &options = {});

/// Prior predictive draws of every site, as one chain.
Draws predict(const Model &model, const Data &data = {}, const PredictOptions &options = {});

} // namespace ppl
