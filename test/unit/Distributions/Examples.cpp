#include "Distributions/Examples.h"

#include "Distributions/Families/SiteFamilies.h"
#include "Distributions/Registry.h"
#include "Distributions/Supports/Constraints.h"

#include <cmath>
#include <sstream>

namespace ppl::test {

std::vector<Distribution> exampleDistributions() {
  const Tensor loc = tensor({-0.5, 0.3, 1.2}), scale = tensor({0.7, 1.3, 2.1});
  const Tensor p = tensor({0.2, 0.55, 0.9});
  const Tensor factor = tensor({{1.2, 0, 0}, {0.4, 0.8, 0}, {-0.3, 0.5, 1.5}});
  const Tensor table = tensor({{0.2, 0.5, 0.9}, {1.5, 0.3, 0.4}});
  const Normal normal(loc, 1.5);
  const EdgeList path{3, tensor({0, 1}), tensor({1, 2})};
  return {
      normal,
      Cauchy(loc, scale),
      Laplace(loc, scale),
      StudentT(tensor({3.0, 99.0, 150.0}), loc, scale),
      Logistic(loc, scale),
      Gumbel(loc, scale),
      VonMises(loc, tensor({0.3, 5.0, 25.0})),
      Chi2(scale + 3),
      Weibull(scale, scale + 1),
      Pareto(scale, 3),
      TruncatedNormal(loc, scale, -1, 2 * scale),
      TruncatedNormal(loc, scale, tensor({-inf, 0.0, -inf}), tensor({1.0, inf, inf})),
      HalfNormal(scale),
      HalfCauchy(scale),
      LogNormal(loc, scale),
      Exponential(scale),
      Gamma(scale + 2, 1.5),
      InverseGamma(scale + 2, 1.5),
      Uniform(loc, 2.5),
      Beta(scale + 2, 3.5),
      BetaProportion(p, scale + 30),
      SkewNormal(loc, scale, 3 * loc),
      LogLogistic(scale, scale + 1),
      GeneralizedExtremeValue(loc, scale, tensor({-0.2, 0.0, 0.3})),
      GeneralizedPareto(loc, scale, tensor({-0.2, 0.0, 0.3})),
      Poisson(logRate(loc)),
      NegativeBinomial2(scale, 2.5),
      OrderedProbit(loc, scale),
      MultivariateNormal(table, precision(matmul(factor, transpose(factor)))),
      MatrixNormal(table, scaleTril(tensor({{1.0, 0.0}, {0.4, 0.7}})), scaleTril(factor)),
      ZeroSumNormal(scale, {4}),
      ZeroSumNormal(0.5, {2, 3}),
      LKJ(3, scale + 2),
      CAR(loc, tensor({0.5, -0.3}), 2, path),
      ICAR(scale, path),
      DiscreteHMM(loc, factor, Normal(table, 1), 2),
      GaussianHMM(normal.toEvent(), 0.5 * factor, MultivariateNormal(0, scaleTril(factor)),
                  transpose(table), Normal(0, tensor({0.5, 0.8})).toEvent(), 4),
      Truncated(normal, -1, 2 * scale),
      Truncated(Gamma(scale + 2, 1.5), 1),
      Truncated(Poisson(scale), 1.5, 6.5),
      Censored(Weibull(scale, 2), {.left = p < 0.5, .right = p > 0.8}),
      Censored(Poisson(scale), 1, 3),
      ZeroInflated(Geometric(p), logits(loc)),
      Hurdle(Poisson(scale), p),
      Hurdle(LogNormal(loc, scale), logits(loc)),
      Bernoulli(p),
      Bernoulli(logits(loc)),
      Binomial(7, p),
      Binomial(tensor({3.0, 0.0, 12.0}), logits(loc)),
      Poisson(scale),
      NegativeBinomial(2.5, p),
      NegativeBinomial(scale, logits(loc)),
      Geometric(p),
      Geometric(logits(loc)),
      BetaBinomial(scale, 2.5, 6),
      GammaPoisson(scale, 0.5),
      ZeroInflatedPoisson(scale, p),
      ZeroInflatedPoisson(scale, logits(loc)),
      OrderedLogistic(loc, scale),
      OneHotCategorical(table),
      OneHotCategorical(logits(table)),
      Multinomial(tensor({7.0, 2.0}), table),
      Multinomial(7, logits(table)),
      DirichletMultinomial(table, 5),
      Categorical(table),
      Categorical(logits(table)),
      Dirichlet(table + 3),
      MultivariateNormal(table, scaleTril(factor)),
      MultivariateNormal(loc, scaleTril(stack({factor, 2 * factor}))),
      MultivariateNormal(0.5, covariance(matmul(factor, transpose(factor)))),
      LowRankMultivariateNormal(table, transpose(table), scale),
      MultivariateStudentT(tensor({4.0, 9.0}), loc, scaleTril(factor)),
      Wishart(tensor({6.0, 9.0}), scaleTril(factor)),
      Wishart(7, covariance(matmul(factor, transpose(factor)))),
      LKJCholesky(3, scale + 2),
      Delta(table, {.eventDim = 1, .logDensity = tensor({0.5, -1.0})}),
      detail::Unit(loc),
      detail::Subsample(5),
      detail::Subsample(9, 4),
      normal.expand({2, 3}),
      normal.expandBy({2}).toEvent(1),
      normal.mask(p > 0.5),
      normal.mask(p > 0.5).toEvent(),
      normal.withSupport(ordered),
      Gamma(3, scale).withSupport(lessThan(4)),
      Choice(p > 0.5, normal, Cauchy(0, scale)),
      Choice(p > 0.5, Uniform(loc, 2.5), Beta(scale + 2, 3.5)),
      Choice(p > 0.5, Bernoulli(p), Bernoulli(logits(loc))),
      MixtureSameFamily(Categorical(transpose(table)), Gamma(transpose(table) + 2, 1.5)),
      MixtureSameFamily(Categorical(logits(table)), Binomial(tensor({3.0, 1.0, 12.0}), p)),
      MixtureSameFamily(Categorical(tensor({1.0, 2.0})), Normal(table, 1).toEvent(1)),
      FoldedDistribution(normal),
      FoldedDistribution(Uniform(-1, scale + 1)),
      TransformedDistribution(normal, {AffineTransform(0.2, -scale), ExpTransform()}),
      TransformedDistribution(Exponential(0.5), AffineTransform(loc, loc)),
      TransformedDistribution(normal.toEvent(1), SigmoidTransform()),
      TransformedDistribution(normal, bijectTo(ordered)),
  };
}

std::vector<std::pair<Constraint, Shape>> exampleConstraints() {
  const Tensor bound = tensor({-1.0, 0.5, 2.0});
  return {
      {real, {3}},
      {positive, {3}},
      {nonnegative, {}},
      {unitInterval, {3}},
      {interval(bound, 4), {3}},
      {interval(-inf, 4), {3}},
      {greaterThan(bound), {3}},
      {greaterThanEq(1), {3}},
      {lessThan(bound), {3}},
      {lessThanEq(1), {3}},
      {detail::halfLine(bound, bound), {3}},
      {realVector, {3}},
      {independent(interval(bound, 4), 2), {2, 3}},
      {simplex, {0}},
      {simplex, {4}},
      {ordered, {1}},
      {ordered, {4}},
      {positiveOrdered, {4}},
      {lowerCholesky, {6}},
      {corrCholesky, {0}},
      {corrCholesky, {6}},
      {positiveDefinite, {6}},
      {corrMatrix, {6}},
      {zeroSum(), {0}},
      {zeroSum(), {4}},
      {zeroSum(2), {2, 3}},
  };
}

Description mapTensors(Description description, const TensorMap &map) {
  for (auto &[name, value] : description.arguments) {
    if (const auto *tensor = std::get_if<Tensor>(&value))
      value = map(name, *tensor);
    else if (const auto *distribution = std::get_if<Distribution>(&value))
      value = detail::makeDistribution(mapTensors(distribution->describe(), map));
    else if (const auto *constraint = std::get_if<Constraint>(&value))
      value = detail::makeConstraint(mapTensors(constraint->describe(), map));
    else if (const auto *transform = std::get_if<Transform>(&value))
      value = detail::makeTransform(mapTensors(transform->describe(), map));
  }
  return description;
}

std::string spell(const Description &description) {
  std::ostringstream text;
  const char *separator = "";
  for (const auto &[name, value] : description.arguments) {
    text << std::exchange(separator, ", ") << name << " = ";
    std::visit(
        [&](const auto &argument) {
          if constexpr (requires { argument.describe(); })
            text << spell(argument.describe());
          else
            text << argument;
        },
        value);
  }
  return description.name + "(" + text.str() + ")";
}

testing::AssertionResult near(const Tensor &actual, const Tensor &expected, double tolerance) {
  if (actual.shape() != expected.shape())
    return testing::AssertionFailure()
           << "the shape is " << actual.shape() << ", not " << expected.shape();
  const std::vector<double> got = actual.toVector(), want = expected.toVector();
  for (size_t i = 0; i < got.size(); ++i)
    if (got[i] != want[i] && !(std::isfinite(want[i]) &&
                               std::abs(got[i] - want[i]) <= tolerance * (1 + std::abs(want[i]))))
      return testing::AssertionFailure()
             << "element " << i << " is " << got[i] << ", not " << want[i];
  return testing::AssertionSuccess();
}

Tensor gradientOf(const Function &f, const Tensor &x) {
  const Tensor input = variable(x);
  return grad(sum(f(input)), {input})[0];
}

Tensor differencesOf(const Function &f, const Tensor &x) {
  constexpr double step = 1e-6;
  std::vector<double> slopes;
  for (int64_t i = 0, count = x.numel(); i < count; ++i) {
    const Tensor offset = reshape(step * (arange(count) == i), x.shape());
    slopes.push_back(sum(f(x + offset) - f(x - offset)).item() / (2 * step));
  }
  return tensor(slopes, x.shape());
}

} // namespace ppl::test
