// The regularised incomplete gamma and beta functions, and their complements.

#include "Tensor/Numerics/IncompleteBeta.h"
#include "Tensor/Numerics/IncompleteGamma.h"
#include "Tensor/Operations/Arguments.h"
#include "Tensor/Primitives/Routines.h"
#include "Tensor/Primitives/Rules.h"

#include <cmath>

namespace ppl {

using namespace detail;
using namespace rules;

namespace {

using Operands = const std::vector<Tensor> &;

/// The slopes of the lower tails by their shapes.
extern const Op GammaincByA, BetaincByA, BetaincByB;

double gammaCdfSlope(double a, double x) {
  // The lesser tail keeps the digits of the slope.
  const auto [logarithm, slope] = special::logGammaTail(a, x, x > a);
  return (x > a ? -1 : 1) * std::exp(logarithm) * slope;
}

Tensor gammaincSlope(Operands operands, size_t i) {
  T a = operands[0], x = operands[1];
  if (i == 0)
    return apply(GammaincByA, operands);
  return where(x == INFINITY, 0.0, exp(xlogy(a - 1, x) - x - lgamma(a)));
}

Tensor betaincSlope(Operands operands, size_t i) {
  T a = operands[0], b = operands[1], x = operands[2];
  if (i < 2)
    return apply(i == 0 ? BetaincByA : BetaincByB, operands);
  return exp(xlogy(a - 1, x) + xlog1py(b - 1, -x) + (lgamma(a + b) - lgamma(a) - lgamma(b)));
}

constexpr int16_t slow = 1000;

// clang-format off
constexpr Primitive table[] = {
    function({.name = "gammainc", .bounds = between<0, 1>, .cost = slow},
             [](double a, double x) { return std::exp(special::logGammaTail(a, x, false).value); },
             [](T g, Operands x, T, size_t i) { return g * gammaincSlope(x, i); }),
    function({.name = "gammaincc", .bounds = between<0, 1>, .cost = slow},
             [](double a, double x) { return std::exp(special::logGammaTail(a, x, true).value); },
             [](T g, Operands x, T, size_t i) { return -g * gammaincSlope(x, i); }),
    function({.name = "gammainc_by_a", .cost = slow},
             [](double a, double x) { return gammaCdfSlope(a, x); }),

    function({.name = "betainc", .bounds = between<0, 1>, .cost = slow},
             [](double a, double b, double x) { return special::betaTail(a, b, x, false); },
             [](T g, Operands x, T, size_t i) { return g * betaincSlope(x, i); }),
    function({.name = "betaincc", .bounds = between<0, 1>, .cost = slow},
             [](double a, double b, double x) { return special::betaTail(a, b, x, true); },
             [](T g, Operands x, T, size_t i) { return -g * betaincSlope(x, i); }),
    function({.name = "betainc_by_a", .cost = slow},
             [](double a, double b, double x) { return special::betaCdfSlope(a, b, x, false); }),
    function({.name = "betainc_by_b", .cost = slow},
             [](double a, double b, double x) { return special::betaCdfSlope(a, b, x, true); }),
};
// clang-format on

constinit const Op GammaincByA = row(table, "gammainc_by_a"),
                   BetaincByA = row(table, "betainc_by_a"), BetaincByB = row(table, "betainc_by_b");

Tensor tail(Op op, const Operand &a, std::vector<Tensor> operands) {
  LocationScope scope(a);
  operands.insert(operands.begin(), a);
  std::vector<Shape> shapes;
  for (T operand : operands)
    shapes.push_back(operand.shape());
  commonBatch(shapes, 0, op->name);
  return call(op, std::move(operands));
}

} // namespace

namespace detail {
extern constinit const Family tailFamily = table;
} // namespace detail

template <>
Tensor gammainc(const Operand &a, const Operand &x) {
  return tail(row(table, "gammainc"), a, {x});
}

template <>
Tensor gammaincc(const Operand &a, const Operand &x) {
  return tail(row(table, "gammaincc"), a, {x});
}

template <>
Tensor betainc(const Operand &a, const Operand &b, const Operand &x) {
  return tail(row(table, "betainc"), a, {b, x});
}

template <>
Tensor betaincc(const Operand &a, const Operand &b, const Operand &x) {
  return tail(row(table, "betaincc"), a, {b, x});
}

} // namespace ppl
