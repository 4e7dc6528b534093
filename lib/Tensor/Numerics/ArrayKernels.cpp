#include "Tensor/Numerics/ArrayKernels.h"

#include "Tensor/Dense/Builds.h"

#include <algorithm>
#include <limits>

namespace ppl::detail::arrays {

namespace {

template <class T>
void accumulate(const T *x, T *out, int64_t outer, int64_t length, int64_t inner, bool backwards) {
  int64_t step = backwards ? -inner : inner;
  for (int64_t block = 0; block < outer; ++block)
    for (int64_t column = 0; column < inner; ++column) {
      int64_t at = (block * length + (backwards ? length - 1 : 0)) * inner + column;
      T total = 0;
      int64_t i = 0;
      // Four terms at a time, so that only one addition waits for the last total.
      for (; i + 4 <= length; i += 4) {
        T part = x[at];
        out[at] = total + part;
        for (int k = 1; k < 4; ++k)
          out[at + k * step] = total + (part += x[at + k * step]);
        total += part;
        at += 4 * step;
      }
      for (; i < length; ++i, at += step)
        out[at] = total += x[at];
    }
}

const dense::Build &fastest() { return *dense::supportedBuilds().back(); }

} // namespace

double pairwiseSum(const double *x, int64_t count) {
  constexpr int64_t block = 128;
  if (count > block)
    return pairwiseSum(x, count / 2) + pairwiseSum(x + count / 2, count - count / 2);
  double total = 0;
  for (int64_t i = 0; i < count; ++i)
    total += x[i];
  return total;
}

void cumsum(const double *x, double *out, int64_t outer, int64_t length, int64_t inner,
            int64_t backwards) {
  accumulate(x, out, outer, length, inner, backwards);
}

void cumsum(const int64_t *x, int64_t *out, int64_t outer, int64_t length, int64_t inner,
            int64_t backwards) {
  accumulate(reinterpret_cast<const uint64_t *>(x), reinterpret_cast<uint64_t *>(out), outer,
             length, inner, backwards);
}

void matmul(const double *a, const double *b, double *out, int64_t batch, int64_t rows,
            int64_t inner, int64_t columns) {
  const dense::Build &build = fastest();
  for (int64_t i = 0; i < batch; ++i)
    build.multiply(a + i * rows * inner, b + i * inner * columns, out + i * rows * columns, rows,
                   inner, columns);
}

void cholesky(const double *x, double *out, int64_t batch, int64_t size) {
  const dense::Build &build = fastest();
  const int64_t done = build.factoriseInLanes(x, out, batch, size);
  for (int64_t i = 0, count = size * size; i < batch; ++i)
    if (!(i < done ? out[(i + 1) * count - 1] > 0
                   : build.factorise(x + i * count, out + i * count, size)))
      std::fill_n(out + i * count, count, std::numeric_limits<double>::quiet_NaN());
}

void solveTriangular(const double *lower, const double *b, double *out, int64_t batch, int64_t size,
                     int64_t columns, int64_t transpose) {
  const dense::Build &build = fastest();
  const int64_t done = build.solveInLanes(lower, b, out, batch, size, columns, transpose);
  for (int64_t i = done, count = size * columns; i < batch; ++i)
    build.solve(lower + i * size * size, b + i * count, out + i * count, size, columns, transpose);
}

void choleskyInverse(const double *lower, double *out, int64_t batch, int64_t size) {
  const dense::Build &build = fastest();
  for (int64_t i = 0; i < batch; ++i)
    build.invert(lower + i * size * size, out + i * size * size, size);
}

} // namespace ppl::detail::arrays
