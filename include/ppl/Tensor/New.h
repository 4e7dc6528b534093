#pragma once
#include "ppl/Tensor/Operations.h"
#include "ppl/Tensor/Series.h"
namespace ppl {
//@ Elementwise.h Tensor &operator/=(Tensor &a, const Operand &b);

/// Division that rounds down, and its remainder, which has the sign of b. Integers give integers,
/// and 0 where b is 0. Reals then give a / b and NaN.
template <class = void>
Tensor floorDivide(const Operand &a, const Operand &b);
template <class = void>
Tensor operator%(const Operand &a, const Operand &b);
Tensor &operator%=(Tensor &a, const Operand &b);
//@ Elementwise.h Tensor tan(const Operand &x);
template <class = void>
Tensor sinh(const Operand &x);
template <class = void>
Tensor cosh(const Operand &x);
template <class = void>
Tensor asin(const Operand &x);
template <class = void>
Tensor acos(const Operand &x);
template <class = void>
Tensor atan(const Operand &x);
/// The angle of the point (x, y), from -π to π.
template <class = void>
Tensor atan2(const Operand &y, const Operand &x);
//@ Elementwise.h Tensor polygamma(int64_t order, const Operand &x);
/// The regularised incomplete gamma and beta functions: the probability that Gamma(a, 1) or
/// Beta(a, b) is at most x. Those that end in another `c` are the probability that it is more, and
/// keep their digits where that is small. A derivative by a or b cannot be differentiated again.
template <class = void>
Tensor gammainc(const Operand &a, const Operand &x);
template <class = void>
Tensor gammaincc(const Operand &a, const Operand &x);
template <class = void>
Tensor betainc(const Operand &a, const Operand &b, const Operand &x);
template <class = void>
Tensor betaincc(const Operand &a, const Operand &b, const Operand &x);
//@ Reductions.h Tensor cumsum(const Operand &x, AxisNumber axis = -1);
/// Their product, which is real. Its derivatives are exact at zeros too.
template <class = void>
Tensor cumprod(const Operand &x, AxisNumber axis = -1);
/// Their logsumexp().
template <class = void>
Tensor logCumsumExp(const Operand &x, AxisNumber axis = -1);

/// The elements in increasing order along an axis, and the positions that they come from. NaN goes
/// last, and equal elements keep their order.
template <class = void>
Tensor sort(const Operand &x, AxisNumber axis = -1);
template <class = void>
Tensor argsort(const Operand &x, AxisNumber axis = -1);
//@ Shaping.h Tensor select(const Operand &x, AxisNumber axis, const Size &position);

namespace detail {
Tensor sliceAt(const Operand &x, AxisNumber axis, const Tensor &start, const Tensor &stop,
               int64_t step);
Tensor selectAt(const Operand &x, AxisNumber axis, const Tensor &position);
} // namespace detail

/// The same at positions that are tensors. These may depend on a latent or on the step of a scan,
/// and may be arrays, which broadcast with the axes before `axis`. Such a position is an index, and
/// so must not be negative. The length of a slice must be fixed: write `stop` as `start + length`.
template <std::derived_from<Tensor> Start, std::derived_from<Tensor> Stop>
Tensor slice(const Operand &x, AxisNumber axis, const Start &start, const Stop &stop,
             int64_t step = 1) {
  return detail::sliceAt(x, axis, start, stop, step);
}
template <std::derived_from<Tensor> Position>
Tensor select(const Operand &x, AxisNumber axis, const Position &position) {
  return detail::selectAt(x, axis, position);
}

/// A copy of x with `value` in the place that slice() or select() would read. The value broadcasts
/// to that place, and the dtypes promote.
template <class = void>
[[nodiscard]] Tensor withSlice(const Operand &x, AxisNumber axis, const Operand &start,
                               const Operand &stop, const Operand &value);
template <class = void>
[[nodiscard]] Tensor withElement(const Operand &x, AxisNumber axis, const Operand &position,
                                 const Operand &value);
/// The same for x[i][j]..., with a scalar position for each of the leading axes.
template <class = void>
[[nodiscard]] Tensor withElement(const Operand &x, const std::vector<Tensor> &positions,
                                 const Operand &value);

//@ LinearAlgebra.h Tensor logDet(const Operand &x);

/// The x with a x = b, for any square a, by LU factors with partial pivoting. A b of rank 1 is a
/// column. Here and below, a matrix that is not finite gives NaN throughout, and spoils no other.
/// So does one with a pivot of exactly zero; one that is only nearly singular gives huge numbers.
template <class = void>
Tensor solve(const Operand &a, const Operand &b);
/// solve() for the identity.
template <class = void>
Tensor inverse(const Operand &x);

struct EighResult {
  /// In increasing order.
  Tensor values;
  /// Orthonormal columns. In each, the first element that is more than rounding error is positive.
  Tensor vectors;
};

/// x = vectors diag(values) vectorsᵀ, for a symmetric x. Like cholesky(), it reads only the lower
/// triangle. The vectors of equal eigenvalues have no derivative, and one that needs it is NaN.
template <class = void>
EighResult eigh(const Operand &x);

struct QrResult {
  /// min(rows, columns) orthonormal columns.
  Tensor q;
  /// An upper triangle, whose diagonal is not negative.
  Tensor r;
};

/// x = q r. Its derivatives are finite if the first min(rows, columns) columns are independent.
template <class = void>
QrResult qr(const Operand &x);

/// The matrix exponential.
template <class = void>
Tensor matrixExp(const Operand &x);

/// matmul(a, b), where a has the given shape and is zero but for a[rows[k]][columns[k]] =
/// values[k]. Entries in the same place add up. The work is in proportion to their number.
template <class = void>
Tensor sparseMatmul(const Operand &values, const Operand &rows, const Operand &columns,
                    const Shape &shape, const Operand &b);
//@
} // namespace ppl
