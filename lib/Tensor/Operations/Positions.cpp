// Reading and replacing a part of a tensor, at a position that is itself a tensor. One that a Size
// can hold gives a view or a join. Any other is an index, which compiled code checks.

#include "Tensor/Graph/Walks.h"
#include "Tensor/Operations/Arguments.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <utility>

namespace ppl {

using namespace detail;

namespace {

/// Whether it may differ between the steps of a scan, or between evaluations of compiled code.
bool varies(const Node &node) { return node.dependence & (OnStep | OnLatent); }
bool fitsSize(const Tensor &position) { return position.rank() == 0 && !varies(nodeOf(position)); }

/// The operands of a node that varies, each with its factor, if the node is their weighted sum.
std::vector<std::pair<Tensor, double>> termsOf(const Node &node) {
  const std::vector<Tensor> &x = node.operands;
  if (!varies(node))
    return {};
  if (node.op == Op::Add || node.op == Op::Sub)
    return {{x[0], 1}, {x[1], node.op == Op::Add ? 1 : -1}};
  if (node.op == Op::Cast && x[0].dtype() != DType::Real)
    return {{x[0], 1}};
  for (size_t i = 0; i < 2 && node.op == Op::Mul; ++i)
    if (const std::optional<double> factor = literalOf(x[i]))
      return {{x[1 - i], *factor}};
  return {};
}

/// stop - start, without the terms that cancel.
Tensor difference(const Tensor &start, const Tensor &stop) {
  std::unordered_map<const Node *, double> factors;
  std::vector<Tensor> terms;
  auto add = [&](const Tensor &term, double factor) {
    if (!factors.contains(&nodeOf(term)))
      terms.push_back(term);
    factors[&nodeOf(term)] += factor;
  };
  add(stop, 1);
  add(start, -1);
  const std::vector<Tensor> sums = topologicalOrder(
      std::vector{start, stop}, [](const Node &node) { return termsOf(node).empty(); });
  for (const Tensor &sum : std::views::reverse(sums)) {
    const double outer = std::exchange(factors[&nodeOf(sum)], 0);
    for (const auto &[term, factor] : termsOf(nodeOf(sum)))
      add(term, outer * factor);
  }
  Tensor total = 0;
  for (const Tensor &term : terms)
    if (const double factor = factors[&nodeOf(term)]; factor != 0)
      total += factor == 1 ? term : factor == -1 ? -term : factor * term;
  return total;
}

Size fixedLength(const Tensor &start, const Tensor &stop, std::string_view call) {
  Tensor length = difference(start, stop);
  if (varies(nodeOf(length)))
    throw Error(ErrorKind::LatentBranch,
                fmt::format("the length in {} depends on a latent or on the step of a scan, but "
                            "compiled code needs it fixed; write the stop as start + length, or "
                            "use a mask",
                            call));
  if (length.rank() > 0) {
    const Tensor longest = maximum(max(length), 0);
    if (!all(length == longest).item<bool>())
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("each stop in {} must be the same distance after its start", call));
    length = longest;
  }
  const Size size = length;
  if (size.peek() < 0 && size.peek() != Size::unknown)
    throw Error(ErrorKind::BadIndex, fmt::format("the range in {} ends before it starts", call));
  return size;
}

/// A tensor and an index of equal rank, as gather() and scatterAdd() take them.
struct Window {
  Window(const Tensor &whole, int64_t ownAxis, const Tensor &start, const Tensor &offsets,
         std::string_view call)
      : axis(std::max(ownAxis, start.rank())), x(withRank(whole, axis + whole.rank() - ownAxis)) {
    const Shape starts = withRank(start, axis).shape();
    for (int64_t i = 0; i < axis; ++i)
      if (starts[i].peek() != 1 && x.size(i).peek() != 1 && !compatible(starts[i], x.size(i)))
        throw Error(ErrorKind::ShapeMismatch,
                    fmt::format("positions of shape {} in {} do not broadcast with the axes before "
                                "axis {} of the shape {}",
                                start.shape().str(), call, ownAxis, whole.shape().str()));
    const Shape later(std::vector<int64_t>(x.rank() - axis - 1, 1));
    index = reshape(start, starts + Shape{1} + later) + reshape(offsets, offsets.shape() + later);
  }

