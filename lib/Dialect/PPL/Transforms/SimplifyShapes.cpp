// The Simplifier's rules for views, gathers and reductions.

#include "Dialect/PPL/Transforms/Patterns.h"
#include "Dialect/PPL/Transforms/Simplifier.h"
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

Integers without(Integers sizes, const Integers &axes) {
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis)
    sizes.erase(sizes.begin() + *axis);
  return sizes;
}

Integers withoutOnes(Integers sizes) {
  std::erase(sizes, 1);
  return sizes;
}

} // namespace

Tensor Simplifier::resize(Op op, const Tensor &x, const Integers &sizes) {
  if (sizes == sizesOf(x))
    return x;
  std::vector<Tensor> operands{x};
  operands.insert(operands.end(), sizes.begin(), sizes.end());
  return intern(op, std::move(operands));
}

Tensor Simplifier::broadcast(const Tensor &x, const Integers &sizes) {
  return resize(Op::Broadcast, unbroadcast(x), sizes);
}

Tensor Simplifier::narrowed(const Tensor &x) {
  return is(x, Op::Broadcast) ? reshape(operand(x), padded(operand(x), x.rank())) : x;
}

Tensor Simplifier::reshape(const Tensor &x, const Integers &sizes) {
  if (is(x, Op::Reshape))
    return reshape(operand(x), sizes);
  if (auto [factor, rest] = splitFactor(x); factor != 1)
    return scale(factor, reshape(rest, sizes));
  if (product(sizesOf(unbroadcast(x))) == 1)
    return broadcast(is(x, Op::Broadcast) ? reshape(operand(x), {}) : resize(Op::Reshape, x, {}),
                     sizes);
  if (!is(x, Op::Broadcast) || withoutOnes(sizesOf(x)) != withoutOnes(sizes))
    return resize(Op::Reshape, x, sizes);

  // Only axes of size 1 come or go, so the broadcast can follow.
  Integers outer = sizesOf(x);
  Integers inner = padded(operand(x), outer.size());
  Integers narrow = sizes;
  size_t from = 0;
  for (int64_t &size : narrow)
    if (size != 1) {
      while (outer[from] == 1)
        ++from;
      size = inner[from++];
    }
  return broadcast(reshape(operand(x), narrow), sizes);
}

Tensor Simplifier::transpose(const Tensor &x, const Integers &order) {
  Integers sizes;
  Integers moved;
  for (int64_t axis : order)
    if (sizes.emplace_back(x.size(axis).peek()) != 1)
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

Tensor Simplifier::slice(const Tensor &x, int64_t axis, int64_t start, int64_t length, int depth) {
  Integers sizes = sizesOf(x);
  if (std::exchange(sizes[axis], length) == length)
    return x;
  if (is(x, Op::Broadcast)) {
    Tensor source = narrowed(x);
    return broadcast(isStaticOne(source.size(axis)) ? source : slice(source, axis, start, length),
                     sizes);
  }
  if (is(x, Op::Slice) && rawNode(x)->attributes[0] == axis)
    return slice(operand(x), axis, start + Size(operand(x, 1)).peek(), length);
  // A condition costs less to compute where it is used than to store.
  if (const Node &node = *rawNode(x); options_.sweeps && node.dtype == DType::Bool &&
                                      primitive(node.op).kind == OpKind::Elementwise &&
                                      dependsOnLatent(x) && length > 1 &&
                                      depth < deepestCondition) {
    std::vector<Tensor> parts;
    for (const Tensor &whole : node.operands)
      parts.push_back(slice(broadcast(whole, sizesOf(x)), axis, start, length, depth + 1));
    return elementwise(node.op, std::move(parts), node.attributes);
  }
  return intern(Op::Slice, {x, start, length}, {axis});
}

Tensor Simplifier::gather(const Tensor &table, int64_t axis, const Tensor &index) {
  Integers sizes = broadcastShapes(index.shape(), table.shape().with(axis, 1)).peek();
  // The table keeps its axis even if it is the same along it, since the index is still to be
  // checked.
  int64_t size = table.size(axis).peek();
  Tensor source = narrowed(table);
  source = broadcast(source, source.shape().with(axis, size).peek());
  Tensor positions = narrowed(index);

  int64_t count = positions.numel().peek();
  std::optional<int64_t> along = count == 1 ? axis : onlyAxis(sizesOf(positions));
  if (along && (along == axis || isStaticOne(source.size(*along))))
    if (auto start = constants_.startOf(positions, 1);
        start && *start == std::floor(*start) && *start >= 0 &&
        *start <= static_cast<double>(size - count)) {
      Integers order(sizes.size());
      std::iota(order.begin(), order.end(), 0);
      std::swap(order[axis], order[*along]);
      return broadcast(transpose(slice(source, axis, static_cast<int64_t>(*start), count), order),
                       sizes);
    }
  return broadcast(intern(Op::Gather, {source, positions}, {axis}), sizes);
}

Tensor Simplifier::reduce(Op op, const Tensor &x, const Integers &axes, int depth) {
  Integers sizes = sizesOf(x);
  Integers kept = without(sizes, axes);
  if (product(sizes) == 0) {
    Deferral now(false);
    return broadcast(literal(apply(op, {makeConstant(x.dtype(), {0}, [](Element *) {})}, {0})),
                     kept);
  }
  if (product(sizes) == product(kept))
    return reshape(x, kept);

  if (is(x, Op::Broadcast) && op != Op::Prod) {
    Integers inner = padded(operand(x), sizes.size());
    Tensor once =
        product(inner) == 1 ? reshape(operand(x), {}) : reduce(op, narrowed(x), axes, depth);
    int64_t repeats =
        product(sizes) / product(kept) / (product(inner) / product(without(inner, axes)));
    if (op == Op::Sum && repeats > 1)
      once = elementwise(Op::Mul, {literal(cast(repeats, x.dtype())), once});
    return broadcast(once, kept);
  }
  // A factor leaves a selection too. If nothing is selected, it may be NaN.
  bool selects = options_.sweeps && is(x, Op::Where) && x.dtype() == DType::Real &&
                 literalOf(operand(x, 2)) == 0;
  const Tensor &term = selects ? operand(x, 1) : x;
  if (is(term, Op::Mul) && op == Op::Sum && depth < deepestFactor)
    for (size_t i = 0; i < 2; ++i) {
      Integers outer = padded(operand(term, i), sizes.size());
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
