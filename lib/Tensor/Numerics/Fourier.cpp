// Eigen's FFT is not used: it keeps its plans on the heap, and is quadratic at a prime length.

#include "Tensor/Numerics/Series.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace ppl::detail::arrays {

namespace {

/// std::complex checks each product for NaN, which takes as long as the product.
struct Complex {
  double real, imag;
};

Complex operator+(Complex a, Complex b) { return {a.real + b.real, a.imag + b.imag}; }
Complex operator-(Complex a, Complex b) { return {a.real - b.real, a.imag - b.imag}; }
Complex operator*(Complex a, Complex b) {
  return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
}
Complex conjugate(Complex a) { return {a.real, -a.imag}; }

/// exp(-2πi k / n) for each k below n. Most are the product of two others, which saves their sines.
void fillRoots(Complex *roots, int64_t n) {
  const auto block = static_cast<int64_t>(std::sqrt(n)) + 1;
  for (int64_t first = 0; 2 * first <= n; first += block)
    for (int64_t k = first; k < first + block && 2 * k <= n; ++k) {
      const double angle = -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(n);
      roots[k] = first == 0 || k == first ? Complex{std::cos(angle), std::sin(angle)}
                                          : roots[first] * roots[k - first];
    }
  for (int64_t k = n / 2 + 1; k < n; ++k)
    roots[k] = conjugate(roots[n - k]);
}

/// The factor of n that one pass takes.
int64_t radixOf(int64_t n) {
  if (n % 4 == 0)
    return 4;
  for (int64_t factor = 2; factor * factor <= n; ++factor)
    if (n % factor == 0)
      return factor;
  return n;
}

/// About the number of products in a Stockham transform.
double productsOf(int64_t n) {
  int64_t each = 0;
  for (int64_t rest = n; rest > 1; rest /= radixOf(rest))
    each += radixOf(rest) == 4 ? 1 : radixOf(rest);
  return static_cast<double>(n) * static_cast<double>(each);
}

/// Stockham's transform, in a pass for each factor of the length. It takes 2 n numbers of `work`.
class Stockham {
public:
  Stockham(Complex *work, int64_t n) : n_(n), roots_(work), other_(work + n) {
    fillRoots(roots_, n);
  }

  void transform(Complex *x) const {
    Complex *from = x, *to = other_;
    // `from` interleaves `stride` series, each of which is still to be transformed.
    for (int64_t stride = 1; stride < n_;) {
      const int64_t radix = radixOf(n_ / stride);
      for (int64_t first = 0; first < n_ / radix; first += stride)
        if (radix == 4)
          splitInFour(from + first, to + 4 * first, first, stride);
        else
          split(from + first, to + radix * first, first, stride, radix);
      stride *= radix;
      std::swap(from, to);
    }
    if (from != x)
      std::copy_n(from, n_, x);
  }

private:
  void splitInFour(const Complex *from, Complex *to, int64_t first, int64_t stride) const {
    const int64_t gap = n_ / 4;
    const Complex once = roots_[first], twice = roots_[2 * first], thrice = roots_[3 * first];
    for (int64_t i = 0; i < stride; ++i) {
      const Complex a = from[i], b = from[i + gap], c = from[i + 2 * gap], d = from[i + 3 * gap];
      const Complex turned{b.imag - d.imag, d.real - b.real};
      to[i] = (a + c) + (b + d);
      to[i + stride] = ((a - c) + turned) * once;
      to[i + 2 * stride] = ((a + c) - (b + d)) * twice;
      to[i + 3 * stride] = ((a - c) - turned) * thrice;
    }
  }

  void split(const Complex *from, Complex *to, int64_t first, int64_t stride, int64_t radix) const {
    const int64_t gap = n_ / radix;
    for (int64_t k = 0; k < radix; ++k)
      for (int64_t i = 0; i < stride; ++i) {
        Complex total = from[i];
        for (int64_t j = 1, root = 0; j < radix; ++j) {
          root += k * gap;
          root -= root < n_ ? 0 : n_;
          total = total + from[i + j * gap] * roots_[root];
        }
        to[i + k * stride] = total * roots_[k * first];
      }
  }

  int64_t n_;
  Complex *roots_, *other_;
};

/// Bluestein's transform, for a length with a large prime factor. As 2 j k = j² + k² - (k - j)²,
/// the transform is a convolution with a chirp, and that can be padded to a power of two.
class Bluestein {
public:
  static int64_t paddedLength(int64_t n) {
    return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(2 * n - 1)));
  }

  /// It takes n + 3 paddedLength(n) numbers of `work`.
  Bluestein(Complex *work, int64_t n)
      : n_(n), padded_(paddedLength(n)), chirp_(work), filter_(work + n),
        inner_(filter_ + padded_, padded_) {
    // The chirp is exp(-πi j² / n). The filter's place holds the roots for it first.
    fillRoots(filter_, 2 * n);
    for (int64_t j = 0, square = 0; j < n; square = (square + 2 * j++ + 1) % (2 * n))
      chirp_[j] = filter_[square];
    std::fill_n(filter_, padded_, Complex{});
    const Complex share{1 / static_cast<double>(padded_), 0};
    for (int64_t j = 0; j < n; ++j)
      filter_[j] = filter_[(padded_ - j) % padded_] = conjugate(chirp_[j]) * share;
    inner_.transform(filter_);
  }

  /// `x` has room for paddedLength(n) numbers.
  void transform(Complex *x) const {
    for (int64_t j = 0; j < padded_; ++j)
      x[j] = j < n_ ? x[j] * chirp_[j] : Complex{};
    inner_.transform(x);
    // Between two conjugations, the transform is its own inverse.
    for (int64_t j = 0; j < padded_; ++j)
      x[j] = conjugate(x[j] * filter_[j]);
    inner_.transform(x);
    for (int64_t j = 0; j < n_; ++j)
      x[j] = conjugate(x[j]) * chirp_[j];
  }

private:
  int64_t n_, padded_;
  Complex *chirp_, *filter_;
  Stockham inner_;
};

} // namespace

void hartley(const double *x, double *work, double *out, int64_t rows, int64_t length) {
  if (length == 0)
    return;
  const int64_t padded = Bluestein::paddedLength(length);
  auto *series = reinterpret_cast<Complex *>(work);
  auto eachRow = [&](const auto &fourier) {
    for (int64_t first = 0; first < rows * length; first += length) {
      for (int64_t j = 0; j < length; ++j)
        series[j] = {x[first + j], 0};
      fourier.transform(series);
      for (int64_t k = 0; k < length; ++k)
        out[first + k] = series[k].real - series[k].imag;
    }
  };
  if (productsOf(length) <= 3 * productsOf(padded))
    eachRow(Stockham(series + length, length));
  else
    eachRow(Bluestein(series + padded, length));
}

} // namespace ppl::detail::arrays
