#pragma once

#include "Algorithms/Prediction/History.h"
#include "JIT/Functions/Procedure.h"

namespace ppl::detail {

/// What every draw of one prediction shares.
struct PredictionPlan {
  const Model &model;
  /// With no draws, the prediction is from the prior.
  const Draws &draws;
  NewRows &rows;
  const Matches &matches;
  const History &history;
  /// What to give.
  bool replicates = true;
  bool logLikelihood = false;
  /// Whether a site that is one event of independent elements has a term for each.
  bool splitsEvents = false;
};

/// The body of the Procedure that predicts from one draw. Each site of the draws that it needs
/// becomes an argument.
Data predictOnce(const PredictionPlan &plan, const Data &data, Procedure::Context &context);

inline std::string logLikelihoodName(const std::string &site) { return site + "_log_lik"; }

} // namespace ppl::detail
