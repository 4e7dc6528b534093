#include "Algorithms/Prediction/Prediction.h"
#include "Inference/Options.h"
#include "ppl/Tensor/Shaping.h"

namespace ppl {

using namespace detail;

Draws predict(const Model &model, const Draws &draws, const Data &data,
              const PredictOptions &options) {
  if (draws.size() == 0)
    throw Error(ErrorKind::BadUsage, "there are no draws to predict from");
  return Prediction(model, draws, data, options).replicates();
}

Draws predict(const Model &model, const Data &data, const PredictOptions &options) {
  requireOption(options.draws >= 1, "draws", options.draws, "at least 1");
  return Prediction(model, Draws(), data, options).replicates();
}

Draws asDraws(const CompiledModel &model, const Optimum &mode) {
  if (!mode.converged())
    throw Error(ErrorKind::BadUsage, "there is no mode to predict from: " + mode.message());
  const FitRecord record = model.record();
  Data values = mode.values;
  if (const Names shared = record.sharedSites(); !shared.empty()) {
    const Data likeliest = model.inferDiscrete(mode.point, {.temperature = 0});
    for (const std::string &site : shared)
      values.set(site, likeliest.given(site));
  }
  Data draw;
  for (const std::string &site : values.keys())
    draw.set(site, unsqueeze(values.given(site), 0));
  return Draws(draw).setLabels(model.labels()).setRecord(record);
}

} // namespace ppl
