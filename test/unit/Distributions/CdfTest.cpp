#include "Distributions/Examples.h"

#include <cmath>
#include <numbers>

using namespace ppl;
using namespace ppl::test;

namespace {

/// Distributions with cdf() and icdf(), in terms of a positive parameter.
std::vector<Distribution> invertible(const Tensor &t) {
  return {Normal(t, t),
          Cauchy(t, t),
          Laplace(t, t),
          Logistic(t, t),
          Gumbel(t, t),
          HalfNormal(t),
          HalfCauchy(t),
          LogNormal(t, t),
          Exponential(t),
          Weibull(t, t),
          Pareto(t, t),
          Uniform(-t, 2 * t),
          TruncatedNormal(t, t, -t, 3 * t),
          TruncatedNormal(t, t, 9 * t, inf),
          TruncatedNormal(t, t, -inf, -t),
          LogLogistic(t, t),
          GeneralizedExtremeValue(t, t, 0.2 * t),
          GeneralizedPareto(t, t, -0.2 * t),
          Truncated(Laplace(t, t), -t, 3 * t),
          Truncated(StudentT(t), t),
          Normal(t, 2).expand({1}).mask(true),
          Choice(t > 1, Cauchy(0, t), Normal(0, t)),
          TransformedDistribution(Gumbel(t, 1), {AffineTransform(t, -t), SigmoidTransform()}),
          TransformedDistribution(HalfNormal(1), AffineTransform(t, 1 - t)),
          TransformedDistribution(Normal(0, t), bijectTo(lessThan(t)))};
}

/// The same, and those with cdf() alone.
std::vector<Distribution> withCdf(const Tensor &t) {
  std::vector<Distribution> all = invertible(t);
  all.insert(all.end(),
             {Gamma(t, t), Gamma(100 * t, t), Chi2(t), InverseGamma(3 * t, t), Beta(t, 2 * t),
              StudentT(3 * t, t, t), VonMises(t, t), SkewNormal(t, t, -t),
              FoldedDistribution(Normal(t, 1)), FoldedDistribution(Uniform(-t, 3)),
              MixtureSameFamily(Categorical(stack({t, 1.0})), Uniform(0, stack({t, 3.0})))});
  return all;
}

} // namespace

TEST(Cdf, HasTheDensityAsItsSlope) {
  setRngSeed(1);
  for (const Distribution &d : withCdf(1.3)) {
    SCOPED_TRACE(spell(d.describe()));
    const Tensor x = d.sample({30}), density = exp(d.logProb(x));
    EXPECT_TRUE(near(gradientOf([&](const Tensor &y) { return d.cdf(y); }, x), density, 1e-9));
    EXPECT_TRUE(near(gradientOf([&](const Tensor &y) { return -exp(d.logSurvival(y)); }, x),
                     density, 1e-9));
    EXPECT_TRUE(near(d.cdf(x) + exp(d.logSurvival(x)), ones(x.shape())));
    EXPECT_TRUE(near(d.cdf(tensor({-inf, -1e100, 1e300, inf})), tensor({0.0, 0.0, 1.0, 1.0})));
    EXPECT_TRUE(all(isNan(d.cdf(test::nan))).item<bool>());
  }
}

TEST(Cdf, OfEveryFamilyOfNumbersIsThatOfItsDraws) {
  setRngSeed(3);
  for (const Distribution &d : exampleDistributions()) {
    if (d.eventRank() > 0 || d.name() == "WithSupport")
      continue;
    SCOPED_TRACE(spell(d.describe()));
    constexpr int64_t count = 4000;
    const Tensor draws = d.sample({count, 1}), cuts = d.sample({6}), share = d.cdf(cuts);
    EXPECT_TRUE(all(abs(mean(draws <= cuts, 0) - share) <=
                    4.5 * sqrt(share * (1 - share) / count) + 1.0 / count)
                    .item<bool>());
    EXPECT_TRUE(near(share + exp(d.logSurvival(cuts)), ones(cuts.shape())));
    for (double far : {-inf, inf})
      EXPECT_TRUE(near(d.cdf(far), (far > 0) * ones(d.shape())));
    EXPECT_TRUE(all(isNan(d.cdf(test::nan))).item<bool>());
  }
}

TEST(Cdf, ParameterGradientsMatchDifferences) {
  setRngSeed(2);
  const std::vector<Distribution> examples = withCdf(1.3);
  for (size_t i = 0; i < examples.size(); ++i) {
    const Tensor x = examples[i].sample({5});
    auto score = [&](const Tensor &t) {
      const Distribution d = withCdf(t)[i];
      return d.logCdf(x) + 2 * d.logSurvival(x) + sum(d.cdf(tensor({-50.0, 0.0, 50.0})));
    };
    EXPECT_TRUE(near(gradientOf(score, 1.3), differencesOf(score, 1.3), 1e-6)) << i;
  }
}

