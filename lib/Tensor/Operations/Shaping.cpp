#include "ppl/Tensor/Shaping.h"

#include "Tensor/Failure.h"
#include "Tensor/Graph/Recording.h"
#include "ppl/Tensor/Elementwise.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace ppl {

using namespace detail;

namespace {

Tensor withSizes(Op op, std::vector<Tensor> operands, const Shape &shape,
                 std::vector<int64_t> attributes = {}) {
  operands.insert(operands.end(), shape.begin(), shape.end());
  return apply(op, std::move(operands), std::move(attributes));
}

Shape unitShape(int64_t rank) { return Shape(std::vector<int64_t>(rank, 1)); }

bool isNegativeNumber(const Size &size) { return !size.isSymbolic() && size.peek() < 0; }

/// Counts a negative number from the end. One before the start stays as it is, for the error.
Size fromEnd(const Size &position, const Size &size) {
  if (!isNegativeNumber(position))
    return position;
  return size.peek() == Size::unknown || position.peek() + size.peek() >= 0 ? size + position
                                                                            : position;
}

Tensor asIndex(const Tensor &index) {
  return index.dtype() == DType::Bool ? cast(index, DType::Int) : index;
}

/// Runs an operation that reshapes an index into an axis of this size. An error still names the
/// element by its place in the index as it was given.
template <class Operation>
Tensor indexing(const Tensor &index, const Size &size, Operation operation) {
  try {
    return operation();
  } catch (const Error &error) {
    if (error.kind() == ErrorKind::BadIndex && !index.isAbstract())
      checkIndex(index, size.peek());
    throw;
  }
}

Shape withoutAxis(const Shape &shape, int64_t axis) {
  Shape rest = shape.first(axis);
  for (int64_t later = axis + 1; later < shape.rank(); ++later)
    rest.append(shape[later]);
  return rest;
}

} // namespace

Tensor detail::withRank(const Tensor &x, int64_t rank) {
  return reshape(x, unitShape(std::max<int64_t>(rank - x.rank(), 0)) + x.shape());
}

Tensor zeros(const Shape &shape, std::source_location location) {
  return expand({0.0, location}, shape);
}

Tensor ones(const Shape &shape, std::source_location location) {
  return expand({1.0, location}, shape);
}

Tensor arange(const Size &stop, std::source_location location) {
  LocationScope scope{Location(location)};
  return apply(Op::Iota, {stop});
}

Tensor arange(const Size &start, const Size &stop, std::source_location location) {
  LocationScope scope{Location(location)};
  Size count = stop - start;
  if (count.peek() < 0 && count.peek() != Size::unknown)
    throw Error(
        ErrorKind::ShapeMismatch,
        fmt::format("the range from {} to {} ends before it starts", start.peek(), stop.peek()));
  return arange(count) + start;
}

Tensor eye(const Size &size, std::source_location location) {
  LocationScope scope{Location(location)};
  Tensor positions = arange(size);
  return cast(unsqueeze(positions, -1) == positions, DType::Real);
}

Tensor expand(const Operand &x, const Shape &shape) {
  LocationScope scope(x);
  if (identical(x.shape(), shape))
    return x;
  return withSizes(Op::Broadcast, {x}, shape);
}

Tensor reshape(const Operand &x, const Shape &shape) {
  LocationScope scope(x);
  if (identical(x.shape(), shape))
    return x;
  auto isOpen = [](const Size &size) { return isNegativeNumber(size) && size.peek() == -1; };
  auto open = std::ranges::find_if(shape, isOpen);
  if (open == shape.end())
    return withSizes(Op::Reshape, {x}, shape);

  int64_t axis = open - shape.begin();
  Shape rest = shape.with(axis, 1);
  if (std::ranges::any_of(rest, isOpen))
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("only one size of the shape {} can be inferred", shape.str()));
  checkSizes(rest);
  int64_t total = peekCount(x.shape());
  int64_t others = peekCount(rest);
  if (others == 0 || (total != Size::unknown && others != Size::unknown && total % others != 0))
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("the shape {} cannot be reshaped to {}", x.shape().str(), shape.str()));
  Size inferred = isStaticOne(rest.numel())
                      ? x.numel()
                      : Size(cast(Tensor(x.numel()) / rest.numel(), DType::Int));
  return withSizes(Op::Reshape, {x}, shape.with(axis, inferred));
}

