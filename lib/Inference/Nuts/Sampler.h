#pragma once

#include "Inference/Nuts/Refiner.h"
#include "Tensor/Random/Philox.h"
#include "ppl/Model/Density.h"

#include <array>
#include <atomic>
#include <stop_token>

namespace ppl::detail {

/// Tells every chain to end: the caller has asked, or one chain has failed.
struct Halt {
  bool requested() const {
    return token.stop_requested() || failed.load(std::memory_order_relaxed);
  }

  std::stop_token token;
  std::atomic<bool> failed = false;
};

/// What one iteration did.
struct Transition {
  /// The mean over the trajectory of the Metropolis probability.
  double acceptance = 0;
  /// The mean of a statistic with the same expectation at equilibrium, and less variance.
  double symmetricAcceptance = 0;
  int depth = 0;
  /// The steps from the old point to the new one.
  int64_t distance = 0;
  bool divergent = false;
  double energy = 0;
  double logDensity = 0;
  double stepSize = 0;
  /// The gradients, and the points of the trajectory, which are fewer if steps were refined.
  int64_t steps = 0, points = 0;
  /// The equations that the model could not solve on the way.
  int64_t failedSolves = 0;
};

/// One chain's point and the No-U-Turn transition, with multinomial sampling and the generalised
/// U-turn checks (Betancourt 2017). It allocates only when it is made, and points change hands by
/// pointer.
class Sampler {
public:
  static constexpr int deepestTree = 30;

  Sampler(const Density &density, std::span<const double> start, int maxDepth, Philox random,
          const Halt &halt);
  Sampler(const Sampler &) = delete;
  Sampler &operator=(const Sampler &) = delete;

  /// Moves to the next draw, with the step size jittered so that no trajectory length resonates
  /// with the density. Gives nothing if it is halted first.
  std::optional<Transition> transition(double stepSize);
  /// The Metropolis probability of one step with a new momentum. The chain does not move.
  double tryStep(double stepSize);

  /// Puts the chain at a point, or evaluates its own again after the density has changed. Where
  /// that or its gradient is not finite, logDensity() is -inf.
  void moveTo(std::span<const double> point);
  /// Holds trees below the depth that the sampler was made with.
  void limitDepth(int depth) { depthLimit_ = std::min(depth, maxDepth_); }

  /// Whether a step that goes wrong is given to a Refiner.
  bool refines() const { return refines_; }
  void setRefines(bool on) { refines_ = on; }
  /// Of the steps so far that would have diverged.
  struct Refinements {
    int64_t succeeded = 0, failed = 0;
  };
  const Refinements &refinements() const { return refinements_; }

  /// The cycles of a step under a diagonal metric, beside its gradient. It is a rough estimate.
  double stepCost() const { return 100 + 4 * static_cast<double>(dimension_); }
  bool halted() const { return halt_.requested(); }
  size_t dimension() const { return dimension_; }
  Geometry &geometry() { return geometry_; }
  /// The position and the gradient are padded to whole blocks, as Vectors are.
  const double *position() const { return current_.position; }
  const double *gradient() const { return current_.gradient; }
  double logDensity() const { return current_.logDensity; }
  /// With the position and the geometry, this is all that one transition passes to the next.
  uint64_t randomPosition() const { return random_.position(); }
  int64_t gradients() const { return gradients_; }

private:
  struct Point {
    double *position;
    double *gradient;
    double logDensity = 0;
    double energy = 0;
    int64_t distance = 0;
  };
  /// One end of the trajectory, from which the next step is already prepared.
  struct End {
    double *momentum;
    /// The momentum half a step on, and that half a step back.
    double *ahead;
    double *behind;
    double *next;
    double energy = 0;
    double step = 0;
    int64_t distance = 0;
  };
  /// Storage for one tree height: a finished subtree waits here until its other half is built.
  struct Level {
    double *first;
    double *last;
    double *sum;
    Stretch waiting;
  };

  void begin(double stepSize);
  double advance(End &end, double *momentum);
  bool refine(End &end, double *momentum, Transition &transition);
  std::optional<Stretch> grow(End &end, Transition &transition, double &weight);

  const Density &density_;
  const Halt &halt_;
  size_t dimension_;
  int maxDepth_, depthLimit_;
  Philox random_;
  Geometry geometry_;
  Vectors vectors_;
  /// The draw so far, the choice within the growing tree, and the point last evaluated.
  Point current_, candidate_, latest_;
  std::array<End, 2> ends_;
  std::array<Level, deepestTree> levels_;
  double *momentumSum_;
  double startEnergy_ = 0;
  int64_t gradients_ = 0;
  bool refines_ = false;
  Refiner refiner_{density_, geometry_, dimension_};
  Refinements refinements_;
};

} // namespace ppl::detail
