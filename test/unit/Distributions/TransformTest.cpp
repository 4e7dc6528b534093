#include "Distributions/Examples.h"

#include <cmath>

using namespace ppl;
using namespace ppl::test;

namespace {

/// The coordinates of a member that determine the rest, or all of them if its measure is an area.
Tensor freeCoordinates(const Constraint &constraint, const Tensor &y) {
  const std::string name = constraint.name();
  if (name == "simplex")
    return slice(y, 0, 0, y.size(0) - 1);
  if (constraint.eventRank() < 2 || name == "independent" || name == "zero_sum")
    return flatten(y);
  std::vector<int64_t> positions;
  for (int64_t row = 0, side = y.size(0); row < side; ++row)
    for (int64_t column = 0; column < row + (name.starts_with("corr") ? 0 : 1); ++column)
      positions.push_back(row * side + column);
  return flatten(y)[tensor(positions)];
}

} // namespace

TEST(Bijection, MapsIntoItsSetAndBack) {
  setRngSeed(3);
  for (const auto &[constraint, shape] : exampleConstraints()) {
    SCOPED_TRACE(spell(constraint.describe()));
    const Transform transform = bijectTo(constraint);
    const Tensor x = Normal(0, 1).sample(Shape{4, 2} + shape), y = transform.forward(x);
    EXPECT_TRUE(all(constraint.check(y)).item<bool>());
    EXPECT_TRUE(near(transform.inverse(y), x, 1e-9));
    EXPECT_EQ(transform.forwardShape(x.shape()), y.shape());
    EXPECT_EQ(transform.inverseShape(y.shape()), x.shape());
    EXPECT_EQ(transform.codomainEventRank(), constraint.eventRank());
    EXPECT_EQ(transform.logDetJacobian(x).shape(), constraint.check(y).shape());
    EXPECT_TRUE(near(transform.forward(x[3][1]), y[3][1]));
  }
}

TEST(Bijection, LogDeterminantMatchesTheJacobian) {
  setRngSeed(4);
  for (const auto &[example, shape] : exampleConstraints()) {
    const Constraint &constraint = example;
    const Transform transform = bijectTo(constraint);
    const Tensor x = Normal(0, 0.7).sample(shape);
    std::vector<Tensor> rows;
    for (int64_t i = 0, count = freeCoordinates(constraint, transform.forward(x)).numel();
         i < count; ++i) {
      auto coordinate = [&](const Tensor &free) {
        return freeCoordinates(constraint, transform.forward(free))[i];
      };
      rows.push_back(flatten(gradientOf(coordinate, x)));
      EXPECT_TRUE(near(rows.back(), flatten(differencesOf(coordinate, x)), 1e-7));
    }
    Tensor expected = 0.0;
    if (x.numel().peek() > 0)
      expected = sum(log(diagonal(cholesky(matmul(transpose(stack(rows)), stack(rows))))));
    EXPECT_TRUE(near(sum(transform.logDetJacobian(x)), expected, 1e-10))
        << spell(constraint.describe());
  }
}

TEST(Bijection, KeepsTinyComponentsAccurate) {
  const Tensor factor = bijectTo(corrCholesky).forward(tensor({30.0}));
  EXPECT_TRUE(near(factor[1][1] * std::cosh(30), 1.0));
  EXPECT_TRUE(near(bijectTo(corrCholesky).inverse(factor), tensor({30.0})));

  const Tensor x = tensor({200.0, -200.0, 200.0});
  EXPECT_TRUE(near(bijectTo(simplex).inverse(bijectTo(simplex).forward(x)), x));
  EXPECT_TRUE(near(bijectTo(interval(-1e12, 0)).forward(60) / (-1e12 * std::exp(-60)), 1.0));
}

TEST(Bijection, RefusesWhatItCannotMap) {
  EXPECT_ERROR(bijectTo(boolean), Unsupported, "discrete", "boolean");
  EXPECT_ERROR(bijectTo(simplex).forward(1.0), ShapeMismatch, "simplex");
  EXPECT_ERROR(bijectTo(corrCholesky).forward(ones({4})), ShapeMismatch, "4 numbers");
  EXPECT_ERROR(bijectTo(lowerCholesky).inverse(ones({2, 3})), ShapeMismatch, "square");
}

