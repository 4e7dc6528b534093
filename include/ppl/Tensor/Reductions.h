#pragma once

#include "ppl/Tensor/Integer.h"
#include "ppl/Tensor/Tensor.h"

namespace ppl {

/// The axes that a reduction removes: one, a list, or by default all. An empty vector means none.
class Axes {
public:
  Axes() = default;
  template <std::integral T>
  Axes(const T &axis) : Axes(AxisNumber(axis)) {}
  template <std::same_as<AxisNumber> T>
  Axes(const T &axis) : list_(std::vector<int64_t>(1, axis)) {}
  template <std::same_as<int> T>
  Axes(T &&axis) : list_(std::vector<int64_t>(1, axis)), isBareZero_(axis == 0) {}
  Axes(std::initializer_list<int64_t> axes) : list_(axes) {}
  Axes(std::vector<int64_t> axes) : list_(std::move(axes)) {}
  /// The last `count` axes.
  static Axes last(int64_t count);

  /// The axes of a tensor of this rank, counted from zero and in increasing order. One that
  /// is out of range or named twice is an Error.
  std::vector<int64_t> resolve(int64_t rank) const;
  /// Whether it was written as a plain 0, and not as a list or a variable.
  bool isBareZero() const { return isBareZero_; }

private:
  std::optional<std::vector<int64_t>> list_;
  bool isBareZero_ = false;
};

struct ReduceOptions {
  /// Leaves each reduced axis in place, with size 1.
  bool keepDims = false;
};

/// Booleans are summed and multiplied as integers. A mean is real.
Tensor sum(const Operand &x, const Axes &axes = {}, ReduceOptions options = {});
Tensor mean(const Operand &x, const Axes &axes = {}, ReduceOptions options = {});
Tensor prod(const Operand &x, const Axes &axes = {}, ReduceOptions options = {});
/// These propagate NaN, and ties share the gradient. Over no elements, they give the least and the
/// greatest value of the dtype, which for reals are -inf and inf.
///
/// `max(x, 0)` of a vector is an ErrorKind::BadUsage, since it reads as maximum(x, 0) and would
/// give max(x). Write one of those, or `max(x, {0})`. So is `min(x, 0)`.
Tensor max(const Operand &x, const Axes &axes = {}, ReduceOptions options = {});
Tensor min(const Operand &x, const Axes &axes = {}, ReduceOptions options = {});
template <class T>
  requires std::floating_point<T> || std::derived_from<T, Tensor>
void max(const Operand &, const T &) = delete; // The greater of two is maximum(a, b).
template <class T>
  requires std::floating_point<T> || std::derived_from<T, Tensor>
void min(const Operand &, const T &) = delete; // The lesser of two is minimum(a, b).
/// Booleans. Any number but zero is true.
Tensor any(const Operand &x, const Axes &axes = {}, ReduceOptions options = {});
Tensor all(const Operand &x, const Axes &axes = {}, ReduceOptions options = {});
/// Where every element is -inf, the result is -inf and the gradient is zero.
Tensor logsumexp(const Operand &x, const Axes &axes = {}, ReduceOptions options = {});

struct VarianceOptions {
  /// The squared deviations are divided by their number less this. 1 gives the sample variance.
  Integer<int64_t> ddof = 0;
  /// See ReduceOptions.
  bool keepDims = false;
};

/// The mean squared deviation from the mean, and its root. With no more elements than `ddof`, NaN
/// or infinity.
Tensor variance(const Operand &x, const Axes &axes = {}, VarianceOptions options = {});
Tensor stddev(const Operand &x, const Axes &axes = {}, VarianceOptions options = {});

/// The position of the first extreme, or of the first NaN.
Tensor argmax(const Operand &x, AxisNumber axis = -1);
Tensor argmin(const Operand &x, AxisNumber axis = -1);
/// exp(x) divided by its sum along an axis, and the logarithm of that. Neither overflows.
Tensor softmax(const Operand &x, AxisNumber axis = -1);
Tensor logSoftmax(const Operand &x, AxisNumber axis = -1);
/// Element i is the sum of the elements 0 to i along an axis.
Tensor cumsum(const Operand &x, AxisNumber axis = -1);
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

} // namespace ppl
