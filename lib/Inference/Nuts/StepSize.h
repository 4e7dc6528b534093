#pragma once

#include "Inference/Nuts/Sampler.h"

namespace ppl::detail {

/// Tunes the step size to a mean acceptance, by dual averaging (Hoffman and Gelman 2014).
class StepSize {
public:
  explicit StepSize(double target) : target_(target) {}

  /// Sets the size from which the next search() begins.
  void guess(double size) { logSize_ = std::log(size); }
  /// Starts afresh, from the size at which a single step is accepted as often as the target says.
  void search(Sampler &sampler);
  void update(double acceptance);
  /// Leaves the sizes so far out of settled().
  void restartAverage() { averaged_ = 0; }

  /// The size to try next.
  double current() const { return std::exp(logSize_); }
  /// The size to sample with.
  double settled() const { return std::exp(logAverage_); }

private:
  double target_;
  double logSize_ = std::log(0.25);
  double logCentre_ = 0;
  double logAverage_ = 0;
  double shortfall_ = 0;
  double updates_ = 0;
  double averaged_ = 0;
};

} // namespace ppl::detail
