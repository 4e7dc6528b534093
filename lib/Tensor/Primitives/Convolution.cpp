// convolve(). Each of its two primitives is made of products x[i] w[k] that meet at i + k, and the
// derivatives of either are these two again.

#include "Tensor/Numerics/Series.h"
#include "Tensor/Operations/Arguments.h"
#include "Tensor/Primitives/Rules.h"

#include <algorithm>

namespace ppl {

using namespace detail;
using namespace rules;
using namespace derivatives;

namespace {

/// (x, w): y[j] is the sum of x[j - k] w[k], for every j that has a term.
extern const Op Convolve;
/// (x, w): y[i] is the sum of x[i + k] w[k], for every i that has all the terms.
extern const Op Correlate;

void infer(Node &node) {
  const Tensor &x = node.operands[0], &w = node.operands[1];
  requireSeries(x, "convolve");
  requireSeries(w, "convolve");
  const bool isFull = node.op == Convolve;
  if (!compatible(x.shape().dropLast(1), w.shape().dropLast(1)) ||
      !(isFull || mayBeAtMost(w.size(-1), x.size(-1))))
    mismatch("the shapes {} and {} do not fit together in convolve", x.shape().str(),
             w.shape().str());
  node.shape =
      x.shape().with(-1, isFull ? x.size(-1) + w.size(-1) - 1 : x.size(-1) - w.size(-1) + 1);
}

ArrayKernel::Call describeSeries(const Node &node) {
  return {{countOf(node.shape.dropLast(1)), Extent(node.operands[0].size(-1)),
           Extent(node.operands[1].size(-1))}};
}

void runConvolve(Element *const *x, const int64_t *sizes) {
  for (int64_t i = 0, n = sizes[1], m = sizes[2]; i < sizes[0]; ++i)
    arrays::convolve(&x[0][i * n].real, &x[1][i * m].real, &x[2][i * (n + m - 1)].real, n, m);
}

void runCorrelate(Element *const *x, const int64_t *sizes) {
  for (int64_t i = 0, n = sizes[1], m = sizes[2]; i < sizes[0]; ++i)
    arrays::correlate(&x[0][i * n].real, &x[1][i * m].real, &x[2][i * (n - m + 1)].real, n, m);
}

/// The transpose of a node as a function of one operand, when the other one is `other`.
Tensor transposed(const Node &node, size_t operand, T g, T other) {
  if (node.op == Convolve)
    return apply(Correlate, {g, other});
  return operand == 0 ? apply(Convolve, {g, other}) : apply(Correlate, {other, g});
}

Adjoint reverse(T result, const Adjoint &adjoint, size_t operand) {
  const Node &node = nodeOf(result);
  // Which elements of an operand a live element of the result is computed from.
  auto reached = [&](size_t i) -> Tensor {
    if (!adjoint.live.defined() || adjoint.live.rank() == 0 || isStaticOne(adjoint.live.size(-1)))
      return adjoint.live;
    const Tensor counts = cast(liveCounts(adjoint), DType::Real);
    return transposed(node, i, counts, ones(node.operands[1 - i].shape())) > 0;
  };
  const Tensor other = zeroUnless(reached(1 - operand), node.operands[1 - operand]);
  return {transposed(node, operand, adjoint.selected(), other), reached(operand)};
}

// clang-format off
constexpr Primitive table[] = {
    kernel({.name = "convolve", .arity = 2, .infer = infer, .reverse = reverse,
            .forward = byTransposing, .axis = leadingAxes<1>, .batch = batchInFull,
            .kernel = {describeSeries, runConvolve,
                       [](const int64_t *n) { return std::min(n[1], n[2]); }},
            .example = [](ExampleInput x) { return apply(Convolve, {x({2, 6}), x({2, 3})}); }}),
    kernel({.name = "correlate", .arity = 2, .infer = infer, .reverse = reverse,
            .forward = byTransposing, .axis = leadingAxes<1>, .batch = batchInFull,
            .kernel = {describeSeries, runCorrelate,
                       [](const int64_t *n) { return std::min(n[1] - n[2] + 1, n[2]); }},
            .example = [](ExampleInput x) { return apply(Correlate, {x({2, 6}), x({2, 3})}); }}),
};
// clang-format on

constinit const Op Convolve = row(table, "convolve"), Correlate = row(table, "correlate");

} // namespace

namespace detail {
extern constinit const Family convolutionFamily = table;
} // namespace detail

template <>
Tensor convolve(const Operand &x, const Operand &weights, ConvolveOptions options) {
  LocationScope scope(x);
  requireSeries(x, "convolve");
  requireSeries(weights, "convolve");
  const Shape batch = commonBatch({x.shape(), weights.shape()}, 1, "convolve");
  Tensor first = inBatch(x, batch, 1), second = inBatch(weights, batch, 1);
  if (options.mode == ConvolveMode::Full)
    return apply(Convolve, {first, second});
  if (options.mode == ConvolveMode::Causal)
    return slice(apply(Convolve, {first, second}), -1, 0, x.size(-1));

  // As a comparison of tensors, this notes only which is longer, and leaves the lengths open.
  if ((Tensor(first.size(-1)) < second.size(-1)).item<bool>())
    std::swap(first, second);
  if (options.mode == ConvolveMode::Valid)
    return apply(Correlate, {first, flip(second, -1)});
  const Size start = floorDivide(second.size(-1) - 1, 2);
  return apply(Op::Slice, {apply(Convolve, {first, second}), start, first.size(-1)},
               {batch.rank()});
}

} // namespace ppl
