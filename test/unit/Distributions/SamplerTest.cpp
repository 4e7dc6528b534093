#include "Distributions/Averages.h"
#include "Distributions/Examples.h"

#include "Distributions/Families/SiteFamilies.h"
#include "Tensor/Graph/Recording.h"

#include <cmath>
#include <numbers>
#include <set>
#include <thread>

using namespace ppl;
using namespace ppl::test;

namespace {

constexpr int64_t draws = 20000;

void expectMoments(const Distribution &d, const Tensor &mean, const Tensor &variance) {
  SCOPED_TRACE(spell(d.describe()));
  const Tensor x = d.sample({draws});
  EXPECT_TRUE(averages(x, mean));
  EXPECT_TRUE(averages(square(x - mean), variance));
}

class Sampler : public testing::Test {
  void SetUp() override { setRngSeed(7); }
};

} // namespace

TEST_F(Sampler, DrawsHaveTheirShapeDtypeAndSupport) {
  for (const Distribution &d : exampleDistributions()) {
    SCOPED_TRACE(spell(d.describe()));
    for (const Shape &shape : {Shape{}, Shape{0}, Shape{20, 2}}) {
      const Tensor x = d.sample(shape);
      EXPECT_EQ(x.shape(), d.shape(shape));
      EXPECT_EQ(x.dtype(), d.dtype());
      EXPECT_TRUE(all(d.support().check(x) & isFinite(d.logProb(x))).item<bool>());
    }
  }
}

TEST_F(Sampler, ContinuousMoments) {
  const double pi = std::numbers::pi, e = std::exp(0.25);
  expectMoments(Normal(1, 2), 1, 4);
  expectMoments(Laplace(1, 2), 1, 8);
  expectMoments(StudentT(10, 1, 2), 1, 5);
  expectMoments(HalfNormal(2), 2 * std::sqrt(2 / pi), 4 * (1 - 2 / pi));
  expectMoments(LogNormal(0, 0.5), std::sqrt(e), (e - 1) * e);
  expectMoments(Exponential(4), 0.25, 0.0625);
  const Tensor a = tensor({0.2, 1.0, 30.0});
  expectMoments(Gamma(a, 2), a / 2, a / 4);
  expectMoments(InverseGamma(11, 5), 0.5, 0.25 / 9);
  expectMoments(Uniform(-1, 5), 2, 3);
  expectMoments(Beta(0.5, 1.5), 0.25, 0.0625);
  expectMoments(FoldedDistribution(Laplace(0, 2)), 2, 4);
  expectMoments(TransformedDistribution(Exponential(1), AffineTransform(1, -2)), -1, 4);
}

TEST_F(Sampler, CauchyQuartiles) {
  const Tensor quartiles = tensor({-1.0, 1.0, 3.0});
  EXPECT_TRUE(averages(Cauchy(1, 2).sample({draws, 1}) < quartiles, tensor({0.25, 0.5, 0.75})));
  EXPECT_TRUE(averages(HalfCauchy(2).sample({draws}) < 2, 0.5));
}

TEST_F(Sampler, DiscreteMoments) {
  const Tensor p = tensor({0.0, 0.1, 0.7, 1.0}), n = unsqueeze(tensor({5, 400}), -1);
  expectMoments(Bernoulli(p), p, p * (1 - p));
  expectMoments(Bernoulli(logits(logit(p))), p, p * (1 - p));
  expectMoments(Binomial(n, p), n * p, n * p * (1 - p));
  expectMoments(Binomial(n, logits(logit(p))), n * p, n * p * (1 - p));
  expectMoments(Binomial(1e17, 3e-17), 3, 3);
  expectMoments(Binomial(4e15, 0.5), 2e15, 1e15);
  const Tensor rate = tensor({0.0, 0.3, 50.0, 5e9, 1e20});
  expectMoments(Poisson(rate), rate, rate);
  expectMoments(NegativeBinomial(tensor({0.0, 2.5}), 0.75), tensor({0.0, 7.5}),
                tensor({0.0, 30.0}));
  expectMoments(NegativeBinomial(2.5, logits(std::log(3))), 7.5, 30);
}

TEST_F(Sampler, CategoricalFrequencies) {
  const Tensor weights = tensor({0, 2, 0, 6, 0});
  for (const Categorical &d : {Categorical(weights), Categorical(logits(log(weights) + 900))})
    EXPECT_TRUE(averages(d.sample({draws, 1}) == arange(5), weights / 8));
}

