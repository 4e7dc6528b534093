#include "Algorithms/Svi/Fit.h"

#include <algorithm>
#include <utility>

namespace ppl::detail {

using Eigen::ArrayXd;
using Eigen::Index;
using Eigen::VectorXd;

namespace {

/// Turns the slopes along one direction of a frame into steps along it, in units.
class Pace {
public:
  /// The steps are such that the mean of `length` of them is about as good as their noise allows.
  double step(double slope, double length, double clip) {
    ++wait_;
    if (slope == 0)
      return 0;
    // A step must not be scaled by its own slope, which would bias it if the slopes are skewed.
    const double spread = std::sqrt(visits_ > 0 ? meanSquare_ : slope * slope);
    // Clipping biases the result too, so it eases as the steps get shorter.
    const double bound =
        clip * std::max(spread, std::sqrt(meanWait_ * std::max(length / 256, 1.0)));
    const double clipped = std::clamp(slope, -bound, bound);
    const double noise = std::max(spread / std::sqrt(meanWait_), 1.0);
    const double rate = std::min(2 / (std::sqrt(length) * noise), 0.25 / spread);

    const double share = 1 / std::min(++visits_, 50.0);
    meanSquare_ += share * (clipped * clipped - meanSquare_);
    meanWait_ += share * (std::exchange(wait_, 0) - meanWait_);
    adaptGain(clipped);
    return -gain_ * std::clamp(rate * clipped, -1.0, 1.0);
  }

  void brake() { gain_ = 1; }

private:
  /// While the slopes lean one way beyond chance the optimum is far off, and the steps grow.
  void adaptGain(double slope) {
    constexpr int visitsToDoubt = 32, longestWindow = 512;
    sum_ += slope;
    squares_ += slope * slope;
    ++inWindow_;
    const double lean = sum_ * sum_ / squares_;
    // Small slopes may lean one way for long, if a rare large one makes up for them.
    if (lean > 12 && 2 * std::abs(sum_) > inWindow_) {
      gain_ = sum_ * heading_ < 0 ? 1 : 2 * gain_;
      heading_ = sum_;
      isSure_ = lean > 0.6 * inWindow_;
      // Slopes that have shrunk on the way must not be judged by those at its start.
      meanSquare_ = squares_ / inWindow_;
    } else {
      const bool turnedBack = isSure_ ? slope * heading_ < 0 : sum_ * heading_ < 0 && lean > 3;
      if (turnedBack || (inWindow_ % visitsToDoubt == 0 && (lean < 1 || isSure_)))
        gain_ = std::max(gain_ / 2, 1.0);
      if (inWindow_ < longestWindow)
        return;
    }
    sum_ = squares_ = inWindow_ = 0;
  }

  /// A visit is a step with a slope. With minibatches, a local param waits long between visits.
  double visits_ = 0, wait_ = 0, meanWait_ = 1, meanSquare_ = 0;
  double gain_ = 1, heading_ = 0, sum_ = 0, squares_ = 0;
  int inWindow_ = 0;
  /// Whether the slopes that last raised the gain were all but unanimous.
  bool isSure_ = false;
};

class Descent {
public:
  explicit Descent(const Fit &fit) : fit_(fit), lastValid_(fit.point), mean_(fit.point) {}

  /// Takes `length` steps, and judges the mean of the points.
  Verdict round(int64_t length) {
    fit_.frame.measure(fit_.point, length / 8);
    paces_.resize(fit_.point.size());
    paces_.resize(fit_.frame.size());

    roundStart_ = fit_.point;
    const VectorXd before = mean_;
    ArrayXd slopes = ArrayXd::Zero(fit_.frame.size()), squares = slopes;
    double count = 0, loss = 0;
    for (int64_t i = 0; i < length && !fit_.log.isOver(); ++i) {
      const double drawn = step(static_cast<double>(length));
      // The first steps are still on their way from the last round's end.
      if (std::isnan(drawn) || i < length / 8)
        continue;
      mean_ += (fit_.point - mean_) / ++count;
      loss += (drawn - loss) / count;
      slopes += (slopes_.array() - slopes) / count;
      squares += (slopes_.array().square() - squares) / count;
    }
    if (count == 0 || fit_.log.stopped())
      return {};
    const ArrayXd noise = (squares - slopes.square()).max(0).sqrt();
    hasArrived_ = (slopes.abs() <= 0.5 + 5 * noise / std::sqrt(count)).all();
    const ArrayXd errors = (squares / count).sqrt();
    return Verdict::of(errors.max(slopes.abs()).max(shift(before, length)), fit_.frame, loss);
  }

  /// Whether the last round went round an optimum, and not towards one.
  bool hasArrived() const { return hasArrived_; }

