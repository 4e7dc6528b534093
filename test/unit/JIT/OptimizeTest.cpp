// Modes of compiled models. The optimiser itself is tested in test/unit/Inference.

#include "JIT/Support.h"

namespace ppl::test {
namespace {

TEST(CompiledOptimize, TheJacobianDecidesWhichModeItFinds) {
  auto model = [] { sample("x", Gamma(5, 2)); };
  EXPECT_NEAR(optimize(compile(model, {}, {.jacobian = false})).values["x"].item(), 2, 1e-6);
  EXPECT_NEAR(optimize(compile(model)).values["x"].item(), 2.5, 1e-6);
}

TEST(CompiledOptimize, LaplaceIsExactForABadlyScaledRegression) {
  const Tensor design = stack({ones(30), arange(30) + 1990.0}, 1);
  const Tensor y = 3 * arange(30) + sin(arange(30));
  const CompiledModel compiled = compile([&] {
    Tensor beta = sample("beta", Normal(zeros(2), 1000).toEvent(1));
    observe("y", Normal(matmul(design, beta), 2).toEvent(1), y);
  });
  const Optimum mode = optimize(compiled);
  ASSERT_TRUE(mode.converged()) << mode.message();
  const LaplaceApproximation fit = laplace(compiled, mode, {.draws = 10});

  const Tensor covariance =
      choleskySolve(cholesky(matmul(transpose(design), design) / 4 + eye(2) / 1e6), eye(2));
  EXPECT_TRUE(near(mode.values["beta"], matmul(covariance, matmul(y, design)) / 4, 1e-6));
  EXPECT_TRUE(near(fit.covariance / covariance, ones({2, 2}), 1e-4));
  const Tensor marginal = 1e6 * matmul(design, transpose(design)) + 4 * eye(30);
  EXPECT_NEAR(fit.logEvidence,
              MultivariateNormal(zeros(30), scaleTril(cholesky(marginal))).logProb(y).item(), 1e-2);
  EXPECT_EQ(fit.draws["beta"].shape(), (Shape{1, 10, 2}));
}

TEST(CompiledOptimize, ACentredHierarchyHasNoMode) {
  const CompiledModel compiled = compile([] {
    Tensor tau = sample("tau", HalfNormal(5));
    auto groups = with(plate("groups", 4));
    observe("y", Normal(sample("theta", Normal(0, tau)), 10), tensor({3, -2, 8, 1}));
  });
  for (uint64_t seed : seeds(10))
    EXPECT_FALSE(optimize(compiled, {.seed = seed}).converged()) << seed;
}

TEST(CompiledOptimize, LaplaceNamesTheSiteThatIsNotIdentified) {
  const CompiledModel compiled = compile([] {
    Tensor a = sample("a", flat());
    observe("y", Normal(a + sample("b", flat()), 1), 2.0);
    sample("c", Normal(0, 1));
  });
  EXPECT_FAILS(laplace(compiled, optimize(compiled)), BadParameter, "site 'b'",
               "not negative definite");
}

} // namespace
} // namespace ppl::test
