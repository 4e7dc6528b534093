#include "Tensor/Primitives/Rules.h"

#include "Tensor/Graph/Batching.h"
#include "Tensor/Limits.h"
#include "Tensor/Numerics/Checked.h"
#include "Tensor/SizeObserver.h"

#include <algorithm>

namespace ppl::detail::rules {

void broadcastOperands(Node &node) {
  node.dtype = operand(node, node.operands.size() - 1).dtype;
  for (size_t i = 0; i < node.operands.size(); ++i)
    if (const Shape &other = operand(node, i).shape; !other.empty())
      node.shape = broadcastShapes(node.shape, other);
}

void takeSizes(Node &node) {
  node.dtype = operand(node, 0).dtype;
  for (size_t i = node.op->shapeAt; i < node.operands.size(); ++i)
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

void checkSquare(const Shape &shape, std::string_view operation) {
  if (shape.rank() < 2 || !compatible(shape[-1], shape[-2]))
    mismatch("{} needs square matrices, but the shape is {}", operation, shape.str());
}

void checkProduct(const Shape &a, const Shape &b, std::string_view operation) {
  if (a.rank() < 2 || a.rank() != b.rank() || !compatible(a.dropLast(2), b.dropLast(2)) ||
      !compatible(a[-1], b[-2]))
    mismatch("the shapes {} and {} do not fit together in {}", a.str(), b.str(), operation);
}

void share(Node &node) { node.shareElements(operand(node, 0)); }

int64_t countBetween(const Shape &shape, int64_t first, int64_t last) {
  int64_t count = 1;
  for (int64_t axis = first; axis < last; ++axis)
    count *= shape[axis].peek();
  return count;
}

void callKernel(Node &node) {
  const ArrayKernel::Call call = node.op->kernel.describe(node);
  std::vector<int64_t> sizes;
  for (const Extent &size : call.sizes)
    sizes.push_back(size.constant());
  std::vector<Element *> arrays;
  for (const Tensor &x : node.operands)
    arrays.push_back(const_cast<Element *>(rawNode(x)->elements));
  // A kernel may leave room in its result for what it seldom needs.
  arrays.push_back(allocateZeros(node));
  if (node.count == 0)
    return;
  const auto work = std::make_unique_for_overwrite<Element[]>(call.work.constant());
  arrays.push_back(work.get());
  node.op->kernel.run(arrays.data(), sizes.data());
}

Element *allocateZeros(Node &node) {
  Element *out = node.allocate();
  std::fill_n(out, node.count, Element{.integer = 0});
  return out;
}

void addTo(DType dtype, Element &total, Element term) {
  if (dtype == DType::Real)
    total.real += term.real;
  else
    total.integer = checked::add(total.integer, term.integer);
}

Adjoint passThrough(const Tensor &, const Adjoint &adjoint, size_t) { return adjoint; }

Tensor linear(T result, Tangents tangents, Pinning &) {
  const Node &node = nodeOf(result);
  std::vector<Tensor> operands = node.operands;
  for (size_t i = 0; i < operands.size(); ++i)
    if (operandRole(node, i) == OperandRole::Elements)
      operands[i] = tangents[i].defined() ? tangents[i] : zeros(operands[i].shape());
  return reapply(node, std::move(operands));
}

Tensor bySlopes(T result, Tangents tangents, Pinning &pinning) {
  Tensor total;
  for (size_t i = 0; i < tangents.size(); ++i)
    if (tangents[i].defined()) {
      // What follows the result is not known yet, so it may absorb an infinity.
      const Tensor term = pinning.derivative(result, {tangents[i]}, i, true).selected();
      total = total.defined() ? total + term : term;
    }
  return total;
}

Tensor byTransposing(T result, Tangents tangents, Pinning &pinning) {
  const Tensor seed = makeAlias(ones(result.shape()));
  const Adjoints ofResult{Adjoint{seed}};
  Backward backward{result, ofResult, {}, pinning, false};
  for (const Tensor &tangent : tangents)
    backward.isWanted.push_back(tangent.defined());
  const Adjoints adjoints = derivatives::ofOperands(backward);
  std::vector<Tensor> images;
  Adjoints weights;
  for (size_t i = 0; i < tangents.size(); ++i)
    if (adjoints[i]) {
      images.push_back(adjoints[i]->selected());
      weights.push_back(Adjoint{tangents[i]});
    }
  const std::optional<Adjoint> tangent =
      derivatives::pullBack(images, weights, {seed}, {.firstSerial = nodeOf(seed).serial})[0];
  return tangent ? tangent->selected() : Tensor();
}

std::optional<int64_t> aligned(const Node &node, size_t operand, int64_t axis) {
  return axis + node.shape.rank() - node.operands[operand].rank();
}

std::optional<int64_t> allButOneAxis(const Node &node, size_t, int64_t axis) {
  return keptIf(axis != node.attributes[0], axis);
}

Tensor batchInFull(Batch batch) {
  for (size_t i = 0; i < batch.operands.size(); ++i)
    if (const OperandRole role = operandRole(batch.node, i); role != OperandRole::Size)
      batch.operands[i] = role == OperandRole::Index ? batch.withLead(i) : batch.inFull(i);
  return batch.applied();
}

Tensor batchWithLead(Batch batch) {
  for (size_t i = 0; i < batch.operands.size(); ++i)
    if (operandRole(batch.node, i) != OperandRole::Size)
      batch.operands[i] = batch.withLead(i);
  return batch.applied();
}

Tensor batchElementwise(Batch batch) {
  for (size_t i = 0; i < batch.operands.size(); ++i)
    if (batch.isBatched(i))
      batch.operands[i] = padAfter(batch.operands[i], batch.shape.rank(), batch.node.shape.rank());
  return reapply(batch.node, std::move(batch.operands));
}

Interval ofFirstOperand(const Node &node, BoundsOf of) { return of(node.operands[0]); }

Interval ofSums(const Node &node, BoundsOf of) {
  return of(node.operands[0]) * Interval{0, mostElements(operand(node, 0).shape)};
}

double mostElements(const Shape &shape) {
  const int64_t count = peekCount(shape);
  return static_cast<double>(count == Size::unknown ? limits::abstractElements : count);
}

} // namespace ppl::detail::rules
