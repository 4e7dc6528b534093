// What compile() makes of a model, and what it refuses.

#include "JIT/Support.h"

namespace ppl::test {
namespace {

void schools(const Data &data) {
  Tensor mu = sample("mu", Normal(0, 5));
  Tensor tau = sample("tau", HalfCauchy(5));
  auto scope = with(plate("school", data["sigma"].size(0)));
  Tensor theta = deterministic("theta", mu + tau * sample("z", Normal(0, 1)));
  observe("y", Normal(theta, data["sigma"]), data["y"]);
}

Data schoolsData() { return {{"sigma", tensor({15, 10, 16})}, {"y", tensor({28, 8, -3})}}; }

TEST(Compile, MatchesTheEagerTraceAtEveryWidth) {
  for (int width : {0, 1, 2, 4, 8})
    EXPECT_TRUE(compilesFaithfully(schools, schoolsData(), {.vectorWidth = width})) << width;
  EXPECT_FAILS(compile(schools, schoolsData(), {.vectorWidth = 3}), BadUsage, "3");
}

TEST(Compile, LaysSitesOutInOrder) {
  CompiledModel compiled = compile(schools, schoolsData());
  EXPECT_EQ(compiled.dimension(), 5);
  EXPECT_EQ(compiled.layout()["tau"].offset, 1);
  EXPECT_EQ(compiled.layout()["z"].offset, 2);
  EXPECT_EQ(compiled.layout()["z"].shape, Shape{3});
  EXPECT_FAILS(compiled.layout()["taus"], UnknownSite, "'tau'", line(__LINE__));

  Data values = compiled.constrain(std::vector<double>{1, std::log(2), 1, 2, 3});
  EXPECT_EQ(values.keys(), (std::vector<std::string>{"mu", "tau", "z", "theta"}));
  EXPECT_TRUE(near(values["theta"], tensor({3, 5, 7})));
}

TEST(Compile, ChecksPoints) {
  CompiledModel compiled = compile(schools, schoolsData());
  std::vector<double> q(5), shorter(4);
  EXPECT_FAILS(compiled.logDensity(shorter, q), ShapeMismatch, "point has 4");
  EXPECT_FAILS(compiled.logDensity(q, shorter), ShapeMismatch, "gradient has 4");
  EXPECT_FAILS(compiled.logDensity(q, q), BadUsage, "overlap");
  EXPECT_FAILS(compiled.constrain(shorter), ShapeMismatch, "4");
  Data values = compiled.constrain(q);
  EXPECT_FAILS(compiled.unconstrain(Data(values).set("tau", -1)), BadObservation, "'tau'", "-1");
  EXPECT_FAILS(compiled.unconstrain(Data(values).set("tau", 0)), BadObservation, "boundary");
  EXPECT_FAILS(compiled.unconstrain(Data(values).set("z", 0)), ShapeMismatch, "'z'", "[3]");
  EXPECT_FAILS(compiled.unconstrain({{"mu", 0}}), MissingKey, "'tau'");
}

TEST(Compile, RoundTripsEverySupport) {
  auto model = [] {
    Tensor a = sample("a", Uniform(0, 1));
    Tensor b = sample("b", Uniform(0, 1 - a));
    int count = 0;
    for (const Constraint &support :
         {real, positive, nonnegative, unitInterval, interval(b, a + tensor({2, 3})),
          greaterThan(b), greaterThanEq(-1), lessThan(a * b), lessThanEq(2)})
      sample("number" + std::to_string(count++), ImproperUniform(support, {2}));
    for (const Constraint &support : {realVector, simplex, ordered, positiveOrdered})
      sample(support.name(), ImproperUniform(support, {2}, {3}));
    for (const Constraint &support : {lowerCholesky, corrCholesky, positiveDefinite})
      sample(support.name(), ImproperUniform(support, {2}, {3, 3}));
  };
  CompiledModel compiled = compile(model);
  EXPECT_TRUE(matchesEager(compiled, model));
  EXPECT_EQ(compiled.layout()["simplex"].shape, (Shape{2, 2}));
  std::vector<double> q = somePoint(compiled);
  Data values = compiled.constrain(q);
  EXPECT_TRUE(near(tensor(compiled.unconstrain(values)), tensor(q)));
  EXPECT_FAILS(compiled.unconstrain(values.set("a", 0.9).set("b", 0.2)), BadObservation, "'b'");
}

TEST(Compile, LeavesOutTheJacobianOrTheBijection) {
  auto model = [] { sample("x", Exponential(2)); };
  double atThree = std::log(2) - 6;
  Data point{{"x", std::log(3)}};
  EXPECT_DOUBLE_EQ(evaluate(compile(model), point).logDensity, atThree + std::log(3));
  EXPECT_DOUBLE_EQ(evaluate(compile(model, {}, {.jacobian = false}), point).logDensity, atThree);

  CompiledModel plain = compile(model, {}, {.unconstrained = false});
  EXPECT_DOUBLE_EQ(evaluate(plain, {{"x", 3}}).logDensity, atThree);
  EXPECT_EQ(evaluate(plain, {{"x", -5}}).logDensity, -INFINITY);
  EXPECT_EQ(plain.unconstrain({{"x", 3}}), std::vector{3.0});
}

TEST(Compile, TakesParamsAsConstantsOrCoordinates) {
  ParamStore store;
  auto scope = with(store);
  auto model = [](const Data &data) {
    Tensor rate = param("rate", 2, {.constraint = positive});
    observe("y", Exponential(rate), data["y"]);
    observe("again", Exponential(param("rate")), 1);
  };
  CompiledModel fixed = compile(model, {{"y", 3.0}});
  CompiledModel free = compile(model, {{"y", 3.0}}, {.freeParams = true});
  EXPECT_TRUE(store.contains("rate"));
  store.set("rate", 5);
  EXPECT_DOUBLE_EQ(evaluate(fixed).logDensity, 2 * std::log(2) - 8);
  EXPECT_DOUBLE_EQ(evaluate(fixed.bind({{"y", tensor({3})}})).logDensity, 2 * std::log(2) - 8);
  Evaluation at = evaluate(free, {{"rate", std::log(3)}});
  EXPECT_NEAR(at.logDensity, 2 * std::log(3) - 12, 1e-12);
  EXPECT_TRUE(near(at.gradient["rate"], 2.0 - 12));
}

TEST(Compile, SubsamplesAParam) {
  auto scope = with(ParamStore());
  auto model = [](const Data &data) {
    auto rows = with(plate("rows", 3, {.subsample = data["batch"]}));
    observe("y", Normal(param("locs", tensor({1, 2, 3}), {.eventDim = 0}), 1), 0);
  };
  Data data{{"batch", tensor(std::vector{2})}};
  EXPECT_TRUE(compilesFaithfully(model, data));
  Evaluation at = evaluate(compile(model, data, {.freeParams = true}), {{"locs", ones(3)}});
  EXPECT_TRUE(near(at.gradient["locs"], tensor({0, 0, -3})));
}

TEST(Compile, LetsAParamStartAtRandom) {
  auto scope = with(ParamStore());
  EXPECT_TRUE(compilesFaithfully([] {
    Tensor loc = param("loc", [] { return Normal(0, 1).sample({3}); });
    sample("x", Normal(loc, 1).toEvent());
  }));
}

TEST(Compile, TakesModelsWithNothingToInfer) {
  CompiledModel empty = compile([] {});
  EXPECT_EQ(empty.dimension(), 0);
  EXPECT_EQ(evaluate(empty).logDensity, 0);
  EXPECT_TRUE(empty.constrain({}).empty());
  EXPECT_TRUE(compilesFaithfully([] { observe("y", Poisson(2), 3); }));
  EXPECT_TRUE(compilesFaithfully([] { sample("unused", flat({3})); }));
  EXPECT_TRUE(compilesFaithfully([] { sample("none", Normal(zeros(0), 1).toEvent()); }));
}

TEST(Compile, GivesADeltaNoCoordinates) {
  auto model = [] {
    Tensor x = sample("x", Normal(0, 1));
    observe("y", Normal(sample("twice", Delta(2 * x, {.logDensity = x})), 1), 0.5);
  };
  EXPECT_EQ(compile(model).dimension(), 1);
  EXPECT_TRUE(compilesFaithfully(model));
}

TEST(Compile, TakesSequentialNestedAndSubsampledPlates) {
  EXPECT_TRUE(compilesFaithfully(
      [](const Data &data) {
        Plate rows = plate("rows", 3, {.dim = -2, .subsample = tensor(std::vector{2, 0})});
        for (int64_t i : plate("groups", 2)) {
          Tensor mu = sample("mu" + std::to_string(i), Normal(0, 1));
          auto inRows = with(rows);
          auto inColumns = with(plate("columns" + std::to_string(i), 2));
          observe("y" + std::to_string(i), Normal(mu, 1), subsample(data["y"], 0));
        }
      },
      {{"y", tensor({{1, 2}, {3, 4}, {5, 7}})}}));
}

TEST(Compile, IgnoresTheCallersHandlers) {
  double expected = compile(schools, schoolsData()).logDensity(std::vector<double>(5));
  auto scaled = with(scale(3));
  auto conditioned = with(condition({{"mu", 1}, {"elsewhere", 2}}));
  auto inPlate = with(plate("school", 7));
  EXPECT_EQ(compile(schools, schoolsData()).logDensity(std::vector<double>(5)), expected);
  EXPECT_EQ(sample("mu", Normal(0, 1)).toVector().front(), 1);
}

/// Doubles the weight of observations, and moves each latent's prior to its own place.
struct Tweak : Messenger {
  void processSample(Message &message) override {
    if (message.isObserved)
      message.scaleBy(2.0);
    else if (message.name == "mu")
      message.fn = Laplace(1, 2);
  }
  void postprocessSample(Message &message) override {
    if (message.name == "tau")
      factor("penalty", -square(message.value));
  }
};

TEST(Compile, RunsAUsersMessenger) {
  auto model = [](const Data &data) {
    auto scope = with(Tweak());
    schools(data);
  };
  EXPECT_TRUE(compilesFaithfully(model, schoolsData()));
  EXPECT_TRUE(compilesFaithfully(condition(model, {{"tau", 2}}), schoolsData()));
}

TEST(Compile, RefusesABranchOnALatent) {
  auto model = [] { return sample("z", Normal(0, 1)).item() > 0; };
  EXPECT_FAILS(compile(model), LatentBranch, line(__LINE__ - 1), "where");
  EXPECT_FAILS(compile(scale(model, 2)), LatentBranch, line(__LINE__ - 2));
  auto sized = [] { return zeros(Size(floor(sample("n", Exponential(1))))); };
  EXPECT_FAILS(compile(sized), LatentBranch, line(__LINE__ - 1));
}

struct Hide : Messenger {
  void process(Message &message) override { message.stop = true; }
};

TEST(Compile, RefusesUnrecordedDraws) {
  auto bare = [] { sample("x", Normal(Normal(0, 1).sample(), 1)); };
  EXPECT_FAILS(compile(bare), UnrecordedDraw, "sample(name");
  auto hidden = [] {
    auto scope = with(Hide());
    sample("hidden", Normal(0, 1));
  };
  EXPECT_FAILS(compile(hidden), UnrecordedDraw, "'hidden'", line(__LINE__ - 2));
  auto untraced = [] {
    Infer infer{.doNotTrace = true, .isAuxiliary = true};
    sample("x", Normal(sample("noise", Normal(0, 1), {.infer = infer}), 1));
  };
  EXPECT_FAILS(compile(untraced), UnrecordedDraw, "'noise'", line(__LINE__ - 2));
}

TEST(Compile, RefusesDiscreteLatentsAndRandomSubsamples) {
  auto coin = [] { sample("coin", Bernoulli(0.5)); };
  EXPECT_FAILS(compile(coin), DiscreteLatent, "'coin'", line(__LINE__ - 1));
  auto batch = [](const Data &data) {
    auto scope = with(plate("rows", 4, {.subsampleSize = data["batch"]}));
    observe("y", Normal(0, 1), subsample(tensor({1, 2, 3, 4}), 0));
  };
  EXPECT_FAILS(compile(batch, {{"batch", 2}}), DiscreteLatent, "'rows'", "subsample");
  EXPECT_TRUE(compilesFaithfully(batch, {{"batch", 4}}));
  EXPECT_FAILS(compile(batch, {{"batch", 4}}).bind({{"batch", 2}}), DiscreteLatent, "'rows'");
  EXPECT_TRUE(
      compilesFaithfully(replay(batch, {{"rows", tensor(std::vector{3, 1})}}), {{"batch", 2}}));
}

TEST(Compile, NamesTheSiteOfBadInput) {
  auto improper = [] { sample("p", Beta(0, 1)); };
  EXPECT_FAILS(compile(improper), BadParameter, "'p'", "concentration1", line(__LINE__ - 1));
  auto counts = [] { observe("y", Poisson(sample("r", Exponential(1))), tensor({1, 2.5})); };
  EXPECT_FAILS(compile(counts), BadObservation, "'y'", "2.5", line(__LINE__ - 1));
  auto misfit = [] {
    auto scope = with(plate("rows", 3));
    observe("y", Normal(zeros(4), 1), zeros(4));
  };
  EXPECT_FAILS(compile(misfit), ShapeMismatch, "'y'", "rows", line(__LINE__ - 2));
  auto twice = [] {
    for (int i = 0; i < 2; ++i)
      sample("x", Normal(0, 1));
  };
  EXPECT_FAILS(compile(twice), DuplicateSite, "'x'");
  EXPECT_FAILS(compile(schools, {{"sigmas", 1}}), MissingKey, "'sigma'", "'sigmas'");
}

TEST(Compile, LetsTheModelsOwnExceptionThrough) {
  auto model = [] {
    auto scope = with(plate("rows", 3));
    throw std::runtime_error("mine");
  };
  EXPECT_THROW(compile(scale(model, 2)), std::runtime_error);
  EXPECT_FALSE(amIWrapped());
  EXPECT_TRUE(compilesFaithfully(schools, schoolsData()));
}

TEST(Compile, RefusesATensorFromAnotherCompilation) {
  Tensor leaked;
  compile([&] { leaked = sample("x", Normal(0, 1)); });
  EXPECT_FAILS(compile([&] { sample("y", Normal(leaked, 1)); }), BadUsage, "another compilation");
}

TEST(Compile, GivesNoDensityWhereAParameterOrAnIndexIsInvalid) {
  CompiledModel compiled = compile([] {
    Tensor x = sample("x", flat({2}));
    observe("y", Normal(tensor({1, 2, 3})[floor(x[1])], x[0]), 0);
  });
  EXPECT_TRUE(std::isfinite(compiled.logDensity(std::vector{1.0, 2.5})));
  for (const std::vector<double> &q : {std::vector{-1.0, 2.5}, {1, 3.5}, {1, -1e300}, {1, NAN}})
    EXPECT_EQ(compiled.logDensity(q), -INFINITY) << q[0] << " " << q[1];
}

TEST(Compile, KeepsMaskedNanOutOfTheGradient) {
  auto model = [](const Data &data) {
    Tensor beta = sample("beta", flat({2}));
    Tensor sigma = sample("sigma", ImproperUniform(positive));
    auto rows = with(plate("rows", 2));
    auto seen = with(mask(data["seen"]));
    observe("y", Normal(matmul(data["X"], beta), sigma * data["w"]), data["y"]);
  };
  Data data{{"X", tensor({{NAN, 1}, {1, 2}})},
            {"seen", tensor(std::vector{false, true})},
            {"w", tensor({-1, 1})},
            {"y", tensor({NAN, 2})}};
  for (int width : {1, 4, 8}) {
    Evaluation at = evaluate(compile(model, data, {.jacobian = false, .vectorWidth = width}),
                             {{"beta", zeros(2)}, {"sigma", 0}});
    EXPECT_NEAR(at.logDensity, -2.9189385332, 1e-10);
    EXPECT_TRUE(near(at.gradient["beta"], tensor({2, 4})));
    EXPECT_TRUE(near(at.gradient["sigma"], 3.0));
  }
}

} // namespace
} // namespace ppl::test
