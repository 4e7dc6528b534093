#include "Tensor/Primitives/Routines.h"

#include "Tensor/Numerics/IncompleteBeta.h"
#include "Tensor/Numerics/IncompleteGamma.h"
#include "Tensor/Primitives/Rules.h"
#include "Tensor/Random/Samplers.h"

#include <cmath>

namespace ppl::detail {

using namespace rules;

namespace {

using Operands = const std::vector<Tensor> &;

constexpr int16_t slow = 600;

/// The slope by x of the logarithm y of the lower tail of Gamma(a, 1).
Tensor densityOverTail(Operands x, T y) {
  return exp(xlogy(x[0] - 1.0, x[1]) - x[1] - lgamma(x[0]) - y);
}

Tensor logBetaCdfSlope(Operands x, T y, size_t i) {
  if (i < 2)
    return call(i == 0 ? Routine::LogBetaCdfByA : Routine::LogBetaCdfByB, x);
  T a = x[0], b = x[1], t = x[2];
  return exp(lgamma(a + b) - lgamma(a) - lgamma(b) - a * softplus(-t) - b * softplus(t) - y);
}

// clang-format off
constexpr Primitive table[] = {
    function({.name = "normal_quantile", .cost = slow,
              .example = [](ExampleInput x) { return call(Routine::NormalQuantile, {-x({3})}); }},
             [](double x) { return special::inverseLogNdtr(x); },
             [](T g, T, T y) { return g / apply(Op::LogNdtrSlope, {y}); }),
    function({.name = "log_scaled_bessel", .cost = slow},
             [](double x) { return special::logScaledBessel(x).value; },
             [](T g, T x, T) { return g * call(Routine::LogScaledBesselSlope, {x}); }),
    // The slope is from Bessel's equation, with y + 1 = I₁ / I₀.
    function({.name = "log_scaled_bessel_slope", .cost = slow},
             [](double x) { return special::logScaledBessel(x).slope; },
             [](T g, T x, T y) { return g * (-y * (y + 2.0) - (y + 1.0) / x); }),

    function({.name = "log_gamma_cdf", .cost = slow},
             [](double a, double x) { return special::logGammaTail(a, x, false).value; },
             [](T g, Operands x, T y, size_t i) {
               return g * (i == 0 ? call(Routine::LogGammaCdfSlope, x) : densityOverTail(x, y));
             }),
    function({.name = "log_gamma_survival", .cost = slow},
             [](double a, double x) { return special::logGammaTail(a, x, true).value; },
             [](T g, Operands x, T y, size_t i) {
               return g * (i == 0 ? call(Routine::LogGammaSurvivalSlope, x) : -densityOverTail(x, y));
             }),
    function({.name = "log_gamma_cdf_slope_by_concentration", .cost = slow},
             [](double a, double x) { return special::logGammaTail(a, x, false).slope; }),
    function({.name = "log_gamma_survival_slope_by_concentration", .cost = slow},
             [](double a, double x) { return special::logGammaTail(a, x, true).slope; }),

    function({.name = "log_beta_cdf", .cost = slow},
             [](double a, double b, double t) { return special::logBetaCdf(a, b, t); },
             [](T g, Operands x, T y, size_t i) { return g * logBetaCdfSlope(x, y, i); }),
    function({.name = "log_beta_cdf_by_a", .cost = slow},
             [](double a, double b, double t) { return special::logBetaCdfSlope(a, b, t, false); }),
    function({.name = "log_beta_cdf_by_b", .cost = slow},
             [](double a, double b, double t) { return special::logBetaCdfSlope(a, b, t, true); }),

    // Its derivative is that of the distribution's quantile, and not that of the sampler's code.
    function({.name = "log_gamma_draw", .cost = slow},
             [](double a, double noise) { return samplers::logGamma(a, noise); },
             [](T g, Operands x, T y, size_t i) {
               return g * (i == 0 ? call(Routine::LogGammaDrawSlope, {x[0], y}) : 0.0);
             }),
    function({.name = "log_gamma_draw_slope", .cost = slow},
             [](double a, double logX) { return special::logGammaQuantileSlope(a, logX); }),
    function({.name = "poisson_draw", .cost = slow},
             [](double rate, double noise) { return samplers::poisson(rate, noise); }),
    function({.name = "binomial_draw", .cost = slow,
              .example = [](ExampleInput x) {
                return call(Routine::BinomialDraw, {floor(20 * x({3})), x({3}), x({2, 3})});
              }},
             [](double n, double p, double noise) { return samplers::binomial(n, p, noise); }),
    function({.name = "von_mises_draw", .cost = slow},
             [](double kappa, double noise) { return samplers::vonMises(kappa, noise); }),
};
// clang-format on

} // namespace

extern constinit const Family routineFamily = table;

constinit const Op Routine::NormalQuantile = row(table, "normal_quantile");
constinit const Op Routine::LogScaledBessel = row(table, "log_scaled_bessel");
constinit const Op Routine::LogScaledBesselSlope = row(table, "log_scaled_bessel_slope");
constinit const Op Routine::LogGammaCdf = row(table, "log_gamma_cdf");
constinit const Op Routine::LogGammaSurvival = row(table, "log_gamma_survival");
constinit const Op Routine::LogGammaCdfSlope = row(table, "log_gamma_cdf_slope_by_concentration");
constinit const Op Routine::LogGammaSurvivalSlope =
    row(table, "log_gamma_survival_slope_by_concentration");
constinit const Op Routine::LogBetaCdf = row(table, "log_beta_cdf");
constinit const Op Routine::LogBetaCdfByA = row(table, "log_beta_cdf_by_a");
constinit const Op Routine::LogBetaCdfByB = row(table, "log_beta_cdf_by_b");
constinit const Op Routine::LogGammaDraw = row(table, "log_gamma_draw");
constinit const Op Routine::LogGammaDrawSlope = row(table, "log_gamma_draw_slope");
constinit const Op Routine::PoissonDraw = row(table, "poisson_draw");
constinit const Op Routine::BinomialDraw = row(table, "binomial_draw");
constinit const Op Routine::VonMisesDraw = row(table, "von_mises_draw");

Tensor call(Op function, std::vector<Tensor> operands) {
  for (Tensor &operand : operands)
    operand = cast(operand, DType::Real);
  return apply(function, std::move(operands));
}

} // namespace ppl::detail
