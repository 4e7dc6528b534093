// Sums, products and maxima over axes, and running sums along one.

#include "Tensor/Numerics/ArrayKernels.h"
#include "Tensor/Numerics/Checked.h"
#include "Tensor/Primitives/Rules.h"
#include "Tensor/Regions/Recurrence.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace ppl::detail {

using namespace rules;

namespace {

using namespace derivatives;

constexpr ReduceOptions keepDims{.keepDims = true};

void inferReduction(Node &node) {
  const Node &x = operand(node, 0);
  node.dtype = x.dtype;
  for (int64_t axis = 0; axis < x.shape.rank(); ++axis)
    if (!std::ranges::binary_search(node.attributes, axis))
      node.shape.append(x.shape[axis]);
}

std::optional<int64_t> axisOfReduction(const Node &node, size_t, int64_t axis) {
  const auto after = std::ranges::lower_bound(node.attributes, axis);
  return keptIf(after == node.attributes.end() || *after != axis,
                axis - (after - node.attributes.begin()));
}

/// Each tangent counts with the slope that the reverse rule gives its element.
Tensor forwardReduction(T result, Tangents tangents, Pinning &) {
  const Node &node = nodeOf(result);
  const Adjoint slopes = node.op->reverse(result, {ones(node.shape)}, 0);
  return sum(Adjoint{slopes.value * tangents[0], slopes.live}.selected(), node.attributes);
}

constexpr Primitive reduction(Primitive own) {
  own.kind = OpKind::Reduction;
  own.arity = 1;
  own.attributes = own.axisAttributes = -1;
  own.takes = Takes::Numbers;
  own.infer = inferReduction;
  own.forward = own.forward ? own.forward : forwardReduction;
  own.axis = axisOfReduction;
  own.batch = batchWithLead;
  return own;
}

/// Calls `visit` with each position in the result, and the element of the operand that goes there.
template <class Visit>
void forEachReduced(const Node &node, Visit visit) {
  const Node &x = operand(node, 0);
  std::vector<int64_t> kept = x.shape.peek();
  for (int64_t axis : node.attributes)
    kept[axis] = 1;
  const Element *in = x.elements;
  forEachPoint<1>(x.shape.peek(), {broadcastStrides(kept, kept.size())},
                  [&](const auto &at) { visit(at[0], *in++); });
}

/// A tensor in the shape of a reduction, with the reduced axes put back at size 1.
Tensor unreduce(const Tensor &result, const Tensor &x) {
  Shape shape = operandOf(result, 0).shape();
  for (int64_t axis : nodeOf(result).attributes)
    shape = shape.with(axis, 1);
  return x.rank() == 0 ? x : reshape(x, shape);
}

// Sum.

/// Adds up the rows of a [rows, width] array by halves, so that the error grows as log(rows).
void sumRows(const double *x, double *out, int64_t rows, int64_t width) {
  constexpr int64_t block = 128;
  if (width == 1) {
    *out = arrays::pairwiseSum(x, rows);
  } else if (rows <= block) {
    std::fill_n(out, width, 0.0);
    for (int64_t row = 0; row < rows; ++row, x += width)
      std::transform(out, out + width, x, out, std::plus<>());
  } else {
    std::vector<double> rest(width);
    sumRows(x, out, rows / 2, width);
    sumRows(x + rows / 2 * width, rest.data(), rows - rows / 2, width);
    std::transform(out, out + width, rest.begin(), out, std::plus<>());
  }
}

void evaluateSum(Node &node) {
  Element *out = allocateZeros(node);
  const Node &x = operand(node, 0);
  if (node.dtype != DType::Real || x.count == 0 || node.attributes.empty())
    return forEachReduced(node, [&](int64_t i, Element term) { addTo(node.dtype, out[i], term); });

  // Each run of neighbouring axes is summed at once, from the first run on.
  const std::vector<int64_t> &axes = node.attributes;
  const double *in = x.reals();
  int64_t count = x.count;
  std::vector<double> partial;
  for (size_t first = 0, last = 0; first < axes.size(); first = ++last) {
    while (last + 1 < axes.size() && axes[last + 1] == axes[last] + 1)
      ++last;
    int64_t rows = countBetween(x.shape, axes[first], axes[last] + 1);
    int64_t width = countBetween(x.shape, axes[last] + 1, x.shape.rank());
    count /= rows;
    std::vector<double> next(last + 1 < axes.size() ? count : 0);
    double *sums = next.empty() ? &out->real : next.data();
    for (int64_t i = 0; i < count; i += width)
      sumRows(in + i * rows, sums + i, rows, width);
    partial = std::move(next);
    in = partial.data();
  }
}

Adjoint reverseSum(const Tensor &result, const Adjoint &adjoint, size_t) {
  Adjoint spread = moved(adjoint, [&](const Tensor &x) { return unreduce(result, x); });
  spread.value = expand(spread.value, operandOf(result, 0).shape());
  return spread;
}

// Prod.

void evaluateProd(Node &node) {
  Element *out = node.allocate();
  bool real = node.dtype == DType::Real;
  std::fill_n(out, node.count, real ? Element{.real = 1} : Element{.integer = 1});
  forEachReduced(node, [&](int64_t i, Element factor) {
    if (real)
      out[i].real *= factor.real;
    else
      out[i].integer = checked::multiply(out[i].integer, factor.integer);
  });
}

Adjoint reverseProd(const Tensor &result, const Adjoint &adjoint, size_t) {
  // The product of the others: that of the nonzero ones, times the other zero if there is one.
  const Tensor &x = operandOf(result, 0);
  const std::vector<int64_t> &axes = nodeOf(result).attributes;
  Tensor isZero = x == 0;
  Tensor nonzero = where(isZero, 1.0, x);
  Tensor zero = where(isZero, x, 0.0);
  Tensor otherZeros = sum(isZero, axes, keepDims) - isZero;
  Tensor rest =
      where(otherZeros == 0, 1.0, where(otherZeros == 1, sum(zero, axes, keepDims) - zero, 0.0));
  Adjoint spread = reverseSum(result, adjoint, 0);
  return {spread.value * (prod(nonzero, axes, keepDims) / nonzero * rest), spread.live};
}

Interval boundsOfProd(const Node &node, BoundsOf of) {
  const double most = std::pow(std::max(of(node.operands[0]).magnitude(), 1.0),
                               mostElements(operand(node, 0).shape));
  return {-most, most};
}

// Max.

void evaluateMax(Node &node) {
  Element *out = node.allocate();
  bool real = node.dtype == DType::Real;
  std::fill_n(out, node.count,
              real ? Element{.real = -std::numeric_limits<double>::infinity()}
                   : Element{.integer = INT64_MIN});
  forEachReduced(node, [&](int64_t i, Element x) {
    if (real ? x.real > out[i].real || std::isnan(x.real) : x.integer > out[i].integer)
      out[i] = x;
  });
}

Adjoint reverseMax(const Tensor &result, const Adjoint &adjoint, size_t) {
  Tensor wins = operandOf(result, 0) == unreduce(result, result);
  Adjoint spread = reverseSum(result, adjoint, 0);
  return restrictTo(spread, spread.value / sum(wins, nodeOf(result).attributes, keepDims), wins);
}

// Cumsum.

ArrayKernel::Call describeCumsum(const Node &node) {
  const Shape &shape = node.shape;
  const int64_t axis = node.attributes[0];
  return {{countOf(shape.first(axis)), Extent(shape[axis]),
           countOf(shape.last(shape.rank() - axis - 1)), node.attributes[1],
           int64_t{node.dtype == DType::Real}}};
}

void runCumsum(Element *const *x, const int64_t *sizes) {
  if (sizes[4])
    arrays::cumsum(&x[0]->real, &x[1]->real, sizes[0], sizes[1], sizes[2], sizes[3]);
  else
    arrays::cumsum(&x[0]->integer, &x[1]->integer, sizes[0], sizes[1], sizes[2], sizes[3]);
}

void evaluateCumsum(Node &node) {
  callKernel(node);
  // Integers wrap round, and the first total to do so overflows again when its term is taken off.
  for (int64_t i = 0; node.dtype == DType::Int && i < node.count; ++i)
    checked::subtract(node.integers()[i], operand(node, 0).integers()[i]);
}

Adjoint reverseCumsum(const Tensor &result, const Adjoint &adjoint, size_t) {
  auto reversed = [&](const Tensor &x) {
    return apply(Op::Cumsum, {x}, {attributeOf(result, 0), !attributeOf(result, 1)});
  };
  return {reversed(adjoint.selected()),
          adjoint.live.defined() ? reversed(liveCounts(adjoint)) > 0 : Tensor(), true};
}

Tensor cumsumByRecurrence(const Tensor &x, int64_t axis, bool backwards) {
  const Tensor steps = rotateAxes(x, axis, 1);
  const Loop loop{.length = x.size(axis), .index = makeStepIndex(), .backwards = backwards};
  const Tensor term = steps[loop.index];
  const Tensor before = makeStepValue(x.dtype(), term.shape()), after = before + term;
  const Tensor first = expand(cast(0, x.dtype()), term.shape());
  StepStacker stack(loop);
  return rotateAxes(
      resultOf(makeRecurrence(loop, {{before, first, after}, {.next = after}}, stack), 1), 1, axis);
}

Tensor expandCumsum(const Node &node, const std::vector<Tensor> &operands, bool isFinal) {
  // A running sum of this many numbers costs less than a call.
  constexpr int64_t longestWrittenOut = 4;
  // This many side by side fill a register, so as a loop they fuse with the work round them.
  constexpr int64_t fewestInLanes = 4;
  const int64_t axis = node.attributes[0], length = node.shape[axis].peek();
  if (!isFinal || isOpen(node.shape))
    return {};
  if (length > 1 && peekCount(node.shape) >= fewestInLanes * length && (node.dependence & OnLatent))
    return cumsumByRecurrence(operands[0], axis, node.attributes[1] != 0);
  if (length != peekCount(node.shape) || length > longestWrittenOut)
    return {};
  std::vector<Tensor> totals(length);
  Tensor total = cast(0, node.dtype);
  for (int64_t step = 0; step < length; ++step) {
    const int64_t i = node.attributes[1] ? length - 1 - step : step;
    totals[i] = total += slice(operands[0], axis, i, i + 1);
  }
  return cat(totals, axis);
}

// clang-format off
constexpr Primitive table[] = {
    reduction({.name = "sum", .traits = Grows | MayOverflow, .evaluate = evaluateSum,
               .reverse = reverseSum, .forward = linear, .pins = &pins::total, .bounds = ofSums,
               .example = [](ExampleInput x) { return sum(x({2, 3, 4}), {0, 2}); }}),
    reduction({.name = "prod", .traits = MayOverflow, .evaluate = evaluateProd,
               .reverse = reverseProd, .pins = &pins::product, .bounds = boundsOfProd,
               .example = [](ExampleInput x) { return prod(x({2, 3, 4}), 1); }}),
    reduction({.name = "max", .traits = Grows, .evaluate = evaluateMax, .reverse = reverseMax,
               .pins = &pins::move,
               .bounds = [](const Node &node, BoundsOf of) {
                 // The maximum of no reals is -inf.
                 const bool mayBeEmpty = node.dtype == DType::Real && peekCount(operand(node, 0).shape) <= 0;
                 return mayBeEmpty ? Interval() : of(node.operands[0]);
               },
               .example = [](ExampleInput x) { return max(x({2, 3, 4}), 1); }}),
    kernel({.name = "cumsum", .traits = MayOverflow, .arity = 1, .attributes = 2,
            .takes = Takes::Numbers, .axisAttributes = 1, .infer = broadcastOperands,
            .evaluate = evaluateCumsum, .reverse = reverseCumsum, .forward = linear,
            .pins = &pins::total, .axis = allButOneAxis, .batch = batchWithLead, .bounds = ofSums,
            .expand = expandCumsum, .kernel = {describeCumsum, runCumsum},
            .example = [](ExampleInput x) { return cumsum(x({2, 5, 3}), 1); }}),
};
// clang-format on

} // namespace

extern constinit const Family reductionFamily = table;

constinit const Op Op::Sum = row(table, "sum");
constinit const Op Op::Prod = row(table, "prod");
constinit const Op Op::Max = row(table, "max");
constinit const Op Op::Cumsum = row(table, "cumsum");

} // namespace ppl::detail
