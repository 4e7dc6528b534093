// The Simplifier's rules for views, gathers and reductions.

#include "Dialect/PPL/Transforms/Patterns.h"
#include "Dialect/PPL/Transforms/Simplify/Simplifier.h"
#include "Tensor/Graph/Primitive.h"
#include "ppl/Tensor/Elementwise.h"

#include <cmath>
#include <utility>

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

namespace {

/// How many factors may leave one sum. It bounds the recursion on a long chain of products.
constexpr int deepestFactor = 8;
/// How many operations of a condition are done again for a slice of it.
constexpr int deepestCondition = 3;
constexpr double largestPosition = 0x1p52;

Extents without(Extents sizes, const Integers &axes) {
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis)
    sizes.erase(sizes.begin() + *axis);
  return sizes;
}

Extents withoutOnes(Extents sizes) {
  std::erase(sizes, 1);
  return sizes;
}

} // namespace

Tensor Simplifier::sizeOf(const Extent &extent) {
  return extent.isStatic() ? Tensor(extent.constant()) : (*this)(extent.size());
}

Tensor Simplifier::resize(Op op, const Tensor &x, const Extents &sizes) {
  if (sizes == extentsOf(x))
    return x;
  std::vector<Tensor> operands{x};
  for (const Extent &size : sizes)
    operands.push_back(sizeOf(size));
  return intern(op, std::move(operands));
}

Tensor Simplifier::broadcast(const Tensor &x, const Extents &sizes) {
  return resize(Op::Broadcast, unbroadcast(x), sizes);
}

Tensor Simplifier::narrowed(const Tensor &x) {
  return is(x, Op::Broadcast) ? reshape(operand(x), padded(extentsOf(operand(x)), x.rank())) : x;
}

Tensor Simplifier::reshape(const Tensor &x, const Extents &sizes) {
  if (is(x, Op::Reshape))
    return reshape(operand(x), sizes);
  if (auto [factor, rest] = splitFactor(x); factor != 1)
    return scale(factor, reshape(rest, sizes));
  if (product(extentsOf(unbroadcast(x))) == 1)
    return broadcast(is(x, Op::Broadcast) ? reshape(operand(x), {}) : resize(Op::Reshape, x, {}),
                     sizes);
  if (!is(x, Op::Broadcast) || withoutOnes(extentsOf(x)) != withoutOnes(sizes))
    return resize(Op::Reshape, x, sizes);

  // Only axes of size 1 come or go, so the broadcast can follow.
  Extents outer = extentsOf(x);
  Extents inner = padded(extentsOf(operand(x)), outer.size());
  Extents narrow = sizes;
  size_t from = 0;
  for (Extent &size : narrow)
    if (size != 1) {
      while (outer[from] == 1)
        ++from;
      size = inner[from++];
    }
  return broadcast(reshape(operand(x), narrow), sizes);
}

Tensor Simplifier::transpose(const Tensor &x, const Integers &order) {
  Extents sizes;
  Integers moved;
  for (int64_t axis : order)
    if (sizes.emplace_back(x.size(axis)) != 1)
      moved.push_back(axis);
  if (std::ranges::is_sorted(moved))
    return reshape(x, sizes);
  if (is(x, Op::Broadcast))
    return broadcast(transpose(narrowed(x), order), sizes);
  if (!is(x, Op::Transpose))
    return intern(Op::Transpose, {x}, order);
  Integers both;
  for (int64_t axis : order)
    both.push_back(rawNode(x)->attributes[axis]);
  return transpose(operand(x), both);
}

Tensor Simplifier::slice(const Tensor &x, int64_t axis, const Extent &start, const Extent &length,
                         int depth) {
  Extents sizes = extentsOf(x);
  if (std::exchange(sizes[axis], length) == length)
    return x;
  if (is(x, Op::Broadcast)) {
    Tensor source = narrowed(x);
    return broadcast(isStaticOne(source.size(axis)) ? source : slice(source, axis, start, length),
                     sizes);
  }
  if (is(x, Op::Slice) && rawNode(x)->attributes[0] == axis)
    return slice(operand(x), axis, start + Extent(Size(operand(x, 1))), length);
  // A condition costs less to compute where it is used than to store.
  if (const Node &node = *rawNode(x); options_.sweeps && node.dtype == DType::Bool &&
                                      node.op->kind == OpKind::Elementwise && dependsOnLatent(x) &&
                                      length != 1 && depth < deepestCondition) {
    std::vector<Tensor> parts;
    for (const Tensor &whole : node.operands)
      parts.push_back(slice(broadcast(whole, extentsOf(x)), axis, start, length, depth + 1));
    return elementwise(node.op, std::move(parts), node.attributes);
  }
  return intern(Op::Slice, {x, sizeOf(start), sizeOf(length)}, {axis});
}