TEST_F(Sampler, MultivariateMoments) {
  const Tensor share = tensor({0.1, 0.3, 0.6});
  expectMoments(Dirichlet(4 * share), share, share * (1 - share) / 5);

  const Tensor loc = tensor({1.0, -2.0}), matrix = tensor({{2, -0.9}, {-0.9, 1}});
  const Tensor centred = MultivariateNormal(loc, covariance(matrix)).sample({draws}) - loc;
  EXPECT_TRUE(averages(centred, 0));
  EXPECT_TRUE(averages(unsqueeze(centred, -1) * unsqueeze(centred, -2), matrix));

  // Every correlation has the variance 1 / (2 concentration + dim - 1).
  const Tensor factor = LKJCholesky(4, 1.5).sample({draws});
  const Tensor correlation = matmul(factor, transpose(factor));
  EXPECT_TRUE(averages(correlation, eye(4)));
  EXPECT_TRUE(averages(square(correlation), eye(4) + (1 - eye(4)) / 6));
}

TEST_F(Sampler, TinyConcentrationsDoNotUnderflow) {
  const Tensor x = Beta(1e-5, 1e-5).sample({draws});
  EXPECT_LE(sum((x > 0.01) & (x < 0.99)).item(), 8);
  EXPECT_TRUE(averages(x, 0.5));
  for (const Distribution &d :
       std::vector<Distribution>{Beta(1e-5, 1e-5), Gamma(1e-5, 1), InverseGamma(1e-5, 1),
                                 Dirichlet(1e-5 * ones({3})), LKJCholesky(3, 1e-5)})
    EXPECT_TRUE(all(isFinite(d.logProb(d.sample({100})))).item<bool>()) << d.name();
}

TEST_F(Sampler, NarrowedDrawsAreExact) {
  const double pi = std::numbers::pi;
  expectMoments(Normal(0, 1).withSupport(positive), std::sqrt(2 / pi), 1 - 2 / pi);
  const Tensor order = (arange(12) + 1) / 13;
  expectMoments(Uniform(0, 1).expand({12}).withSupport(ordered), order, order * (1 - order) / 14);
  expectMoments(Uniform(-1, 1).expand({12}).withSupport(positiveOrdered), order,
                order * (1 - order) / 14);
  // Uniform on the part of [0, 2] x [0, 1] where the second is greater.
  expectMoments(Uniform(0, tensor({2.0, 1.0})).withSupport(ordered), tensor({1.0, 2.0}) / 3,
                1.0 / 18);
  EXPECT_ERROR(Uniform(0, 1).withSupport(greaterThan(2)).sample(), Unsupported, "Uniform",
               "greater than 2");
}

TEST_F(Sampler, SubsamplesAreDistinctAndUniform) {
  const std::vector<double> indices = detail::Subsample(1'000'000'000'000, 50).sample().toVector();
  EXPECT_EQ(std::set(indices.begin(), indices.end()).size(), 50U);
  const Tensor rows = detail::Subsample(4, 3).sample({draws});
  EXPECT_TRUE(averages(unsqueeze(rows, -1) == arange(4), 0.25));
  EXPECT_EQ(max(sum(unsqueeze(rows, -1) == arange(4), 1)).item(), 1);
  EXPECT_TRUE(near(detail::Subsample(3, 8).sample(), arange(3)));
}

TEST_F(Sampler, OnlyRsampleCarriesAGradient) {
  const Tensor loc = variable(1.0), scale = variable(2.0);
  const Tensor x = Normal(loc, scale).rsample();
  const std::vector<Tensor> slopes = grad(x, {loc, scale});
  EXPECT_TRUE(near(slopes[0], 1.0));
  EXPECT_TRUE(near(slopes[1], (x - 1) / 2));
  EXPECT_TRUE(near(grad(loc + Normal(loc, scale).sample(), {loc})[0], 1.0));
  EXPECT_TRUE(near(grad(scale + Gamma(scale, scale).sample(), {scale})[0], 1.0));
  EXPECT_ERROR(Poisson(1).rsample(), Unsupported, "Poisson");
}

