#include "Commands.h"
#include "Interrupt.h"
#include "ProgressBars.h"
#include "Start.h"
#include "ppl/Algorithms/Svi.h"
#include "ppl/JIT/AxisLabels.h"

#include <fmt/format.h>

#include <iostream>

namespace ppl::run {

namespace {

AutoGuide chooseGuide(const Model &model, const Data &data, const RunOptions &run,
                      const VariationalOptions &options) {
  AutoGuideOptions guide{.seed = run.seed};
  guide.init = parseInit(run.init, guide.init);
  if (options.rank > 0)
    guide.rank = options.rank;
  if (options.guide == "low-rank")
    return AutoLowRankMultivariateNormal(model, data, guide);
  if (guide.rank)
    throw UsageError("--rank needs --guide low-rank");
  if (options.guide == "multivariate-normal")
    return AutoMultivariateNormal(model, data, guide);
  if (options.guide == "delta")
    return AutoDelta(model, data, guide);
  return AutoNormal(model, data, guide);
}

void describeFit(const SviResult &result) {
  const std::string steps = detail::counted(result.losses.size(), "step");
  if (result.stopped)
    warn(fmt::format("stopped after {}; the draws are from the guide as it was then", steps));
  else
    std::cout << fmt::format("ELBO {:.2f} after {}, {}\n", -result.loss, steps,
                             result.converged ? "converged" : "not converged");
}

} // namespace

void variational(const Inputs &inputs, const RunOptions &run, const VariationalOptions &options,
                 Output &output) {
  // The strict checks need the sites as they were written, before any is summed out.
  lower(inputs.program, inputs.data, {.strict = inputs.strict});
  const Model model = inputs.program.run("--ppl-enumerate");
  const AutoGuide guide = chooseGuide(model, inputs.data, run, options);

  Interrupt interrupt;
  ParamStore params;
  SviResult result;
  {
    ProgressBars bar("fit", 1);
    auto progress = [&](const Progress &now) {
      interrupt.listen();
      bar.update(0, {now.done, now.total, "steps"});
    };
    result = svi(model, guide, inputs.data, params,
                 {.learningRate = options.learningRate,
                  .loss = traceElbo({.particles = options.particles, .strict = false}),
                  .progress = progress,
                  .seed = run.seed,
                  .steps = options.steps,
                  .stopToken = interrupt.token()});
    if (!result.stopped)
      bar.update(0, {std::ssize(result.losses), std::ssize(result.losses), "steps"});
  }
  // The draws are what a stopped fit has to show, so only a later signal stops them.
  const Draws made =
      drawFromGuide(inputs.program, guide, inputs.data, params,
                    {.draws = run.draws,
                     .seed = run.seed,
                     .stopToken = result.stopped ? std::stop_token() : interrupt.token()});
  const Draws draws = inputs.host->described(Draws(made.chains(), made.stopped() || result.stopped)
                                                 .setLabels(axisLabels(inputs.program, inputs.data))
                                                 .setRecord(made.record()));
  output.save(draws, &params);
  describeFit(result);
  output.show(draws, "Variational fit of " + inputs.outline.name, std::move(result.losses));
}

} // namespace ppl::run
