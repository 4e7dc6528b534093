// Scaling and squaring: exp(a) = exp(a / 2ˢ)^(2ˢ), with a Taylor polynomial for the small matrix.
//
// In a stiff matrix the fastest rate sets s, and exp(a / 2ˢ) then holds a slow rate as a diagonal
// element of 1 - ε, which has lost the digits of ε. So each diagonal element is also carried as its
// excess over 1, for as long as that is the more accurate form.

#include "Tensor/Numerics/MatrixExponential.h"

#include "Tensor/Numerics/ArrayKernels.h"

#include <Eigen/Core>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <type_traits>

namespace ppl::detail::arrays {

namespace {

/// At a norm of at most ½, this degree gives the exponential and its derivative to rounding error.
constexpr int degree = 16;
/// The polynomial is one in a⁴, whose coefficients are sums of lower powers.
constexpr int powerCount = 4;

/// 1 / k!, without the constant term.
constexpr auto taylor = [] {
  std::array<double, degree + 1> coefficients{};
  double factorial = 1;
  for (int k = 1; k <= degree; ++k)
    coefficients[k] = 1 / (factorial *= k);
  return coefficients;
}();

/// The largest sum of magnitudes in a row; NaN if any is.
double norm(const double *a, int64_t size) {
  double largest = 0;
  for (int64_t i = 0; i < size; ++i) {
    double total = 0;
    for (int64_t j = 0; j < size; ++j)
      total += std::abs(a[i * size + j]);
    largest = total > largest || std::isnan(total) ? total : largest;
  }
  return largest;
}

/// Each array is a matrix, which is followed by its derivative if there is a direction. `Size` is
/// an integer, or a constant with which the loops of a tiny matrix unroll.
template <class Size>
class Exponential {
public:
  Exponential(double *work, Size size, bool hasSlope)
      : size_(size), area_(size * size), count_(hasSlope ? 2 * area_ : area_), powers_(work),
        result_(work + powerCount * count_), next_(result_ + count_), spare_(next_ + count_) {}

  const double *run(const double *a, const double *direction, int squarings) {
    const double scale = std::ldexp(1.0, -squarings);
    for (int64_t i = 0; i < count_; ++i)
      powers_[i] = scale * (i < area_ ? a[i] : direction[i - area_]);
    sumSeries();
    // The powers are no longer needed.
    double *excess = powers_;
    for (int64_t i = 0; i < size_; ++i)
      excess[i] = diagonal(result_, i)++;
    for (int step = 0; step < squarings; ++step)
      square(excess);
    return result_ + (count_ - area_);
  }

private:
  double *power(int k) const { return powers_ + (k - 1) * count_; }
  double &diagonal(double *matrix, int64_t i) const { return matrix[i * (size_ + 1)]; }

  void addTo(double *total, double weight, const double *terms, int64_t count) const {
    for (int64_t i = 0; i < count; ++i)
      total[i] += weight * terms[i];
  }

  void product(const double *x, const double *y, double *out) const {
    if constexpr (std::is_integral_v<Size>) {
      matmul(x, y, out, 1, size_, size_, size_);
    } else {
      using Matrix = Eigen::Matrix<double, Size::value, Size::value, Eigen::RowMajor>;
      Matrix::Map(out).noalias() = Matrix::Map(x) * Matrix::Map(y);
    }
  }

  void multiply(const double *x, const double *y, double *out) const {
    product(x, y, out);
    if (count_ == area_)
      return;
    product(x, y + area_, out + area_);
    product(x + area_, y, spare_);
    addTo(out + area_, 1, spare_, area_);
  }

  /// exp - 1, by Paterson and Stockmeyer's scheme.
  void sumSeries() {
    for (int k = 2; k <= powerCount; ++k)
      multiply(power(k - 1), power(1), power(k));
    std::fill_n(result_, count_, 0.0);
    for (int first = degree - powerCount;; first -= powerCount) {
      for (int k = powerCount; k > 0; --k)
        addTo(result_, taylor[first + k], power(k), count_);
      if (first == 0)
        return;
      multiply(result_, power(powerCount), next_);
      std::swap(result_, next_);
    }
  }

  void square(double *excess) {
    multiply(result_, result_, next_);
    for (int64_t i = 0; i < size_; ++i) {
      double others = 0;
      for (int64_t k = 0; k < size_; ++k)
        others += k == i ? 0 : result_[i * size_ + k] * result_[k * size_ + i];
      excess[i] = excess[i] * (excess[i] + 2) + others;
      if (std::abs(excess[i]) < 0.5)
        diagonal(next_, i) = 1 + excess[i];
      else
        excess[i] = diagonal(next_, i) - 1;
    }
    std::swap(result_, next_);
  }

  Size size_;
  int64_t area_, count_;
  double *powers_, *result_, *next_, *spare_;
};

} // namespace

void matrixExp(const double *a, const double *direction, double *work, double *out, int64_t size) {
  const double magnitude = norm(a, size);
  if (!std::isfinite(magnitude)) {
    std::fill_n(out, size * size, std::numeric_limits<double>::quiet_NaN());
    return;
  }
  const int squarings = magnitude <= 0.5 ? 0 : std::ilogb(magnitude) + 2;
  auto run = [&](auto rows) {
    Exponential exponential(work, rows, direction != nullptr);
    std::copy_n(exponential.run(a, direction, squarings), size * size, out);
  };
  if (size == 2)
    return run(std::integral_constant<int, 2>());
  if (size == 3)
    return run(std::integral_constant<int, 3>());
  if (size == 4)
    return run(std::integral_constant<int, 4>());
  run(size);
}

} // namespace ppl::detail::arrays
