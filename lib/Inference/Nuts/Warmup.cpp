#include "Inference/Nuts/Warmup.h"

#include <algorithm>

namespace ppl::detail {
namespace {

constexpr int64_t earlyWindow = 10;
constexpr int64_t firstLateWindow = 80;
constexpr int64_t fewestDraws = 3;
/// The step size needs this many iterations under the final metric.
constexpr int64_t fewestFinalIterations = 10;

/// Whether a draw moved far enough to inform the metric. Too long a step keeps it near the last.
bool informative(const Transition &transition) {
  return transition.distance > (transition.divergent ? 4 : 0);
}

} // namespace

Warmup::Warmup(Sampler &sampler, const RunSettings &run, const Adaptation *earlier)
    : sampler_(sampler), dense_(run.metric == Metric::Dense),
      earlyEnd_(run.warmup * (dense_ ? 10 : 30) / 100),
      metricEnd_(run.warmup - std::max(run.warmup * 15 / 100, fewestFinalIterations)),
      lateWindow_(firstLateWindow), older_(sampler.dimension(), dense_),
      newer_(sampler.dimension(), dense_), stepSize_(run.targetAccept) {
  if (earlier) {
    sampler.geometry().setInverseMetric(earlier->inverseMetric);
    stepSize_.guess(earlier->stepSize);
    trusted_ = firstLateWindow / 2;
    if (earlier->inverseMetric.rank() == 2)
      trusted_ += static_cast<int64_t>(sampler.dimension());
  } else if (metricEnd_ > fewestDraws) {
    // Until there are draws, a steep coordinate is taken to be a narrow one.
    for (size_t i = 0; i < sampler.dimension(); ++i)
      sampler.geometry().scale()[i] =
          1 / std::sqrt(std::clamp(std::abs(sampler.gradient()[i]), 1.0, 1e30));
  }
  stepSize_.search(sampler);
}

std::optional<Transition> Warmup::iterate() {
  const std::optional<Transition> transition = sampler_.transition(stepSize_.current());
  if (!transition)
    return {};
  ++iteration_;
  // Early on the energy falls towards the typical set, which the symmetric statistic punishes.
  stepSize_.update(iteration_ > earlyEnd_ ? transition->symmetricAcceptance
                                          : transition->acceptance);
  if (iteration_ <= metricEnd_) {
    adaptMetric(*transition);
    stepSize_.restartAverage();
  }
  return transition;
}

void Warmup::adaptMetric(const Transition &transition) {
  if (informative(transition))
    for (Window *window : {&older_, &newer_})
      window->add(sampler_.position(), sampler_.gradient());

  const bool early = iteration_ <= earlyEnd_ && trusted_ == 0;
  const int64_t nextWindow = early ? earlyWindow : lateWindow_ * 3 / 2;
  const bool swap =
      newer_.size() >= (early ? earlyWindow : lateWindow_) && iteration_ + nextWindow <= metricEnd_;
  if (swap) {
    std::swap(older_, newer_);
    newer_.clear();
    lateWindow_ = std::max(lateWindow_, nextWindow);
  }
  if (older_.size() < std::max(fewestDraws, trusted_))
    return;

  // A dense fit is expensive, so it is made only at a few iterations.
  if (dense_ && !early) {
    if (swap || iteration_ == metricEnd_ || newer_.size() == 2 * earlyWindow) {
      older_.fitDense(sampler_.geometry());
      stepSize_.search(sampler_);
    }
    return;
  }
  older_.fitDiagonal(sampler_.geometry().scale());
  if (!std::exchange(fitted_, true))
    stepSize_.search(sampler_);
}

Adaptation Warmup::result() const {
  return {.inverseMetric = sampler_.geometry().inverseMetric(dense_),
          .stepSize = stepSize_.settled()};
}

} // namespace ppl::detail
