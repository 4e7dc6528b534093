// Runs of compiled models. Their mechanics are tested in test/unit/Inference.

#include "JIT/Support.h"

namespace ppl::test {
namespace {

void mixedRegression(const Data &data) {
  Tensor b = sample("b", Normal(zeros(data["X"].size(1)), 1).toEvent(1));
  Tensor sigma = sample("sigma", HalfNormal(1));
  auto rows = with(plate("rows", data["y"].size(0)));
  Tensor mu = deterministic("mu", tanh(matmul(data["X"], b)));
  Tensor wild = sample("wild", Bernoulli(0.1), summed);
  observe("y", Normal(mu, sigma + 3 * wild), data["y"]);
}

Data table(double shift = 0) {
  return {{"X", reshape(sin(1.7 * arange(37 * 11)), {37, 11})},
          {"y", cos(1.0 * arange(37)) + shift * (arange(37) == 5)}};
}

TEST(CompiledResume, HasTheBitsOfAnUnbrokenRun) {
  const CompiledModel compiled = compile(mixedRegression, table());
  NutsOptions options{.chains = 2, .draws = 70, .drawSummedOut = true, .thin = 2, .warmup = 50};
  const std::string whole = nuts(compiled, options).pooled().toJson();
  for (int draws : {1, 2, 33, 69}) {
    options.draws = draws;
    EXPECT_EQ(resume(compiled, nuts(compiled, options), {.draws = 70}).pooled().toJson(), whole)
        << draws;
  }
  EXPECT_FAILS(resume(compiled.bind(table(1e-6)), nuts(compiled, options)), BadUsage,
               "made with others");
}

TEST(CompiledStart, MayBeAWholeDraw) {
  const CompiledModel compiled = compile(mixedRegression, table());
  Data draw =
      nuts(compiled, {.chains = 1, .draws = 1, .drawSummedOut = true, .warmup = 20}).draw(0);
  ASSERT_TRUE(draw.contains("mu") && draw.contains("wild"));
  EXPECT_TRUE(
      near(compiled.constrain(compiled.startingPoint({.values = draw}, 0))["b"], draw["b"]));
  EXPECT_FAILS(nuts(compiled, {.init = {.values = {{"mu", draw["mu"]}}}}), UnknownSite,
               "deterministic");
  EXPECT_FAILS(nuts(compiled, {.init = {.values = Data(draw).set("y", draw["mu"])}}), UnknownSite,
               "'y'");
  EXPECT_FAILS(nuts(compiled, {.init = {.values = draw.set("sigam", 1)}}), UnknownSite, "'sigma'?");
}

TEST(CompiledDraws, NeedTheJacobian) {
  auto model = [] { sample("s", Gamma(2, 1)); };
  const CompiledModel forModes = compile(model, {}, {.jacobian = false});
  EXPECT_FAILS(nuts(forModes), BadUsage, "without the Jacobian");
  EXPECT_FAILS(laplace(forModes, optimize(forModes)), BadUsage, "without the Jacobian");
  EXPECT_FAILS(laplace(compile(model), optimize(forModes)), BadUsage, "another density");
  // In the sites' own coordinates there is none to leave out.
  const CompiledModel own = compile(model, {}, {.jacobian = false, .unconstrained = false});
  EXPECT_NEAR(mean(nuts(own).pooled("s")).item(), 2, 0.2);
}

TEST(CompiledDraws, FindADistantLaplaceDistribution) {
  const Draws draws = nuts(compile([] {
    sample("x", Laplace(2e6, 1e5));
    sample("u", Normal(0, 1));
  }));
  EXPECT_NEAR(mean(draws["x"]).item(), 2e6, 3e4);
  EXPECT_NEAR(stddev(draws["x"]).item(), 1.414e5, 2e4);
}

} // namespace
} // namespace ppl::test
