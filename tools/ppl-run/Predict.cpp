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
    draws = posterior ? ppl::predict(inputs.program, *posterior, inputs.data, settings)
                      : ppl::predict(inputs.program, inputs.data, settings);
  }
  output.save(draws);
  output.show(draws,
              (posterior ? "Predictions of " : "Prior predictions of ") + inputs.outline.name);
}

} // namespace ppl::run
