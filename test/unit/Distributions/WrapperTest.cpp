// Shapes, masks and the errors that users see.

#include "Distributions/Examples.h"

#include "Distributions/Families/SiteFamilies.h"

using namespace ppl;
using namespace ppl::test;

namespace {

const double missing = test::nan;
Tensor flags(std::initializer_list<double> bits) { return tensor(bits) != 0; }

} // namespace

TEST(Expand, WidensTheBatchAndDrawsAfresh) {
  setRngSeed(5);
  const Normal base(unsqueeze(tensor({0, 10}), -1), 1);
  const Distribution d = base.expand({4, 2, 3});
  EXPECT_TRUE(near(d.logProb(0.5), expand(base.logProb(0.5), {4, 2, 3})));
  const Tensor x = d.sample();
  EXPECT_NE(x[0][0][0].item(), x[0][0][1].item());
  EXPECT_NE(x[0][0][0].item(), x[1][0][0].item());
  EXPECT_EQ(base.expandBy({5}).batchShape(), (Shape{5, 2, 1}));
  EXPECT_EQ(spell(Normal(0, 1).expand({2}).expand({3, 2}).describe()),
            spell(Normal(0, 1).expand({3, 2}).describe()));
  EXPECT_ERROR(base.expand({3, 1}), ShapeMismatch, "Normal", "[2, 1]");
  EXPECT_ERROR(base.expand({2}), ShapeMismatch, "");
  EXPECT_ERROR(base.expand({2, -1}), ShapeMismatch, "negative");
}

TEST(ToEvent, SumsEveryElementEvenOfAConstantDensity) {
  const Distribution batch = Uniform(0, 2).expand({4, 3}), d = batch.toEvent(1);
  EXPECT_EQ(d.batchShape(), Shape{4});
  EXPECT_EQ(d.eventShape(), Shape{3});
  EXPECT_TRUE(near(d.logProb(ones({3})), sum(batch.logProb(1), -1)));
  EXPECT_EQ(batch.toEvent().eventShape(), (Shape{4, 3}));
  EXPECT_EQ(d.toEvent(1).eventShape(), (Shape{4, 3}));
  EXPECT_EQ(d.expandBy({5}).toEvent(-1).batchShape(), (Shape{5, 4, 3}));
  EXPECT_EQ(bijectTo(d.support()).logDetJacobian(zeros({4, 3})).shape(), Shape{4});
  EXPECT_ERROR(d.toEvent(2), ShapeMismatch, "Uniform", "toEvent(2)");
  EXPECT_ERROR(Dirichlet(ones({2})).toEvent(-1), ShapeMismatch, "");
}

TEST(Mask, KeepsNanOutOfTheScoreAndTheGradient) {
  const Tensor mask = flags({0, 1}), data = tensor({missing, 1.0}), clean = ones({2});
  const std::vector<Function> scores{
      [&](const Tensor &mu) { return Normal(mu, 1).mask(mask).logProb(data); },
      [&](const Tensor &mu) { return Normal(mu, 1).logProb(data, mask); },
      [&](const Tensor &mu) { return Normal(mu * data, 1).logProb(clean, mask); },
      [&](const Tensor &mu) { return Normal(mu, data).mask(mask).toEvent(1).logProb(data); }};
  for (const Function &score : scores) {
    EXPECT_TRUE(near(sum(score(0.0)), -1.4189385332, 1e-10));
    EXPECT_TRUE(near(gradientOf(score, 0.0), 1.0));
  }
}

TEST(Mask, HidesAnythingUnderEveryDistribution) {
  setRngSeed(6);
  for (const Distribution &d : exampleDistributions()) {
    SCOPED_TRACE(spell(d.describe()));
    const Tensor good = d.sample(), value = stack({good, good * missing});
    Tensor mask = flags({1, 0});
    for (int64_t axis = 0; axis < d.batchShape().rank(); ++axis)
      mask = unsqueeze(mask, -1);
    const Tensor expected = stack({d.logProb(good), zeros(d.batchShape())});
    EXPECT_TRUE(near(d.logProb(value, mask), expected));
    EXPECT_TRUE(near(d.mask(mask).logProb(value), expected));
    EXPECT_NO_THROW(d.validateValue(value, mask));
    EXPECT_NO_THROW(d.mask(mask).toEvent().validateValue(value));
  }
}

