#include "ppl/Algorithms/Svi.h"

#include "Algorithms/Latents.h"
#include "Algorithms/Particle.h"
#include "Algorithms/Svi/Adam.h"
#include "Algorithms/Svi/Fit.h"
#include "Inference/Options.h"
#include "ppl/Effects/Effects.h"

#include <fmt/core.h>

#include <algorithm>

namespace ppl {

using namespace detail;

namespace {

/// How much looser the tolerance is for a run with a set number of steps.
constexpr double allowanceForSetSteps = 10;

void checkOptions(const SviOptions &options) {
  if (!options.loss)
    throw Error(ErrorKind::BadUsage, "the loss is an empty function");
  requireOption(options.clip > 1, "clip", options.clip, "greater than 1");
  requireOption(options.maxSteps >= 1, "maxSteps", options.maxSteps, "at least 1");
  requireOption(options.steps >= 0 || options.steps == untilConverged, "steps", options.steps,
                "0 or more");
  requireOption(options.tolerance > 0 && std::isfinite(options.tolerance), "tolerance",
                options.tolerance, "positive and finite");
}

/// Whether the guide draws a site without rsample(). The gradient then has a score-function term,
/// and is the derivative of the loss only on average.
bool needsScores(const Model &guide, const Data &data, const ParamStore &store, uint64_t seed) {
  const Trace sites = sitesOf(guide, data, store, seed, /*wholePlates=*/false);
  return std::ranges::any_of(sites, [](const Message &site) {
    return isLatent(site) && !site.fn.hasRsample() &&
           (!site.infer.enumerate || site.infer.numSamples);
  });
}

Verdict judge(const Fit &fit) {
  const int64_t draws = std::clamp<int64_t>(fit.log.done() / 8, 32, 4096);
  fit.frame.measure(fit.point, draws / 8);
  return Terrain(fit.objective, fit.frame, fit.point, draws).verdict(fit.frame);
}

void followAdam(const Fit &fit) {
  Adam adam(fit.point.size(), fit.log.left(), fit.options);
  while (!fit.log.isOver()) {
    const double loss = fit.objective(fit.point, fit.log.nextSeed());
    if (!std::isnan(loss)) {
      adam.step(spanOf(fit.point), spanOf(fit.objective.gradient()));
      fit.objective.update(fit.point);
    }
    fit.log.record(loss);
  }
}

Verdict chooseSteps(const Fit &fit, bool isSmooth, bool endsEarly) {
  const Verdict solved = isSmooth ? solveOnFixedDraws(fit, fit.log.left() / 4 * 3) : Verdict();
  if (endsEarly && solved.distance <= fit.options.tolerance)
    return solved;
  const Eigen::VectorXd solution = fit.point;
  Verdict descended;
  try {
    descended = descend(fit, endsEarly);
  } catch (const StepLog::Stuck &) {
    // If the descent has only strayed from a sound point, the run ends there, without converging.
    if (!isSmooth || !endsEarly ||
        std::isnan(Estimate::over(fit.objective.spareSeeds(64), fit.objective, solution).loss))
      throw;
  }
  if (!isSmooth || fit.log.stopped())
    return descended;
  // The noise of single draws can undo a solution that lies in a narrow valley. It can even carry
  // the params to where rounding rules the loss, and passes for the curvature of an optimum.
  const bool isNearer = std::min(solved.distance, descended.distance) < 1
                            ? solved.distance < descended.distance ||
                                  fit.objective.isLower(solution, fit.point, /*clearly=*/true)
                            : fit.objective.isLower(solution, fit.point);
  if (!isNearer)
    return descended;
  fit.point = solution;
  return solved;
}

/// Names the first site whose term is not finite in an eager run, if there is one.
void blameSite(Error &error, const Model &model, const Model &guide, const Data &data) {
  const Trace own = trace(guide).getTrace(data), other = trace(replay(model, own)).getTrace(data);
  for (const Trace *sites : {&own, &other})
    for (const Message &site : *sites)
      if (hasTerm(site) && !std::isfinite(site.logProbSum().item())) {
        error.atSite(site.name, site.location)
            .addNote(fmt::format("The site's log probability in the {} is {}.",
                                 sites == &own ? "guide" : "model", site.logProbSum().item()));
        return;
      }
}

[[noreturn]] void explain(const StepLog::Stuck &stuck, Objective &objective, const Model &model,
                          const Model &guide, const Data &data, const ParamStore &store,
                          ScanMode scans) {
  if (std::optional<Error> invalid = objective.invalid())
    throw invalid->addNote(fmt::format("svi has made no move since step {}.", stuck.firstStep));
  Error error(stuck.firstStep == 0 ? ErrorKind::BadStart : ErrorKind::BadParameter,
              fmt::format("svi has made no move since step {}, because {}; check that the guide "
                          "stays within the model's support, or try another start",
                          stuck.firstStep, objective.fault()));
  runIsolated(
      store, stuck.lastSeed, [&] { blameSite(error, model, guide, data); },
      scans == ScanMode::Loop ? ScanMode::Stepwise : scans);
  throw error;
}

void warnOfShortfall(const SviResult &result, const Verdict &verdict, const SviOptions &options) {
  const char *advice =
      Adam::isAskedFor(options) ? "Leave the learning rate and Adam's other settings out, so that "
                                  "svi chooses its own steps"
      : options.steps != untilConverged
          ? "Leave the number of steps out, so that svi goes on until it has converged"
      : verdict.distance <= allowanceForSetSteps * options.tolerance
          ? "The gradient is noisy: allow more steps, or take larger minibatches, more particles "
            "or a loss with a baseline"
          : "The loss may have no minimum, as for a point estimate of a hierarchical scale. Try "
            "another start or another guide";
  const std::string distance =
      std::isfinite(verdict.distance)
          ? fmt::format(": the param '{}' is about {:.2g} standard deviations from the optimum",
                        verdict.param, verdict.distance)
          : "";
  warn({.cause = fmt::format("svi has not converged after {} steps{}. {}", result.losses.size(),
                             distance, advice)});
}

void warnOfSkips(const SviResult &result) {
  // Those that are lost on the way from a poor start do no harm.
  const std::span late = std::span(result.losses).last(result.losses.size() / 4);
  if (100 * std::ranges::count_if(late, [](double x) { return std::isnan(x); }) > std::ssize(late))
    warn(
        {.cause = fmt::format("svi skipped {} of {} steps, whose loss or gradient was not finite. "
                              "The guide may leave the model's support, and the fit is then biased",
                              result.skipped, result.losses.size())});
}

} // namespace

SviResult svi(const Model &model, const Model &guide, const Data &data, ParamStore &store,
              const SviOptions &options) {
  checkOptions(options);
  // That of the last run, which is the recorded one once the loss has been compiled.
  ScanMode scans = ScanMode::Loop;
  auto estimate = [&](const Data &inputs) {
    scans = ScanRecorder::current()->mode();
    const LossEstimate loss = options.loss(model, guide, inputs);
    return Data{{"_LOSS", loss.value}}.merge(loss.updates);
  };
  const CompiledLoss loss = compileLoss(estimate, data, store, {.seed = options.seed});
  const bool isAdam = Adam::isAskedFor(options);
  Objective objective(loss, Chart(loss.params(), store, /*straightens=*/!isAdam), options.seed);

  const bool endsEarly = !isAdam && options.steps == untilConverged;
  const int64_t limit = options.steps != untilConverged ? int64_t{options.steps}
                        : isAdam                        ? Adam::defaultSteps
                                                        : int64_t{options.maxSteps};
  SviResult result;
  StepLog log(options, limit, result);
  Frame frame(objective, objective.spareSeed());
  Eigen::VectorXd point = objective.read(store);
  const Fit fit{options, objective, frame, log, point};
  Verdict verdict;
  try {
    if (isAdam)
      followAdam(fit);
    else
      verdict = chooseSteps(
          fit, !objective.hasUpdates() && !needsScores(guide, data, store, options.seed),
          endsEarly);
  } catch (const StepLog::Stuck &stuck) {
    objective.write(point, store);
    explain(stuck, objective, model, guide, data, store, scans);
  } catch (...) {
    objective.write(point, store);
    throw;
  }
  objective.write(point, store);
  if (result.stopped || result.losses.empty())
    return result;

  if (!endsEarly)
    verdict = judge(fit);
  // A search that has dived into a pole of the density is stopped by rounding, and by no minimum.
  if (frame.exceedsPrecision(point))
    verdict.distance = INFINITY;
  result.distance = verdict.distance;
  result.loss = verdict.loss;
  result.converged = verdict.distance <= options.tolerance * (endsEarly ? 1 : allowanceForSetSteps);
  warnOfSkips(result);
  if (!result.converged)
    warnOfShortfall(result, verdict, options);
  return result;
}

} // namespace ppl
