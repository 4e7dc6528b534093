// Truncated, Censored, ZeroInflated and Hurdle. Their formulas are held to mpmath by the
// conformance cases.

#include "Distributions/Averages.h"
#include "Distributions/Examples.h"

using namespace ppl;
using namespace ppl::test;

TEST(Truncated, DrawsFarInATailAndOnANarrowRange) {
  setRngSeed(1);
  for (const Distribution &d : std::vector<Distribution>{
           Truncated(Normal(0, 1), 60), Truncated(Normal(1e6, 1e-3), -inf, 1e6 - 1),
           Truncated(Gamma(0.01, 1), 0, 1e-100), Truncated(Gamma(2, 1), 2000),
           Truncated(StudentT(2), 1e50), Truncated(Beta(2, 3), 0.5, 0.5 + 1e-6),
           Truncated(SkewNormal(0, 1, 5), -inf, -3), Truncated(Poisson(2), 400),
           Truncated(NegativeBinomial2(1e6, 50), 0, 1e4)}) {
    const Tensor x = d.sample({300}), cut = x[0];
    SCOPED_TRACE(spell(d.describe()));
    EXPECT_TRUE(all(isFinite(d.logProb(x))).item<bool>());
    EXPECT_LT(abs(mean(x <= cut) - d.cdf(cut)).item(), 0.12);
  }
}

TEST(Truncated, HasThePathwiseGradientsOfTruncatedNormal) {
  auto slopes = [](bool isGeneric) {
    setRngSeed(2);
    const Tensor p = variable(tensor({0.3, 1.4, -0.5, 2.0}));
    const Distribution d = isGeneric ? Distribution(Truncated(Normal(p[0], p[1]), p[2], p[3]))
                                     : TruncatedNormal(p[0], p[1], p[2], p[3]);
    return grad(sum(square(d.rsample({20}))), {p})[0];
  };
  EXPECT_TRUE(near(slopes(true), slopes(false), 1e-9));
}

TEST(Observed, CountsWithBoundsCanBeEnumerated) {
  const Tensor high = tensor({4.0, 6.0});
  for (const Distribution &d : std::vector<Distribution>{
           Truncated(Poisson(3), 1.5, high), Censored(Geometric(0.2), 2, high),
           ZeroInflated(Truncated(Poisson(3), 2, high), 0.3), Hurdle(Binomial(high, 0.2), 0.6)})
    EXPECT_TRUE(near(sum(exp(d.logProb(d.enumerateSupport())), 0), ones(2))) << d.name();
  EXPECT_TRUE(near(Truncated(Poisson(3), 1.5, 4).enumerateSupport(), tensor({2.0, 3.0, 4.0})));
  EXPECT_FALSE(Truncated(Poisson(3), 2).hasEnumerateSupport());
}

TEST(Censored, DrawsTheTrueValueUnlessItHasLimits) {
  setRngSeed(3);
  EXPECT_TRUE(averages(Censored(Exponential(2), {.right = true}).sample({9000}), 0.5));
  EXPECT_TRUE(averages(Censored(Normal(0, 1), 0, inf).sample({9000}) == 0, 0.5));
}

TEST(Censored, TakesAGapAsNoUpperEnd) {
  const Censored d(Weibull(2, 1), {.upper = tensor({test::nan, 3.0})});
  EXPECT_TRUE(near(d.logProb(tensor({1.0, 0.0})), stack({-0.5 - log(2), log(1 - exp(-1.5))})));
}

TEST(Observed, RefusesWhatHasNoMeaning) {
  const Normal normal(0, 1);
  EXPECT_ERROR(Truncated(normal, 2, 1).sample(), BadParameter, "Truncated", "low");
  EXPECT_ERROR(Truncated(Gamma(1, 1), -2, -1).sample(), BadParameter, "mass");
  EXPECT_ERROR(Truncated(normal, 0).validateValue(-1), BadObservation, "Truncated");
  EXPECT_ERROR(Truncated(Dirichlet(ones(2)), 0), ShapeMismatch, "scalar events");
  EXPECT_ERROR(Truncated(normal.mask(true), 0), Unsupported, "mask");
  EXPECT_ERROR(Truncated(normal, zeros(2), ones(3)), ShapeMismatch, "broadcast");
  EXPECT_ERROR(Truncated(Hurdle(normal, 0.5), 0), Unsupported, "neither");
  EXPECT_ERROR(Censored(normal, {.right = 2}).logProb(0), BadParameter, "right must be 0 or 1");
  EXPECT_ERROR(Censored(normal, {.left = true, .right = true}).logProb(0), BadParameter, "left");
  EXPECT_ERROR(Censored(normal, {.upper = 1.0}).validateValue(2), BadParameter, "upper");
  EXPECT_ERROR(Censored(Poisson(1), 0, 2.5).logProb(0), BadParameter, "whole");
  EXPECT_ERROR(Hurdle(Poisson(0), 0.5).logProb(0), BadParameter, "mass");
  EXPECT_ERROR(ZeroInflated(Poisson(1), 1.5).logProb(0), BadParameter, "gate");
  EXPECT_ERROR(bijectTo(Hurdle(Gamma(1, 1), 0.5).support()), Unsupported, "only be observed");
  EXPECT_ERROR(FoldedDistribution(Censored(normal, -1, 2)), Unsupported, "partly discrete");
}
