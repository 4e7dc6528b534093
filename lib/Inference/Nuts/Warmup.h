#pragma once

#include "Inference/Nuts/StepSize.h"
#include "Inference/Nuts/Window.h"
#include "Inference/Pathfinder/Scouts.h"
#include "Inference/Runs/RunSettings.h"

namespace ppl::detail {

/// Tunes a sampler's coordinates, metric and step size. Two windows take every draw. The older one
/// is fitted, and gives way to the newer at checkpoints that lie ever further apart, so that early
/// draws are forgotten. A diagonal metric follows each draw, and all else waits for a checkpoint.
class Warmup {
public:
  /// The sampler moves in the coordinates. `earlier` is an adaptation to start from, or null.
  Warmup(Sampler &sampler, Coordinates &coordinates, const RunSettings &run,
         const Adaptation *earlier, uint64_t seed);

  /// Before the first iteration, looks for where the mass is, and moves the sampler to a start.
  void scout(const Density &original, const Init &init);
  /// Makes one of the warm-up's iterations. Gives nothing if the sampler is halted.
  std::optional<Transition> iterate();
  Adaptation result() const;
  /// Those beside the sampler's.
  int64_t gradients() const { return gradients_ + scouts_.gradients(); }

private:
  void passCheckpoint();
  void startAt(const Scouts::Report &report);
  bool rescue();
  bool refitCoordinates();
  bool refitMetric();

  Sampler &sampler_;
  Coordinates &coordinates_;
  const RunSettings &run_;
  Philox random_;
  Scouts scouts_;
  /// The iterations after which the chain counts as having arrived, and the metric is fixed.
  int64_t earlyEnd_, metricEnd_;
  /// Those still to come, the next one last.
  std::vector<int64_t> checkpoints_;
  /// The draws that a window needs before it may replace a metric that was given, or else 0.
  int64_t trusted_ = 0;
  int64_t iteration_ = 0, gradients_ = 0;
  /// The sampler's gradients when directions were last fitted.
  int64_t gradientsAtFit_ = 0;
  /// The steps that were saved from diverging while the step size was still being searched for.
  int64_t refinedBeforeSettling_ = 0;
  bool fitted_ = false, rescued_ = false;
  Window older_, newer_;
  StepSize stepSize_;
};

} // namespace ppl::detail
