#include "Commands.h"
#include "Interrupt.h"
#include "ProgressBars.h"
#include "Start.h"
#include "ppl/Algorithms/Svi.h"
#include "ppl/JIT/AxisLabels.h"

#include <fmt/format.h>

#include <cmath>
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

/// The mean ELBO of some steps, and its squared standard error.
struct Stretch {
  explicit Stretch(std::span<const double> losses) {
    double count = 0, squares = 0;
    for (double loss : losses)
      if (std::isfinite(loss)) {
        const double change = -loss - mean;
        mean += change / ++count;
        squares += change * (-loss - mean);
      }
    mean = count > 0 ? mean : NAN;
    variance = squares / (count - 1) / count;
  }

  double mean = 0, variance = 0;
};

void describeFit(const SviResult &result, int64_t planned) {
  const std::span<const double> losses = result.losses;
  const size_t fifth = (losses.size() + 4) / 5;
  const Stretch last(losses.last(fifth));
  std::cout << fmt::format("ELBO {:.2f}, the mean of the last {} of {}\n", last.mean, fifth,
                           detail::counted(losses.size(), "step"));
  if (result.skipped > 0)
    warn(fmt::format("{} steps were skipped, since the ELBO or its gradient was not finite; try a "
                     "lower --learning-rate",
                     result.skipped));
  if (result.stopped)
    return warn(fmt::format("stopped after {} of {} steps; the draws are from the guide as it was "
                            "then",
                            losses.size(), planned));
  const Stretch before(losses.first(losses.size() - fifth).last(losses.size() / 5));
  if (last.mean - before.mean > std::max(1.0, 3 * std::sqrt(last.variance + before.variance)))
    warn("the ELBO was still rising at the end, so the guide may not be fitted; try more --steps, "
         "or "
         "a higher --learning-rate");
}

} // namespace

void variational(const Inputs &inputs, const RunOptions &run, const VariationalOptions &options,
                 Output &output) {
  const Model model = inputs.program.run("--ppl-enumerate");
  const AutoGuide guide = chooseGuide(model, inputs.data, run, options);
  const AxisLabels labels = axisLabels(inputs.program, inputs.data);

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
                  .loss = traceElbo({.particles = options.particles}),
                  .progress = progress,
                  .seed = run.seed,
                  .steps = options.steps,
                  .stopToken = interrupt.token()});
  }
  // The draws are what a stopped fit has to show, so only a later signal stops them.
  const Draws made =
      drawFromGuide(model, guide, inputs.data, params,
                    {.draws = run.draws,
                     .seed = run.seed,
                     .stopToken = result.stopped ? std::stop_token() : interrupt.token()});
  const Draws draws = Draws(made.chains(), made.stopped() || result.stopped).setLabels(labels);
  output.save(draws, &params);
  describeFit(result, options.steps);
  output.show(draws, "Variational fit of " + inputs.outline.name, std::move(result.losses));
}

} // namespace ppl::run