TEST(Constraint, TellsMembersFromOthers) {
  auto expect = [](const Constraint &constraint, const Tensor &member, const Tensor &other) {
    EXPECT_TRUE(constraint.check(member).item<bool>()) << constraint.name();
    EXPECT_FALSE(constraint.check(other).item<bool>()) << constraint.name();
    EXPECT_FALSE(constraint.check(member * test::nan).item<bool>()) << constraint.name();
  };
  expect(real, -1e308, inf);
  expect(positive, 1e-320, 0);
  expect(nonnegative, 0, -1e-320);
  expect(unitInterval, 1, 1 + 1e-15);
  expect(interval(1, 2), 1, 2.5);
  expect(greaterThan(1), 2, 1);
  expect(greaterThanEq(1), 1, 0);
  expect(lessThan(1), 0, 1);
  expect(lessThanEq(1), 1, 2);
  expect(boolean, true, 0.5);
  expect(nonnegativeInteger, 5e9, -1);
  expect(integerInterval(0, 3), 3, 2.5);
  expect(simplex, tensor({0.0, 1 + 1e-7}), tensor({0.5, 0.6}));
  expect(ordered, tensor({-2.0, -1.0}), tensor({1.0, 1.0}));
  expect(positiveOrdered, tensor({1.0, 2.0}), tensor({0.0, 1.0}));
  expect(lowerCholesky, tensor({{1, 0}, {-5, 2}}), tensor({{1, 1}, {0, 1}}));
  expect(corrCholesky, tensor({{1, 0}, {0.6, 0.8}}), tensor({{1, 0}, {0.6, -0.8}}));
  expect(positiveDefinite, tensor({{2, 1}, {1, 2}}), tensor({{1, 2}, {2, 1}}));
  expect(positiveDefinite, 1e-9 * eye(2), 1e-9 * tensor({{2, 1}, {0, 2}}));
  expect(independent(positive, 2), ones({2, 2}), eye(2));
}

TEST(Transformed, MatchesTheFamilyThatItEquals) {
  const Tensor y = tensor({-1.0, 0.0, 0.3, 2.5});
  const Normal standard(0, 1);
  EXPECT_TRUE(
      near(TransformedDistribution(standard, {AffineTransform(1, -2), ExpTransform()}).logProb(y),
           LogNormal(1, 2).logProb(y)));
  EXPECT_TRUE(near(TransformedDistribution(Uniform(0, 1), AffineTransform(1, -2)).logProb(y),
                   Uniform(-1, 1).logProb(y)));
  EXPECT_TRUE(near(FoldedDistribution(Cauchy(0, 2)).logProb(y), HalfCauchy(2).logProb(y)));
  EXPECT_TRUE(
      near(FoldedDistribution(Uniform(-1, 3)).logProb(y), log(tensor({0, 0.5, 0.5, 0.25}))));
  EXPECT_EQ(TransformedDistribution(standard, SigmoidTransform()).logProb(0).item(), -inf);
}

TEST(Transformed, CountsAScalarStepForEachElementOfAnEvent) {
  const TransformedDistribution d(Normal(0, 1).expand({3}).toEvent(1), AffineTransform(0, 2));
  EXPECT_TRUE(near(d.logProb(ones({3})), 3 * Normal(0, 2).logProb(1)));
}

TEST(Transformed, FindsItsTrueSupport) {
  auto supportOf = [](const Distribution &base, const Transform &step) {
    return TransformedDistribution(base, step).support().phrase();
  };
  EXPECT_EQ(supportOf(Uniform(0, 1), AffineTransform(1, -2)), "from -1 to 1");
  EXPECT_EQ(supportOf(Exponential(1), AffineTransform(3, 2)), "at least 3");
  EXPECT_EQ(supportOf(LogNormal(0, 1), AffineTransform(3, -2)), "less than 3");
  EXPECT_EQ(supportOf(Exponential(1), ExpTransform()), "at least 1");
  EXPECT_EQ(supportOf(HalfNormal(1), SigmoidTransform()), "from 0.5 to 1");
  EXPECT_EQ(supportOf(Exponential(ones({2})).toEvent(1), ExpTransform()), "at least 1 throughout");
  EXPECT_EQ(FoldedDistribution(Uniform(-4, -1)).support().phrase(), "from 1 to 4");

  const TransformedDistribution mixed(Exponential(1), AffineTransform(0, tensor({1.0, -1.0})));
  EXPECT_TRUE(near(bijectTo(mixed.support()).forward(0.0), tensor({1.0, -1.0})));
}

TEST(Transformed, TakesAVectorStepOnABatchOfScalars) {
  const Normal base(zeros({4, 2}), 1);
  const TransformedDistribution d(base, bijectTo(simplex));
  EXPECT_EQ(d.batchShape(), Shape{4});
  EXPECT_EQ(d.eventShape(), Shape{3});
  EXPECT_EQ(d.support().name(), "simplex");
  // At x = 0 the point is (1/3, 1/3, 1/3), and the determinant is the product of the three.
  EXPECT_TRUE(near(d.logProb(ones({3}) / 3), sum(base.logProb(0), -1) + 3 * std::log(3)));
}

TEST(Transformed, RefusesBadArguments) {
  EXPECT_ERROR(TransformedDistribution(Poisson(1), ExpTransform()).sample(), Unsupported,
               "Poisson");
  EXPECT_ERROR(TransformedDistribution(Normal(0, 1), AffineTransform(0, 0)).logProb(1),
               BadParameter, "AffineTransform", "scale");
  EXPECT_ERROR(FoldedDistribution(Dirichlet(ones({2}))).sample(), ShapeMismatch, "scalar events");
}
