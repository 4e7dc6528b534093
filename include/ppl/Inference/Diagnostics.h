#pragma once

// Whether draws can be trusted. The estimators are those of Vehtari, Gelman, Simpson, Carpenter and
// Bürkner (2021), and agree with ArviZ's.

#include "ppl/Inference/Draws.h"

namespace ppl {

// Each of these takes [chain, draw, ...], such as `draws["mu"]`, and gives a real for each element
// of one draw. It is NaN for an element that has a NaN, and for chains of fewer than 4 draws.

/// The larger of the rank-normalised split R-hats of the draws and of their distances from the
/// median. Above 1.01, the chains disagree. It is NaN for a constant, and for a single chain.
Tensor rHat(const Tensor &draws);
/// How many independent draws would locate the centre of the distribution as well.
Tensor essBulk(const Tensor &draws);
/// The same for the worse of the 5% and 95% quantiles.
Tensor essTail(const Tensor &draws);
/// The Monte Carlo standard errors of the mean and of the standard deviation.
Tensor mcseMean(const Tensor &draws);
Tensor mcseSd(const Tensor &draws);

/// The results of the five functions above.
struct Diagnostics {
  Tensor essBulk;
  Tensor essTail;
  Tensor mcseMean;
  Tensor mcseSd;
  Tensor rHat;
};
/// Computes all five, in less time than they take apart.
Diagnostics diagnose(const Tensor &draws);

/// The energy Bayesian fraction of missing information of each chain, from `draws["energy__"]`.
/// Below 0.3, a chain explores the tails poorly.
Tensor eBfmi(const Tensor &energy);

/// The draws, in all chains, whose trajectory diverged. 0 if they do not come from NUTS.
int64_t countDivergences(const Draws &draws);
/// The draws whose trajectory reached the maximum tree depth. 0 if they do not come from NUTS.
int64_t countSaturatedTrees(const Draws &draws);

} // namespace ppl
