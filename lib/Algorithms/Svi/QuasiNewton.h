#pragma once

#include "Algorithms/Svi/Frame.h"

#include <deque>

namespace ppl::detail {

/// L-BFGS on the mean loss of fixed draws. Its first guess at the curvature is a frame, which may
/// change between iterations.
class QuasiNewton {
public:
  QuasiNewton(Objective &objective, const Frame &frame) : objective_(objective), frame_(frame) {}

  /// Moves an estimate over these seeds to a point of lower loss, and returns whether it found one.
  bool iterate(const Seeds &seeds, Estimate &estimate);
  /// What the next iteration is expected to take off the loss.
  double expectedGain(const Estimate &estimate) const;
  /// Drops what the iterations so far have shown of the curvature.
  void forget() { pairs_.clear(); }

private:
  struct Pair {
    Eigen::VectorXd move, change;
    double product;
  };

  Eigen::VectorXd direction(const Eigen::VectorXd &gradient) const;
  Eigen::VectorXd limited(const Eigen::VectorXd &move, const Estimate &from) const;
  std::optional<Estimate> searchLine(const Seeds &seeds, const Estimate &from) const;

  Objective &objective_;
  const Frame &frame_;
  std::deque<Pair> pairs_;
};

} // namespace ppl::detail