  /// Moves to the mean of the last round, and adds what is seen there to that round's verdict.
  Verdict settle(const Verdict &ofRound) const {
    fit_.point = mean_;
    // The points round the mean have a higher loss than it has. And if they went round a curved
    // valley, their mean lies off it.
    fit_.frame.measure(fit_.point, fit_.log.done() / 128);
    const Verdict atMean = Terrain(fit_.objective, fit_.frame, fit_.point, fit_.log.done() / 8 + 1)
                               .verdict(fit_.frame);
    return atMean.distance > ofRound.distance
               ? atMean
               : Verdict{ofRound.distance, ofRound.param, atMean.loss};
  }

private:
  double step(double length) {
    constexpr int stepsToProbe = 16, skipsToRetreat = 3;
    if (fit_.log.done() % stepsToProbe == 0)
      fit_.frame.probe(fit_.point, std::min(256 / length, 0.25));
    const double loss = fit_.objective(fit_.point, fit_.log.nextSeed());
    skips_ = std::isnan(loss) ? skips_ + 1 : 0;
    if (skips_ == skipsToRetreat || skips_ == 3 * skipsToRetreat) {
      fit_.point = skips_ == skipsToRetreat ? lastValid_ : roundStart_;
      std::ranges::for_each(paces_, &Pace::brake);
    } else if (skips_ == 0) {
      slopes_ = fit_.frame.slopes(fit_.objective.gradient());
      VectorXd steps(slopes_.size());
      for (Index i = 0; i < steps.size(); ++i)
        steps[i] = paces_[i].step(slopes_[i], length, fit_.options.clip);
      lastValid_ = fit_.point;
      fit_.point += fit_.frame.limited(fit_.frame.move(steps), fit_.point);
      fit_.objective.update(fit_.point);
      if (!fit_.point.allFinite())
        fit_.point = lastValid_;
    }
    fit_.log.record(loss);
    return loss;
  }

  /// What the distance from the last round's mean to this one's shows of the error of this one. It
  /// is measured by the change of the slopes, since a move along a valley is long on every axis.
  ArrayXd shift(const VectorXd &before, int64_t length) const {
    VectorXd change = VectorXd::Zero(mean_.size());
    double count = 0;
    for (uint64_t seed : fit_.objective.spareSeeds(length / 16 + 1)) {
      if (std::isnan(fit_.objective(before, seed)))
        continue;
      const VectorXd earlier = fit_.objective.gradient();
      if (!std::isnan(fit_.objective(mean_, seed)))
        change += (fit_.objective.gradient() - earlier - change) / ++count;
    }
    // The earlier mean has twice the variance, and the largest of many errors is above the usual.
    const double ratio = std::sqrt(3 * 2 * std::log(2.0 * static_cast<double>(fit_.frame.size())));
    return fit_.frame.slopes(change).array().abs() / ratio;
  }

  const Fit &fit_;
  std::vector<Pace> paces_;
  VectorXd lastValid_, roundStart_, mean_, slopes_;
  int skips_ = 0;
  bool hasArrived_ = false;
};

} // namespace

Verdict descend(const Fit &fit, bool endsEarly) {
  constexpr int64_t firstLength = 256, shortestLast = 4096;
  Descent descent(fit);
  Verdict verdict;
  // Twice the steps should take a share off the distance, so four rounds that do not are the end.
  double mark = INFINITY;
  int64_t markLength = shortestLast;
  for (int64_t planned = firstLength; !fit.log.isOver();) {
    const int64_t length = fit.log.left() < 2 * planned ? fit.log.left() : planned;
    const int64_t skipped = fit.log.skipped();
    verdict = descent.round(length);
    if (verdict.distance < 0.7 * mark) {
      mark = verdict.distance;
      markLength = std::max(length, shortestLast);
    }
    // A short round is cheap to better, so it must be well within the tolerance.
    const double goal = fit.options.tolerance / (length < shortestLast ? 4 : 1);
    const bool isAtEdge =
        2 * (fit.log.skipped() - skipped) > length || fit.frame.exceedsPrecision(fit.point);
    const bool isHopeless = length >= 16 * markLength || (length >= 2 * firstLength && isAtEdge);
    if (endsEarly && isHopeless)
      break;
    if (endsEarly && descent.hasArrived() && verdict.distance <= goal) {
      // If the mean turns out to be further off, a longer round starts from it.
      verdict = descent.settle(verdict);
      if (verdict.distance <= fit.options.tolerance || fit.log.isOver())
        return verdict;
    }
    // The steps shorten only once the optimum is near.
    planned += descent.hasArrived() ? planned : planned / 4;
  }
  return descent.hasArrived() && !fit.log.stopped() ? descent.settle(verdict) : verdict;
}

} // namespace ppl::detail
