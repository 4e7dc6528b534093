#pragma once

#include "Distributions/Noise.h"
#include "Effects/ControlFlow/ScanRecorder.h"
#include "ppl/Effects/Scope.h"

namespace ppl::detail {

/// While alive, lets a function only compute. If it is traced, a scan in it is a tensor operation.
class Computing : StepBlindMessenger, NoiseSource, ModelRecorder {
public:
  /// `function` is the name of what has been given the function, for errors.
  Computing(const char *function, bool isTraced);
  ~Computing() override;

private:
  [[noreturn]] void refuse(const char *what) const;

  void processSample(Message &) override { refuse("hold a site or a plate"); }
  Tensor uniform(const Shape &) override { refuse("draw random numbers"); }
  Tensor normal(const Shape &shape) override { return uniform(shape); }
  Tensor distinctIndices(int64_t, int64_t, const Shape &shape) override { return uniform(shape); }
  ScanStep scan(const Size &length, const std::vector<Tensor> &init, const ScanBody &body) override;

  const char *function_;
  Installation installation_;
  ModelRecorder *outer_;
};

} // namespace ppl::detail
