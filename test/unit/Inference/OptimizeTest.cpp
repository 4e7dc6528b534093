#include "Inference/Support.h"

namespace ppl::test {
namespace {

using enum Optimum::Status;

const Analytic rosenbrock(2, [](const double *q, double *gradient) {
  const double bend = q[1] - q[0] * q[0];
  gradient[0] = 2 * (1 - q[0]) + 400 * q[0] * bend;
  gradient[1] = -200 * bend;
  return -(1 - q[0]) * (1 - q[0]) - 100 * bend * bend;
});

TEST(Optimize, FollowsACurvedValley) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    const Optimum optimum = optimize(rosenbrock, {.seed = seed});
    EXPECT_TRUE(optimum.converged()) << optimum.message();
    EXPECT_LT(largest(optimum.values["q"] - 1), 1e-6);
    EXPECT_LT(optimum.gradientNorm, 1e-5);
  }
}

TEST(Optimize, DoesNotDependOnUnitsOrSize) {
  for (const Numbers &scales : {Numbers{1e-9, 1, 1e9}, {1e12}, {1e-12}, Numbers(1200, 5)}) {
    const Optimum optimum = optimize(normal(scales, 0.9));
    EXPECT_TRUE(optimum.converged()) << optimum.message();
    EXPECT_LT(largest(optimum.values["q"] / tensor(scales) - 3), 1e-4) << scales[0];
  }
}

TEST(Optimize, FindsTheScalesOfManyCoordinates) {
  const Tensor scales = exp(arange(1500) / 75.0 - 10);
  const Optimum optimum = optimize(normal(scales.toVector(), 0.5));
  EXPECT_LT(largest(optimum.values["q"] / scales - 3), 1e-4);
}

TEST(Optimize, BacksOutOfRegionsThatAreNotFinite) {
  for (double outside : {-HUGE_VAL, HUGE_VAL, double{NAN}}) {
    const Analytic gamma(1, [=](const double *q, double *gradient) {
      *gradient = 1 / *q - 1000;
      return *q > 0 ? std::log(*q) - 1000 * *q : outside;
    });
    const Optimum optimum = optimize(gamma);
    EXPECT_TRUE(optimum.converged()) << optimum.message();
    EXPECT_NEAR(optimum.point[0], 1e-3, 1e-9);
  }
}

TEST(Optimize, LeavesAMinimum) {
  const Analytic humps(1, [](const double *q, double *gradient) {
    *gradient = 4 * *q * (1 - *q * *q);
    return *q * *q * (2 - *q * *q);
  });
  EXPECT_NEAR(std::abs(optimize(humps, {.init = {.radius = 0}}).point[0]), 1, 1e-6);
}

TEST(Optimize, SaysWhenItHasNotConverged) {
  const Optimum early = optimize(rosenbrock, {.maxIterations = 3});
  EXPECT_EQ(early.status, IterationLimit);
  EXPECT_EQ(early.iterations, 3);
  EXPECT_ERROR(laplace(rosenbrock, early), BadUsage, "not converged", "3 iterations");

  const Analytic edge(1, [](const double *q, double *gradient) {
    *gradient = 1;
    return *q < 3 ? *q : -HUGE_VAL;
  });
  EXPECT_EQ(optimize(edge).status, Stalled);
  const Analytic unbounded(1, [](const double *q, double *gradient) {
    *gradient = 1;
    return *q;
  });
  EXPECT_FALSE(optimize(unbounded).converged());
  // A scale that shrinks to 0 round its one observation.
  const Analytic funnel(2, [](const double *q, double *gradient) {
    const double z = q[0] * std::exp(-q[1]);
    gradient[0] = -z * std::exp(-q[1]);
    gradient[1] = z * z - 1;
    return -z * z / 2 - q[1];
  });
  const Analytic ridge(2, [](const double *q, double *gradient) {
    const double side = std::copysign(100.0, q[0] - q[1]);
    gradient[0] = -side - (q[0] - 50) / 1e3;
    gradient[1] = side;
    return -side * (q[0] - q[1]) - (q[0] - 50) * (q[0] - 50) / 2e3;
  });
  for (uint64_t seed = 0; seed < 20; ++seed) {
    EXPECT_FALSE(optimize(funnel, {.seed = seed}).converged()) << seed;
    const Optimum optimum = optimize(ridge, {.seed = seed});
    EXPECT_TRUE(!optimum.converged() || optimum.logDensity > -1e-8) << seed;
  }
}

TEST(Optimize, GivesNoModeIfItHasFailed) {
  const Optimum early = optimize(rosenbrock, {.maxIterations = 3});
  EXPECT_ERROR(early.values["q"], BadData, "no mode of 'q'", "3 iterations", "bestValues");
  EXPECT_ERROR(nuts(rosenbrock, {.init = {.values = early.values}}), BadData, "no mode");
  EXPECT_TRUE(std::isnan(early.point.at(0)));
  EXPECT_EQ(early.bestValues["q"].toVector(), early.bestPoint);
  EXPECT_TRUE(optimize(rosenbrock, {.init = {.values = early.bestValues}}).converged());
}

TEST(Optimize, LeavesASaddleThatIsAMaximumAlongEachAxis) {
  const Analytic product(2, [](const double *q, double *gradient) {
    const double error = 5 - q[0] * q[1];
    gradient[0] = error * q[1] - q[0];
    gradient[1] = error * q[0] - q[1];
    return -(error * error + q[0] * q[0] + q[1] * q[1]) / 2;
  });
  EXPECT_LT(largest(abs(optimize(product, {.init = {.radius = 0}}).values["q"]) - 2), 1e-6);
}