TEST(Mask, ExcusesAParameterOnlyIfEveryUseIsMasked) {
  const Distribution d = Normal(0, tensor({1.0, -1.0})).expand({2, 2});
  EXPECT_NO_THROW(d.validate(flags({1, 0})));
  EXPECT_ERROR(d.validate(tensor({{1, 0}, {1, 1}}) != 0), BadParameter, "element [1] is -1");
  // Passing under a mask is not remembered as passing.
  EXPECT_ERROR(d.validate(), BadParameter, "");

  const Tensor rows = tensor({{1, 2}, {-1, missing}});
  for (const Distribution &events :
       std::vector<Distribution>{Gamma(rows, 1).toEvent(1), Dirichlet(rows), Categorical(rows),
                                 MultivariateNormal(rows, covariance(diag(rows)))}) {
    EXPECT_EQ(events.sample({}, flags({1, 0})).shape(), events.shape());
    EXPECT_ERROR(events.validate(flags({0, 1})), BadParameter, "");
  }
}

TEST(Mask, TakesABool) {
  EXPECT_TRUE(near(Normal(0, -1).expand({2}).mask(false).logProb(missing), zeros({2})));
  EXPECT_TRUE(near(Normal(0, 1).mask(true).logProb(1), Normal(0, 1).logProb(1)));
}

TEST(WithSupport, KeepsTheDensityAndNarrowsTheSupport) {
  const Distribution batch = Normal(0, 2).expand({2});
  for (const Distribution &d :
       {batch.withSupport(ordered), batch.toEvent(1).withSupport(ordered)}) {
    EXPECT_EQ(d.support().name(), "ordered");
    EXPECT_TRUE(near(d.logProb(tensor({{1, 2}, {2, 1}})),
                     stack({sum(batch.logProb(tensor({1.0, 2.0}))), -inf})));
  }
  // The base keeps its own limits, even in the bare density.
  const Distribution wider = Exponential(ones({2})).withSupport(ordered);
  EXPECT_EQ(wider.logDensity(tensor({-1.0, 1.0})).item(), -inf);
  EXPECT_ERROR(wider.validateValue(tensor({-1.0, 1.0})), BadObservation, "");

  const Distribution masked = batch.mask(flags({1, 0})).withSupport(positive);
  EXPECT_TRUE(near(masked.logProb(tensor({-1.0, missing})), tensor({-inf, 0.0})));
  EXPECT_ERROR(Normal(0, 1).withSupport(ordered), ShapeMismatch, "ordered", "expand()");
  EXPECT_ERROR(Poisson(1).withSupport(positive), BadUsage, "discrete");
}

TEST(EnumerateSupport, PutsTheValuesOnANewFirstAxis) {
  const Distribution d = Categorical(ones({2, 3})).expand({4, 2}).mask(true);
  EXPECT_TRUE(near(d.enumerateSupport(false), reshape(arange(3), {3, 1, 1})));
  EXPECT_EQ(d.enumerateSupport().shape(), (Shape{3, 4, 2}));
  EXPECT_TRUE(near(Binomial(2, 0.5).enumerateSupport(), arange(3)));
  EXPECT_FALSE(d.toEvent(1).hasEnumerateSupport());
  EXPECT_ERROR(Poisson(1).enumerateSupport(), Unsupported, "Poisson");
}

TEST(Point, IsFoundThroughWrappers) {
  const Distribution d = Delta(2.0).expand({3}).mask(false).toEvent(1);
  EXPECT_TRUE(near(d.point().value(), 2 * ones({3})));
  EXPECT_TRUE(
      near(TransformedDistribution(d, AffineTransform(1, 2)).point().value(), 5 * ones({3})));
  const TransformedDistribution rounded(Delta(1e-20), ExpTransform());
  EXPECT_TRUE(near(rounded.logProb(rounded.sample()), 0.0));
  EXPECT_FALSE(Normal(0, 1).toEvent().point());
  EXPECT_EQ(Delta(inf).logProb(inf).item(), 0);
  EXPECT_EQ(Delta(3).sample().dtype(), DType::Int);
}

TEST(Unit, ScoresItsFactor) {
  const Distribution d = detail::Unit(tensor({1.0, -inf})).expandBy({1});
  EXPECT_FALSE(detail::isSubsample(d));
  EXPECT_EQ(d.sample().shape(), (Shape{1, 2, 0}));
  EXPECT_TRUE(near(d.logProb(d.sample()), tensor({{1, -inf}})));
}

TEST(ImproperUniform, TakesItsShapesAndCannotBeSampled) {
  EXPECT_TRUE(near(ImproperUniform(simplex, {2}, {3}).logProb(ones({3}) / 3), zeros({2})));
  EXPECT_EQ(ImproperUniform(greaterThan(ones({4}))).batchShape(), Shape{4});
  EXPECT_ERROR(ImproperUniform(simplex).sample(), ShapeMismatch, "simplex");
  EXPECT_ERROR(ImproperUniform(real).sample(), Unsupported, "");
}

