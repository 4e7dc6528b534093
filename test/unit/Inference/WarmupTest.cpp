// What warm-up does for any density: the metric that it chooses, its starts, and refined steps.

#include "Inference/Coordinates/Bend.h"
#include "Inference/Support.h"
#include "Tensor/Numerics/SpecialFunctions.h"
#include "ppl/Distributions/Families.h"

#include <gtest/gtest.h>

#include <numeric>

namespace ppl::test {
namespace {

size_t rankOf(const Draws &draws) { return draws.chains()[0].adaptation->stretches.size(); }
double stepsOf(const Draws &draws) { return mean(draws["n_leapfrog__"]).item(); }

/// A standard normal, but for the mean of its coordinates, which is `factor` times narrower.
Analytic pinched(size_t dimension, double factor) {
  return {dimension, [=](const double *q, double *gradient) {
            const auto count = static_cast<double>(dimension);
            const double centre = std::accumulate(q, q + dimension, 0.0) / count;
            double value = -0.5 * (factor * factor - 1) * count * centre * centre;
            for (size_t i = 0; i < dimension; ++i) {
              gradient[i] = -q[i] - (factor * factor - 1) * centre;
              value -= 0.5 * q[i] * q[i];
            }
            return value;
          }};
}

/// Unit normals round -`gap` and `gap` in the first coordinate. The one below has the log weight
/// `lower`, and is `width` times as wide in the other coordinates.
Analytic twoModes(size_t dimension, double gap, double lower, double width = 1) {
  return {dimension, [=](const double *q, double *gradient) {
            const bool isLower = q[0] < 0;
            const double offset = std::abs(q[0]) - gap, scale = isLower ? width : 1;
            double value = (isLower ? lower : 0) - 0.5 * offset * offset;
            gradient[0] = isLower ? offset : -offset;
            for (size_t i = 1; i < dimension; ++i) {
              gradient[i] = -q[i] / (scale * scale);
              value += 0.5 * q[i] * gradient[i] - std::log(scale);
            }
            return value;
          }};
}

int64_t chainsBelowZero(const Draws &draws) {
  return sum(mean(select(draws["q"], 2, 0), 1) < 0).item<int64_t>();
}

TEST(Warmup, ChoosesTheMetricThatPays) {
  EXPECT_EQ(rankOf(nuts(normal(Numbers(200, 3)), {.chains = 1, .draws = 1})), 0);

  const Draws dense = nuts(normal({0.01, 1, 100}, 0.999), {.chains = 1});
  EXPECT_EQ(rankOf(dense), 3);
  EXPECT_LT(stepsOf(dense), 5);

  const Draws lowRank = nuts(pinched(400, 100), {.chains = 1});
  EXPECT_GE(rankOf(lowRank), 1);
  EXPECT_LE(rankOf(lowRank), 20);
  EXPECT_LT(stepsOf(lowRank), 32);
  EXPECT_NEAR(stddev(sum(lowRank["q"], 2)).item(), 0.2, 0.03);
  EXPECT_NEAR(mean(square(lowRank["q"])).item(), 1, 0.02);
}

TEST(Warmup, ResumesUnderALowRankMetric) {
  const Analytic density = pinched(100, 30);
  const Draws part = nuts(density, {.chains = 1, .draws = 10});
  ASSERT_GT(rankOf(part), 0);
  EXPECT_EQ(resume(density, part, {.draws = 30})["q"].toVector(),
            nuts(density, {.chains = 1, .draws = 30})["q"].toVector());
}

TEST(Warmup, RescuesAChainFromARegionOfNegligibleMass) {
  const Analytic density = twoModes(3, 20, -100);
  EXPECT_GT(chainsBelowZero(nuts(density, {.chains = 16, .draws = 20, .plain = true})), 3);
  const Draws draws = nuts(density, {.chains = 16, .draws = 20});
  EXPECT_EQ(chainsBelowZero(draws), 0);
  EXPECT_TRUE(std::ranges::any_of(draws.chains(), [](const Draws::Chain &chain) {
    return std::ranges::count(chain.adaptation->notes,
                              "Warm-up moved a chain out of a region of negligible mass.");
  }));
  // A start that is given is the user's choice of a mode.
  EXPECT_EQ(chainsBelowZero(nuts(density, {.draws = 20, .init = {.values = {{"q", -ones(3)}}}})),
            4);
}

TEST(Warmup, HidesNoModeOfComparableMass) {
  // In the last, the density is lower by 130 in a mode that has all but the same mass.
  for (const Analytic &density :
       {twoModes(3, 20, 0), twoModes(3, 20, -4), twoModes(20, 20, -1, 1e3)}) {
    const Draws draws = nuts(density, {.chains = 24, .draws = 50, .warmup = 300});
    EXPECT_GE(chainsBelowZero(draws), 4);
    EXPECT_LE(chainsBelowZero(draws), 20);
    EXPECT_GT(rHat(select(draws["q"], 2, 0)).item(), 1.3);
  }
}

TEST(Warmup, RefinedStepsReachTheNeckOfAFunnel) {
  const Analytic funnel(3, [](const double *q, double *gradient) {
    const double precision = std::exp(-q[0]), squares = q[1] * q[1] + q[2] * q[2];
    gradient[0] = -q[0] / 9 - 1 + 0.5 * precision * squares;
    gradient[1] = -precision * q[1];
    gradient[2] = -precision * q[2];
    return -q[0] * q[0] / 18 - q[0] - 0.5 * precision * squares;
  });
  auto shareInNeck = [](const Draws &draws) {
    return mean(select(draws["q"], 2, 0) < -3.84).item();
  };
  const Draws plain = nuts(funnel, {.draws = 10000, .plain = true});
  const Draws refined = nuts(funnel, {.draws = 10000});
  EXPECT_GT(countDivergences(plain), 100);
  EXPECT_LT(countDivergences(refined), 20);
  EXPECT_NEAR(shareInNeck(refined), 0.1, 0.03);
}

TEST(Warmup, GivesUpRefiningAtAWall) {
  const Analytic half(1, [](const double *q, double *gradient) {
    *gradient = -*q;
    return *q > 0 ? -*q * *q / 2 : -HUGE_VAL;
  });
  EXPECT_FALSE(nuts(half, {.chains = 1, .draws = 1}).chains()[0].adaptation->refinesSteps);
}

TEST(Bend, IsFittedToALongTailAndInverted) {
  // The quantiles of the logarithm of an exponential variable, and of a normal one.
  Numbers skewed, skewedSlopes, even, evenSlopes;
  for (int i = 0; i < 100; ++i) {
    skewed.push_back(std::log(-std::log((i + 0.5) / 100)));
    skewedSlopes.push_back(1 - std::exp(skewed.back()));
    even.push_back(special::inverseLogNdtr(std::log((i + 0.5) / 100)));
    evenSlopes.push_back(-even.back());
  }
  EXPECT_EQ(detail::Bend::fit(even, evenSlopes).skew, 0);
  const detail::Bend bend = detail::Bend::fit(skewed, skewedSlopes);
  EXPECT_LT(bend.skew, 0);
  for (double z : {-30.0, -1.0, 0.0, 0.4, 8.0}) {
    EXPECT_NEAR(bend.inverse(bend.forward(z)), z, 1e-12);
    EXPECT_NEAR(bend.slopesAt(z).first, (bend.forward(z + 1e-5) - bend.forward(z - 1e-5)) / 2e-5,
                1e-8);
    EXPECT_NEAR(bend.slopesAt(z).ofLog,
                std::log(bend.slopesAt(z + 1e-5).first / bend.slopesAt(z - 1e-5).first) / 2e-5,
                1e-8);
  }
}

TEST(Pathfinder, ApproximatesANormalDensity) {
  const Analytic density = normal({0.1, 1, 30, 2}, 0.8);
  const PathfinderResult result = pathfinder(density, {.draws = 4000, .seed = 3});
  EXPECT_TRUE(result.reliable());
  const Tensor z = result.draws.pooled("q") / tensor({0.1, 1, 30, 2}) - 3;
  EXPECT_LT(largest(mean(z, 0)), 0.1);
  EXPECT_LT(largest(stddev(z, 0) - 1), 0.1);
  EXPECT_NEAR(mean(select(z, 1, 0) * select(z, 1, 1)).item(), 0.8, 0.1);
  const double logMass = 2 * std::log(2 * M_PI) + std::log(6) + 1.5 * std::log(1 - 0.64);
  EXPECT_NEAR(result.logEvidence, logMass, 0.05);
  EXPECT_EQ(result.elbos.size(), 4);
  EXPECT_EQ(pathfinder(density, {.draws = 4000, .seed = 3, .threads = 1}).draws["q"].toVector(),
            result.draws["q"].toVector());
}

TEST(Pathfinder, WeighsItsPaths) {
  const PathfinderResult result = pathfinder(twoModes(2, 20, -100), {.paths = 8});
  EXPECT_LT(std::ranges::min(result.elbos), -90);
  EXPECT_GT(min(select(result.draws["q"], 2, 0)).item(), 0);
}

TEST(Pathfinder, SaysWhatIsWrong) {
  const Analytic level(
      2, [](const double *, double *gradient) { return gradient[0] = gradient[1] = 0; });
  EXPECT_THROW(pathfinder(level), Error);
  EXPECT_THROW(pathfinder(normal({1}), {.paths = 0}), Error);
  std::stop_source source;
  source.request_stop();
  EXPECT_TRUE(pathfinder(normal({1}), {.stopToken = source.get_token()}).draws.stopped());
}

} // namespace
} // namespace ppl::test