Tensor flatten(const Operand &x) {
  LocationScope scope(x);
  return reshape(x, {x.numel()});
}

Tensor unsqueeze(const Operand &x, AxisNumber axis) {
  LocationScope scope(x);
  axis = resolveAxis(axis, x.rank() + 1);
  return reshape(x, x.shape().first(axis) + Shape{1} + x.shape().last(x.rank() - axis));
}

Tensor squeeze(const Operand &x, AxisNumber axis) {
  LocationScope scope(x);
  axis = resolveAxis(axis, x.rank());
  if (!compatible(x.size(axis), Size(1)))
    throw Error(ErrorKind::ShapeMismatch, fmt::format("axis {} of the shape {} is not of size 1",
                                                      int64_t{axis}, x.shape().str()));
  return reshape(x, withoutAxis(x.shape(), axis));
}

Tensor transpose(const Operand &x, AxisNumber first, AxisNumber second) {
  LocationScope scope(x);
  std::vector<int64_t> order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[resolveAxis(first, x.rank())], order[resolveAxis(second, x.rank())]);
  return permute(x, order);
}

Tensor permute(const Operand &x, const std::vector<int64_t> &order) {
  LocationScope scope(x);
  std::vector<int64_t> axes;
  for (int64_t axis : order)
    axes.push_back(resolveAxis(axis, x.rank()));
  std::vector<int64_t> identity(x.rank());
  std::iota(identity.begin(), identity.end(), 0);
  if (!std::ranges::is_permutation(axes, identity))
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("an order must name each axis of the shape {} once", x.shape().str()));
  return axes == identity ? static_cast<const Tensor &>(x) : apply(Op::Transpose, {x}, axes);
}

/// The given positions along one axis.
static Tensor take(const Tensor &x, int64_t axis, const Tensor &positions) {
  return gather(x, axis, reshape(positions, unitShape(x.rank()).with(axis, positions.size(0))));
}

Tensor flip(const Operand &x, AxisNumber axis) {
  LocationScope scope(x);
  return take(x, axis, (x.size(axis) - 1) - arange(x.size(axis)));
}

Tensor slice(const Operand &x, AxisNumber axis, const Size &start, const std::optional<Size> &stop,
             int64_t step) {
  LocationScope scope(x);
  if (step < 1)
    throw Error(ErrorKind::BadUsage, "the step of a slice must be positive; use flip to reverse");
  axis = resolveAxis(axis, x.rank());
  Size from = fromEnd(start, x.size(axis));
  Size length = (stop ? fromEnd(*stop, x.size(axis)) : x.size(axis)) - from;
  Tensor range = apply(Op::Slice, {x, from, length}, {axis});
  if (step == 1)
    return range;
  Size count = cast(ceil(Tensor(length) / step), DType::Int);
  return take(range, axis, arange(count) * step);
}

Tensor select(const Operand &x, AxisNumber axis, const Size &position) {
  LocationScope scope(x);
  const Shape &shape = x.shape();
  axis = resolveAxis(axis, shape.rank());
  Tensor layer = apply(Op::Slice, {x, fromEnd(position, shape[axis]), 1}, {axis});
  return withSizes(Op::Reshape, {std::move(layer)}, withoutAxis(shape, axis));
}