std::optional<int64_t> Simplifier::startOfRange(const Tensor &positions) {
  if (!isOpen(positions.shape())) {
    const std::optional<double> start = constants_.startOf(positions, 1);
    return start && *start == std::floor(*start) && std::abs(*start) < largestPosition
               ? std::optional(static_cast<int64_t>(*start))
               : std::nullopt;
  }
  double shift = 0;
  for (const Tensor *x = &positions; positions.dtype() == DType::Int;) {
    if (is(*x, Op::Iota))
      return std::abs(shift) < largestPosition ? std::optional(static_cast<int64_t>(shift))
                                               : std::nullopt;
    if ((is(*x, Op::Add) || is(*x, Op::Sub)) && literalOf(operand(*x, 1)))
      shift += (is(*x, Op::Add) ? 1 : -1) * *literalOf(operand(*x, 1));
    else if (!is(*x, Op::Reshape))
      break;
    x = &operand(*x);
  }
  return std::nullopt;
}

Tensor Simplifier::gather(const Tensor &table, int64_t axis, const Tensor &index) {
  Extents sizes = extentsOf(broadcastShapes(index.shape(), table.shape().with(axis, 1)));
  // The table keeps its axis even if it is the same along it, since the index is still to be
  // checked.
  const Size size = table.size(axis);
  Tensor source = narrowed(table);
  source = broadcast(source, extentsOf(source.shape().with(axis, size)));
  Tensor positions = narrowed(index);

  const Extent count = product(extentsOf(positions));
  std::optional<int64_t> along = count == 1 ? axis : onlyAxis(extentsOf(positions));
  if (along && (along == axis || isStaticOne(source.size(*along))))
    if (auto start = startOfRange(positions);
        start && *start >= 0 && (Extent(size) - count - *start).isNeverNegative()) {
      Integers order(sizes.size());
      std::iota(order.begin(), order.end(), 0);
      std::swap(order[axis], order[*along]);
      return broadcast(transpose(slice(source, axis, *start, count), order), sizes);
    }
  return broadcast(intern(Op::Gather, {source, positions}, {axis}), sizes);
}

Tensor Simplifier::reduce(Op op, const Tensor &x, const Integers &axes, int depth) {
  Extents sizes = extentsOf(x);
  Extents kept = without(sizes, axes);
  if (product(sizes) == 0) {
    Deferral now(false);
    return broadcast(literal(apply(op, {makeConstant(x.dtype(), {0}, [](Element *) {})}, {0})),
                     kept);
  }
  if (product(sizes) == product(kept))
    return reshape(x, kept);

  // An open size may be zero, and leave nothing to reduce.
  if (is(x, Op::Broadcast) && (op == Op::Sum || (op == Op::Max && !isOpen(x.shape())))) {
    Extents inner = padded(extentsOf(operand(x)), sizes.size());
    Tensor once =
        product(inner) == 1 ? reshape(operand(x), {}) : reduce(op, narrowed(x), axes, depth);
    const Extent repeats =
        product(sizes) / product(kept) / (product(inner) / product(without(inner, axes)));
    if (op == Op::Sum && repeats != 1)
      once = elementwise(repeats.isStatic() || x.dtype() != DType::Real ? Op::Mul : Op::MulOrZero,
                         {(*this)(cast(repeats.size(), x.dtype())), once});
    return broadcast(once, kept);
  }
  // A factor leaves a selection too. If nothing is selected, it may be NaN.
  bool selects = options_.sweeps && is(x, Op::Where) && x.dtype() == DType::Real &&
                 literalOf(operand(x, 2)) == 0;
  const Tensor &term = selects ? operand(x, 1) : x;
  if (is(term, Op::Mul) && op == Op::Sum && depth < deepestFactor)
    for (size_t i = 0; i < 2; ++i) {
      Extents outer = padded(extentsOf(operand(term, i)), sizes.size());
      if (product(outer) != product(without(outer, axes)))
        continue;
      Tensor factor = reshape(operand(term, i), without(outer, axes));
      Tensor rest = operand(term, 1 - i);
      if (selects)
        rest = elementwise(Op::Where, {operand(x), rest, operand(x, 2)});
      rest = reduce(op, broadcast(rest, sizes), axes, depth + 1);
      return selects ? elementwise(Op::MulOrZero, {rest, factor})
                     : elementwise(Op::Mul, {factor, rest});
    }
  return intern(op, {x}, axes);
}

} // namespace ppl::ir
