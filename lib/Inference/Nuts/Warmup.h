#pragma once

#include "Inference/Nuts/MetricFit.h"
#include "Inference/Nuts/StepSize.h"
#include "Inference/Runs/RunSettings.h"

namespace ppl::detail {

/// Tunes a sampler's metric and step size. Two windows take every draw: the older one fits the
/// metric, and gives way when the newer one is long enough, so that early draws are forgotten.
class Warmup {
public:
  /// `earlier` is the adaptation of another fit to start from, or null.
  Warmup(Sampler &sampler, const RunSettings &run, const Adaptation *earlier);

  /// Makes one of the warm-up's iterations. Gives nothing if the sampler is halted.
  std::optional<Transition> iterate();
  Adaptation result() const;

private:
  void adaptMetric(const Transition &transition);

  Sampler &sampler_;
  bool dense_;
  /// The iterations at which the short windows end, and at which the metric is fixed.
  int64_t earlyEnd_;
  int64_t metricEnd_;
  /// The draws that a window needs before it may replace a metric that was given, or else 0.
  int64_t trusted_ = 0;
  int64_t iteration_ = 0;
  int64_t lateWindow_;
  bool fitted_ = false;
  Window older_;
  Window newer_;
  StepSize stepSize_;
};

} // namespace ppl::detail
