#include "Tensor/Operations/Arguments.h"

#include "Tensor/SizeObserver.h"
#include "ppl/Tensor/Elementwise.h"
#include "ppl/Tensor/Shaping.h"

#include <fmt/format.h>

#include <algorithm>

namespace ppl::detail {

namespace {

[[noreturn]] void refuseShape(std::string_view call, std::string_view need, const Tensor &x) {
  throw Error(ErrorKind::ShapeMismatch,
              fmt::format("{} needs {}, but the shape is {}", call, need, x.shape().str()));
}

[[noreturn]] void refuseShapes(const std::vector<Shape> &shapes, std::string_view call) {
  std::string list = shapes.front().str();
  for (size_t i = 1; i < shapes.size(); ++i)
    list += (i + 1 < shapes.size() ? ", " : " and ") + shapes[i].str();
  throw Error(ErrorKind::ShapeMismatch,
              fmt::format("the shapes {} do not fit together in {}", list, call));
}

} // namespace

void requireRank(const Tensor &x, int64_t rank, std::string_view call) {
  if (x.rank() < rank)
    refuseShape(call, fmt::format("at least {} {}", rank, rank == 1 ? "axis" : "axes"), x);
}

void requireSquare(const Tensor &x, std::string_view call) {
  requireRank(x, 2, call);
  if (!compatible(x.size(-1), x.size(-2)))
    refuseShape(call, "square matrices", x);
}

void requireProduct(const Shape &a, const Shape &b, std::string_view call) {
  if (!compatible(a[-1], b[b.rank() == 1 ? -1 : -2]))
    refuseShapes({a, b}, call);
  if (a.rank() > 2 && b.rank() > 2)
    commonBatch({a, b}, 2, call);
}

void requireSeries(const Tensor &x, std::string_view call) {
  requireRank(x, 1, call);
  if (!mayBeAtMost(1, x.size(-1)))
    refuseShape(call, "at least one element in the last axis", x);
}

int64_t axisOf(const Tensor &x, int64_t axis, std::string_view call) {
  if (axis < -x.rank() || axis >= x.rank())
    refuseShape(call, fmt::format("an axis {}", axis), x);
  return resolveAxis(axis, x.rank());
}

Shape commonBatch(const std::vector<Shape> &shapes, int64_t core, std::string_view call) {
  Shape batch;
  try {
    for (const Shape &shape : shapes)
      batch = broadcastShapes(batch, shape.dropLast(core));
  } catch (const Error &error) {
    if (error.kind() != ErrorKind::ShapeMismatch)
      throw;
    refuseShapes(shapes, call);
  }
  return batch;
}

Tensor inBatch(const Tensor &x, const Shape &batch, int64_t core) {
  return expand(cast(x, DType::Real), batch + x.shape().last(core));
}

Tensor asColumns(const Tensor &x, const std::function<Tensor(const Tensor &)> &function) {
  const Tensor columns = transpose(x, 0, -2);
  const Shape matrix{columns.size(0), columns.shape().last(x.rank() - 1).numel()};
  return transpose(reshape(function(reshape(columns, matrix)), columns.shape()), 0, -2);
}

bool mayBeAtMost(const Size &a, const Size &b) {
  if (SizeObserver *observer = SizeObserver::current())
    observer->order(a, b);
  return a.peek() == Size::unknown || b.peek() == Size::unknown || a.peek() <= b.peek();
}

} // namespace ppl::detail
