// A handler followed by lowering gives what lowering followed by the handler's pass gives.

#include "JIT/Support.h"

#include <random>

namespace ppl::test {
namespace {

/// Each kind of site, with plates, and with handlers of its own.
void mixture() {
  Tensor mu = sample("mu", Normal(tensor({0, 1}), 2).toEvent());
  Tensor sigma = deterministic("sigma", sample("raw", Gamma(2, 3)) + param("floor", 0.5));
  factor("penalty", -square(sigma));
  observe("known", Laplace(mu[0], 1), 0.25);
  auto rows = with(plate("rows", 3));
  auto halved = with(scale(0.5));
  Tensor k = sample("k", Categorical(logits(mu)));
  sample("y", Normal(mu[k], sigma));
}

/// What is inside this is out of the compiler's reach, so its handlers act while tracing.
Model sealed(const Model &model) {
  return [model](const Data &data) { model(data); };
}

template <int depth>
void checkRandomHandlers(auto model, std::mt19937_64 &random) {
  auto chance = [&](int oneIn) { return random() % oneIn == 0; };
  auto values = [&] {
    double shift = static_cast<double>(random() % 100) / 50;
    // Some of the shapes are not those of the site, which takes a second trace.
    Data all{{"mu", tensor({-0.5, 0.75}) + shift},
             {"raw", chance(2) ? Tensor(2) : Tensor(0.5 + shift)},
             {"sigma", 1.5 + shift},
             {"known", chance(4) ? tensor({1, 2, 3}) : Tensor(shift)},
             {"k", chance(2) ? tensor({0, 1, 1}) : tensor(std::vector{1, 0, 0})},
             {"y", chance(4) ? Tensor(shift) : tensor({1, -1, 2}) * shift}};
    Data some;
    for (const std::string &name : all.keys())
      if (chance(3))
        some.set(name, all.given(name));
    return some;
  };
  Tensor keep = chance(2) ? tensor(std::vector{true, false, true}) : Tensor(!chance(4));
  Tensor weight = chance(2) ? tensor({0.5, 2, 3}) : Tensor(1.5);
  if constexpr (depth > 0) {
    switch (random() % 4) {
    case 0:
      return checkRandomHandlers<depth - 1>(condition(model, values()), random);
    case 1:
      return checkRandomHandlers<depth - 1>(
          replay(model, values(), {.params = chance(2) ? Data{{"floor", 2.0}} : Data()}), random);
    case 2:
      return checkRandomHandlers<depth - 1>(scale(model, weight), random);
    default:
      return checkRandomHandlers<depth - 1>(mask(model, keep), random);
    }
  } else {
    Model handled = replay(model, {{"k", tensor(std::vector{0, 1, 0})}});
    CompiledModel byPasses = compile(handled, {}, {.strict = false});
    EXPECT_TRUE(matchesEager(byPasses, handled));
    EXPECT_TRUE(matchesEager(compile(sealed(handled), {}, {.strict = false}), handled));
  }
}

TEST(HandlerPasses, AgreeWithHandlersInRandomStacks) {
  auto scope = with(ParamStore());
  for (uint64_t seed : seeds(24)) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937_64 random(seed);
    checkRandomHandlers<2>(mixture, random);
  }
}

TEST(HandlerPasses, AreWhatCompileUses) {
  std::vector<bool> sawAbstract;
  auto model = [&] {
    Tensor a = sample("a", Normal(0, 1));
    Tensor b = sample("b", Normal(a, 1));
    sample("c", Normal(b, 1));
    sawAbstract.push_back(a.isAbstract() && b.isAbstract());
  };
  auto handled = mask(scale(replay(condition(model, {{"b", 2}}), {{"a", 1}}), 2), true);
  CompiledModel compiled = compile(handled);
  EXPECT_EQ(sawAbstract, std::vector{true});
  EXPECT_TRUE(matchesEager(compiled, handled));
}

TEST(HandlerPasses, YieldToASecondTraceWhenTheModelNeedsTheValue) {
  auto branching = [] {
    if (sample("coin", Bernoulli(0.3)).item<bool>())
      sample("x", Normal(0, 1));
  };
  EXPECT_TRUE(compilesFaithfully(condition(branching, {{"coin", 1}})));
  EXPECT_TRUE(compilesFaithfully(replay(branching, {{"coin", 0}})));
  auto summing = [] { sample("x", Normal(sum(sample("y", Normal(0, 1))), 1)); };
  EXPECT_TRUE(compilesFaithfully(condition(summing, {{"y", tensor({1, 2})}})));
}

TEST(HandlerPasses, TakeATrace) {
  auto scope = with(ParamStore());
  Trace recorded = trace(seed(mixture, 1)).getTrace();
  EXPECT_TRUE(compilesFaithfully(replay(mixture, recorded)));
  EXPECT_TRUE(compilesFaithfully(condition(mixture, recorded)));
  Trace withObservation = trace(condition(mixture, {{"raw", 1}})).getTrace();
  EXPECT_FAILS(compile(replay(mixture, withObservation)), BadReplay, "'raw'");
}

TEST(HandlerPasses, RunByNameOnAProgram) {
  auto model = [] { sample("y", Normal(sample("a", Normal(sample("b", Gamma(2, 1)), 1)), 1)); };
  Data data{{"sales", 2.0}, {"a", 0.5}};
  for (const char *pipeline :
       {R"(--ppl-condition="sites=y=sales" --ppl-replay=sites=a --ppl-scale=by=0.5)",
        "ppl-condition{sites=y=sales},ppl-replay{sites=a},ppl-scale{by=0.5}"})
    EXPECT_TRUE(matchesEager(compile(lower(model).run(pipeline), data),
                             scale(replay(condition(model, {{"y", 2.0}}), {{"a", 0.5}}), 0.5)));
}

TEST(Strict, RefusesANameThatMatchesNoSite) {
  auto model = [] { sample("sigma", Exponential(1)); };
  auto misspelt = condition(model, {{"sigam", 1}});
  for (const Model &form : {Model(misspelt), sealed(misspelt)}) {
    EXPECT_FAILS(compile(form), UnknownSite, "'sigam'", "'sigma'", line(__LINE__ - 2));
    EXPECT_FAILS(lower(form), UnknownSite, "'sigam'");
    EXPECT_TRUE(compilesFaithfully(form, {}, {.strict = false}));
  }
}

TEST(Strict, RefusesAMaskOrScaleThatAddsElements) {
  auto model = [] {
    auto rows = with(plate("rows", 2));
    sample("x", Normal(0, 1));
  };
  Tensor column = tensor({{1}, {1}});
  for (const Model &widened : {Model(mask(model, column)), Model(scale(model, column))})
    for (const Model &form : {widened, sealed(widened)}) {
      EXPECT_FAILS(compile(form), ShapeMismatch, "'x'", "[2, 1]");
      EXPECT_TRUE(compilesFaithfully(form, {}, {.strict = false}));
    }
}

} // namespace
} // namespace ppl::test
