#include "Distributions/Examples.h"

#include "Distributions/Registry.h"
#include "Distributions/Supports/Constraints.h"

#include <cmath>
#include <numbers>

using namespace ppl;
using namespace ppl::test;

namespace {

constexpr double differenceTolerance = 1e-6;

/// The integral of a density over its support, by the trapezoidal rule in the unconstrained space.
Tensor totalMass(const Distribution &d) {
  constexpr double step = 0.01;
  const Tensor t = unsqueeze(step * (arange(1001) - 500), -1);
  // x = sinh(t) reaches the tails of a Cauchy with few points.
  const double stretch = &d.support().rule() == &real.rule() ? 5 : 0.8;
  const Tensor x = 0.5 * (exp(stretch * t) - exp(-stretch * t));
  const Tensor width = step * stretch * sqrt(1 + square(x));
  const Transform transform = bijectTo(d.support());
  return sum(width * exp(d.logProb(transform.forward(x)) + transform.logDetJacobian(x)), 0);
}

} // namespace

TEST(Density, ContinuousFamiliesIntegrateToOne) {
  for (const Distribution &d : exampleDistributions()) {
    if (d.support().isDiscrete() || detail::hasAtoms(d.support()) || d.eventRank() > 0 ||
        d.batchShape().rank() > 1 || d.name() == "Masked" || d.name() == "WithSupport" ||
        d.name() == "VonMises")
      continue;
    // The rule is only of second order at a kink, and of first order at a jump.
    const double tolerance = d.name() == "Laplace" || d.name() == "Folded" ? 1e-2 : 1e-6;
    EXPECT_TRUE(near(totalMass(d), ones({3}), tolerance)) << spell(d.describe());
  }
}

TEST(Density, VonMisesIntegratesToOneOverATurn) {
  const double step = 2 * std::numbers::pi / 200;
  const VonMises d(0.3, tensor({1e-9, 2.0, 19.99, 20.0, 300.0}));
  EXPECT_TRUE(near(step * sum(exp(d.logProb(unsqueeze(step * arange(200), -1))), 0), ones({5})));
}

TEST(Density, MixturesSumOverTheirComponents) {
  const Categorical weights(tensor({1.0, 3.0}));
  const MixtureSameFamily steps(weights, Uniform(tensor({0.0, 3.0}), tensor({2.0, 4.0})));
  EXPECT_TRUE(
      near(exp(steps.logProb(tensor({1.0, 2.5, 3.5, 5.0}))), tensor({0.125, 0.0, 0.75, 0.0})));
  EXPECT_EQ(steps.support().phrase(), "from 0 to 4");
  EXPECT_ERROR(MixtureSameFamily(weights, Normal(zeros(3), 1)), ShapeMismatch, "[3]",
               "number of weights, 2");
  EXPECT_ERROR(MixtureSameFamily(Bernoulli(0.5), Normal(zeros(2), 1)), BadUsage, "Categorical",
               "Bernoulli");
}

TEST(Density, ScorePartsFollowTheKindOfDraw) {
  const Tensor x = tensor({1.0, 2.0, -1.0}), mask = arange(3) == 0;
  const ScoreParts pathwise = Normal(0, 1).scoreParts(x, mask);
  EXPECT_TRUE(near(pathwise.logProb, Normal(0, 1).logProb(x, mask)));
  EXPECT_TRUE(near(pathwise.entropyTerm, pathwise.logProb));
  EXPECT_TRUE(near(pathwise.scoreFunction, 0.0));
  for (const ScoreParts &parts :
       {Poisson(1).scoreParts(x, mask), Poisson(1).mask(mask).scoreParts(x)}) {
    EXPECT_TRUE(near(parts.logProb, tensor({-1.0, 0.0, 0.0})));
    EXPECT_TRUE(near(parts.entropyTerm, 0.0));
    EXPECT_TRUE(near(parts.scoreFunction, tensor({-1.0, -1 - std::numbers::ln2, 0.0})));
  }
}

