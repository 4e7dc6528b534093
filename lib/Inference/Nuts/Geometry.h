#pragma once

#include "Inference/Nuts/Vectors.h"
#include "ppl/Inference/Draws.h"

namespace ppl::detail {

/// A metric, held as a factor F of its inverse F Fᵀ. Momenta are kept multiplied by Fᵀ: they are
/// then standard normal, and neither the energy nor the U-turn checks need the metric.
///
/// F is D (I + U (S - I) Uᵀ), for a diagonal scale D, orthonormal directions U and their diagonal
/// stretches S. With many directions it is cheaper as a matrix, and is then applied as one.
class Geometry {
public:
  /// Starts with the identity metric.
  explicit Geometry(size_t dimension);

  /// The diagonal of D, to read or, while the rank is 0, to change.
  double *scale() { return vectors_[0]; }
  const double *scale() const { return vectors_[0]; }
  size_t rank() const { return stretches_.size(); }
  /// The directions, one after another, and their stretches.
  std::span<const double> directions() const { return directions_; }
  std::span<const double> stretches() const { return stretches_; }
  /// Replaces the directions, under the present scale.
  void setDirections(std::span<const double> directions, std::span<const double> stretches);

  /// Takes F from an adaptation, whatever it was before. A metric that is not positive definite is
  /// an ErrorKind::BadParameter.
  void load(const Adaptation &adaptation);
  /// Sets the metric of an adaptation: as one matrix, or as a diagonal and directions.
  void store(Adaptation &adaptation, bool asMatrix) const;

  /// Makes a leapfrog step under this metric, and returns the kinetic energy. See detail::leap.
  double leap(const Leap &vectors) {
    return rank() > 0 ? turnedLeap(vectors) : detail::leap(vectors_.stride(), scale(), vectors);
  }
  /// The cycles that so many directions add to a step, roughly.
  static double costOfRank(size_t dimension, size_t rank);

private:
  void loadMatrix(const std::vector<double> &numbers);
  double turnedLeap(const Leap &vectors);

  size_t dimension_;
  /// Five vectors: the scale, zeros, ones, and two for scratch.
  Vectors vectors_;
  std::vector<double> directions_, stretches_;
  /// The columns of F and then its rows or, at a low rank, the directions.
  Vectors columns_{0, 0};
  bool isMatrix_ = false;
};

} // namespace ppl::detail
