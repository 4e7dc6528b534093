// Every family, compiled, against its eager density.

#include "JIT/Support.h"

namespace ppl::test {
namespace {

/// Distributions in terms of a real `a` and a positive `b`, both of shape [5].
std::vector<Distribution> continuous(const Tensor &a, const Tensor &b) {
  Tensor factor = tril(outer(a, b), -1) + diag(b);
  const EdgeList ring{5, arange(5), (arange(5) + 1) % 5};
  return {Normal(a, b),
          Cauchy(a, b),
          Laplace(a, b),
          StudentT(b + 1, a, b),
          Logistic(a, b),
          Gumbel(a, b),
          VonMises(a, b),
          Chi2(b),
          Weibull(exp(a), b),
          Pareto(1 / (1 + square(a)), b + 3),
          TruncatedNormal(a, b, -2 - square(a), tensor({3.0, 4.0, double(INFINITY), 3.0, 5.0})),
          MixtureSameFamily(Categorical(b), Normal(a, b)),
          LowRankMultivariateNormal(a, slice(factor, -1, 0, 2), b),
          MultivariateStudentT(b[0] + 2, a, scaleTril(factor)),
          Wishart(b[0] + 6, scaleTril(factor)),
          SkewNormal(a, b, 2 - a),
          LogLogistic(exp(a), b),
          GeneralizedExtremeValue(a, b + 9, 0.1 * a),
          GeneralizedPareto(-square(a), b + 9, 0.1 * a),
          BetaProportion(sigmoid(a), b),
          Truncated(Logistic(a, b), -2 - square(a), 3),
          MultivariateNormal(a, precision(matmul(factor, transpose(factor)))),
          MatrixNormal(a, scaleTril(factor), scaleTril(factor)),
          ZeroSumNormal(b, {2, 3}),
          LKJ(3, b),
          CAR(a, tanh(a[0]), b[1], ring),
          ICAR(b, ring),
          GaussianHMM(Normal(a, b).toEvent(), 0.3 * factor, Normal(0, b).toEvent(),
                      slice(factor, -1, 0, 2), Normal(zeros(2), b[0]).toEvent(), 3),
          HalfNormal(b),
          HalfCauchy(b),
          LogNormal(a, b),
          Exponential(b),
          Gamma(b, exp(a)),
          InverseGamma(b + 1, exp(a)),
          Uniform(-1 - square(a), 2 + square(b - 1)),
          Beta(b, exp(a)),
          Dirichlet(b),
          MultivariateNormal(a, scaleTril(factor)),
          MultivariateNormal(a, covariance(matmul(factor, transpose(factor)))),
          LKJCholesky(3, b),
          TransformedDistribution(Normal(a, b), {AffineTransform(a, -b), SigmoidTransform()}),
          FoldedDistribution(StudentT(4, a, b)),
          Normal(a, b).withSupport(ordered),
          Normal(a, b).mask(arange(5) != 2)};
}

std::vector<Distribution> discrete(const Tensor &a, const Tensor &b) {
  return {Bernoulli(sigmoid(a)),
          Bernoulli(logits(a)),
          Binomial(9, sigmoid(a)),
          Binomial(9, logits(a)),
          Poisson(b),
          NegativeBinomial(b, sigmoid(a)),
          Categorical(b),
          Poisson(logRate(a)),
          NegativeBinomial2(exp(a), b),
          OrderedProbit(a, cumsum(b)),
          Truncated(Poisson(b), 1),
          Censored(Normal(a, b), -0.5, 1),
          Censored(Weibull(exp(a), b), {.left = arange(5) == 0, .right = arange(5) == 1}),
          ZeroInflated(Binomial(4, logits(a)), 1 / (1 + b)),
          Hurdle(NegativeBinomial2(exp(a), b), logits(a)),
          Hurdle(Gamma(b, 1), logits(a)),
          Geometric(logits(a)),
          BetaBinomial(b, exp(a), 9),
          GammaPoisson(b, exp(a)),
          ZeroInflatedPoisson(b, sigmoid(a)),
          OrderedLogistic(a, cumsum(b)),
          OneHotCategorical(logits(a)),
          Multinomial(9, b),
          DirichletMultinomial(b, 9),
          NegativeBinomial(b, logits(a)),
          Categorical(logits(a))};
}

using Families = std::vector<Distribution>(const Tensor &, const Tensor &);

void checkEach(Families &families, bool asLikelihood) {
  std::vector<Distribution> examples = families(zeros(5), ones(5));
  auto seeded = with(seed(1));
  for (size_t i = 0; i < examples.size(); ++i) {
    auto model = [&](const Data &data) {
      Tensor a = sample("a", flat({5}));
      Tensor b = sample("b", ImproperUniform(positive, {}, {5}));
      sample("x", families(a, b)[i], {.obs = asLikelihood ? data["x"] : Tensor()});
    };
    EXPECT_TRUE(compilesFaithfully(model, {{"x", examples[i].sample({3})}}))
        << i << ": " << examples[i].name();
  }
}

TEST(Families, CompileAsLatents) { checkEach(continuous, false); }

TEST(Families, CompileAsLikelihoods) {
  checkEach(continuous, true);
  checkEach(discrete, true);
}

TEST(Families, CompileAHiddenMarkovModel) {
  auto model = [](const Data &data) {
    Tensor a = sample("a", flat({3, 3}));
    auto series = with(plate("series", 2));
    observe("x", DiscreteHMM(a[0], a, Normal(a[1], exp(a[2])), data["x"].size(1)), data["x"]);
  };
  EXPECT_TRUE(compilesFaithfully(model, {{"x", reshape(sin(arange(12)), {2, 6})}}));
}

TEST(Families, HaveSecondDerivatives) {
  auto seeded = with(seed(1));
  for (Families *families : {continuous, discrete}) {
    Data data;
    for (const Distribution &example : families(zeros(5), ones(5)))
      data.set("x" + std::to_string(data.keys().size()), example.sample({3}));
    auto model = [&](const Data &given) {
      Tensor a = sample("a", flat({5}));
      Tensor b = sample("b", ImproperUniform(positive, {}, {5}));
      int i = 0;
      for (const Distribution &family : families(a, b)) {
        const std::string name = "x" + std::to_string(i++);
        observe(name, family, given[name]);
      }
    };
    EXPECT_TRUE(hasTrueHessian(compile(model, data)));
  }
}

TEST(Families, CompileTheirDistributionFunctions) {
  auto model = [](const Data &data) {
    Tensor a = sample("a", Normal(0, 1)), b = sample("b", Gamma(2, 1)), x = data["x"];
    Tensor total = Gamma(b, exp(a)).logSurvival(x) + InverseGamma(b, 2).cdf(x);
    for (const Distribution &d :
         std::vector<Distribution>{HalfCauchy(b), LogNormal(a, b), Weibull(2, b),
                                   TruncatedNormal(a, b, 0, 9), Truncated(Cauchy(a, b), 0, 9),
                                   TransformedDistribution(Cauchy(a, b), AffineTransform(1, -b))})
      total += d.logSurvival(x) + d.cdf(x) + d.icdf(sigmoid(a + x));
    factor("total", sum(total));
  };
  EXPECT_TRUE(compilesFaithfully(model, {{"x", tensor({-1.0, 0.3, 2.5})}}));
}

TEST(Families, CanBeSummedOutOrDependOnWhatIs) {
  auto model = [](const Data &data) {
    Tensor a = sample("a", Normal(0, 1));
    auto rows = with(plate("rows", 2));
    Tensor k = sample("k", OrderedLogistic(a, tensor({-1.0, 1.0})), summed);
    Tensor n = sample("n", BetaBinomial(exp(a), 2, 2), summed);
    Tensor m = sample("m", Truncated(Poisson(exp(a)), 2, tensor({3, 4})), summed);
    observe("x", VonMises(n + m, exp(a + k)), data["x"]);
  };
  EXPECT_TRUE(compilesFaithfully(model, {{"x", tensor({-1.0, 0.3})}}));
}

TEST(Families, KeepTheirEdgesAndTails) {
  struct Case {
    Distribution (*family)(const Tensor &);
    double parameter;
    double value;
    double logDensity;
    double slope;
  };
  const Case cases[] = {
      {[](const Tensor &p) -> Distribution { return Bernoulli(p); }, 0, 1, -INFINITY, 0},
      {[](const Tensor &p) -> Distribution { return Bernoulli(p); }, 0, 0, 0, -1},
      {[](const Tensor &p) -> Distribution { return Binomial(1, logits(p)); }, 90.5229, 1,
       -std::exp(-90.5229), std::exp(-90.5229)},
      {[](const Tensor &p) -> Distribution { return Binomial(7, logits(p)); }, 0, 2,
       std::log(21.0 / 128), -1.5},
      {[](const Tensor &p) -> Distribution { return Poisson(p); }, 0, 0, 0, -1},
      {[](const Tensor &p) -> Distribution { return Uniform(0, p); }, 5, 7, -INFINITY, 0},
      {[](const Tensor &p) -> Distribution { return Beta(1, p); }, 8, 0, std::log(8), 0.125},
      {[](const Tensor &p) -> Distribution { return StudentT(1e15, p, 1); }, 0, 1, -1.4189385332,
       1},
  };
  for (const Case &edge : cases) {
    auto model = [&] { observe("x", edge.family(sample("p", flat())), edge.value); };
    Evaluation at = evaluate(compile(model), {{"p", edge.parameter}});
    SCOPED_TRACE(&edge - cases);
    EXPECT_TRUE(near(at.logDensity, edge.logDensity, 1e-10));
    EXPECT_TRUE(std::isinf(edge.logDensity) || near(at.gradient["p"], edge.slope, 1e-10));
  }
}

} // namespace
} // namespace ppl::test
