// sort(), argsort() and interp(). The primitives only find positions, and a gather then carries the
// derivatives.

#include "Tensor/Failure.h"
#include "Tensor/Graph/Batching.h"
#include "Tensor/Operations/Arguments.h"
#include "Tensor/Primitives/Rules.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace ppl {

using namespace detail;
using namespace rules;

namespace {

/// (x), along its last axis.
extern const Op Argsort;
/// (knots, x): how many of the increasing knots are at most each element of x. The knots are one
/// series, or one for each series of x.
extern const Op CountKnots;

template <class Number>
void orderRows(const Number *x, int64_t *order, int64_t rows, int64_t length) {
  for (int64_t row = 0; row < rows; ++row, x += length, order += length) {
    std::iota(order, order + length, 0);
    // Positions settle ties, since std::stable_sort would allocate.
    std::sort(order, order + length, [x](int64_t i, int64_t j) {
      if (x[i] < x[j] || x[j] < x[i])
        return x[i] < x[j];
      return std::pair(std::isnan(x[i]), i) < std::pair(std::isnan(x[j]), j);
    });
  }
}

constexpr ArrayKernel argsortKernel{
    [](const Node &node) {
      return ArrayKernel::Call{{countOf(node.shape.dropLast(1)), Extent(node.shape[-1]),
                                int64_t{operand(node, 0).dtype == DType::Real}}};
    },
    [](Element *const *x, const int64_t *sizes) {
      if (sizes[2])
        orderRows(&x[0]->real, &x[1]->integer, sizes[0], sizes[1]);
      else
        orderRows(&x[0]->integer, &x[1]->integer, sizes[0], sizes[1]);
    }};

void inferPositions(Node &node) {
  requireRank(node.operands.back(), 1, node.op->name);
  node.dtype = DType::Int;
  node.shape = node.operands.back().shape();
}

void inferCount(Node &node) {
  inferPositions(node);
  const Shape &knots = operand(node, 0).shape;
  if (knots.rank() != 1 &&
      (knots.empty() || !compatible(knots.dropLast(1), node.shape.dropLast(1))))
    mismatch("knots of shape {} do not fit points of shape {}", knots.str(), node.shape.str());
}

constexpr ArrayKernel countKernel{
    [](const Node &node) {
      const Shape &knots = operand(node, 0).shape;
      const Shape points = knots.rank() == 1 ? node.shape : node.shape.last(1);
      return ArrayKernel::Call{{countOf(knots.dropLast(1)), Extent(knots[-1]), countOf(points)}};
    },
    [](Element *const *x, const int64_t *sizes) {
      for (int64_t row = 0; row < sizes[0]; ++row)
        for (int64_t i = row * sizes[2]; i < (row + 1) * sizes[2]; ++i) {
          // Unlike std::upper_bound, this is defined for knots in any order.
          int64_t low = 0;
          for (int64_t high = sizes[1]; low < high;) {
            const int64_t middle = (low + high) / 2;
            if (x[0][row * sizes[1] + middle].real <= x[1][i].real)
              low = middle + 1;
            else
              high = middle;
          }
          x[2][i].integer = low;
        }
    }};

Tensor countKnots(T knots, T x) {
  const Shape batch = commonBatch({knots.shape(), x.shape()}, 1, "interp");
  return apply(CountKnots,
               {inBatch(knots, knots.rank() == 1 ? Shape() : batch, 1), inBatch(x, batch, 1)});
}

Tensor batchCount(Batch batch) {
  const Tensor &knots = batch.operands[0];
  return countKnots(
      batch.isBatched(0) ? padAfter(knots, batch.shape.rank(), batch.node.shape.rank()) : knots,
      batch.inFull(1));
}

// clang-format off
constexpr Primitive table[] = {
    kernel({.name = "argsort", .traits = Flat, .arity = 1, .takes = Takes::Numbers,
            .infer = inferPositions, .axis = leadingAxes<1>, .batch = batchInFull,
            .bounds = between<0>, .cost = 50, .kernel = argsortKernel,
            .example = [](ExampleInput x) { return apply(Argsort, {x({2, 5})}); }}),
    kernel({.name = "count_knots", .traits = Flat, .arity = 2, .infer = inferCount,
            .axis = [](const Node &node, size_t i, int64_t axis) {
              return keptIf(i == 1 || axis < node.operands[0].rank() - 1, axis);
            },
            .batch = batchCount, .bounds = between<0>, .cost = 25, .kernel = countKernel,
            .example = [](ExampleInput x) {
              return countKnots(cumsum(x({2, 4})), 3 * x({2, 5}));
            }}),
};
// clang-format on

constinit const Op Argsort = row(table, "argsort"), CountKnots = row(table, "count_knots");

} // namespace

namespace detail {
extern constinit const Family orderingFamily = table;
} // namespace detail

template <>
Tensor argsort(const Operand &x, AxisNumber axis) {
  LocationScope scope(x);
  axis = axisOf(x, axis, "argsort");
  return transpose(apply(Argsort, {transpose(+x, axis, -1)}), axis, -1);
}

template <>
Tensor sort(const Operand &x, AxisNumber axis) {
  LocationScope scope(x);
  return gather(x, axis, argsort(x, axisOf(x, axis, "sort")));
}

template <>
Tensor interp(const Operand &x, const Operand &knots, const Operand &values) {
  LocationScope scope(x);
  if (x.rank() == 0)
    return squeeze(interp(unsqueeze(x, 0), knots, values), -1);
  requireSeries(knots, "interp");
  requireRank(values, 1, "interp");
  const Size length = knots.size(-1);
  if (!compatible(length, values.size(-1)))
    mismatch("interp needs a value for each knot, but their shapes are {} and {}",
             knots.shape().str(), values.shape().str());
  const int64_t rank =
      commonBatch({x.shape(), knots.shape(), values.shape()}, 1, "interp").rank() + 1;

  const Tensor previous = gather(knots, -1, withRank(maximum(arange(length) - 1, 0), knots.rank()));
  if (const auto fault = describeFailure(!(knots < previous), knots); fault && knots.rank() == 1)
    throw Error(ErrorKind::BadUsage,
                fmt::format("the knots of interp must not decrease, but {}", *fault));

  const Tensor count = withRank(countKnots(knots, x), rank);
  const Tensor left = maximum(count - 1, 0), right = minimum(count, length - 1);
  auto at = [&](T table, T position) {
    return gather(withRank(cast(table, DType::Real), rank), -1, position);
  };
  const Tensor start = at(knots, left), low = at(values, left);
  const Tensor share = (x - start) / (at(knots, right) - start);
  const Tensor inside = low + mulOrZero(share, at(values, right) - low);
  return where(all(previous <= knots, -1, {.keepDims = true}) && !isNan(x),
               where(left == right, low, inside), std::numeric_limits<double>::quiet_NaN());
}

} // namespace ppl
