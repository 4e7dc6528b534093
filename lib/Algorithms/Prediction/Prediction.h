#pragma once

#include "Algorithms/Prediction/Predictor.h"
#include "ppl/Algorithms/Predict.h"

namespace ppl::detail {

/// A model, draws and new data that have been matched to each other. All that can be refused
/// before anything is drawn, the constructor refuses. The arguments must outlive this.
class Prediction {
public:
  /// With no draws, it is from the prior.
  Prediction(const Model &model, const Draws &draws, const Data &data,
             const PredictOptions &options);

  const Survey &survey() const { return survey_; }
  const NewRows &rows() const { return *rows_; }

  /// What predict() gives.
  Draws replicates();
  /// The log likelihoods alone, with the finest terms that the model has.
  Draws logLikelihoods();

private:
  Draws run(const PredictionPlan &plan) const;

  const Model &model_;
  const Draws &draws_;
  const PredictOptions &options_;
  std::unique_ptr<NewRows> rows_;
  Survey survey_;
  AxisLabels labels_;
  Matches matches_;
  History history_;
};

} // namespace ppl::detail
