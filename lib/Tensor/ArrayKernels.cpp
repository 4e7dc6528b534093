#include "Tensor/ArrayKernels.h"

#include <Eigen/Core>

#include <cmath>
#include <limits>

namespace ppl::detail::arrays {

namespace {

using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Matrix = Eigen::Map<RowMajor>;
using ConstMatrix = Eigen::Map<const RowMajor>;

template <class T>
void accumulate(const T *x, T *out, int64_t outer, int64_t length, int64_t inner, bool backwards) {
  int64_t step = backwards ? -inner : inner;
  for (int64_t block = 0; block < outer; ++block)
    for (int64_t column = 0; column < inner; ++column) {
      int64_t at = (block * length + (backwards ? length - 1 : 0)) * inner + column;
      T total = 0;
      for (int64_t i = 0; i < length; ++i, at += step)
        out[at] = total += x[at];
    }
}

// Eigen's blocked factorisation and solver take their work space from the heap, so these two go
// row by row.

bool factorise(const ConstMatrix &a, Matrix &lower) {
  lower.setZero();
  for (Eigen::Index j = 0; j < a.rows(); ++j) {
    double pivot = a(j, j) - lower.row(j).head(j).squaredNorm();
    if (!(pivot > 0))
      return false;
    lower(j, j) = std::sqrt(pivot);
    for (Eigen::Index i = j + 1; i < a.rows(); ++i)
      lower(i, j) = (a(i, j) - lower.row(i).head(j).dot(lower.row(j).head(j))) / lower(j, j);
  }
  return true;
}

void substituteForwards(const ConstMatrix &lower, Matrix &x) {
  for (Eigen::Index i = 0; i < x.rows(); ++i) {
    if (x.cols() == 1)
      x(i, 0) -= lower.row(i).head(i).dot(Eigen::RowVectorXd::Map(x.data(), i));
    else
      for (Eigen::Index j = 0; j < i; ++j)
        x.row(i) -= lower(i, j) * x.row(j);
    x.row(i) /= lower(i, i);
  }
}

void substituteBackwards(const ConstMatrix &lower, Matrix &x) {
  for (Eigen::Index i = x.rows() - 1; i >= 0; --i) {
    x.row(i) /= lower(i, i);
    if (x.cols() == 1)
      Eigen::RowVectorXd::Map(x.data(), i) -= x(i, 0) * lower.row(i).head(i);
    else
      for (Eigen::Index j = 0; j < i; ++j)
        x.row(j) -= lower(i, j) * x.row(i);
  }
}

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
  for (int64_t i = 0; i < batch; ++i)
    Matrix(out + i * rows * columns, rows, columns).noalias() =
        ConstMatrix(a + i * rows * inner, rows, inner) *
        ConstMatrix(b + i * inner * columns, inner, columns);
}

void cholesky(const double *x, double *out, int64_t batch, int64_t size) {
  for (int64_t i = 0; i < batch; ++i) {
    Matrix lower(out + i * size * size, size, size);
    if (!factorise(ConstMatrix(x + i * size * size, size, size), lower))
      lower.setConstant(std::numeric_limits<double>::quiet_NaN());
  }
}

void solveTriangular(const double *lower, const double *b, double *out, int64_t batch, int64_t size,
                     int64_t columns, int64_t transpose) {
  for (int64_t i = 0; i < batch; ++i) {
    ConstMatrix triangle(lower + i * size * size, size, size);
    Matrix x(out + i * size * columns, size, columns);
    x = ConstMatrix(b + i * size * columns, size, columns);
    if (transpose)
      substituteBackwards(triangle, x);
    else
      substituteForwards(triangle, x);
  }
}

} // namespace ppl::detail::arrays