Tensor cat(const std::vector<Tensor> &parts, AxisNumber axis, std::source_location location) {
  LocationScope scope{Location(location)};
  if (parts.empty())
    throw Error(ErrorKind::BadUsage, "there are no tensors to join");
  axis = resolveAxis(axis, parts.front().rank());
  DType dtype = std::ranges::max(parts, {}, &Tensor::dtype).dtype();
  std::vector<Tensor> operands(1);
  Size size = 0;
  for (const Tensor &part : parts) {
    operands.insert(operands.end(), {cast(part, std::max(dtype, DType::Int)), size});
    size = size + part.size(axis);
  }
  operands.front() = size;
  return cast(apply(Op::Assemble, std::move(operands), {axis}), dtype);
}

Tensor stack(const std::vector<Tensor> &parts, AxisNumber axis, std::source_location location) {
  LocationScope scope{Location(location)};
  std::vector<Tensor> layers;
  layers.reserve(parts.size());
  for (const Tensor &part : parts) {
    if (!compatible(part.shape(), parts.front().shape()))
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("stack needs equal shapes, but tensor 0 has {} and tensor {} has {}",
                              parts.front().shape().str(), layers.size(), part.shape().str()));
    layers.push_back(unsqueeze(part, axis));
  }
  return cat(layers, axis);
}

Tensor index(const Operand &x, const std::vector<Tensor> &indices) {
  LocationScope scope(x);
  if (std::ssize(indices) > x.rank())
    throw Error(ErrorKind::ShapeMismatch, fmt::format("a tensor of shape {} cannot take {} indices",
                                                      x.shape().str(), indices.size()));
  Shape common;
  for (const Tensor &next : indices) {
    if (next.dtype() == DType::Bool && next.rank() > 0)
      throw Error(ErrorKind::BadIndex, "a boolean array does not select elements, as it would in "
                                       "NumPy; use where() or a mask, or cast it to integers");
    common = broadcastShapes(common, next.shape());
  }
  int64_t rank = common.rank();
  // The result so far has `rank` axes of indices, then those of x that are left.
  Tensor result = withRank(x, rank + x.rank());
  for (const Tensor &next : indices) {
    Shape shape = withRank(next, rank).shape() + unitShape(result.rank() - rank);
    result = indexing(next, result.size(rank),
                      [&] { return squeeze(gather(result, rank, reshape(next, shape)), rank); });
  }
  return result;
}

Tensor Tensor::operator[](const Operand &position) const {
  LocationScope scope(position);
  const Node &node = nodeOf(position);
  if (node.dependence != OnNothing || !node.shape.empty() || node.dtype != DType::Int ||
      rank() == 0)
    return index(*this, {position});
  const int64_t at = node.integers()[0];
  // An eager loop over rows takes millions of these, and seldom needs the three nodes of each.
  if (const Node &vector = nodeOf(*this); vector.dependence == OnData && vector.hasValue() &&
                                          rank() == 1 && at >= 0 && at < vector.count &&
                                          !Recording::current())
    return makeRecipe(makeScalar(vector.dtype, vector.elements[at]),
                      [x = *this, at, location = LocationScope::current()] {
                        LocationScope again(location);
                        return select(x, 0, at);
                      });
  return select(*this, 0, at);
}

Tensor gather(const Operand &x, AxisNumber axis, const Operand &index) {
  LocationScope scope(x);
  axis = resolveAxis(axis, x.rank());
  return indexing(index, x.size(axis),
                  [&] { return apply(Op::Gather, {x, asIndex(index)}, {axis}); });
}

Tensor scatterAdd(const Operand &x, AxisNumber axis, const Operand &index, const Operand &source) {
  LocationScope scope(x);
  axis = resolveAxis(axis, x.rank());
  Shape shape =
      broadcastShapes(broadcastShapes(source.shape(), index.shape()), x.shape().with(axis, 1));
  Tensor terms = expand(cast(source, std::max(source.dtype(), DType::Int)), shape);
  return x + indexing(index, x.size(axis), [&] {
           return withSizes(Op::ScatterAdd, {terms, withRank(asIndex(index), x.rank())}, x.shape(),
                            {axis});
         });
}

} // namespace ppl