TEST(Optimize, IsExactUnderAHugeConstant) {
  const Analytic shifted(2, [](const double *q, double *gradient) {
    return normal({1, 1e3}, 0.999).logDensity({q, 2}, {gradient, 2}) - 1e15;
  });
  EXPECT_LT(largest(optimize(shifted).values["q"] / tensor({1, 1e3}) - 3), 1e-6);
}

TEST(Optimize, FindsNoModeWhereTheDensityOnlyLevelsOff) {
  const Analytic separated(2, [](const double *q, double *gradient) {
    gradient[0] = 1 / (1 + std::exp(q[0]));
    gradient[1] = 30 - q[1];
    return -std::log1p(std::exp(-q[0])) - gradient[1] * gradient[1] / 2;
  });
  for (uint64_t seed = 0; seed < 5; ++seed)
    EXPECT_EQ(optimize(separated, {.seed = seed}).status, Stalled) << seed;
}

TEST(Optimize, ReportsStopsAndPassesErrorsOn) {
  std::stop_source source;
  double last = -HUGE_VAL;
  auto progress = [&](const Progress &now) {
    EXPECT_GT(now.value, last);
    last = now.value;
    if (now.done == 4)
      source.request_stop();
  };
  const Optimum optimum =
      optimize(rosenbrock, {.progress = progress, .stopToken = source.get_token()});
  EXPECT_EQ(optimum.status, Stopped);
  EXPECT_EQ(optimum.iterations, 4);
  EXPECT_EQ(optimum.logDensity, last);
  EXPECT_EQ(optimize(rosenbrock, {.stopToken = source.get_token()}).iterations, 0);

  EXPECT_THROW(optimize(rosenbrock, {.progress = [](auto) { throw std::range_error("no"); }}),
               std::range_error);
  int calls = 0;
  const Analytic failing(2, [&](const double *q, double *gradient) {
    return ++calls == 6 ? throw std::range_error("no")
                        : rosenbrock.logDensity({q, 2}, {gradient, 2});
  });
  EXPECT_THROW(optimize(failing), std::range_error);
  EXPECT_ERROR(optimize(normal({})), BadUsage, "no continuous latent");
  EXPECT_ERROR(optimize(rosenbrock, {.maxIterations = 0}), BadUsage, "'maxIterations'");
  EXPECT_ERROR(optimize(rosenbrock, {.tolerance = 0}), BadUsage, "'tolerance'");
}

TEST(Laplace, IsExactForANormal) {
  const Analytic density = normal({1e-4, 1e3}, 0.9);
  const LaplaceApproximation fit = laplace(density, optimize(density), {.draws = 20'000});
  EXPECT_LT(largest(fit.covariance / tensor({{1e-8, 0.09}, {0.09, 1e6}}) - 1), 1e-8);
  EXPECT_NEAR(fit.logEvidence, std::log(2 * M_PI * 0.1 * std::sqrt(0.19)), 1e-8);
  const Tensor z = fit.draws.pooled("q") / tensor({1e-4, 1e3}) - 3;
  EXPECT_LT(largest(matmul(transpose(z), z) / 20'000 - tensor({{1, 0.9}, {0.9, 1}})), 0.04);
}

TEST(Laplace, MatchesTheCurvatureOfAValley) {
  const Tensor covariance = laplace(rosenbrock, optimize(rosenbrock)).covariance;
  EXPECT_LT(largest(covariance - tensor({{0.5, 1}, {1, 2.005}})), 1e-5);
}

TEST(Laplace, TakesTheProductsOfADensityThatHasThem) {
  /// A standard normal, which claims a curvature that differences cannot find.
  struct Claiming : Density {
    explicit Claiming(double curvature) : curvature(curvature) {}
    size_t dimension() const override { return 1; }
    double logDensity(std::span<const double> q, std::span<double> gradient) const override {
      gradient[0] = -q[0];
      return -q[0] * q[0] / 2;
    }
    double hessianProduct(std::span<const double> q, std::span<const double> direction,
                          std::span<double> product) const override {
      product[0] = -curvature * direction[0];
      return -q[0] * q[0] / 2;
    }
    double curvature;
  };
  auto variance = [](const Density &density) {
    return laplace(density, optimize(density)).covariance.item();
  };
  EXPECT_EQ(variance(Claiming(4)), 0.25);
  EXPECT_NEAR(variance(Claiming(NAN)), 1, 1e-9);
  std::vector<double> numbers(2);
  EXPECT_ERROR(rosenbrock.hessianProduct(numbers, numbers, numbers), Unsupported, "hessianProduct");
}

TEST(Laplace, RefusesAFlatDirection) {
  const Analytic sumOnly(3, [](const double *q, double *gradient) {
    gradient[0] = gradient[1] = -(q[0] + q[1]);
    gradient[2] = -q[2];
    return -(gradient[0] * gradient[0] + q[2] * q[2]) / 2;
  });
  EXPECT_ERROR(laplace(sumOnly, optimize(sumOnly)), BadParameter, "site 'q'",
               "not negative definite", "coordinate 1");
  EXPECT_ERROR(laplace(sumOnly, optimize(rosenbrock)), ShapeMismatch, "2 coordinates");
}

} // namespace
} // namespace ppl::test