TEST_F(Sampler, PathwiseGradientsAreThoseOfTheMoments) {
  using T = const Tensor &;
  // A statistic of a draw, and its expectation, for each element of a parameter.
  auto expect = [](double at, const Function &statistic, const Function &expectation) {
    EXPECT_TRUE(averages(gradientOf(statistic, at * ones(draws)), gradientOf(expectation, at)))
        << at;
  };
  for (double a : {0.01, 0.7, 4.0, 500.0, 1e9}) {
    expect(a, [](T t) { return Gamma(t, 2).rsample(); }, [](T t) { return t / 2; });
    expect(a, [](T t) { return square(Chi2(t).rsample()); }, [](T t) { return t * (t + 2); });
    expect(a, [](T t) { return Beta(t, 2).rsample(); }, [](T t) { return t / (t + 2); });
  }
  expect(6, [](T t) { return InverseGamma(t, t).rsample(); }, [](T t) { return t / (t - 1); });
  expect(12, [](T t) { return square(StudentT(t).rsample()); }, [](T t) { return t / (t - 2); });
  expect(
      2, [](T t) { return Weibull(1, t).rsample(); }, [](T t) { return exp(lgamma(1 + 1 / t)); });
  expect(6, [](T t) { return Pareto(t, t).rsample(); }, [](T t) { return t * t / (t - 1); });
  expect(
      2, [](T t) { return Gumbel(0, t).rsample(); }, [](T t) { return t * std::numbers::egamma; });
  expect(
      3, [](T t) { return TruncatedNormal(0, 1, t, inf).rsample(); },
      [](T t) { return exp(Normal(0, 1).logProb(t) - logNdtr(-t)); });
  expect(
      0.5, [](T t) { return select(Dirichlet(unsqueeze(t, -1) + arange(3)).rsample(), -1, 0); },
      [](T t) { return t / (3 * t + 3); });
  expect(
      12, [](T t) { return square(MultivariateStudentT(t, 0, scaleTril(eye(2))).rsample()); },
      [](T t) { return 2 * t / (t - 2); });
  expect(
      4, [](T t) { return square(Wishart(t, scaleTril(eye(2))).rsample()); },
      [](T t) { return 2 * t * (t + 2) + 2 * t; });
}

TEST_F(Sampler, CountsAndMixturesAtTheirEdges) {
  const Tensor share = tensor({0.0, 0.25, 0.0, 0.0, 0.75, 0.0, 0.0});
  expectMoments(Multinomial(1e6, share), 1e6 * share, 1e6 * share * (1 - share));
  expectMoments(Geometric(tensor({1.0, 1e-9})), tensor({0.0, 1e9 - 1}), tensor({0.0, 1e18 - 1e9}));
  expectMoments(VonMises(0, tensor({1e-12, 1e12})), 0,
                tensor({std::pow(std::numbers::pi, 2) / 3, 1e-12}));
  expectMoments(MixtureSameFamily(Categorical(tensor({1, 0, 3})), Normal(2 * arange(3), 1)), 3, 4);
  const Wishart thin(2.001, scaleTril(tril(ones({3, 3}))));
  EXPECT_TRUE(all(isFinite(thin.logProb(thin.sample({1000})))).item<bool>());
}

TEST_F(Sampler, TheStateCanBeSavedAndRestored) {
  auto next = [] { return Gamma(2, 1).sample({5}).toVector(); };
  const std::vector<double> first = next();
  const RngState saved = getRngState();
  const std::vector<double> second = next();
  EXPECT_NE(first, second);
  setRngSeed(8);
  EXPECT_NE(next(), first);
  setRngState(saved);
  EXPECT_EQ(next(), second);
  setRngSeed(7);
  EXPECT_EQ(next(), first);
}

TEST_F(Sampler, EachThreadHasItsOwnState) {
  const RngState before = getRngState();
  double unseeded = 0, seeded = 0;
  std::thread([&] {
    unseeded = Normal(0, 1).sample().item();
    setRngSeed(7);
    seeded = Normal(0, 1).sample().item();
  }).join();
  EXPECT_EQ(getRngState(), before);
  EXPECT_EQ(Normal(0, 1).sample().item(), seeded);
  EXPECT_NE(unseeded, seeded);
}

TEST_F(Sampler, NoDrawFreezesIntoCompiledCode) {
  const std::vector<Distribution> examples = exampleDistributions();
  detail::Recording recording({}, detail::Recording::Captured::Constant);
  for (const Distribution &d : examples) {
    if (d.point() || d.name() == "Unit")
      EXPECT_EQ(d.sample().shape(), d.shape());
    else
      EXPECT_ERROR(d.sample(), UnrecordedDraw, "sample(") << d.name();
  }
}
