#include "Commands.h"
#include "Interrupt.h"
#include "ProgressBars.h"
#include "Start.h"
#include "ppl/JIT/CompiledModel.h"

namespace ppl::run {

namespace {

Draws runChains(const CompiledModel &model, NutsOptions options) {
  ProgressBars bars("chain", options.chains);
  options.progress = [&](const Progress &progress) {
    bars.update(progress.chain, {progress.done, progress.total,
                                 progress.phase == Progress::Phase::Warmup ? "warm-up" : "sampling",
                                 progress.divergences});
  };
  return nuts(model, options);
}

} // namespace

void sample(const Inputs &inputs, const RunOptions &run, const SampleOptions &options,
            Output &output) {
  Interrupt interrupt;
  NutsOptions nuts = options.nuts;
  nuts.draws = run.draws;
  nuts.init = parseInit(run.init);
  nuts.metric = options.metric == "dense" ? Metric::Dense : Metric::Diagonal;
  nuts.seed = run.seed;
  nuts.stopToken = interrupt.token();
  nuts.threads = run.threads;
  nuts.sink = output.sink(nuts);

  const CompiledModel model = compile(inputs.program, inputs.data);
  const AxisLabels labels = model.labels();
  interrupt.listen();
  const Draws draws = runChains(model, nuts);
  output.save(draws);
  output.show(draws, "Posterior of " + inputs.outline.name);
}

} // namespace ppl::run