TEST(Cdf, IsInvertedByIcdf) {
  const Tensor p = tensor({1e-3, 0.1, 0.3, 0.5, 0.6, 0.9, 0.999});
  const std::vector<Distribution> examples = invertible(1.3);
  for (size_t i = 0; i < examples.size(); ++i) {
    const Distribution &d = examples[i];
    SCOPED_TRACE(spell(d.describe()));
    EXPECT_TRUE(near(d.cdf(d.icdf(p)), p));
    EXPECT_TRUE(near(d.cdf(d.icdf(tensor({0.0, 1.0}))), tensor({0.0, 1.0})));
    EXPECT_TRUE(all(isNan(d.icdf(tensor({-0.1, 1.1, test::nan})))).item<bool>());
    EXPECT_TRUE(near(gradientOf([&](const Tensor &q) { return d.icdf(q); }, p),
                     exp(-d.logProb(d.icdf(p))), 1e-9));
    auto quantiles = [&](const Tensor &t) { return invertible(t)[i].icdf(p); };
    EXPECT_TRUE(near(gradientOf(quantiles, 1.3), differencesOf(quantiles, 1.3), 1e-6));
  }
}

TEST(Cdf, KeepsItsAccuracyInTheTails) {
  for (const Distribution &d :
       std::vector<Distribution>{Normal(0, 1), Cauchy(0, 1), Laplace(0, 1), Logistic(0, 1),
                                 Gumbel(0, 1), HalfNormal(1), HalfCauchy(1), LogNormal(0, 1),
                                 Exponential(1), Weibull(1, 2), TruncatedNormal(0, 1, -inf, -5),
                                 TransformedDistribution(Exponential(1), AffineTransform(0, -1))})
    for (double p : {1e-250, 1e-20, 1e-4}) {
      EXPECT_TRUE(near(d.logCdf(d.icdf(p)), std::log(p), 1e-14)) << d.name() << p;
      EXPECT_TRUE(near(d.logSurvival(d.icdf(p)) / p, std::log1p(-p) / p, 1e-11)) << d.name() << p;
    }
  EXPECT_TRUE(near(Gumbel(0, 1).logSurvival(800), -800.0));
  EXPECT_TRUE(near(Weibull(1, 5).logCdf(1e-100), -500 * std::numbers::ln10));
  EXPECT_TRUE(near(HalfNormal(1).logSurvival(40), std::numbers::ln2 - 804.6084420138));
}

TEST(Cdf, OfGammaMatchesMpmath) {
  struct Row {
    double concentration;
    double x;
    /// Of the upper tail if x exceeds the concentration, and else of the lower.
    double logTail;
    double slope;
  };
  const Row rows[] = {
      {0.001, 0.5, -7.4874547519064642, 1000.5226942791023},
      {0.001, 1.1, -8.5887186841280167, 1001.0933371894479},
      {0.5, 1.0e-200, -230.13772706176932, -460.55350857278771},
      {1.0, 2.0, -2.0, 1.6316914623497008},
      {3.0, 4.5, -1.7511278043775348, 0.83323812330825471},
      {7.5, 900.0, -863.31155796996922, 4.8567552053447887},
      {99.0, 99.5, -0.76214951843568888, 0.085667200052934158},
      {99.0, 100.5, -0.85046714623314116, 0.092184084013857793},
      {100.0, 51.0, -20.863319153787806, -0.68797704807340423},
      {100.0, 101.0, -0.80496470553838935, 0.088418724139876903},
      {100.0, 10000.0, -9447.3005602227701, 4.6102795087342911},
      {2000.0, 1990.0, -0.88118970657511374, -0.021052482081463677},
      {2000.0, 300.0, -2098.79698599024, -1.8974580773925352},
  };
  for (const Row &row : rows) {
    auto logTail = [&](const Tensor &a) {
      return row.x > row.concentration ? Gamma(a, 1).logSurvival(row.x) : Gamma(a, 1).logCdf(row.x);
    };
    EXPECT_TRUE(near(logTail(row.concentration), row.logTail)) << &row - rows;
    EXPECT_TRUE(near(gradientOf(logTail, row.concentration), row.slope)) << &row - rows;
  }
  // The median of a Gamma of large concentration is a third less.
  EXPECT_TRUE(near(Gamma(1e10, 1).cdf(1e10 - 1.0 / 3), 0.5, 1e-10));
}

TEST(Cdf, RefusesWhatItCannotAnswer) {
  EXPECT_ERROR(Normal(0, 1).withSupport(positive).cdf(0.5), Unsupported, "WithSupport");
  EXPECT_ERROR(Gamma(1, 2).icdf(0.5), Unsupported, "Gamma", "inverse");
  EXPECT_ERROR(Normal(zeros(2), 1).toEvent().cdf(zeros(2)), Unsupported, "Normal", "scalar events");
  EXPECT_ERROR(Normal(0, -1).cdf(0), BadParameter, "scale");
  const Tensor a = variable(2.0), slope = grad(Gamma(a, 1).cdf(1), {a})[0];
  EXPECT_ERROR(grad(slope, {a}), Unsupported, "concentration");
}
