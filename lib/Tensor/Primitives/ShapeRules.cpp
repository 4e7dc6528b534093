#include "Tensor/Primitives/ShapeRules.h"

#include "Tensor/SizeObserver.h"

#include <fmt/core.h>

#include <algorithm>

namespace ppl::detail::shapes {

namespace {

const Node &operand(const Node &node, size_t i) { return *rawNode(node.operands[i]); }

template <class... Arguments>
[[noreturn]] void mismatch(fmt::format_string<Arguments...> format, Arguments &&...arguments) {
  throw Error(ErrorKind::ShapeMismatch, fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// Gives the node the dtype of its first operand, and the sizes in those from `first` on.
void takeSizes(Node &node, size_t first) {
  node.dtype = operand(node, 0).dtype;
  for (size_t i = first; i < node.operands.size(); ++i)
    node.shape.append(node.operands[i]);
  checkSizes(node.shape);
}

void checkRange(const Size &start, const Size &length, const Size &size) {
  if (SizeObserver *observer = SizeObserver::current())
    observer->order(start + length, size);
  int64_t from = start.peek();
  int64_t count = length.peek();
  if (from == Size::unknown || count == Size::unknown)
    return;
  bool beyond = size.peek() != Size::unknown && from > size.peek() - std::max<int64_t>(count, 0);
  if (from >= 0 && count >= 0 && !beyond)
    return;
  if (count < 0 && from >= 0 && from + count >= 0 &&
      (size.peek() == Size::unknown || from <= size.peek()))
    throw Error(ErrorKind::BadIndex,
                fmt::format("the slice from {} to {} ends before it starts", from, from + count));
  std::string what = count == 1
                         ? fmt::format("index {}", from)
                         : fmt::format("the slice from {} to {}", from, __int128{from} + count);
  throw Error(ErrorKind::BadIndex,
              fmt::format("{} is out of range for an axis of size {}", what, describe(size)));
}

/// For a primitive that the IR calls by name, with any arguments.
void checkArity(const Node &node, size_t operands, size_t attributes) {
  if (node.operands.size() != operands || node.attributes.size() != attributes)
    mismatch("the operands and options of {} must number {} and {}", primitive(node.op).name,
             operands, attributes);
}

void checkSquare(const Shape &shape, std::string_view operation) {
  if (shape.rank() < 2 || !compatible(shape[-1], shape[-2]))
    mismatch("{} needs square matrices, but the shape is {}", operation, shape.str());
}

void checkProduct(const Shape &a, const Shape &b, std::string_view operation) {
  if (a.rank() < 2 || a.rank() != b.rank() || !compatible(a.dropLast(2), b.dropLast(2)) ||
      !compatible(a[-1], b[-2]))
    mismatch("the shapes {} and {} do not fit together in {}", a.str(), b.str(), operation);
}

} // namespace

void elementwise(Node &node) {
  node.dtype = operand(node, node.operands.size() - 1).dtype;
  for (size_t i = 0; i < node.operands.size(); ++i)
    if (const Shape &other = operand(node, i).shape; !other.empty())
      node.shape = broadcastShapes(node.shape, other);
}

void comparison(Node &node) {
  elementwise(node);
  node.dtype = DType::Bool;
}

void cast(Node &node) {
  elementwise(node);
  node.dtype = static_cast<DType>(node.attributes[0]);
}

void broadcast(Node &node) {
  takeSizes(node, 1);
  if (const Shape &from = operand(node, 0).shape; !broadcastsTo(from, node.shape))
    mismatch("the shape {} does not broadcast to {}", from.str(), node.shape.str());
}

void reshape(Node &node) {
  takeSizes(node, 1);
  auto count = [](const Shape &shape) {
    return SizeObserver::current() ? shape.numel() : Size(peekCount(shape));
  };
  if (const Shape &from = operand(node, 0).shape; !compatible(count(from), count(node.shape)))
    mismatch("the shape {} cannot be reshaped to {}", from.str(), node.shape.str());
}

void transpose(Node &node) {
  node.dtype = operand(node, 0).dtype;
  for (int64_t axis : node.attributes)
    node.shape.append(operand(node, 0).shape[axis]);
}

void slice(Node &node) {
  const Node &x = operand(node, 0);
  int64_t axis = node.attributes[0];
  Size length = node.operands[2];
  checkRange(node.operands[1], length, x.shape[axis]);
  node.dtype = x.dtype;
  node.shape = x.shape.with(axis, length);
}

void iota(Node &node) { takeSizes(node, 0); }

void assemble(Node &node) {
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

void gather(Node &node) {
  const Shape &table = operand(node, 0).shape;
  const Shape &index = operand(node, 1).shape;
  if (table.rank() != index.rank())
    mismatch("gather needs equal ranks, but the shapes are {} and {}", table.str(), index.str());
  node.dtype = operand(node, 0).dtype;
  node.shape = broadcastShapes(index, table.with(node.attributes[0], 1));
}

void scatterAdd(Node &node) {
  takeSizes(node, 2);
  const Shape &source = operand(node, 0).shape;
  const Shape &index = operand(node, 1).shape;
  if (index.rank() != source.rank() || node.shape.rank() != source.rank() ||
      !broadcastsTo(index, source) || !broadcastsTo(node.shape.with(node.attributes[0], 1), source))
    mismatch("a source of shape {} cannot be scattered into {} by an index of shape {}",
             source.str(), node.shape.str(), index.str());
}

void reduction(Node &node) {
  const Node &x = operand(node, 0);
  node.dtype = x.dtype;
  for (int64_t axis = 0; axis < x.shape.rank(); ++axis)
    if (!std::ranges::binary_search(node.attributes, axis))
      node.shape.append(x.shape[axis]);
}

void matmul(Node &node) {
  const Shape &a = operand(node, 0).shape;
  const Shape &b = operand(node, 1).shape;
  checkProduct(a, b, "matmul");
  node.shape = a.with(-1, b[-1]);
}

void cholesky(Node &node) {
  checkArity(node, 1, 0);
  node.shape = operand(node, 0).shape;
  checkSquare(node.shape, "cholesky");
}

void solveTriangular(Node &node) {
  node.shape = operand(node, 1).shape;
  checkSquare(operand(node, 0).shape, "solveTriangular");
  checkProduct(operand(node, 0).shape, node.shape, "solveTriangular");
}

void closedForm(Node &node) {
  std::string_view name = primitive(node.op).name;
  bool hasColumns = node.op == Op::InverseForm;
  checkArity(node, hasColumns ? 3 : 2, 1);
  const Shape &matrix = operand(node, 1).shape;
  checkSquare(matrix, name);
  if (hasColumns)
    checkProduct(matrix, operand(node, 2).shape, name);
  node.shape = operand(node, 0).shape;
  Shape expected = (hasColumns ? operand(node, 2).shape : matrix.with(-1, 1)).with(-2, 1);
  if (!compatible(node.shape, expected))
    mismatch("the value of {} must have the shape {}, but it has {}", name, expected.str(),
             node.shape.str());
}

} // namespace ppl::detail::shapes
