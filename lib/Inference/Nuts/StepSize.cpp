#include "Inference/Nuts/StepSize.h"

#include <algorithm>
#include <numbers>

namespace ppl::detail {
namespace {

/// Under a fitted metric, a longer step would pass a whole half of an oscillation.
const double logLargest = std::log(std::numbers::pi);
const double logSmallest = std::log(1e-100);
/// Three times the usual. The sizes then scatter less, so their average meets the target closely.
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
  // At a limit the shortfall stops growing, or it would take as long to undo.
  if (logSize_ < logSmallest || logSize_ > logLargest) {
    logSize_ = std::clamp(logSize_, logSmallest, logLargest);
    shortfall_ = (logCentre_ - logSize_) / gain;
  }
  logAverage_ += (logSize_ - logAverage_) / ++averaged_;
}

} // namespace ppl::detail
