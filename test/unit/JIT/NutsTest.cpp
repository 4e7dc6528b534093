// NUTS on compiled models. The sampler itself is tested in test/unit/Inference.

#include "JIT/Support.h"

namespace ppl::test {
namespace {

double standardErrors(const Tensor &values, double expected) {
  return std::abs(mean(1.0 * values).item() - expected) / mcseMean(values).item();
}

void coins(const Data &data) {
  Tensor rate = sample("rate", Beta(2, 3));
  deterministic("odds", rate / (1 - rate));
  Tensor sick = sample("sick", Categorical(tensor({0.9, 0.1})), summed);
  observe("test", Bernoulli(tensor({0.2, 0.9})[sick]), 1);
  auto flips = with(plate("flips", data["y"].size(0)));
  observe("y", Bernoulli(rate), data["y"]);
}

const CompiledModel &compiledCoins() {
  static const CompiledModel compiled = compile(coins, {{"y", tensor({1, 0, 1, 1, 0, 1})}});
  return compiled;
}

TEST(CompiledNuts, FindsAConjugatePosteriorAndDrawsTheEnumeratedSites) {
  const Draws draws = nuts(compiledCoins(), {.drawSummedOut = true});
  EXPECT_LT(standardErrors(draws["rate"], 6.0 / 11), 4);
  EXPECT_LT(standardErrors(draws["odds"], 6.0 / 4), 4);
  EXPECT_LT(standardErrors(draws["sick"], 1.0 / 3), 4);
  EXPECT_EQ(draws["sick"].dtype(), DType::Int);

  const Draws without = nuts(compiledCoins());
  EXPECT_FALSE(without.contains("sick"));
  EXPECT_EQ(without["odds"].toVector(), draws["odds"].toVector());
}

TEST(CompiledNuts, GivesTheSameDrawsOnOneThreadOrTwo) {
  auto run = [](int threads) {
    const NutsOptions options{
        .draws = 100, .drawSummedOut = true, .init = {.from = Start::Prior}, .threads = threads};
    return nuts(compiledCoins(), options).pooled().toJson();
  };
  EXPECT_EQ(run(1), run(2));
}

TEST(CompiledNuts, LeavesTheRandomStateAndTheHandlersAlone) {
  auto drawAfter = [](int chains) {
    auto seeded = with(seed(5));
    if (chains > 0)
      nuts(compiledCoins(), {.chains = chains,
                             .draws = 10,
                             .drawSummedOut = true,
                             .init = {.from = Start::Median},
                             .threads = 1});
    return sample("x", Normal(0, 1)).item();
  };
  EXPECT_EQ(drawAfter(2), drawAfter(0));
}

TEST(CompiledNuts, StartsWhereItIsTold) {
  const CompiledModel far = compile([] { sample("x", Normal(55, 0.1)); });
  auto first = [&](const Init &init) {
    return nuts(far, {.chains = 1, .draws = 1, .init = init, .maxTreeDepth = 1, .warmup = 0})["x"]
        .item();
  };
  EXPECT_NEAR(first({.from = Start::Prior}), 55, 1);
  EXPECT_NEAR(first({.values = {{"x", 55.0}}}), 55, 1);
  // The default start is 500 standard deviations away, and warm-up gets there.
  EXPECT_LT(standardErrors(nuts(far)["x"], 55), 4);
}

TEST(CompiledNuts, SaysWhyNoStartIsFinite) {
  const CompiledModel outside = compile([] {
    Tensor top = sample("top", Uniform(0, 1));
    auto rows = with(plate("rows", 3));
    observe("y", Uniform(0, top), tensor({0.01, 0.02, 7}));
  });
  EXPECT_FAILS(nuts(outside), BadStart, "site 'y'", "[2]", "value", "100 starting points");
  const CompiledModel negative = compile([] {
    Tensor x = sample("x", Normal(0, 1));
    auto rows = with(plate("rows", 2));
    observe("y", Normal(0, tensor({1, -1}) * exp(x)), zeros(2));
  });
  EXPECT_FAILS(nuts(negative), BadStart, "site 'y'", "[1]", "scale");
  const CompiledModel cusp = compile([] { factor("cusp", sqrt(abs(sample("x", Normal(0, 1))))); });
  EXPECT_FAILS(nuts(cusp, {.init = {.radius = 0}}), BadStart, "gradient", "'x'");
  EXPECT_FAILS(nuts(compile([] { sample("z", Bernoulli(0.5), summed); })), BadUsage,
               "no continuous latent", "marginals");
}

} // namespace
} // namespace ppl::test
