#pragma once

#include "Inference/Nuts/Vectors.h"

#include <cstdint>
#include <span>

namespace ppl::detail {

/// A run of warm-up draws with their gradients: the moments of all, and an even sample of them.
class Window {
public:
  /// It keeps at most `capacity` draws, which is 0 or even.
  Window(size_t dimension, size_t capacity);

  size_t dimension() const { return dimension_; }
  int64_t size() const { return size_; }
  void add(const double *position, const double *gradient, double logDensity);
  void clear();

  /// The draws that are kept, one after another, and their gradients.
  size_t kept() const { return positions_.size() / dimension_; }
  std::span<const double> positions() const { return positions_; }
  std::span<const double> gradients() const { return gradients_; }

  double meanLogDensity() const { return logDensities_ / static_cast<double>(size_); }
  double variance(size_t i) const { return moments_[1][i] / static_cast<double>(size_); }
  /// Sets each scale so that the draws and the gradients are equally spread (Seyboldt, Carlson and
  /// Carpenter's nutpie), which for independent normals is exact from very few draws. That is a
  /// variance of sqrt(Var(x) / Var(g)), or of Var(x) where the gradient has been constant.
  void fitDiagonal(double *scale) const;

private:
  size_t dimension_, capacity_;
  int64_t size_ = 0;
  /// It keeps one draw in so many.
  int64_t stride_ = 1;
  /// The means and the sums of squared deviations, of the positions and then of the gradients.
  Vectors moments_;
  double logDensities_ = 0;
  std::vector<double> positions_, gradients_;
};

} // namespace ppl::detail
