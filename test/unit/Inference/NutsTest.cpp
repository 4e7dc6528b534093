// What NUTS draws. RunTest.cpp is about how a run starts, reports and ends.

#include "Inference/Support.h"

namespace ppl::test {
namespace {

/// The furthest that a mean of [chain, draw, ...] is from its expectation, in standard errors.
double standardErrors(const Tensor &values, const Tensor &expected) {
  return largest((mean(mean(1.0 * values, 0), 0) - expected) / mcseMean(values));
}

TEST(Nuts, DrawsANormalOfAnyScales) {
  const Numbers scales{1e-6, 1e-3, 0.1, 1, 1, 2, 30, 1e3, 1e6};
  const Draws draws = nuts(normal(scales), {.seed = 1});
  const Tensor z = draws["q"] / tensor(scales) - 3;
  EXPECT_EQ(z.shape(), (Shape{4, 1000, 9}));
  EXPECT_LT(standardErrors(z, 0), 4);
  EXPECT_LT(standardErrors(z * z, 1), 4);
  EXPECT_LT(largest(rHat(z)), 1.01);
  EXPECT_LT(largest(4000 / essBulk(z)), 1.5);
  EXPECT_EQ(countDivergences(draws), 0);
  EXPECT_NEAR(mean(draws["accept_stat__"]).item(), 0.8, 0.05);
  for (const Draws::Chain &chain : draws.chains())
    EXPECT_LT(largest(sqrt(chain.adaptation->inverseMetric) / tensor(scales) - 1), 1e-6);
}

// Long steps give the points of a trajectory very unequal weights, so a flaw in the choice shows.
TEST(Nuts, IsExactForASkewedDensityAtAnyStepSizeAndDepth) {
  const Analytic logExponential(2, [](const double *q, double *gradient) {
    for (int i : {0, 1})
      gradient[i] = 1 - std::exp(q[i]);
    return q[0] + q[1] - std::exp(q[0]) - std::exp(q[1]);
  });
  for (auto [depth, target] : {std::pair{10, 0.5}, {10, 0.97}, {2, 0.8}, {1, 0.6}}) {
    const Tensor q =
        nuts(logExponential, {.draws = 20'000, .maxTreeDepth = depth, .targetAccept = target})["q"];
    EXPECT_LT(standardErrors(exp(q), 1), 4) << depth << ' ' << target;
    EXPECT_LT(standardErrors(q < -2, 1 - std::exp(-std::exp(-2))), 4) << depth << ' ' << target;
  }
}

TEST(Nuts, ADenseMetricLearnsTheCovariance) {
  const Analytic density = normal({0.01, 1, 100}, 0.999);
  const Draws diagonal = nuts(density, {.chains = 2, .metric = Metric::Diagonal});
  const Draws dense = nuts(density, {.chains = 2, .metric = Metric::Dense});
  for (const Draws &draws : {diagonal, dense}) {
    const Tensor z = draws["q"] / tensor({0.01, 1, 100}) - 3;
    EXPECT_LT(standardErrors(z * z, 1), 4);
    EXPECT_LT(standardErrors(pow(select(z, 2, 0) - select(z, 2, 1), 2), 0.002), 4);
  }
  EXPECT_LT(sum(dense["n_leapfrog__"]).item() * 5, sum(diagonal["n_leapfrog__"]).item());
  const Tensor covariance = dense.chains()[0].adaptation->inverseMetric;
  EXPECT_EQ(covariance.shape(), (Shape{3, 3}));
  EXPECT_NEAR(covariance[0][2].item(), 0.998, 0.01);
}

TEST(Nuts, ADenseMetricCopesWithFewerDrawsThanCoordinates) {
  const Draws draws =
      nuts(normal(Numbers(60, 2), 0.5), {.draws = 300, .metric = Metric::Dense, .warmup = 60});
  EXPECT_LT(standardErrors(draws["q"], 6), 4.5);
  EXPECT_LT(largest(rHat(draws["q"])), 1.05);
}

TEST(Nuts, WorksAfterAnyLengthOfWarmup) {
  for (int64_t warmup : {0, 1, 5, 14, 20, 50, 150})
    for (Metric metric : {Metric::Diagonal, Metric::Dense}) {
      const Draws draws = nuts(normal({1, 0.5}), {.metric = metric, .warmup = warmup});
      EXPECT_LT(standardErrors(draws["q"], tensor({3, 1.5})), 4) << warmup;
      EXPECT_GT(mean(draws["accept_stat__"]).item(), 0.5) << warmup;
      EXPECT_EQ(draws.chains()[0].adaptation->inverseMetric.rank(),
                metric == Metric::Dense ? 2 : 1);
    }
}

TEST(Nuts, NeverDrawsWhereTheDensityIsNotFinite) {
  for (double outside : {-HUGE_VAL, HUGE_VAL, double{NAN}}) {
    const Analytic half(1, [=](const double *q, double *gradient) {
      *gradient = *q > 0 ? -*q : NAN;
      return *q > 0 ? -*q * *q / 2 : outside;
    });
    const Draws draws = nuts(half, {.draws = 4000});
    EXPECT_EQ(sum(draws["q"] <= 0).item(), 0);
    EXPECT_LT(standardErrors(draws["q"], std::sqrt(2 / M_PI)), 4);
    EXPECT_GT(countDivergences(draws), 0);
  }
}

TEST(Nuts, ItsStatisticsDescribeEachDraw) {
  const Draws draws =
      nuts(normal({1, 1}, 0.9999), {.chains = 1, .draws = 200, .maxTreeDepth = 4, .plain = true});
  EXPECT_EQ(draws.statistics(),
            (std::vector<std::string>{"lp__", "accept_stat__", "stepsize__", "treedepth__",
                                      "n_leapfrog__", "divergent__", "energy__"}));
  const Tensor depth = draws["treedepth__"], steps = draws["n_leapfrog__"];
  EXPECT_EQ(largest(depth), 4);
  EXPECT_EQ(countSaturatedTrees(draws), sum(depth == 4).item<int64_t>());
  EXPECT_EQ(sum(steps < pow(2, depth) - 1).item() + sum(steps >= pow(2, depth + 1)).item(), 0);
  EXPECT_GT(draws.chains()[0].gradients, sum(steps).item<int64_t>() + 1000);
  // The kinetic energy has a mean of half the dimension.
  EXPECT_LT(standardErrors(draws["energy__"] + draws["lp__"], 1), 4);
  Numbers gradient(2);
  for (int i = 0; i < 200; ++i)
    EXPECT_EQ(normal({1, 1}, 0.9999).logDensity(draws.draw(i)["q"].toVector(), gradient),
              draws["lp__"][0][i].item());
}

} // namespace
} // namespace ppl::test