  Tensor read() const { return gather(x, axis, index); }
  Shape shape() const { return broadcastShapes(x.shape().with(axis, 1), index.shape()); }

  /// `value` has the window's shape.
  Tensor write(const Tensor &value) const {
    auto spread = [&](const Tensor &part) {
      const Tensor blank = expand(0, part.shape().with(axis, x.size(axis)));
      return cast(scatterAdd(blank, axis, index, part), part.dtype());
    };
    return where(spread(expand(true, index.shape())), spread(value), x);
  }

  int64_t axis;
  Tensor x, index;
};

Tensor fitted(const Tensor &value, const Shape &place, std::string_view call) {
  if (!broadcastsTo(value.shape(), place))
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("{} cannot put a value of shape {} in a place of shape {}", call,
                            value.shape().str(), place.str()));
  return expand(value, place);
}

/// x with `part` along an axis from `start` on.
Tensor spliced(const Tensor &x, int64_t axis, const Size &start, const Tensor &part) {
  const Tensor before = slice(x, axis, 0, start);
  return cat({before, part, slice(x, axis, before.size(axis) + part.size(axis))}, axis);
}

} // namespace

Tensor detail::sliceAt(const Operand &x, AxisNumber axis, const Tensor &start, const Tensor &stop,
                       int64_t step) {
  LocationScope scope(x);
  if (fitsSize(start) && fitsSize(stop))
    return slice(x, axis, Size(start), Size(stop), step);
  const Tensor offsets = slice(arange(fixedLength(start, stop, "slice")), 0, 0, {}, step);
  return Window(x, axisOf(x, axis, "slice"), start, offsets, "slice").read();
}

Tensor detail::selectAt(const Operand &x, AxisNumber axis, const Tensor &position) {
  LocationScope scope(x);
  if (fitsSize(position))
    return select(x, axis, Size(position));
  const Window window(x, axisOf(x, axis, "select"), position, arange(1), "select");
  return squeeze(window.read(), window.axis);
}

template <>
Tensor withSlice(const Operand &x, AxisNumber axis, const Operand &start, const Operand &stop,
                 const Operand &value) {
  LocationScope scope(x);
  axis = axisOf(x, axis, "withSlice");
  if (fitsSize(start) && fitsSize(stop))
    return spliced(x, axis, start, fitted(value, slice(x, axis, start, stop).shape(), "withSlice"));
  const Window window(x, axis, start, arange(fixedLength(start, stop, "withSlice")), "withSlice");
  return window.write(fitted(value, window.shape(), "withSlice"));
}

template <>
Tensor withElement(const Operand &x, AxisNumber axis, const Operand &position,
                   const Operand &value) {
  LocationScope scope(x);
  axis = axisOf(x, axis, "withElement");
  if (fitsSize(position)) {
    const Tensor layer = fitted(value, select(x, axis, position).shape(), "withElement");
    return spliced(x, axis, position, unsqueeze(layer, axis));
  }
  const Window window(x, axis, position, arange(1), "withElement");
  const Shape shape = window.shape();
  const Shape place = shape.first(window.axis) + shape.last(x.rank() - axis - 1);
  return window.write(unsqueeze(fitted(value, place, "withElement"), window.axis));
}

template <>
Tensor withElement(const Operand &x, const std::vector<Tensor> &positions, const Operand &value) {
  LocationScope scope(x);
  if (std::ssize(positions) > x.rank())
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("withElement cannot take {} positions in a tensor of shape {}",
                            positions.size(), x.shape().str()));
  std::vector<Tensor> parts{x};
  for (const Tensor &position : positions) {
    if (position.rank() > 0)
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("each position in this withElement must be a scalar, but one has the "
                              "shape {}",
                              position.shape().str()));
    parts.push_back(select(parts.back(), 0, position));
  }
  Tensor result = fitted(value, parts.back().shape(), "withElement");
  for (size_t i = positions.size(); i-- > 0;)
    result = withElement(parts[i], 0, positions[i], result);
  return result;
}

} // namespace ppl
