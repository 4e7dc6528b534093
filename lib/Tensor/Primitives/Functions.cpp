// The elementary and special functions of reals.

#include "Tensor/Primitives/Functions.h"

#include "Tensor/Numerics/SpecialFunctions.h"
#include "Tensor/Primitives/Rules.h"

#include <cmath>
#include <numbers>

namespace ppl::detail {

using namespace rules;

namespace {

/// exp(-x²).
extern const Op Gaussian;

Tensor erfSlope(T x) { return 2 * std::numbers::inv_sqrtpi * apply(Gaussian, {x}); }

Tensor expandPower(const Node &, const std::vector<Tensor> &operands, bool isFinal) {
  if (!isFinal)
    return {};
  const Tensor &x = operands[0], &y = operands[1];
  const Tensor logarithm = log(abs(x));
  const Tensor ofMinusOne = where(y == floor(y), 1.0 - 2.0 * (y - 2.0 * floor(0.5 * y)), NAN);
  return where(x < 0.0, ofMinusOne, 1.0) * exp(where(y == 0.0, 0.0, mulOrZero(logarithm, y)));
}

Tensor chainOfPower(T g, const std::vector<Tensor> &operands, T power, size_t which) {
  const Tensor &x = operands[0], &y = operands[1];
  if (which == 1)
    return g * mulOrZero(power, log(abs(x)));
  const Tensor atZero = where(y > 1.0 || y == 0.0, 0.0, where(y == 1.0, 1.0, y * HUGE_VAL));
  return g * where(x == 0.0, atZero, y * (power / x));
}

// clang-format off
constexpr Primitive table[] = {
    function({.name = "abs", .pins = &pins::absolute, .bounds = between<0>},
             [](double x) { return std::abs(x); }, [](T g, T x, T) { return g * sign(x); }),
    function({.name = "floor", .traits = Flat, .pins = &pins::floor},
             [](double x) { return std::floor(x); }),
    function({.name = "sqrt", .pins = &pins::root, .bounds = between<0>, .cost = 6},
             [](double x) { return std::sqrt(x); }, [](T g, T, T y) { return 0.5 * g / y; }),
    function({.name = "pow", .pins = &pins::power, .cost = 70},
             [](double a, double b) { return std::pow(a, b); },
             [](T g, const std::vector<Tensor> &x, T y, size_t i) {
               return g * (i == 0 ? mulOrZero(x[1], pow(x[0], x[1] - 1)) : xlogy(y, x[0]));
             }),
    function({.name = "smooth_pow", .pins = &pins::power, .cost = 50, .expand = expandPower},
             [](double a, double b) { return std::pow(a, b); },
             [](T g, const std::vector<Tensor> &x, T y, size_t i) { return chainOfPower(g, x, y, i); }),
    function({.name = "exp", .pins = &pins::likeExp, .bounds = between<0>, .cost = 25},
             [](double x) { return std::exp(x); }, [](T g, T, T y) { return g * y; }),
    function({.name = "expm1", .pins = &pins::likeExpm1, .cost = 25},
             [](double x) { return std::expm1(x); }, [](T g, T x, T) { return g * exp(x); }),
    function({.name = "log", .pins = &pins::logarithm, .cost = 25},
             [](double x) { return std::log(x); }, [](T g, T x, T) { return g / x; }),
    function({.name = "log1p", .pins = &pins::log1p, .cost = 25},
             [](double x) { return std::log1p(x); }, [](T g, T x, T) { return g / (1 + x); }),
    function({.name = "softplus", .pins = &pins::likeSoftplus, .bounds = between<0>, .cost = 25},
             [](double x) { return special::softplus(x); },
             [](T g, T x, T) { return g * sigmoid(x); }),
    // These two slopes avoid y (1 - y) and 1 - y², which round to zero in the tails.
    function({.name = "sigmoid", .pins = &pins::likeSigmoid, .bounds = between<0, 1>, .cost = 25},
             [](double x) { return special::sigmoid(x); },
             [](T g, T x, T y) { return g * (y * sigmoid(-x)); }),
    function({.name = "tanh", .pins = &pins::likeTanh, .cost = 25},
             [](double x) { return std::tanh(x); },
             [](T g, T x, T) { return g * (4 * sigmoid(2 * x) * sigmoid(-(2 * x))); }),
    function({.name = "sin", .pins = &pins::likeSin, .cost = 25},
             [](double x) { return std::sin(x); }, [](T g, T x, T) { return g * cos(x); }),
    function({.name = "cos", .pins = &pins::likeSin, .cost = 25},
             [](double x) { return std::cos(x); }, [](T g, T x, T) { return -g * sin(x); }),
    function({.name = "erf", .pins = &pins::likeTanh, .cost = 65},
             [](double x) { return std::erf(x); }, [](T g, T x, T) { return g * erfSlope(x); }),
    function({.name = "erfc", .pins = &pins::likeSigmoid, .bounds = between<0, 2>, .cost = 55},
             [](double x) { return std::erfc(x); }, [](T g, T x, T) { return -g * erfSlope(x); }),
    // Its instructions are among those of erf and erfc.
    function({.name = "gaussian", .bounds = between<0, 1>, .cost = 2},
             [](double x) { return std::exp(-x * x); },
             [](T g, T x, T y) { return -2 * g * mulOrZero(y, x); }),
    function({.name = "log_ndtr", .pins = &pins::logNdtr, .cost = 70},
             [](double x) { return special::logNdtr(x); },
             [](T g, T x, T) { return g * apply(Op::LogNdtrSlope, {x}); }),
    // It shares most of its instructions with log_ndtr.
    function({.name = "log_ndtr_slope", .pins = &pins::logNdtrSlope, .cost = 25},
             [](double x) { return special::logNdtrSlope(x); },
             [](T g, T x, T y) { return -g * y * (x + y); }),
    function({.name = "lgamma", .pins = &pins::lgamma, .cost = 70},
             [](double x) { return special::lgamma(x); },
             [](T g, T x, T) { return g * digamma(x); }),
    function({.name = "digamma", .pins = &pins::poleAtZero, .cost = 70},
             [](double x) { return special::digamma(x); },
             [](T g, T x, T) { return g * polygamma(1, x); }),
    elementwise({
        .name = "polygamma", .arity = 1, .attributes = 1,
        .evaluate = [](Node &node) {
          map<1>(node, [order = node.attributes[0]](Element x) {
            return Element{.real = special::polygamma(order, x.real)};
          });
        },
        .reverse = [](T y, const Adjoint &g, size_t) {
          return Adjoint{g.value * polygamma(attributeOf(y, 0) + 1, operandOf(y, 0)), g.live};
        },
        .pins = &pins::poleAtZero, .cost = 100,
        .ofNumbers = [](const double *x) { return special::polygamma(std::llround(x[1]), x[0]); },
        .example = [](ExampleInput x) { return polygamma(2, x({3})); }}),
};
// clang-format on

constinit const Op Gaussian = row(table, "gaussian");

} // namespace

extern constinit const Family functionFamily = table;

constinit const Op Op::Abs = row(table, "abs");
constinit const Op Op::Floor = row(table, "floor");
constinit const Op Op::Sqrt = row(table, "sqrt");
constinit const Op Op::Pow = row(table, "pow");
constinit const Op smoothPow = row(table, "smooth_pow");
constinit const Op Op::Exp = row(table, "exp");
constinit const Op Op::Expm1 = row(table, "expm1");
constinit const Op Op::Log = row(table, "log");
constinit const Op Op::Log1p = row(table, "log1p");
constinit const Op Op::Softplus = row(table, "softplus");
constinit const Op Op::Sigmoid = row(table, "sigmoid");
constinit const Op Op::Tanh = row(table, "tanh");
constinit const Op Op::Sin = row(table, "sin");
constinit const Op Op::Cos = row(table, "cos");
constinit const Op Op::Erf = row(table, "erf");
constinit const Op Op::Erfc = row(table, "erfc");
constinit const Op Op::LogNdtr = row(table, "log_ndtr");
constinit const Op Op::LogNdtrSlope = row(table, "log_ndtr_slope");
constinit const Op Op::Lgamma = row(table, "lgamma");
constinit const Op Op::Digamma = row(table, "digamma");
constinit const Op Op::Polygamma = row(table, "polygamma");

} // namespace ppl::detail