TEST(Density, DiscreteFamiliesSumToOne) {
  for (const Distribution &d : exampleDistributions()) {
    if (!d.support().isDiscrete() || d.eventRank() > 0)
      continue;
    const Tensor values =
        d.hasEnumerateSupport() ? d.enumerateSupport() : unsqueeze(arange(600), -1);
    EXPECT_TRUE(near(sum(exp(d.logProb(values)), 0), ones(d.batchShape()))) << spell(d.describe());
  }
}

TEST(Density, MultivariateFamiliesReduceToScalarOnes) {
  EXPECT_TRUE(
      near(Dirichlet(tensor({2.5, 0.7})).logProb(tensor({0.3, 0.7})), Beta(2.5, 0.7).logProb(0.3)));

  const double r = 0.6, s = 0.8;
  const Tensor factor = tensor({{1, 0}, {r, s}}), x = tensor({0.4, -1.1});
  EXPECT_TRUE(
      near(LKJCholesky(2, 4).logProb(factor), Beta(4, 4).logProb((1 + r) / 2) - std::numbers::ln2));
  EXPECT_TRUE(near(LKJCholesky(1).logProb(eye(1)), 0.0));
  // The 3 x 3 correlation matrices have volume π² / 2.
  EXPECT_TRUE(near(LKJCholesky(3).logProb(eye(3)), -std::log(std::pow(std::numbers::pi, 2) / 2)));

  const Tensor chained = Normal(0, 1).logProb(x[0]) + Normal(r * x[0], s).logProb(x[1]);
  EXPECT_TRUE(near(MultivariateNormal(0, scaleTril(factor)).logProb(x), chained));
  EXPECT_TRUE(
      near(MultivariateNormal(0, covariance(tensor({{1, r}, {r, 1}}))).logProb(x), chained));
}

TEST(Density, ParameterGradientsMatchDifferences) {
  setRngSeed(1);
  for (const Distribution &d : exampleDistributions()) {
    const Tensor value = d.sample({2});
    int64_t count = 0;
    std::vector<std::pair<std::string, Tensor>> parameters;
    mapTensors(d.describe(), [&](const std::string &name, const Tensor &t) {
      parameters.emplace_back(name, t);
      return t;
    });
    for (const auto &[name, parameter] : parameters) {
      const int64_t chosen = count++;
      if (parameter.dtype() != DType::Real || name == "v" || name == "from" || name == "to" ||
          (d.name() == "Censored" && (name == "low" || name == "high")) ||
          (d.name() != "NegativeBinomial" && name == "total_count"))
        continue;
      // A step must keep a factor triangular, and a covariance symmetric.
      auto structured = [isFactor = name.starts_with("scale_tril"),
                         isCovariance = name == "covariance_matrix" ||
                                        name == "precision_matrix"](const Tensor &t) {
        return isFactor ? tril(t) : isCovariance ? 0.5 * (t + transpose(t)) : t;
      };
      auto score = [&](const Tensor &replacement) {
        int64_t position = 0;
        auto replace = [&](const std::string &, const Tensor &t) {
          return position++ == chosen ? structured(replacement) : t;
        };
        return detail::makeDistribution(mapTensors(d.describe(), replace)).logProb(value);
      };
      EXPECT_TRUE(
          near(gradientOf(score, parameter), differencesOf(score, parameter), differenceTolerance))
          << name << " of " << spell(d.describe());
    }
  }
}

TEST(Density, UnconstrainedGradientsMatchDifferences) {
  setRngSeed(2);
  for (const Distribution &d : exampleDistributions()) {
    if (d.support().isDiscrete() || detail::hasAtoms(d.support()) || d.point())
      continue;
    const Transform transform = bijectTo(d.support());
    const Tensor x = transform.inverse(d.sample());
    auto score = [&](const Tensor &free) {
      return d.logProb(transform.forward(free)) + transform.logDetJacobian(free);
    };
    EXPECT_TRUE(near(gradientOf(score, x), differencesOf(score, x), differenceTolerance))
        << spell(d.describe());
  }
}

