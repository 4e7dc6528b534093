// Eigen's decomposition classes and its blocked routines take memory from the heap, which compiled
// code must not. So this calls the unblocked routines behind those classes, on the work space.

#include "Tensor/Numerics/Factorisations.h"

#include "Tensor/Numerics/ArrayKernels.h"

#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <Eigen/QR>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

namespace ppl::detail::arrays {

namespace {

using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Source = Eigen::Map<const RowMajor>;
using Target = Eigen::Map<RowMajor>;
using Matrix = Eigen::Map<Eigen::MatrixXd>;
using Vector = Eigen::Map<Eigen::VectorXd>;

constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();

bool allFinite(const double *x, int64_t count) {
  return std::all_of(x, x + count, [](double element) { return std::isfinite(element); });
}

/// Divides a matrix by the power of two that it returns, so that the squares of its largest
/// elements neither overflow nor underflow.
double normalise(Matrix &a) {
  const double largest = a.cwiseAbs().maxCoeff();
  const double unit = largest == 0 ? 1 : std::ldexp(1.0, std::ilogb(largest));
  a /= unit;
  return unit;
}

/// The leading columns of a product of Householder reflections. Reflection k acts on the rows from
/// k + shift on, and is stored below that row in column k of `reflections`.
void multiplyReflections(const Matrix &reflections, const Vector &weights, int64_t shift,
                         double *work, Matrix &q) {
  q.setIdentity();
  for (int64_t k = weights.size() - 1; k >= 0; --k) {
    const int64_t rows = q.rows() - k - shift;
    q.bottomRightCorner(rows, q.cols() - k - shift)
        .applyHouseholderOnTheLeft(reflections.col(k).tail(rows - 1), weights[k], work);
  }
}

} // namespace

void factoriseLu(const double *a, double *work, double *out, int64_t size) {
  using Lu = Eigen::internal::partial_lu_impl<double, Eigen::RowMajor, int64_t>;
  Target lower(out, size, size), upper(out + size * size, size, size);
  double *order = out + 2 * size * size;
  auto *swaps = reinterpret_cast<int64_t *>(work);
  int64_t swapCount = 0;
  lower = Source(a, size, size);
  Lu::MatrixTypeRef both(lower);
  const bool isSingular = size > 0 && Lu::unblocked_lu(both, swaps, swapCount) >= 0;
  if (isSingular || !allFinite(out, size * size)) {
    std::fill(out, order + size, notANumber);
    return;
  }
  std::iota(order, order + size, 0.0);
  for (int64_t i = 0; i < size; ++i) {
    std::swap(order[i], order[swaps[i]]);
    for (int64_t j = 0; j < size; ++j)
      upper(j, i) = j < i ? 0 : std::exchange(lower(i, j), i == j);
  }
}

void solveByLu(const double *factors, const double *b, double *work, double *out, int64_t size,
               int64_t columns, bool transpose) {
  const double *lower = factors, *upper = lower + size * size, *order = upper + size * size;
  // The factors of a singular matrix end here, and so does any other order that an IR file gives.
  if (!std::all_of(order, order + size, [&](double row) { return row >= 0 && row < size; })) {
    std::fill_n(out, size * columns, notANumber);
    return;
  }
  auto rowOf = [&](int64_t i) { return static_cast<int64_t>(order[i]) * columns; };
  if (transpose) {
    solveTriangular(upper, b, out, 1, size, columns, false);
    solveTriangular(lower, out, work, 1, size, columns, true);
    for (int64_t i = 0; i < size; ++i)
      std::copy_n(work + i * columns, columns, out + rowOf(i));
  } else {
    for (int64_t i = 0; i < size; ++i)
      std::copy_n(b + rowOf(i), columns, out + i * columns);
    solveTriangular(lower, out, work, 1, size, columns, false);
    solveTriangular(upper, work, out, 1, size, columns, true);
  }
}

void eigh(const double *a, double *work, double *out, int64_t size) {
  if (size == 0)
    return;
  Matrix reduced(work, size, size), vectors(work + size * size, size, size);
  double *rest = work + 2 * size * size;
  Vector values(rest, size), beside(rest + size, size - 1), weights(rest + 2 * size, size - 1);
  Target result(out, size + 1, size);
  reduced = Source(a, size, size).triangularView<Eigen::Lower>();
  result.setConstant(notANumber);
  if (!allFinite(work, size * size))
    return;

  const double unit = normalise(reduced);
  Eigen::internal::tridiagonalization_inplace(reduced, weights);
  values = reduced.diagonal();
  beside = reduced.diagonal(-1);
  multiplyReflections(reduced, weights, 1, rest + 3 * size, vectors);
  constexpr int sweepsForEachValue = 30;
  if (Eigen::internal::computeFromTridiagonal_impl(values, beside, sweepsForEachValue, true,
                                                   vectors) != Eigen::Success)
    return;

  for (int64_t j = 0; j < size; ++j) {
    const double *vector = &vectors(0, j);
    const double *first =
        std::find_if(vector, vector + size - 1, [](double x) { return std::abs(x) > 0x1p-26; });
    result.col(j).head(size) = vectors.col(j) * std::copysign(1.0, *first);
    result(size, j) = values[j] * unit;
  }
}

void qr(const double *a, double *work, double *out, int64_t rows, int64_t columns) {
  Target result(out, rows + columns, columns);
  if (columns == 0 || !allFinite(a, rows * columns)) {
    result.setConstant(notANumber);
    return;
  }
  Matrix reduced(work, rows, columns), q(work + rows * columns, rows, columns);
  Vector weights(work + 2 * rows * columns, columns);
  double *rest = weights.data() + columns;
  reduced = Source(a, rows, columns);
  const double unit = normalise(reduced);
  Eigen::internal::householder_qr_inplace_unblocked(reduced, weights, rest);
  multiplyReflections(reduced, weights, 0, rest, q);
  for (int64_t k = 0; k < columns; ++k) {
    const double sign = reduced(k, k) < 0 ? -1 : 1;
    result.col(k).head(rows) = q.col(k) * sign;
    for (int64_t j = 0; j < columns; ++j)
      result(rows + k, j) = j < k ? 0 : reduced(k, j) * sign * unit;
  }
}

} // namespace ppl::detail::arrays
