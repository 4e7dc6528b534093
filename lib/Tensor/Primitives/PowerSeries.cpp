// The series is a polynomial in exp(x), which a kernel evaluates by Horner's rule. Its coefficients
// depend on data alone, so bind computes them. One whose value leaves the range of doubles is
// summed again from the logarithms.

#include "Tensor/Primitives/PowerSeries.h"

#include "Tensor/Dense/Builds.h"
#include "Tensor/Graph/Batching.h"
#include "Tensor/Primitives/Rules.h"

#include <cmath>
#include <limits>

namespace ppl::detail {

using namespace rules;

namespace {

/// (logs, x); attributes: whether to give the derivative by x, which is the mean of n under the
/// weights of the terms, in place of the logarithm.
extern const Op PowerSeries;
/// (logs, exp(logs), x, exp(x)), with the first two as [outer..., term, series or 1] and the others
/// as [outer..., series]. Gives [outer..., 3, series]: the sum of the terms, that of each times its
/// n, and the logarithm of a factor that both lack.
extern const Op Horner;

constexpr double infinity = std::numeric_limits<double>::infinity();
/// What underflows in a sum is negligible beside this.
constexpr double smallestExact = 0x1p-900;
constexpr ReduceOptions keepDims{.keepDims = true};

Tensor finiteOrZero(T x) { return where(isFinite(x), x, 0.0); }

void inferSeries(Node &node) {
  const Shape &logs = operand(node, 0).shape;
  node.shape = operand(node, 1).shape;
  if (logs.rank() != node.shape.rank() + 1 || logs[-1].peek() == 0)
    mismatch("coefficients of shape {} do not fit points of shape {}", logs.str(),
             node.shape.str());
  node.shape = broadcastShapes(logs.dropLast(1), node.shape);
}

Tensor byHorner(const Node &node) {
  const Tensor &given = node.operands[0];
  const Size terms = given.size(-1), count = node.shape.numel();
  const bool isShared = std::ranges::all_of(given.shape().dropLast(1), isStaticOne);
  const Tensor logs =
      isShared ? reshape(given, {terms, 1})
               : transpose(reshape(expand(given, node.shape + Shape{terms}), {count, terms}));
  // The first and the last coefficient are made equal, which keeps those between them in range.
  const Tensor n = unsqueeze(arange(terms), -1),
               last = max(where(isFinite(logs), n, 0), {0}, keepDims);
  const Tensor tilt = finiteOrZero((gather(logs, 0, last) - slice(logs, 0, 0, 1)) / last);
  const Tensor top = finiteOrZero(max(logs - n * tilt, {0}, keepDims)),
               level = logs - n * tilt - top;
  const Tensor coefficients = where(level == -infinity || exp(level) >= smallestExact, exp(level),
                                    std::numeric_limits<double>::quiet_NaN());
  const Tensor x = flatten(expand(node.operands[1], node.shape)) + flatten(tilt);
  const Tensor sums = apply(Horner, {level, coefficients, x, exp(x)}), total = sums[0];
  return reshape(node.attributes[0] ? where(total == 0, 0.0, sums[1] / total)
                                    : log(total) + (sums[2] + flatten(top)),
                 node.shape);
}

Adjoint reverseSeries(T result, const Adjoint &adjoint, size_t operand) {
  const Tensor &logs = operandOf(result, 0), &x = operandOf(result, 1);
  const bool isMean = attributeOf(result, 0);
  const Tensor mean = apply(PowerSeries, {logs, x}, {true});
  if (operand == 1 && !isMean)
    // If only the first term counts, x may be -inf and have any slope upstream.
    return derivatives::restrictTo(adjoint, adjoint.value * mean, mean != 0);
  const Tensor n = cast(arange(logs.size(-1)), DType::Real), excess = n - unsqueeze(mean, -1);
  const Tensor weights = exp(logs + mulOrZero(n, unsqueeze(x, -1)) -
                             unsqueeze(finiteOrZero(apply(PowerSeries, {logs, x}, {false})), -1));
  if (operand == 1)
    return {adjoint.value * sum(weights * square(excess), -1), adjoint.live};
  return {unsqueeze(adjoint.selected(), -1) * (isMean ? weights * excess : weights), weights != 0};
}

void inferHorner(Node &node) {
  const Shape &logs = operand(node, 0).shape, &x = operand(node, 2).shape;
  if (x.empty() || logs.rank() != x.rank() + 1 || !compatible(logs.dropLast(2), x.dropLast(1)) ||
      !(isStaticOne(logs[-1]) || compatible(logs[-1], x[-1])) ||
      !compatible(logs, operand(node, 1).shape) || !compatible(x, operand(node, 3).shape))
    mismatch("the operands of {} do not fit each other", node.op->name);
  node.shape = x.dropLast(1) + Shape{3, x[-1]};
}

ArrayKernel::Call describeHorner(const Node &node) {
  const Shape &logs = operand(node, 0).shape;
  return {{countOf(logs.dropLast(2)), Extent(logs[-2]), Extent(logs[-1]), Extent(node.shape[-1])}};
}

void runHorner(Element *const *arrays, const int64_t *sizes) {
  const int64_t terms = sizes[1], columns = sizes[2], count = sizes[3];
  for (int64_t outer = 0; outer < sizes[0]; ++outer) {
    const double *logs = &arrays[0]->real + outer * terms * columns,
                 *x = &arrays[2]->real + outer * count;
    double *totals = &arrays[4]->real + outer * 3 * count, *moments = totals + count,
           *shifts = moments + count;
    dense::supportedBuilds().back()->polynomials(&arrays[1]->real + outer * terms * columns,
                                                 &arrays[3]->real + outer * count, totals, moments,
                                                 terms, count, columns == 1);
    for (int64_t i = 0; i < count; ++i) {
      shifts[i] = 0;
      if (totals[i] >= smallestExact && totals[i] + moments[i] < infinity)
        continue;
      auto term = [&](int64_t n) {
        return logs[n * columns + i % columns] + (n == 0 ? 0 : static_cast<double>(n) * x[i]);
      };
      double top = -infinity;
      for (int64_t n = 0; n < terms; ++n)
        top = std::max(top, term(n));
      shifts[i] = std::isfinite(top) ? top : 0;
      totals[i] = moments[i] = 0;
      for (int64_t n = 0; n < terms; ++n) {
        const double weight = std::exp(term(n) - shifts[i]);
        totals[i] += weight;
        moments[i] += static_cast<double>(n) * weight;
      }
    }
  }
}

Tensor exampleSeries(ExampleInput x) { return logPowerSeries(x({2, 3, 5}), x({2, 3})); }

// clang-format off
constexpr Primitive table[] = {
    kernel({.name = "log_power_series", .arity = 2, .attributes = 1, .infer = inferSeries,
            .evaluate = [](Node &node) {
              Deferral now(false);
              node.shareElements(nodeOf(byHorner(node)));
            },
            .reverse = reverseSeries, .forward = byTransposing,
            .axis = [](const Node &node, size_t, int64_t axis) {
              return keptIf(axis < node.shape.rank(), axis);
            },
            .batch = batchWithLead, .cost = 60,
            .expand = [](const Node &node, const std::vector<Tensor> &operands, bool isFinal) {
              return isFinal ? byHorner(nodeOf(reapply(node, operands))) : Tensor();
            },
            .example = exampleSeries}),
    kernel({.name = "horner", .arity = 4, .infer = inferHorner,
            .axis = [](const Node &node, size_t, int64_t axis) {
              return keptIf(axis < node.shape.rank() - 2, axis);
            },
            .batch = batchInFull, .kernel = {describeHorner, runHorner},
            .example = [](ExampleInput x) { return byHorner(nodeOf(exampleSeries(x))); }}),
};
// clang-format on

constinit const Op PowerSeries = row(table, "log_power_series"), Horner = row(table, "horner");

} // namespace

extern constinit const Family powerSeriesFamily = table;

Tensor logPowerSeries(const Tensor &logs, const Tensor &x) {
  return apply(PowerSeries, {logs, x}, {false});
}

} // namespace ppl::detail
