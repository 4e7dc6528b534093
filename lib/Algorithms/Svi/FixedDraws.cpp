#include "Algorithms/Svi/Adam.h"
#include "Algorithms/Svi/Fit.h"
#include "Algorithms/Svi/QuasiNewton.h"

#include <algorithm>

namespace ppl::detail {

using Eigen::ArrayXd;
using Eigen::VectorXd;

namespace {

/// The last stage has enough draws for a small part of the default tolerance, where they are cheap.
constexpr int64_t firstDraws = 8, fewestLastDraws = 2048, mostDraws = 1 << 15;

/// The minimisation of the mean loss of one set of draws.
class Stage {
public:
  enum class End : uint8_t {
    /// At the minimum, or where no lower loss can be found.
    Settled,
    /// The params have begun to fit the noise of these draws, and were moved back.
    Overfitted,
    /// The steps have run out, or draws are often invalid.
    GaveUp,
  };

  Stage(const Fit &fit, QuasiNewton &solver, int64_t lastStep)
      : fit_(fit), solver_(solver), lastStep_(lastStep) {}

  /// Ends where no slope is above `accuracy`.
  End run(int64_t draws, double accuracy) {
    constexpr int iterationsToCheck = 10, iterationsToMeasure = 30;
    if (!draw(draws))
      return End::GaveUp;
    // A model that needs more than these is better served by single draws.
    const int64_t mostIterations = std::max<int64_t>(40, 40'000 / draws);
    bool isMeasuredHere = false;
    for (int64_t i = 0;; ++i) {
      if (!hasRoomFor(draws) || i == mostIterations)
        return hasOverfitted() ? End::Overfitted : End::GaveUp;
      if (i % iterationsToMeasure == 0 && !isMeasuredHere)
        isMeasuredHere = measure();
      // Where the optimum is a whole surface, as that of a low-rank guide is, fixed draws tilt it a
      // little, and the search would slide along it for long.
      if (i == iterationsToCheck && draws >= fewestLastDraws)
        accuracy = std::max(accuracy, fit_.options.tolerance / 2);
      const double before = estimate_.loss;
      if (!isFlat(accuracy) && solver_.iterate(seeds_, estimate_)) {
        accept();
        for (int64_t probe = 0; probe < 2 + draws / 16 && before - estimate_.loss > 1; ++probe)
          fit_.frame.probe(fit_.point, 0.25);
        // The frame holds while the params move by less than a unit.
        isMeasuredHere &= (gainSinceMeasured_ += before - estimate_.loss) < 0.5;
        if (i % iterationsToCheck == iterationsToCheck - 1 && hasOverfitted())
          return End::Overfitted;
      } else if (isMeasuredHere) {
        return hasOverfitted() ? End::Overfitted : End::Settled;
      } else {
        isMeasuredHere = measure();
      }
    }
  }

  const Estimate &estimate() const { return estimate_; }
  /// Whether rounding or overflow has stopped the search, on a slope that is still steep.
  bool hasHitPole() const {
    return fit_.frame.exceedsPrecision(fit_.point) ||
           (seeds_.size() == 1 &&
            fit_.frame.slopes(estimate_.gradient).lpNorm<Eigen::Infinity>() > 1e3);
  }

private:
  bool hasRoomFor(int64_t steps) const {
    return !fit_.log.isOver() && fit_.log.done() + steps <= lastStep_;
  }

  bool measure() {
    fit_.frame.measure(fit_.point, std::max(std::ssize(seeds_), firstDraws));
    gainSinceMeasured_ = 0;
    return true;
  }

  bool isFlat(double accuracy) const {
    return fit_.frame.slopes(estimate_.gradient).lpNorm<Eigen::Infinity>() <= accuracy &&
           solver_.expectedGain(estimate_) <= accuracy * accuracy * std::sqrt(fit_.point.size());
  }

  /// Takes the draws that are valid at the start, and as many others to check the result by.
  bool draw(int64_t draws) {
    if (!hasRoomFor(2 * draws))
      return false;
    estimate_ = {fit_.point, 0, VectorXd::Zero(fit_.point.size())};
    for (int64_t i = 0; i < draws && !fit_.log.isOver(); ++i) {
      const uint64_t seed = fit_.log.nextSeed();
      const double loss = fit_.objective(fit_.point, seed);
      fit_.log.record(loss);
      if (std::isnan(loss))
        continue;
      seeds_.push_back(seed);
      estimate_.loss += loss;
      estimate_.gradient += fit_.objective.gradient();
    }
    // Where draws are often invalid, each fixed one would be a wall in the way.
    if (draws - std::ssize(seeds_) > draws / 16 || fit_.log.isOver())
      return false;
    estimate_.loss /= static_cast<double>(seeds_.size());
    estimate_.gradient /= static_cast<double>(seeds_.size());

    checked_ = fit_.point;
    for (uint64_t seed : fit_.objective.spareSeeds(draws < fewestLastDraws ? draws : 0))
      if (const double loss = fit_.objective(fit_.point, seed); !std::isnan(loss)) {
        heldOut_.push_back(seed);
        heldOutLoss_ += (loss - heldOutLoss_) / static_cast<double>(heldOut_.size());
      }
    return true;
  }

  void accept() {
    fit_.point = estimate_.point;
    for (double loss : estimate_.losses)
      if (!fit_.log.isOver())
        fit_.log.record(loss);
  }

  /// Whether the draws that were held out have a higher loss than at the best check before. If so,
  /// it goes back there.
  bool hasOverfitted() {
    if (heldOut_.empty() || fit_.log.stopped())
      return false;
    const double loss = Estimate::over(heldOut_, fit_.objective, fit_.point).loss;
    if (loss < heldOutLoss_) {
      heldOutLoss_ = loss;
      checked_ = fit_.point;
    }
    // Even the minimum of a sound set of draws is off by about this much.
    const double slack =
        1 + static_cast<double>(fit_.point.size()) / static_cast<double>(heldOut_.size());
    if (loss <= heldOutLoss_ + slack)
      return false;
    fit_.point = checked_;
    solver_.forget();
    return true;
  }

  const Fit &fit_;
  QuasiNewton &solver_;
  int64_t lastStep_;
  Seeds seeds_, heldOut_;
  Estimate estimate_;
  VectorXd checked_;
  double heldOutLoss_ = 0, gainSinceMeasured_ = 0;
};

/// Whether every draw gives the same loss and gradient, as for a point estimate from all the data.
bool isExact(const Fit &fit) {
  const Estimate first = Estimate::over(fit.objective.spareSeeds(1), fit.objective, fit.point);
  return std::ranges::all_of(fit.objective.spareSeeds(firstDraws), [&](uint64_t seed) {
    return fit.objective(fit.point, seed) == first.loss &&
           fit.objective.gradient() == first.gradient;
  });
}

/// Takes some steps of Adam, and keeps them if they help. At a random start a few wild or nearly
/// invalid draws would rule the mean of fixed ones, while Adam clips or skips those.
void leaveStart(const Fit &fit, int64_t steps, bool hasNoise) {
  const int64_t skipsToGiveUp = hasNoise ? StepLog::mostSkippedInARow - 2 : 1;
  const VectorXd start = fit.point;
  Adam adam(start.size(), steps, {.clip = fit.options.clip, .decay = 0.2, .learningRate = 0.1});
  for (int64_t i = 0, skips = 0; i < steps && skips < skipsToGiveUp && !fit.log.isOver(); ++i) {
    const double loss = fit.objective(fit.point, fit.log.nextSeed());
    skips = std::isnan(loss) ? skips + 1 : 0;
    if (skips == 0)
      adam.step(spanOf(fit.point), spanOf(fit.objective.gradient()));
    fit.log.record(loss);
  }
  if (!fit.log.stopped() && !fit.objective.isLower(fit.point, start))
    fit.point = start;
}

/// The largest slope that a stage may leave. It is no use to solve more exactly than its draws
/// determine the params.
double accuracyFor(int64_t draws, double tolerance) {
  if (draws == 1)
    return 1e-5 * tolerance;
  const double accuracy = 0.25 / std::sqrt(draws);
  return draws < fewestLastDraws ? accuracy : std::min(accuracy, tolerance / 2);
}

/// The draws of the next stage, given the noise of one in tolerances, or 0 if there is to be none.
int64_t nextDraws(int64_t draws, double noise) {
  if (noise == 0 || (draws >= fewestLastDraws && noise * noise <= static_cast<double>(draws)))
    return 0;
  const double needed = 1.5 * noise * noise;
  if (!(needed <= mostDraws))
    return 4 * draws < fewestLastDraws ? 4 * draws : 0;
  return std::min(std::max({static_cast<int64_t>(needed), 2 * draws, fewestLastDraws}), 16 * draws);
}

/// Frees the params of a joint guide one kind after another. Its correlations come late, since they
/// would soak up the distance that is left, or the noise of too few draws. A low-rank factor then
/// grows while the scales stay. Otherwise a column may take the place of one scale, which gains
/// nothing, and is a local optimum in which it is lost to the correlations.
class Hold {
public:
  using Held = Chart::Held;

