// The primitives that pick or place elements by their positions.

#include "Tensor/Failure.h"
#include "Tensor/Primitives/Rules.h"

#include <algorithm>
#include <cmath>

namespace ppl::detail {

using namespace rules;

namespace {

using namespace derivatives;

// Iota.

void evaluateIota(Node &node) {
  Element *out = node.allocate();
  for (int64_t i = 0; i < node.count; ++i)
    out[i].integer = i;
}

// Assemble.

void inferAssemble(Node &node) {
  int64_t axis = node.attributes[0];
  Size size = node.operands[0];
  node.dtype = operand(node, 1).dtype;
  node.shape = operand(node, 1).shape.with(axis, size);
  checkSizes(node.shape);
  for (size_t i = 1; i < node.operands.size(); i += 2) {
    const Shape &part = operand(node, i).shape;
    if (part.rank() != node.shape.rank() || !compatible(part.with(axis, size), node.shape))
      mismatch("the shapes {} and {} cannot be joined along axis {}", operand(node, 1).shape.str(),
               part.str(), axis);
    checkRange(node.operands[i + 1], part[axis], size);
  }
}

void evaluateAssemble(Node &node) {
  Element *out = allocateZeros(node);
  Strides strides = stridesOf(node);
  for (size_t i = 1; i < node.operands.size(); i += 2) {
    const Element *in = operand(node, i).elements;
    int64_t offset = operand(node, i + 1).integers()[0] * strides[node.attributes[0]];
    forEachPoint<1>(operand(node, i).shape.peek(), {strides},
                    [&](const auto &at) { addTo(node.dtype, out[offset + at[0]], *in++); });
  }
}

Adjoint reverseAssemble(const Tensor &result, const Adjoint &adjoint, size_t operand) {
  int64_t axis = attributeOf(result, 0);
  Size length = operandOf(result, operand).size(axis);
  return moved(adjoint, [&](const Tensor &x) {
    return apply(Op::Slice, {x, operandOf(result, operand + 1), length}, {axis});
  });
}

Interval boundsOfAssemble(const Node &node, BoundsOf of) {
  Interval total{0, 0};
  for (size_t i = 1; i < node.operands.size(); i += 2)
    total = total + (of(node.operands[i]) | Interval{0, 0});
  return total;
}

// Gather and ScatterAdd.

OperandRole roleInIndexing(const Node &, size_t i) {
  return i == 0 ? OperandRole::Elements : i == 1 ? OperandRole::Index : OperandRole::Size;
}

/// The index operand of a gather or a scatter as integers, each known to be below `size`.
std::vector<int64_t> checkedIndices(const Node &node, int64_t size) {
  const Node &index = operand(node, 1);
  auto isValid = [&](int64_t i) {
    double position = index.asReal(i);
    return position >= 0 && position < static_cast<double>(size) &&
           position == std::floor(position);
  };
  std::vector<int64_t> positions(index.count);
  for (int64_t i = 0; i < index.count; ++i) {
    if (!isValid(i)) {
      // Axes of size 1 were most likely added to fit the table, so the message leaves them out.
      Deferral now(false);
      std::vector<int64_t> sizes = index.shape.peek();
      std::erase(sizes, 1);
      checkIndex(reshape(valueOf(node.operands[1]), Shape(sizes)), size);
    }
    positions[i] = static_cast<int64_t>(index.asReal(i));
  }
  return positions;
}

void inferGather(Node &node) {
  const Shape &table = operand(node, 0).shape;
  const Shape &index = operand(node, 1).shape;
  if (table.rank() != index.rank())
    mismatch("gather needs equal ranks, but the shapes are {} and {}", table.str(), index.str());
  node.dtype = operand(node, 0).dtype;
  node.shape = broadcastShapes(index, table.with(node.attributes[0], 1));
}

void evaluateGather(Node &node) {
  const Node &table = operand(node, 0);
  int64_t axis = node.attributes[0];
  std::vector<int64_t> positions = checkedIndices(node, table.shape[axis].peek());
  Strides strides = stridesOf(table);
  int64_t step = std::exchange(strides[axis], 0);
  Element *out = node.allocate();
  forEachPoint<2>(node.shape.peek(), {strides, stridesOf(operand(node, 1))}, [&](const auto &at) {
    *out++ = table.elements[at[0] + step * positions[at[1]]];
  });
}

Adjoint reverseGather(const Tensor &result, const Adjoint &adjoint, size_t) {
  auto scatter = [&](const Tensor &source) {
    std::vector<Tensor> operands{source, operandOf(result, 1)};
    const Shape &shape = operandOf(result, 0).shape();
    operands.insert(operands.end(), shape.begin(), shape.end());
    return apply(Op::ScatterAdd, operands, {attributeOf(result, 0)});
  };
  // An element that no index picks is not live either: log(p)[i] is fine with zeros elsewhere in p.
  return {scatter(adjoint.selected()), scatter(liveCounts(adjoint)) > 0, true};
}

void inferScatterAdd(Node &node) {
  takeSizes(node);
  const Shape &source = operand(node, 0).shape;
  const Shape &index = operand(node, 1).shape;
  if (index.rank() != source.rank() || node.shape.rank() != source.rank() ||
      !broadcastsTo(index, source) || !broadcastsTo(node.shape.with(node.attributes[0], 1), source))
    mismatch("a source of shape {} cannot be scattered into {} by an index of shape {}",
             source.str(), node.shape.str(), index.str());
}

void evaluateScatterAdd(Node &node) {
  const Node &source = operand(node, 0);
  int64_t axis = node.attributes[0];
  std::vector<int64_t> positions = checkedIndices(node, node.shape[axis].peek());
  Strides strides = stridesOf(node);
  int64_t step = std::exchange(strides[axis], 0);
  Element *out = allocateZeros(node);
  const Element *in = source.elements;
  forEachPoint<2>(source.shape.peek(), {strides, stridesOf(operand(node, 1))}, [&](const auto &at) {
    addTo(node.dtype, out[at[0] + step * positions[at[1]]], *in++);
  });
}

Adjoint reverseScatterAdd(const Tensor &result, const Adjoint &adjoint, size_t) {
  return moved(adjoint, [&](const Tensor &x) {
    return expand(gather(x, attributeOf(result, 0), operandOf(result, 1)),
                  operandOf(result, 0).shape());
  });
}

// clang-format off
constexpr Primitive table[] = {
    {.name = "iota", .kind = OpKind::Indexing, .arity = 1,
     .role = [](const Node &, size_t) { return OperandRole::Size; },
     .infer = takeSizes, .evaluate = evaluateIota,
     .bounds = [](const Node &node, BoundsOf) { return Interval{0, mostElements(node.shape)}; },
     .example = [](ExampleInput x) { return arange(x({3}).size(0)); }},
    {.name = "assemble", .kind = OpKind::Indexing, .traits = Grows, .attributes = 1,
     .takes = Takes::Numbers,
     .role = [](const Node &, size_t i) { return i % 2 ? OperandRole::Elements : OperandRole::Size; },
     .axisAttributes = 1, .infer = inferAssemble, .evaluate = evaluateAssemble,
     .reverse = reverseAssemble, .forward = linear, .pins = &pins::assemble,
     .axis = allButOneAxis, .batch = batchInFull, .bounds = boundsOfAssemble,
     .example = [](ExampleInput x) { return cat({x({2, 1}), x({2, 3})}, 1); }},
    // Its cost includes the scatter of the adjoint, and neither runs in vector lanes.
    {.name = "gather", .kind = OpKind::Indexing, .traits = ShowsElements, .arity = 2,
     .attributes = 1, .takes = Takes::Anything, .role = roleInIndexing, .axisAttributes = 1,
     .infer = inferGather, .evaluate = evaluateGather, .reverse = reverseGather, .forward = linear,
     .pins = &pins::move,
     .axis = [](const Node &node, size_t i, int64_t axis) {
       return keptIf(i == 1 || axis != node.attributes[0], axis);
     },
     .batch = batchWithLead, .bounds = ofFirstOperand, .cost = 24,
     .example = [](ExampleInput x) { return gather(x({2, 4}), 1, cast(4 * x({2, 3}), DType::Int)); }},
    {.name = "scatter_add", .kind = OpKind::Indexing, .traits = MayOverflow, .attributes = 1,
     .takes = Takes::Numbers, .role = roleInIndexing, .axisAttributes = 1, .shapeAt = 2,
     .infer = inferScatterAdd, .evaluate = evaluateScatterAdd, .reverse = reverseScatterAdd,
     .forward = linear, .pins = &pins::scatter,
     .axis = [](const Node &node, size_t, int64_t axis) {
       return keptIf(axis != node.attributes[0] && !isStaticOne(node.shape[axis]), axis);
     },
     .batch = batchInFull, .bounds = ofSums,
     .example = [](ExampleInput x) {
       return scatterAdd(zeros({2, 4}), 1, cast(4 * x({2, 5}), DType::Int), x({2, 5}));
     }},
};
// clang-format on

} // namespace

extern constinit const Family indexingFamily = table;

constinit const Op Op::Iota = row(table, "iota");
constinit const Op Op::Assemble = row(table, "assemble");
constinit const Op Op::Gather = row(table, "gather");
constinit const Op Op::ScatterAdd = row(table, "scatter_add");

} // namespace ppl::detail
