#pragma once

#include "Algorithms/Svi/Chart.h"
#include "ppl/JIT/CompiledLoss.h"

#include <Eigen/Core>

#include <cmath>

namespace ppl::detail {

/// The seeds of some draws of the noise and the subsamples. For fixed seeds, the loss is an
/// ordinary function of the params.
using Seeds = std::vector<uint64_t>;

/// A compiled loss as a function of a point, which has the coordinates of all params.
class Objective {
public:
  Objective(CompiledLoss loss, Chart chart, uint64_t seed);

  const Layout &params() const { return loss_.params(); }
  Chart &chart() { return chart_; }
  Eigen::Index dimension() const { return gradient_.size(); }
  Eigen::VectorXd read(const ParamStore &store) const;
  void write(const Eigen::VectorXd &point, ParamStore &store) const;

  /// Seeds for measurements. None is given twice, and none is that of a step.
  uint64_t spareSeed();
  Seeds spareSeeds(int64_t count);

  /// The loss of one draw. It is NaN if a site is invalid, or a number is not finite.
  double operator()(const Eigen::VectorXd &point, uint64_t seed);

  /// Whether, on fresh draws, the loss is lower at one point than at another, or far more often
  /// valid. To be `clearly` lower, it must be so by a nat, beyond the noise of the draws.
  bool isLower(const Eigen::VectorXd &point, const Eigen::VectorXd &other, bool clearly = false);

  // These are of the last draw.
  const Eigen::VectorXd &gradient() const { return gradient_; }
  /// Sets the params that follow no gradient to their next values.
  void update(Eigen::VectorXd &point) const;
  /// Why its loss was NaN: an invalid site, or else a number.
  std::optional<Error> invalid();
  std::string fault() const;

  bool hasUpdates() const { return !updates_.empty(); }

private:
  struct Update {
    size_t from, to, size;
  };

  CompiledLoss loss_;
  Chart chart_;
  uint64_t seed_;
  int64_t spares_ = 0;
  uint64_t lastSeed_ = 0;
  Eigen::VectorXd params_, gradient_;
  std::vector<double> results_;
  std::vector<Update> updates_;
};

/// The loss and its gradient at a point, as means over some draws.
struct Estimate {
  /// Over all the seeds. It stops at the first that is invalid, and then the loss is NaN.
  static Estimate over(const Seeds &seeds, Objective &objective, const Eigen::VectorXd &point);

  Eigen::VectorXd point;
  double loss = NAN;
  Eigen::VectorXd gradient;
  /// That of each draw.
  std::vector<double> losses;
};

inline std::span<double> spanOf(Eigen::VectorXd &vector) {
  return {vector.data(), static_cast<size_t>(vector.size())};
}
inline std::span<const double> spanOf(const Eigen::VectorXd &vector) {
  return {vector.data(), static_cast<size_t>(vector.size())};
}

} // namespace ppl::detail
