#include "Solvers/Support.h"

namespace ppl::test {
namespace {

TEST(SolveRoot, FindsARootForEachElement) {
  // Plain Newton steps on the arc tangent would diverge from this guess.
  auto solved = [](const Tensor &p) {
    return solveRoot([&](const Tensor &x) { return atan(x * square(x) + x - p * square(p) - p); },
                     9.0);
  };
  EXPECT_TRUE(equals(solved, [](const Tensor &p) { return p; }, 0.4 * arange(11) - 2, 1e-12));
}

TEST(SolveRoot, SolvesASystem) {
  auto solved = [](const Tensor &p) {
    auto system = [&](const Tensor &x) { return stack({x[0] * x[1] - p[0], x[0] / x[1] - p[1]}); };
    return solveRoot(system, ones(2));
  };
  auto exact = [](const Tensor &p) { return sqrt(stack({p[0] * p[1], p[0] / p[1]})); };
  EXPECT_TRUE(equals(solved, exact, tensor({6.0, 1.5}), 1e-12));
  auto model = [&] { factor("f", sum(solved(sample("p", Gamma(5, 4).expand({2}).toEvent())))); };
  EXPECT_TRUE(hasTrueHessian(compile(model)));
}

TEST(SolveRoot, FailsWhereThereIsNone) {
  auto root = [](const Tensor &p) {
    return solveRoot([&](const Tensor &x) { return square(x) - p; }, 1.3);
  };
  EXPECT_FAILS(root(tensor({4.0, -1.0})), BadParameter, "element 1", "no root");
  const CompiledModel compiled = compile([&] { factor("f", root(sample("p", flat()))); });
  EXPECT_EQ(compiled.logDensity(std::vector{-1.0}), -INFINITY);
  EXPECT_DOUBLE_EQ(compiled.logDensity(std::vector{9.0}), 3);
}

TEST(Integrate, TakesAnyRange) {
  constexpr double inf = INFINITY;
  const Tensor lower = tensor({-inf, -inf, 0.5, -1.0, 2.0}),
               upper = tensor({inf, 0.3, inf, 2.0, 0.0});
  auto solved = [&](const Tensor &p) {
    return integrate([&](const Tensor &x) { return exp(Normal(p[0], p[1]).logDensity(x)); }, lower,
                     upper);
  };
  auto exact = [&](const Tensor &p) {
    return Normal(p[0], p[1]).cdf(upper) - Normal(p[0], p[1]).cdf(lower);
  };
  EXPECT_TRUE(equals(solved, exact, tensor({0.4, 1.5}), 1e-7));
}

TEST(Integrate, HasDerivativesByItsBoundsAndTakesAPoleAtOne) {
  auto solved = [](const Tensor &p) {
    return integrate([&](const Tensor &x) { return pow(x, p[0] - 1); }, 0.0, p[1]) +
           integrate([](const Tensor &x) { return cos(x); }, p[1], p[2]);
  };
  auto exact = [](const Tensor &p) { return pow(p[1], p[0]) / p[0] + sin(p[2]) - sin(p[1]); };
  EXPECT_TRUE(equals(solved, exact, tensor({0.5, 2.0, 9.0}), 1e-7));
}

TEST(Integrate, HasErrorsThatFollowTheTolerance) {
  for (double tolerance : {1e-4, 1e-8, 1e-11}) {
    const Tensor own = integrate([](const Tensor &x) { return 1e-30 / (1 + square(x)); }, 0.0,
                                 INFINITY, {.tolerance = tolerance});
    EXPECT_NEAR(own.item() * 1e30, std::numbers::pi / 2, 10 * tolerance);
  }
}

TEST(Integrate, FindsANarrowPeak) {
  for (const auto &[loc, scale] :
       {std::pair(0.37, 0.01), {3.0, 0.05}, {40.0, 1.0}, {-700.0, 20.0}}) {
    auto density = [&](const Tensor &x) { return exp(Normal(loc, scale).logDensity(x)); };
    EXPECT_NEAR(integrate(density, -INFINITY, INFINITY).item(), 1, 1e-6) << loc;
  }
}

TEST(Integrate, RefusesOneThatDiverges) {
  EXPECT_FAILS(integrate([](const Tensor &x) { return 1 / x; }, 0.0, 1.0), BadParameter,
               "converge");
  EXPECT_FAILS(integrate([](const Tensor &x) { return sin(x); }, 0.0, INFINITY, {.maxSteps = 200}),
               BadParameter, "converge");
}

} // namespace
} // namespace ppl::test
