// Observations with NaN in them.

#include "JIT/Support.h"

namespace ppl::test {
namespace {

constexpr double gap = NAN;
const ObserveOptions skip{.missing = Missing::Skip};
const ObserveOptions impute{.missing = Missing::Impute};

Tensor score(const Model &model, const Data &data) {
  return trace([&] { model(data); }).getTrace().logProbSum();
}

TEST(Missing, IsRefusedByDefault) {
  EXPECT_FAILS(observe("y", Normal(0, 1), gap), BadObservation, "site 'y'");
}

TEST(Missing, SkipFollowsNewDataWithoutTracing) {
  int runs = 0;
  auto model = [&](const Data &data) {
    ++runs;
    Tensor mu = sample("mu", Normal(0, 1));
    auto rows = with(plate("rows", data["y"].size(0)));
    observe("y", Normal(mu, 1), data["y"], skip);
  };
  CompiledModel compiled = compile(model, {{"y", tensor({gap, 1.0, 2.0})}});
  Data other{{"y", tensor({3.0, gap, gap})}};
  Evaluation first = evaluate(compiled, {{"mu", 0.0}});
  Evaluation second = evaluate(compiled.bind(other), {{"mu", 0.0}});
  EXPECT_EQ(runs, 1);
  EXPECT_TRUE(near(first.logDensity, sum(Normal(0, 1).logProb(tensor({0, 1, 2})))));
  EXPECT_TRUE(near(second.logDensity, sum(Normal(0, 1).logProb(tensor({0, 3})))));
  EXPECT_TRUE(near(second.gradient["mu"], 3.0));
  EXPECT_TRUE(matchesEager(compiled.bind(other), model, other));
  EXPECT_FAILS(compiled.bind({{"y", tensor({gap, INFINITY, 1.0})}}), BadObservation, "site 'y'");
}

TEST(Missing, SkipFollowsCountsThatGainGaps) {
  auto model = [](const Data &data) {
    observe("k", Poisson(sample("rate", Gamma(2, 1))), data["k"], skip);
  };
  Data other{{"k", tensor({gap, 3.0})}};
  CompiledModel compiled = compile(model, {{"k", tensor(std::vector{1, 2})}});
  EXPECT_TRUE(matchesEager(compiled.bind(other), model, other));
}

TEST(Missing, SkipDropsWholeEventsAndCounts) {
  Data data{{"x", tensor({{gap, 5.0}, {1.0, 2.0}})}, {"k", tensor({2.0, gap})}};
  auto model = [](const Data &data) {
    Tensor rate = sample("rate", Gamma(2, 1));
    observe("x", Normal(rate * ones(2), 1).toEvent(), data["x"], skip);
    observe("k", Poisson(rate), data["k"], skip);
  };
  EXPECT_TRUE(near(score(replay(model, {{"rate", 1.0}}), data),
                   Gamma(2, 1).logProb(1.0) + sum(Normal(1, 1).logProb(tensor({1, 2}))) +
                       Poisson(1).logProb(2)));
  EXPECT_TRUE(compilesFaithfully(model, data));
}

void positives(const Data &data) {
  Tensor mu = sample("mu", Normal(0, 1));
  auto rows = with(plate("rows", data["x"].size(0)));
  Tensor x = observe("x", LogNormal(mu + arange(data["x"].size(0)), 0.1), data["x"], impute);
  observe("y", Normal(x, 1), 1.0);
}

TEST(Missing, ImputeDrawsEachGapFromItsOwnElement) {
  Data data{{"x", tensor({1.5, gap, 2.5, gap})}};
  Trace t = trace(seed(replay(positives, {{"mu", 0.0}}), 1)).getTrace(data);
  Tensor drawn = t["x_unobserved"].value;
  EXPECT_TRUE(near(log(drawn), tensor({1, 3}), 0.2));
  Tensor x = stack({1.5, drawn[0], 2.5, drawn[1]});
  EXPECT_TRUE(near(t["x"].value, x));
  EXPECT_TRUE(near(t.logProbSum(), Normal(0, 1).logProb(0.0) +
                                       sum(LogNormal(arange(4), 0.1).logProb(x)) +
                                       sum(Normal(x, 1).logProb(1.0))));
}

TEST(Missing, ImputeHasACoordinateForEachGap) {
  Data data{{"x", tensor({1.5, gap, 2.5, gap})}};
  CompiledModel compiled = compile(positives, data);
  EXPECT_EQ(compiled.layout()["x_unobserved"].size, 2);
  EXPECT_TRUE(matchesEager(compiled, positives, data));
  EXPECT_TRUE(near(compiled.constrain(std::vector<double>(3))["x_unobserved"], ones(2)));

  for (const auto &[x, gaps] :
       {std::pair(tensor({0.5, gap, 4.0, gap}), 2), std::pair(tensor({gap, 1.0, 2.0, 3.0}), 1),
        std::pair(tensor({1.0, 1.0, 2.0, 3.0}), 0)}) {
    CompiledModel next = compiled.bind({{"x", x}});
    EXPECT_EQ(next.dimension(), 1 + gaps);
    EXPECT_TRUE(matchesEager(next, positives, {{"x", x}}));
  }
  Data bad{{"x", tensor({-1.0, gap, 2.5, gap})}};
  EXPECT_FAILS(compile(positives, bad), BadObservation, "site 'x'", "-1");
  EXPECT_FAILS(compiled.bind(bad), BadObservation, "site 'x'", "-1");
}

TEST(Missing, ImputeTakesWholeEventsAndLeavesMaskedGapsOut) {
  auto model = [](const Data &data) {
    auto rows = with(plate("rows", 3), mask(data["keep"]), scale(tensor({1, 2, 3})));
    observe("p", Dirichlet(tensor({1, 2, 3})), data["p"], impute);
  };
  Data data{{"p", tensor({{0.2, 0.3, 0.5}, {0.1, gap, gap}, {gap, gap, gap}})},
            {"keep", tensor({1, 1, 0})}};
  CompiledModel compiled = compile(model, data);
  EXPECT_EQ(compiled.dimension(), 2);
  EXPECT_TRUE(matchesEager(compiled, model, data));
  EXPECT_TRUE(near(sum(trace(model).getTrace(data)["p"].value[1]), 1.0));
}

TEST(Missing, ImputeWorksBesideAnEnumeratedSite) {
  auto model = [](const Data &data) {
    Tensor mu = sample("mu", Normal(zeros(2), 1).toEvent());
    auto rows = with(plate("rows", 3));
    Tensor z = sample("z", Bernoulli(0.3), summed);
    observe("y", Normal(mu[z], 1), data["y"], impute);
  };
  EXPECT_TRUE(compilesFaithfully(model, {{"y", tensor({0.5, gap, -1.0})}}));
}

TEST(Missing, ADiscreteGapIsSummedOut) {
  auto model = [](const Data &data) {
    Tensor p = sample("p", Beta(1, 1));
    auto rows = with(plate("rows", 2));
    Tensor x =
        observe("x", Bernoulli(p), data["x"], {.infer = summed.infer, .missing = Missing::Impute});
    observe("y", Normal(x, 1), 0.25);
  };
  Data data{{"x", tensor({1.0, gap})}};
  Tensor zero = 0.7 * exp(Normal(0, 1).logProb(0.25)), one = 0.3 * exp(Normal(1, 1).logProb(0.25));
  Tensor expected = log(one) + log(zero + one);
  CompiledModel compiled = compile(model, data, {.unconstrained = false});
  EXPECT_EQ(compiled.dimension(), 1);
  EXPECT_TRUE(near(evaluate(compiled, {{"p", 0.3}}).logDensity, expected));
  EXPECT_TRUE(near(compiled.marginals(std::vector{0.3})["x_unobserved"][1][1], one / (zero + one)));
  EXPECT_TRUE(near(logMarginal(trace(enumerate(replay(model, {{"p", 0.3}}), -2)).getTrace(data)),
                   expected));
  EXPECT_TRUE(near(evaluate(compiled.bind({{"x", tensor({0.0, 0.0})}}), {{"p", 0.3}}).logDensity,
                   2 * log(zero)));
}

TEST(Missing, InAScanOrWithBoundsByElementEachEventHasALatent) {
  Data data{{"y", tensor({0.5, gap, 0.25})}};
  auto walk = [](const Data &data) {
    scan(3, 0.0, [&](const Tensor &x, const Tensor &t) {
      return observe("y", Normal(x, 1), data["y"][t], impute);
    });
  };
  CompiledModel compiled = compile(walk, data);
  Tensor latents = tensor({0.1, 0.2, 0.3});
  Tensor steps = tensor({0.5, 0.25 - 0.2, 0.1, 0.2 - 0.5, 0.3 - 0.2});
  EXPECT_TRUE(near(evaluate(compiled, {{"y_unobserved", latents}}).logDensity,
                   sum(Normal(0, 1).logProb(steps))));
  EXPECT_TRUE(matchesEager(compiled, walk, data));

  auto bounded = [](const Data &data) {
    observe("y", Uniform(0, tensor({1, 2, 3})), data["y"], impute);
  };
  EXPECT_EQ(compile(bounded, data).dimension(), 3);
  EXPECT_TRUE(compilesFaithfully(bounded, data));
}

} // namespace
} // namespace ppl::test
