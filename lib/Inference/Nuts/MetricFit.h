#pragma once

#include "Inference/Nuts/Geometry.h"

namespace ppl::detail {

/// A run of warm-up draws with their gradients. The metric that it fits makes the draws and the
/// gradients equally spread (Seyboldt, Carlson and Carpenter's nutpie), which for a normal density
/// gives the exact covariance from very few draws.
class Window {
public:
  /// Only a window for a dense metric stores its draws. Any other keeps just their moments.
  Window(size_t dimension, bool dense);

  int64_t size() const { return size_; }
  void add(const double *position, const double *gradient);
  void clear();

  /// Sets each variance to sqrt(Var(x) / Var(g)), where that is positive and finite, and to Var(x)
  /// where the gradient has been constant.
  void fitDiagonal(double *scale) const;
  /// Sets the inverse metric to the geometric mean of Cov(x) and the inverse of Cov(g), unless a
  /// coordinate has not varied.
  void fitDense(Geometry &geometry) const;

private:
  size_t dimension_;
  bool dense_;
  int64_t size_ = 0;
  /// The means and the sums of squared deviations, of the positions and then of the gradients.
  Vectors moments_;
  std::vector<double> positions_;
  std::vector<double> gradients_;
};

} // namespace ppl::detail
