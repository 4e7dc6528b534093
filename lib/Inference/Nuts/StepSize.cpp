#include "Inference/Nuts/StepSize.h"

#include <algorithm>
#include <numbers>

namespace ppl::detail {
namespace {

/// Under a fitted metric, a step longer than π would pass half a period of the oscillation.
const double logLargest = std::log(std::numbers::pi);
const double logSmallest = std::log(1e-100);
/// Three times the usual γ of 0.05. The sizes scatter less, so their average meets the target.
constexpr double shrinkage = 0.15;
constexpr double delay = 10;

} // namespace

void StepSize::search(Sampler &sampler) {
  auto accepted = [&] { return sampler.tryStep(current()) > target_; };
  if (accepted()) {
    do
      logSize_ += std::numbers::ln2;
    while (logSize_ < logLargest && !sampler.halted() && accepted());
    logSize_ -= std::numbers::ln2;
  } else {
    do
      logSize_ -= std::numbers::ln2;
    while (logSize_ > logSmallest && !sampler.halted() && !accepted());
  }
  logAverage_ = logSize_;
  logCentre_ = logSize_;
  shortfall_ = updates_ = averaged_ = 0;
}

void StepSize::update(double acceptance) {
  ++updates_;
  shortfall_ += target_ - acceptance;
  const double gain = std::sqrt(updates_) / (shrinkage * (updates_ + delay));
  logSize_ = logCentre_ - gain * shortfall_;
  // Hold the shortfall when the size hits a limit, or it would take as long again to undo.
  if (logSize_ < logSmallest || logSize_ > logLargest) {
    logSize_ = std::clamp(logSize_, logSmallest, logLargest);
    shortfall_ = (logCentre_ - logSize_) / gain;
  }
  logAverage_ += (logSize_ - logAverage_) / ++averaged_;
}

} // namespace ppl::detail
