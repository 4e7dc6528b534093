#include "Distributions/Axes.h"

#include "Tensor/Graph/Node.h"

#include <algorithm>

namespace ppl::detail {
namespace {

Tensor zeroColumn(const Tensor &x) { return zeros(x.shape().with(-1, 1)); }

} // namespace

Tensor asReal(const Tensor &x) { return x.dtype() == DType::Real ? x : cast(x, DType::Real); }
Tensor asBool(const Tensor &x) { return x.dtype() == DType::Bool ? x : x != 0; }

bool isConstant(const Tensor &x) {
  const Node &node = nodeOf(x);
  return node.dependence == OnNothing && node.hasValue();
}

bool isAlwaysTrue(const Tensor &condition) {
  if (!isConstant(condition))
    return false;
  const Node &node = nodeOf(condition);
  return std::all_of(node.integers(), node.integers() + node.count,
                     [](int64_t element) { return element != 0; });
}

std::optional<Shape> tryBroadcast(const Shape &a, const Shape &b) {
  if (a.empty() || b.empty())
    return a.empty() ? b : a;
  try {
    return broadcastShapes(a, b);
  } catch (const Error &error) {
    if (error.kind() != ErrorKind::ShapeMismatch)
      throw;
    return std::nullopt;
  }
}

Tensor withTrailingAxes(Tensor x, int64_t count) {
  for (int64_t i = 0; i < count && x.rank() > 0; ++i)
    x = unsqueeze(x, -1);
  return x;
}

Tensor allOfLast(const Tensor &condition, int64_t count) {
  count = std::min(count, condition.rank());
  return count == 0 ? condition : all(condition, Axes::last(count));
}

Tensor sumOfLast(const Tensor &x, int64_t count) {
  return count == 0 ? x : sum(x, Axes::last(count));
}

Tensor prependZero(const Tensor &x) { return cat({zeroColumn(x), x}, -1); }
Tensor appendZero(const Tensor &x) { return cat({x, zeroColumn(x)}, -1); }
Tensor predecessors(const Tensor &x) { return slice(prependZero(x), -1, 0, x.size(-1)); }

} // namespace ppl::detail
