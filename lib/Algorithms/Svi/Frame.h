#pragma once

#include "Algorithms/Svi/Objective.h"

#include <random>

namespace ppl::detail {

/// Directions in the space of the params, each as long as its natural unit: the distance over which
/// the curvature of the loss adds about one nat. In these the units of the data have dropped out.
///
/// There is one along each axis. Params that the data determines only together, as the intercept
/// and the slope of an uncentred covariate are, also leave a valley that is far longer than any of
/// their units. So there is one more direction for each valley that has been found.
class Frame {
public:
  /// Every unit starts at 1.
  Frame(Objective &objective, uint64_t seed);

  /// The number of directions. The axes come first.
  Eigen::Index size() const { return units_.size() + valleys_.cols(); }
  /// The slope along each direction. It is also the Newton step along that, in units.
  Eigen::VectorXd slopes(const Eigen::VectorXd &gradient) const;
  /// The change of the params that goes so far along each direction.
  Eigen::VectorXd move(const Eigen::VectorXd &distances) const;
  /// A change of the params, with each part cut to what is safe at a point.
  Eigen::VectorXd limited(const Eigen::VectorXd &move, const Eigen::VectorXd &point) const;
  /// Whether the loss is still steep over the smallest change that a param at this point can make.
  bool exceedsPrecision(const Eigen::VectorXd &point) const;
  /// The name of the param that moves most along a direction.
  const std::string &paramOf(Eigen::Index direction) const;

  /// Brings the units of the axes nearer to those at a point, by two evaluations of one draw. That
  /// has the `weight`, and the probes before have the rest.
  void probe(const Eigen::VectorXd &point, double weight);
  /// Probes until the units have settled, and then finds the valleys afresh. The work grows with
  /// `draws`, the number that the caller spends on one estimate of the gradient.
  void measure(const Eigen::VectorXd &point, int64_t draws);
  /// Goes back to units of 1.
  void reset();
  /// For when other params than before have a gradient.
  void forgetVisits();

private:
  /// What the probes have shown of one axis.
  struct History {
    /// Those in which the param had a gradient. With minibatches, a local one mostly has none.
    double visits = 0;
    /// How many in a row have found the unit far too short, or too long.
    int shortInARow = 0, longInARow = 0;
  };

  Eigen::VectorXd randomSigns();
  void findValleys(const Eigen::VectorXd &point, int64_t draws);
  bool fitLength(Eigen::VectorXd &direction, const Eigen::VectorXd &point);

  Objective &objective_;
  std::mt19937_64 random_;
  Eigen::VectorXd units_;
  std::vector<History> histories_;
  double probes_ = 0;
  /// The share of its reach that the next probe takes. It is less after one that was invalid.
  double caution_ = 1;
  /// Whether the last probe changed a unit greatly.
  bool isUnsettled_ = false;
  /// A column for each.
  Eigen::MatrixXd valleys_;
};

/// How far a point is estimated to lie from an optimum.
struct Verdict {
  /// From distances along each direction of a frame.
  static Verdict of(const Eigen::ArrayXd &distances, const Frame &frame, double loss);

  /// The largest, and the param that it belongs to.
  double distance = INFINITY;
  std::string param;
  double loss = NAN;
};

/// What fresh draws show of the gradient at a point, along each direction of a frame.
struct Terrain {
  Terrain(Objective &objective, const Frame &frame, const Eigen::VectorXd &point, int64_t draws);

  /// The part of the distance to the optimum that the draws show beyond their own noise.
  Verdict verdict(const Frame &frame) const;

  /// The mean of the valid draws, or NaN if there are none.
  double loss = 0;
  /// The mean slopes, and the standard deviations of those of one draw.
  Eigen::ArrayXd slopes, noise;
  double validDraws = 0;
};

} // namespace ppl::detail
