#include "Inference/Nuts/Window.h"

#include <algorithm>
#include <cmath>

namespace ppl::detail {
namespace {

/// A variance below this share of the squared mean may be only rounding error.
constexpr double roundingVariance = 1e-28;
/// The upper limit on a scale, the same as in setFourthRoots().
constexpr double widestScale = 1e15;

void dropEveryOther(std::vector<double> &rows, size_t width) {
  const size_t count = rows.size() / width / 2;
  for (size_t row = 1; row < count; ++row)
    std::copy_n(&rows[2 * row * width], width, &rows[row * width]);
  rows.resize(count * width);
}

} // namespace

Window::Window(size_t dimension, size_t capacity)
    : dimension_(dimension), capacity_(capacity), moments_(4, dimension) {
  positions_.reserve(capacity * dimension);
  gradients_.reserve(capacity * dimension);
}

void Window::add(const double *position, const double *gradient, double logDensity) {
  if (capacity_ > 0 && size_ % stride_ == 0) {
    if (kept() == capacity_) {
      dropEveryOther(positions_, dimension_);
      dropEveryOther(gradients_, dimension_);
      stride_ *= 2;
    }
    positions_.insert(positions_.end(), position, position + dimension_);
    gradients_.insert(gradients_.end(), gradient, gradient + dimension_);
  }
  const auto count = static_cast<double>(++size_);
  accumulate(moments_.stride(), position, count, moments_[0], moments_[1]);
  accumulate(moments_.stride(), gradient, count, moments_[2], moments_[3]);
  logDensities_ += logDensity;
}

void Window::clear() {
  size_ = 0;
  stride_ = 1;
  logDensities_ = 0;
  std::fill_n(moments_[0], 4 * moments_.stride(), 0.0);
  positions_.clear();
  gradients_.clear();
}

void Window::fitDiagonal(double *scale) const {
  setFourthRoots(moments_.stride(), moments_[1], moments_[3], scale);
  // A constant gradient, as in a Laplace tail, gives no scale, so use the draws' spread alone.
  const auto count = static_cast<double>(size_);
  for (size_t i = 0; i < dimension_; ++i)
    if (const double slope = moments_[2][i];
        moments_[3][i] <= count * roundingVariance * slope * slope && std::isnormal(variance(i)))
      scale[i] = std::min(std::sqrt(variance(i)), widestScale);
}

} // namespace ppl::detail
