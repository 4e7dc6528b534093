// The primitives that show the elements of a tensor in another arrangement.

#include "Tensor/Graph/Batching.h"
#include "Tensor/Primitives/Rules.h"
#include "Tensor/SizeObserver.h"

#include <algorithm>
#include <numeric>

namespace ppl::detail {

using namespace rules;

namespace {

using derivatives::moved;

constexpr Primitive view(Primitive own) {
  own.kind = OpKind::View;
  own.traits = ShowsElements | Grows;
  own.takes = Takes::Anything;
  own.role = [](const Node &, size_t i) {
    return i == 0 ? OperandRole::Elements : OperandRole::Size;
  };
  own.forward = linear;
  own.pins = own.pins ? own.pins : &pins::move;
  own.bounds = ofFirstOperand;
  own.cost = 0;
  return own;
}

void copyStrided(Node &node, const Element *source, Strides strides) {
  Element *out = node.allocate();
  forEachPoint<1>(node.shape.peek(), {std::move(strides)},
                  [&](const auto &at) { *out++ = source[at[0]]; });
}

// Broadcast.

void inferBroadcast(Node &node) {
  takeSizes(node);
  if (const Shape &from = operand(node, 0).shape; !broadcastsTo(from, node.shape))
    mismatch("the shape {} does not broadcast to {}", from.str(), node.shape.str());
}

void evaluateBroadcast(Node &node) {
  const Node &x = operand(node, 0);
  if (x.shape.peek() == node.shape.peek())
    return share(node);
  copyStrided(node, x.elements, broadcastStrides(x.shape, node.shape.rank()));
}

Tensor batchBroadcast(Batch batch) {
  batch.operands[0] = padAfter(batch.operands[0], batch.shape.rank(), batch.node.shape.rank());
  return batch.applied();
}

// Reshape.

void inferReshape(Node &node) {
  takeSizes(node);
  auto count = [](const Shape &shape) {
    return SizeObserver::current() ? shape.numel() : Size(peekCount(shape));
  };
  if (const Shape &from = operand(node, 0).shape; !compatible(count(from), count(node.shape)))
    mismatch("the shape {} cannot be reshaped to {}", from.str(), node.shape.str());
}

Adjoint reverseReshape(const Tensor &result, const Adjoint &adjoint, size_t) {
  return moved(adjoint, [&](const Tensor &x) { return reshape(x, operandOf(result, 0).shape()); });
}

/// The product of the first sizes of a shape, as that of the known ones and a count of the open.
std::pair<int64_t, int64_t> countBefore(const Shape &shape, int64_t end) {
  int64_t known = 1, open = 0;
  for (int64_t size : shape.first(end).peek())
    size == Size::unknown ? ++open : known *= size;
  return {known, open};
}

/// The same axis has the same size, and as many elements before it.
std::optional<int64_t> axisOfReshape(const Node &node, size_t, int64_t axis) {
  const Shape &from = operand(node, 0).shape;
  auto isOther = [&](const Size &size) {
    auto isIt = [&](const Size &own) { return identical({own}, {size}); };
    return size.peek() == Size::unknown && !isIt(from[axis]) && std::ranges::any_of(from, isIt);
  };
  for (int64_t to = 0; to < node.shape.rank(); ++to)
    if (node.shape[to].peek() == from[axis].peek() && !isOther(node.shape[to]) &&
        countBefore(node.shape, to) == countBefore(from, axis))
      return to;
  return std::nullopt;
}

// Transpose.

void inferTranspose(Node &node) {
  node.dtype = operand(node, 0).dtype;
  for (int64_t axis : node.attributes)
    node.shape.append(operand(node, 0).shape[axis]);
}

void evaluateTranspose(Node &node) {
  Strides source = stridesOf(operand(node, 0));
  Strides strides;
  for (int64_t axis : node.attributes)
    strides.push_back(source[axis]);
  copyStrided(node, operand(node, 0).elements, strides);
}

Adjoint reverseTranspose(const Tensor &result, const Adjoint &adjoint, size_t) {
  const std::vector<int64_t> &order = nodeOf(result).attributes;
  std::vector<int64_t> inverse(order.size());
  for (size_t axis = 0; axis < order.size(); ++axis)
    inverse[order[axis]] = static_cast<int64_t>(axis);
  return moved(adjoint, [&](const Tensor &x) { return permute(x, inverse); });
}

Tensor batchTranspose(Batch batch) {
  std::vector<int64_t> order(batch.shape.rank());
  std::iota(order.begin(), order.end(), 0);
  for (int64_t axis : batch.node.attributes)
    order.push_back(axis + batch.shape.rank());
  return permute(batch.operands[0], order);
}

// Slice.

void inferSlice(Node &node) {
  const Node &x = operand(node, 0);
  int64_t axis = node.attributes[0];
  Size length = node.operands[2];
  checkRange(node.operands[1], length, x.shape[axis]);
  node.dtype = x.dtype;
  node.shape = x.shape.with(axis, length);
}

void evaluateSlice(Node &node) {
  const Node &x = operand(node, 0);
  int64_t axis = node.attributes[0];
  int64_t inner = countBetween(x.shape, axis + 1, x.shape.rank());
  int64_t outer = countBetween(x.shape, 0, axis);
  int64_t length = node.shape[axis].peek() * inner;
  const Element *first = x.elements + (outer ? operand(node, 1).integers()[0] * inner : 0);
  if (outer == 1 && length > 1) {
    node.shareElements(x);
    node.elements = first;
    node.count = length;
    return;
  }
  Element *out = node.allocate();
  for (int64_t i = 0; i < outer && length > 0; ++i)
    std::copy_n(first + i * (x.count / outer), length, out + i * length);
}

Adjoint reverseSlice(const Tensor &result, const Adjoint &adjoint, size_t) {
  std::pair<Tensor, Adjoint> only{result, adjoint};
  return derivatives::joinSlices({&only, 1});
}

// clang-format off
constexpr Primitive table[] = {
    view({.name = "broadcast", .shapeAt = 1, .infer = inferBroadcast, .evaluate = evaluateBroadcast,
          .reverse = passThrough, .pins = &pins::same, .axis = aligned, .batch = batchBroadcast,
          .example = [](ExampleInput x) { return expand(x({2, 1}), {4, 2, 3}); }}),
    view({.name = "reshape", .shapeAt = 1, .infer = inferReshape, .evaluate = share,
          .reverse = reverseReshape, .axis = axisOfReshape, .batch = batchWithLead,
          .example = [](ExampleInput x) { return reshape(x({2, 3, 4}), {2, 12}); }}),
    view({.name = "transpose", .arity = 1, .attributes = -1, .axisAttributes = -1,
          .infer = inferTranspose, .evaluate = evaluateTranspose, .reverse = reverseTranspose,
          .axis = [](const Node &node, size_t, int64_t axis) -> std::optional<int64_t> {
            return std::ranges::find(node.attributes, axis) - node.attributes.begin();
          },
          .batch = batchTranspose,
          .example = [](ExampleInput x) { return permute(x({2, 3, 4}), {1, 2, 0}); }}),
    view({.name = "slice", .arity = 3, .attributes = 1, .axisAttributes = 1, .infer = inferSlice,
          .evaluate = evaluateSlice, .reverse = reverseSlice, .axis = allButOneAxis,
          .batch = batchWithLead,
          .example = [](ExampleInput x) { return slice(x({2, 4, 3}), 1, 1, 3); }}),
};
// clang-format on

} // namespace

extern constinit const Family viewFamily = table;

constinit const Op Op::Broadcast = row(table, "broadcast");
constinit const Op Op::Reshape = row(table, "reshape");
constinit const Op Op::Transpose = row(table, "transpose");
constinit const Op Op::Slice = row(table, "slice");

} // namespace ppl::detail
