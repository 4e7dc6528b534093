#pragma once

// Making tensors, and moving their elements about.

#include "ppl/Tensor/Tensor.h"

namespace ppl {

/// Real arrays.
Tensor zeros(const Shape &shape, std::source_location location = std::source_location::current());
Tensor ones(const Shape &shape, std::source_location location = std::source_location::current());
/// The identity matrix.
Tensor eye(const Size &size, std::source_location location = std::source_location::current());
/// Real vectors.
template <class T>
  requires std::integral<T> || std::same_as<T, Size>
Tensor zeros(const T &size, std::source_location location = std::source_location::current()) {
  return zeros(Shape{size}, location);
}
template <class T>
  requires std::integral<T> || std::same_as<T, Size>
Tensor ones(const T &size, std::source_location location = std::source_location::current()) {
  return ones(Shape{size}, location);
}
/// The integers from 0, or from `start`, up to but not including `stop`, which must not be less.
Tensor arange(const Size &stop, std::source_location location = std::source_location::current());
Tensor arange(const Size &start, const Size &stop,
              std::source_location location = std::source_location::current());

/// Broadcasts to a shape.
Tensor expand(const Operand &x, const Shape &shape);
/// One size may be -1, and is then inferred.
Tensor reshape(const Operand &x, const Shape &shape);
/// All elements as one vector, in row-major order.
Tensor flatten(const Operand &x);
/// Adds or removes an axis of size 1.
Tensor unsqueeze(const Operand &x, AxisNumber axis);
Tensor squeeze(const Operand &x, AxisNumber axis);
/// Swaps two axes.
Tensor transpose(const Operand &x, AxisNumber first = -2, AxisNumber second = -1);
/// Axis i of the result is axis order[i] of x.
Tensor permute(const Operand &x, const std::vector<int64_t> &order);
/// Reverses the order along an axis.
Tensor flip(const Operand &x, AxisNumber axis);

/// Elements start, start + step, ... below stop, along an axis. A negative number counts from the
/// end, and no stop means the end. Unlike in NumPy, a bound beyond the axis is an error.
Tensor slice(const Operand &x, AxisNumber axis, const Size &start,
             const std::optional<Size> &stop = {}, int64_t step = 1);
/// One position of an axis, which is dropped. A negative number counts from the end.
Tensor select(const Operand &x, AxisNumber axis, const Size &position);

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

/// Joins at least one tensor along an axis that they have, or along a new one. Their other sizes
/// must be equal, and their dtypes promote.
Tensor cat(const std::vector<Tensor> &parts, AxisNumber axis = 0,
           std::source_location location = std::source_location::current());
Tensor stack(const std::vector<Tensor> &parts, AxisNumber axis = 0,
             std::source_location location = std::source_location::current());

// An index is an integer, or a real that holds a whole number, from 0 to below the size of its
// axis. Anything else is an ErrorKind::BadIndex, except that `x[-1]`, with a C++ integer, counts
// from the end.

/// NumPy's x[i, j, ...]: the indices broadcast together, and replace the leading axes.
Tensor index(const Operand &x, const std::vector<Tensor> &indices);
/// NumPy's take_along_axis. The other axes of x and of the index broadcast together.
Tensor gather(const Operand &x, AxisNumber axis, const Operand &index);
/// Adds each element of `source` to `x`, at the position along the axis that `index` gives. The
/// index broadcasts against the source.
Tensor scatterAdd(const Operand &x, AxisNumber axis, const Operand &index, const Operand &source);

} // namespace ppl
