#include "ppl/Inference/Optimize.h"
#include "Commands.h"
#include "Data/JsonWriter.h"
#include "Interrupt.h"
#include "Start.h"
#include "ppl/Algorithms/Predict.h"

#include <fmt/format.h>

#include <iostream>

namespace ppl::run {

void optimize(const Inputs &inputs, const RunOptions &run, const ModeOptions &options,
              Output &output) {
  const Init init = parseInit(run.init);
  const CompiledModel model = inputs.compile({.jacobian = options.jacobian || options.laplace});
  const std::unique_ptr<Density> density = inputs.host->density(model);
  Interrupt interrupt;
  interrupt.listen();
  const Optimum mode = ppl::optimize(*density, {.init = init,
                                                .maxIterations = options.maxIterations,
                                                .seed = run.seed,
                                                .stopToken = interrupt.token()});
  // A point that is no mode goes by another key, so that no script takes it for one.
  if (!options.laplace || !mode.converged())
    std::cout << fmt::format(
        "{{\"converged\": {}, \"iterations\": {}, \"log_density\": {}, \"values\": {}{}}}\n",
        mode.converged(), mode.iterations, detail::jsonNumber(mode.logDensity),
        mode.converged() ? "" : "null, \"best_values\": ", mode.bestValues.toJson());
  if (mode.status == Optimum::Status::Stopped)
    return warn(mode.message());
  if (!mode.converged())
    throw std::runtime_error(mode.message());
  if (!options.laplace)
    return output.save(inputs.host->described(asDraws(model, mode)));

  const LaplaceApproximation normal =
      laplace(*density, mode, {.draws = run.draws, .seed = run.seed});
  const Draws &draws = normal.draws;
  output.save(draws);
  std::cout << fmt::format("log evidence {:.2f}\n", normal.logEvidence);
  output.show(draws, "Laplace approximation of " + inputs.outline.name);
}

} // namespace ppl::run