  Hold(const Fit &fit, bool hasNoise) : frame_(fit.frame), chart_(fit.objective.chart()) {
    chart_.hold(hasNoise && chart_.mostColumns() > 0 ? Held::Matrices : Held::Nothing);
  }
  Hold(const Hold &) = delete;
  Hold &operator=(const Hold &) = delete;
  ~Hold() { changeTo(Held::Nothing); }

  bool isOn() const { return chart_.held() != Held::Nothing; }

  /// Before a stage. Returns whether other params are free now.
  bool advance(int64_t draws, bool hasSettled) {
    if (draws >= fewestLastDraws && freeScales())
      return true;
    if (chart_.held() == Held::Matrices &&
        (4 * draws >= fewestLastDraws || (hasSettled && draws >= 4 * chart_.mostColumns())))
      return changeTo(chart_.hasFactor() ? Held::ScalesOfFactors : Held::Nothing);
    return false;
  }
  bool freeScales() { return chart_.held() == Held::ScalesOfFactors && changeTo(Held::Nothing); }

private:
  bool changeTo(Held held) {
    if (held == chart_.held())
      return false;
    chart_.hold(held);
    frame_.forgetVisits();
    return true;
  }

  Frame &frame_;
  Chart &chart_;
};

} // namespace

Verdict solveOnFixedDraws(const Fit &fit, int64_t steps) {
  const double tolerance = fit.options.tolerance;
  const int64_t lastStep = fit.log.done() + steps;
  const VectorXd start = fit.point;
  int64_t draws = isExact(fit) ? 1 : firstDraws;
  QuasiNewton solver(fit.objective, fit.frame);
  Hold hold(fit, /*hasNoise=*/draws > 1);
  leaveStart(fit, std::min<int64_t>(steps / 4, 500), /*hasNoise=*/draws > 1);
  Verdict verdict;
  for (bool hasSettled = false; draws > 0 && draws <= mostDraws;) {
    if (hold.advance(draws, hasSettled))
      solver.forget();
    Stage stage(fit, solver, lastStep);
    const VectorXd before = fit.point;
    const Stage::End end = stage.run(draws, accuracyFor(draws, tolerance));
    if (end == Stage::End::GaveUp && hold.freeScales()) {
      solver.forget();
      continue;
    }
    if (end == Stage::End::GaveUp)
      return fit.point == before ? verdict : Verdict();
    if (end == Stage::End::Settled && stage.hasHitPole()) {
      // A slower descent may stay by a local minimum that this one has leapt past.
      fit.point = start;
      fit.frame.reset();
      return {};
    }
    hasSettled |= end == Stage::End::Settled;
    if (end == Stage::End::Overfitted || hold.isOn() ||
        (draws > 1 && 16 * draws < fewestLastDraws)) {
      verdict = {};
      draws = std::max(4 * draws, firstDraws);
      continue;
    }

    const ArrayXd slopes = fit.frame.slopes(stage.estimate().gradient).array().abs();
    const Terrain survey(fit.objective, fit.frame, fit.point,
                         draws == 1 ? 32 : std::max<int64_t>(draws / 4, 128));
    verdict =
        Verdict::of(slopes.max(survey.noise / std::sqrt(draws)), fit.frame, stage.estimate().loss);
    draws = nextDraws(draws, survey.noise.matrix().lpNorm<Eigen::Infinity>() / tolerance);
  }
  return verdict;
}

} // namespace ppl::detail
