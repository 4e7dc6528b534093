#pragma once

#include "Inference/Nuts/Vectors.h"
#include "ppl/Tensor/Tensor.h"

namespace ppl::detail {

/// A metric, held as a factor F of its inverse F Fᵀ. Momenta are kept multiplied by Fᵀ: they are
/// then standard normal, and neither the energy nor the U-turn checks need the metric.
class Geometry {
public:
  /// Starts with the identity metric.
  explicit Geometry(size_t dimension);

  /// The diagonal of F, to read or to change while the metric is diagonal.
  double *scale() { return vectors_[0]; }
  /// Makes F a dense matrix, from its elements in column-major order.
  void setFactor(std::span<const double> factor);
  /// Takes F from a vector or a matrix that inverseMetric() gave, whatever F was before. One that
  /// is not positive definite is an ErrorKind::BadParameter.
  void setInverseMetric(const Tensor &metric);
  /// F Fᵀ as a matrix, or only its diagonal.
  Tensor inverseMetric(bool asMatrix) const;

  /// Makes a leapfrog step under this metric, and returns the kinetic energy. See detail::leap.
  double leap(const Leap &vectors) {
    return factor_ ? denseLeap(vectors) : detail::leap(vectors_.stride(), scale(), vectors);
  }

private:
  double denseLeap(const Leap &vectors);

  size_t dimension_;
  /// Four vectors: the diagonal scale, zeros, and two for scratch.
  Vectors vectors_;
  /// For a dense metric, the columns of F and then its rows.
  std::optional<Vectors> factor_;
};

} // namespace ppl::detail
