#include "Commands.h"
#include "Interrupt.h"
#include "Start.h"

#include <fmt/format.h>

#include <iostream>

namespace ppl::run {

void pathfinder(const Inputs &inputs, const RunOptions &run, PathfinderOptions options,
                Output &output) {
  options.draws = run.draws;
  options.init = parseInit(run.init);
  options.seed = run.seed;
  options.threads = run.threads;
  const std::unique_ptr<Density> model = inputs.host->density(inputs.compile());
  Interrupt interrupt;
  options.stopToken = interrupt.token();
  interrupt.listen();
  const PathfinderResult result = ppl::pathfinder(*model, options);
  if (result.draws.size() == 0)
    return warn("stopped before any path had an approximation");
  output.save(result.draws);
  std::cout << fmt::format("log evidence {:.2f}, Pareto k {:.2f}\n", result.logEvidence,
                           result.paretoK);
  output.show(result.draws, "Pathfinder's approximation of " + inputs.outline.name);
  if (!result.reliable())
    warn("Pareto k is not below 0.7, so the draws may be far from the posterior; use sample");
}

} // namespace ppl::run