TEST(Density, TakesValuesOfAnyDtype) {
  const Tensor reals = tensor({0.0, 1.0, 1.0});
  for (const Distribution &d : std::vector<Distribution>{
           Bernoulli(0.3), Bernoulli(logits(0.3)), Binomial(4, 0.3), Poisson(2), Normal(0, 1),
           NegativeBinomial(2, 0.3), Categorical(tensor({0.3, 0.7})), Beta(1, 1), Gamma(1, 2)})
    for (DType dtype : {DType::Bool, DType::Int})
      EXPECT_TRUE(near(d.logProb(cast(reals, dtype)), d.logProb(reals))) << d.name();
}

TEST(Density, IsMinusInfinityOutsideTheSupport) {
  EXPECT_EQ(Uniform(0, 5).logProb(7).item(), -inf);
  EXPECT_EQ(Exponential(2).logProb(-5).item(), -inf);
  EXPECT_EQ(Poisson(2).logProb(1.5).item(), -inf);
  EXPECT_EQ(Binomial(3, 0.5).logProb(4).item(), -inf);
  EXPECT_EQ(ImproperUniform(positive).logProb(-1).item(), -inf);
  EXPECT_EQ(ImproperUniform(positive).logProb(1).item(), 0);
  EXPECT_TRUE(near(Categorical(tensor({1.0, 3.0})).logProb(tensor({-1, 0.5, 1, 2, 1e30})),
                   tensor({-inf, -inf, std::log(0.75), -inf, -inf})));
}

TEST(Density, IsMinusInfinityAtNanAndInfinity) {
  for (const Distribution &d : exampleDistributions()) {
    if (d.name() == "Masked" || d.name() == "Unit")
      continue;
    for (double bad : {test::nan, inf, -inf})
      EXPECT_TRUE(near(d.logProb(bad * ones(d.shape())), -inf * ones(d.batchShape())))
          << bad << " under " << spell(d.describe());
  }
}

TEST(Density, DoesNotClampProbabilities) {
  EXPECT_EQ(Bernoulli(0).logProb(1).item(), -inf);
  EXPECT_EQ(Bernoulli(logits(inf)).logProb(1).item(), 0);
  EXPECT_TRUE(near(Binomial(3, logits(-inf)).logProb(tensor({0.0, 1.0})), tensor({0.0, -inf})));
  EXPECT_TRUE(near(NegativeBinomial(0, 0.5).logProb(tensor({0.0, 1.0})), tensor({0.0, -inf})));
}

TEST(Density, KeepsItsAccuracyAtExtremeParameters) {
  EXPECT_NEAR(Binomial(1, logits(90.5229)).logProb(1).item() / -std::exp(-90.5229), 1, 1e-13);
  EXPECT_TRUE(near(StudentT(1e15).logProb(1), Normal(0, 1).logProb(1)));
  // The normalising constant changes its formula here.
  EXPECT_TRUE(near(StudentT(100 + 1e-12).logProb(1), StudentT(100).logProb(1), 1e-13));
}

TEST(Density, HasOneSidedSlopesAtEdges) {
  auto slope = [](const Function &f, double x) { return gradientOf(f, x).item(); };
  EXPECT_EQ(slope([](const Tensor &l) { return Binomial(7, logits(l)).logProb(2); }, 0), -1.5);
  EXPECT_EQ(Poisson(0).logProb(0).item(), 0);
  EXPECT_EQ(slope([](const Tensor &rate) { return Poisson(rate).logProb(0); }, 0), -1);
  EXPECT_TRUE(near(Beta(1, 8).logProb(0), std::log(8)));
  EXPECT_EQ(slope([](const Tensor &x) { return Beta(1, 8).logProb(x); }, 0), -7);
}

TEST(Density, KeepsScalarParametersScalar) {
  const Description description = Normal(zeros({1000}), 2).describe();
  EXPECT_EQ(std::get<Tensor>(description.arguments[1].value).rank(), 0);
}
