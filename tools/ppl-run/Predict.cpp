#include "ppl/Algorithms/Predict.h"
#include "Commands.h"
#include "Interrupt.h"
#include "ProgressBars.h"

namespace ppl::run {

void predict(const Inputs &inputs, const Draws *posterior, const RunOptions &run,
             const PredictiveOptions &options, Output &output) {
  Interrupt interrupt;
  Draws draws;
  {
    ProgressBars bar("predict", 1);
    auto progress = [&](const Progress &now) {
      interrupt.listen();
      bar.update(0, {now.done, now.total, "draws"});
    };
    const PredictOptions settings{.draws = run.draws,
                                  .logLikelihood = options.logLikelihood,
                                  .progress = progress,
                                  .resample = options.resample,
                                  .sameRows = options.sameRows,
                                  .seed = run.seed,
                                  .stopToken = interrupt.token(),
                                  .strict = inputs.strict,
                                  .threads = run.threads};
    draws = inputs.host->predict(inputs, posterior, settings, options.joins);
  }
  // Another process has this one's rows, or it had none.
  if (draws.chains().empty())
    return;
  output.save(draws);
  output.show(draws,
              (posterior ? "Predictions of " : "Prior predictions of ") + inputs.outline.name);
}

} // namespace ppl::run