TEST(Errors, NameTheFamilyTheParameterAndTheValue) {
  auto expect = [](const Distribution &d, std::initializer_list<std::string> parts) {
    EXPECT_TRUE(throws(ErrorKind::BadParameter, parts, [&] { d.sample(); }));
    EXPECT_TRUE(throws(ErrorKind::BadParameter, parts, [&] { d.logProb(ones(d.shape())); }));
  };
  expect(Beta(0, 1), {"Beta: concentration1 must be positive", "it is 0"});
  expect(Normal(0, tensor({1.0, -2.0})).toEvent(), {"Normal: scale", "element [1] is -2"});
  expect(Normal(missing, 1), {"Normal: loc"});
  expect(Gamma(inf, 1), {"Gamma: concentration must be finite"});
  expect(Uniform(2, 1), {"Uniform: low", "high"});
  expect(Bernoulli(1.5), {"Bernoulli: probs", "1.5"});
  expect(Binomial(2.5, 0.5), {"Binomial: total_count"});
  expect(NegativeBinomial(2, 1), {"NegativeBinomial: probs"});
  expect(Categorical(zeros({2})), {"Categorical: probs"});
  expect(Categorical(logits(-inf * ones({2}))), {"Categorical: logits"});
  expect(Dirichlet(tensor({{1, 1}, {1, 0}})), {"Dirichlet: concentration", "element [1, 1] is 0"});
  expect(MultivariateNormal(0, scaleTril(ones({2, 2}))), {"MultivariateNormal: scale_tril"});
  expect(MultivariateNormal(0, covariance(ones({2, 2}))), {"covariance_matrix"});
}

TEST(Errors, NameTheSupportAndTheElement) {
  EXPECT_ERROR(Uniform(0, 5).expand({2}).toEvent().validateValue(tensor({1.0, 7.0})),
               BadObservation, "Uniform", "from 0 to 5", "element [1] is 7");
}

TEST(Errors, NameTheShapesAndTheLine) {
  auto expect = [](const std::function<void()> &action, const std::string &part) {
    EXPECT_ERROR(action(), ShapeMismatch, part, "WrapperTest.cpp");
  };
  expect([] { Normal(ones({2}), ones({3})).sample(); }, "loc has shape [2], scale has shape [3]");
  expect([] { Categorical(0.5).sample(); }, "Categorical: probs");
  expect([] { Dirichlet(ones({0})).sample(); }, "Dirichlet");
  expect([] { MultivariateNormal(ones({2}), scaleTril(eye(3))).sample(); }, "scale_tril");
  expect([] { MultivariateNormal(0, covariance(ones({2, 3}))).sample(); }, "square");
  expect([] { Normal(ones({2}), 1).logProb(ones({3})); }, "batch shape [2]");
  expect([] { Dirichlet(ones({2})).logProb(ones({3})); }, "event shape [2]");
  expect([] { Normal(ones({2}), 1).mask(ones({3}) > 0); }, "mask of shape [3]");
  EXPECT_ERROR(Distribution().sample(), BadUsage, "undefined");
}

TEST(Choice, TheSideNotTakenAddsNothing) {
  const Tensor first = tensor({1, 0}), scale = variable(tensor({2, missing}));
  const Choice choice(first, Normal(0, scale), Laplace(0, tensor({-1, 3})));
  const Tensor score = choice.logProb(1.0);
  EXPECT_TRUE(near(score, stack({Normal(0, 2).logProb(1.0), Laplace(0, 3).logProb(1.0)})));
  EXPECT_TRUE(near(grad(sum(score), {scale})[0], tensor({-0.375, 0})));
  EXPECT_TRUE(all(isFinite(choice.sample())).item<bool>());
  EXPECT_ERROR(Choice(!first, Normal(0, scale), Normal(0, 1)).logProb(1.0), BadParameter, "scale");
}

TEST(Choice, SupportsDifferAtMostInTheirBounds) {
  const Tensor first = tensor({1, 0});
  EXPECT_TRUE(near(bijectTo(Choice(first, Uniform(0, 1), Uniform(2, 6)).support()).forward(0.0),
                   tensor({0.5, 4})));
  EXPECT_TRUE(
      near(Choice(first, Categorical(ones(2)), Categorical(ones(3))).enumerateSupport(false),
           tensor({{0}, {1}, {2}})));
  EXPECT_ERROR(Choice(first, Normal(0, 1), Poisson(1)), Unsupported, "Normal", "Poisson");
  EXPECT_ERROR(Choice(first, Normal(zeros(3), 1), Normal(0, 1)), ShapeMismatch, "[2]", "[3]");
}
