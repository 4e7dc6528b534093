// cumprod() and logCumsumExp(). Their derivatives are linear recurrences, which divide by nothing
// and so are exact at zeros.

#include "Tensor/Primitives/Cumulative.h"

#include "Tensor/Operations/Arguments.h"
#include "Tensor/Primitives/Rules.h"

#include <cmath>
#include <limits>

namespace ppl {

using namespace detail;
using namespace rules;
using namespace derivatives;

namespace {

/// (links, terms): y[i] = links[i] y[i - 1] + terms[i], along the last axis. attributes: whether to
/// run backwards, as y[i - 1] = links[i] y[i] + terms[i - 1], which is the transpose. Neither reads
/// the first link.
extern const Op LinearRecurrence;

constexpr double infinity = std::numeric_limits<double>::infinity();

void infer(Node &node) {
  requireRank(node.operands[0], 1, node.op->name);
  node.shape = operand(node, 0).shape;
  if (const Shape &last = node.operands.back().shape(); !compatible(node.shape, last))
    mismatch("the shapes {} and {} differ in {}", node.shape.str(), last.str(), node.op->name);
}

/// The number of series, their length and the attributes.
ArrayKernel::Call describeRows(const Node &node) {
  Extents sizes{countOf(node.shape.dropLast(1)), Extent(node.shape[-1])};
  sizes.insert(sizes.end(), node.attributes.begin(), node.attributes.end());
  return {sizes};
}

void runRecurrence(Element *const *x, const int64_t *sizes) {
  for (int64_t first = 0, n = sizes[1]; first < sizes[0] * n; first += n) {
    const double *links = &x[0][first].real, *terms = &x[1][first].real;
    double *y = &x[2][first].real;
    if (sizes[2]) {
      double total = y[n - 1] = terms[n - 1];
      for (int64_t i = n - 1; i > 0; --i)
        y[i - 1] = total = links[i] * total + terms[i - 1];
    } else {
      double total = y[0] = terms[0];
      for (int64_t i = 1; i < n; ++i)
        y[i] = total = links[i] * total + terms[i];
    }
  }
}

void runLogCumsumExp(Element *const *x, const int64_t *sizes) {
  for (int64_t first = 0, n = sizes[1]; first < sizes[0] * n; first += n) {
    // The sum so far is exp(top) (1 + others).
    double top = -infinity, others = 0;
    for (int64_t i = first; i < first + n; ++i) {
      const double next = x[0][i].real;
      if (next > top)
        others = (1 + others) * std::exp(std::exchange(top, next) - next);
      else
        others += next == top ? 1 : std::exp(next - top);
      x[1][i].real = top + std::log1p(others);
    }
  }
}

/// Element i is x[i - 1], and the first is `first`.
Tensor previous(T x, T first) {
  return slice(cat({expand(first, x.shape().with(-1, 1)), x}, -1), -1, 0, x.size(-1));
}

/// Which elements a live one is computed from. Undefined if all are live.
Tensor reached(const Adjoint &adjoint, bool backwards) {
  if (!adjoint.live.defined())
    return {};
  return apply(Op::Cumsum, {liveCounts(adjoint)}, {adjoint.value.rank() - 1, !backwards}) > 0;
}

Adjoint reverseRecurrence(T y, const Adjoint &adjoint, size_t operand) {
  const bool backwards = attributeOf(y, 0);
  const Tensor terms = reached(adjoint, backwards);
  const Tensor links = terms.defined() && backwards ? previous(terms, false) : terms;
  const Tensor h = apply(LinearRecurrence, {zeroUnless(links, operandOf(y, 0)), adjoint.selected()},
                         {!backwards});
  if (operand == 1)
    return {h, terms};
  return restrictTo({h, links}, backwards ? y * previous(h, 0.0) : h * previous(y, 0.0),
                    arange(y.size(-1)) > 0);
}

Adjoint reverseLogCumsumExp(T y, const Adjoint &adjoint, size_t) {
  // The slope of y[i] by x[j] is exp(x[j] - y[j]) times each exp(y[k - 1] - y[k]) from j + 1 to i.
  // None of those exceeds 1, and all count as 0 while the sum is.
  const Tensor live = reached(adjoint, false), level = where(y == -infinity, 0.0, y);
  const Tensor links = zeroUnless(live, exp(previous(y, -infinity) - level));
  const Tensor h = apply(LinearRecurrence, {links, adjoint.selected()}, {true});
  return {h * exp(operandOf(y, 0) - level), live};
}

// clang-format off
constexpr Primitive table[] = {
    kernel({.name = "linear_recurrence", .arity = 2, .attributes = 1, .infer = infer,
            .reverse = reverseRecurrence, .forward = byTransposing, .axis = leadingAxes<1>,
            .batch = batchInFull, .cost = 4, .kernel = {describeRows, runRecurrence},
            .example = [](ExampleInput x) {
              return apply(LinearRecurrence, {x({2, 5}), x({2, 5})}, {false});
            }}),
    kernel({.name = "log_cumsum_exp", .arity = 1, .infer = infer, .reverse = reverseLogCumsumExp,
            .forward = byTransposing, .axis = leadingAxes<1>, .batch = batchInFull, .cost = 100,
            .kernel = {describeRows, runLogCumsumExp},
            .example = [](ExampleInput x) { return apply(logCumsumExpOp, {x({2, 5})}); }}),
};
// clang-format on

constinit const Op LinearRecurrence = row(table, "linear_recurrence");

} // namespace

namespace detail {
extern constinit const Family cumulativeFamily = table;
constinit const Op logCumsumExpOp = row(table, "log_cumsum_exp");
} // namespace detail

template <>
Tensor cumprod(const Operand &x, AxisNumber axis) {
  LocationScope scope(x);
  const Tensor series = transpose(cast(x, DType::Real), axisOf(x, axis, "cumprod"), -1);
  const Tensor first = where(arange(series.size(-1)) == 0, series, 0.0);
  return transpose(apply(LinearRecurrence, {series, first}, {false}), axis, -1);
}

template <>
Tensor logCumsumExp(const Operand &x, AxisNumber axis) {
  LocationScope scope(x);
  const Tensor series = transpose(cast(x, DType::Real), axisOf(x, axis, "logCumsumExp"), -1);
  return transpose(apply(logCumsumExpOp, {series}), axis, -1);
}

} // namespace ppl
