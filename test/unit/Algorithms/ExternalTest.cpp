// Functions in plain C++, in models.

#include "JIT/Support.h"

#include <unistd.h>

#include <atomic>
#include <thread>

namespace ppl::test {
namespace {

using In = std::span<const double>;
using Out = std::span<double>;

constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();

/// Not a std::exception, so that nothing but `catch (...)` knows it.
struct OutOfDomain {
  double at;
};

/// The root of Kepler's equation, E - e sin E = M.
double solveKepler(double mean, double eccentricity) {
  if (std::isnan(mean) || std::isnan(eccentricity))
    throw OutOfDomain{mean};
  double anomaly = mean;
  for (int i = 0; i < 80; ++i)
    anomaly = mean + eccentricity * std::sin(anomaly);
  return anomaly;
}

ExternalFunction kepler() {
  return externalFunction("kepler", solveKepler, [](double mean, double eccentricity) {
    const double anomaly = solveKepler(mean, eccentricity);
    const double slope = 1 / (1 - eccentricity * std::cos(anomaly));
    return std::array{slope, slope * std::sin(anomaly)};
  });
}

/// sin(rate x), which throws above a limit.
ExternalFunction wave(double rate = 1, double limit = HUGE_VAL) {
  return externalFunction(
      "wave", [=](double x) { return x <= limit ? std::sin(rate * x) : throw OutOfDomain{x}; },
      [=](double x) { return x <= limit ? rate * std::cos(rate * x) : throw OutOfDomain{x}; });
}

/// (x₀ x₁, x₁ + x₂²)
ExternalFunction mixer() {
  return externalFunction(
      "mixer", 3, 2,
      [](In x, Out y) {
        y[0] = x[0] * x[1];
        y[1] = x[1] + x[2] * x[2];
      },
      [](In x, Out slopes) {
        slopes[0] = x[1];
        slopes[1] = x[0];
        slopes[4] = 1;
        slopes[5] = 2 * x[2];
      });
}

Tensor mix(const Tensor &x) {
  const Tensor a = select(x, -1, 0), b = select(x, -1, 1), c = select(x, -1, 2);
  return stack({a * b, b + c * c}, -1);
}

using Sine = std::function<Tensor(const Tensor &)>;

/// Whether a model is the same with an external sine as with the primitive, eagerly and compiled.
testing::AssertionResult agreesWithSin(const std::function<void(const Sine &, const Data &)> &model,
                                       const Data &data, const CompileOptions &options = {}) {
  const Model plain = [&](const Data &in) { model([](const Tensor &x) { return sin(x); }, in); };
  const Model external = [&](const Data &in) { model(wave(), in); };
  const CompiledModel compiled = compile(external, data, options);
  const testing::AssertionResult same = matchesEager(compiled, plain, data);
  return same ? matchesEager(compiled, external, data) : same;
}

Data rows(int count) {
  const Tensor i = arange(count);
  return {{"g", cast(floor(abs(cos(i + 1)) * 3), DType::Int)}, {"x", sin(3 * i)}, {"y", cos(i)}};
}

/// A curve through the rows, from a function that the model makes anew in each run.
Model curve(double rate = 1, double limit = HUGE_VAL) {
  return [=](const Data &data) {
    const Tensor a = sample("a", Normal(0, 1));
    auto scope = with(plate("rows", data["x"].size(0)));
    observe("y", Normal(wave(rate, limit)(a * data["x"]), 1), data["y"]);
  };
}

TEST(External, BroadcastsAndHasBothFirstDerivatives) {
  const Tensor mean = variable(tensor({{0.5}, {2}})), e = variable(tensor({0, 0.1, 0.5}));
  const Tensor anomaly = kepler()(mean, e), slope = 1 / (1 - e * cos(anomaly));
  EXPECT_TRUE(near(anomaly - e * sin(anomaly), expand(mean, {2, 3})));
  const std::vector<Tensor> slopes = grad(sum(anomaly), {mean, e});
  EXPECT_TRUE(near(slopes[0], sum(slope, 1, {.keepDims = true})));
  EXPECT_TRUE(near(slopes[1], sum(slope * sin(anomaly), 0)));
  EXPECT_TRUE(near(jvp(anomaly, {mean, e}, {2, 3}), slope * (2 + 3 * sin(anomaly))));
  EXPECT_TRUE(near(kepler()(2, false), 2.0));
  EXPECT_EQ(kepler()(zeros({0, 2}), 0.5).shape(), Shape({0, 2}));
}

TEST(External, TakesVectorsAlongTheLastAxis) {
  const ExternalFunction length = externalFunction(
      "length", 2, [](In x) { return std::hypot(x[0], x[1]); },
      [](In x, Out slopes) {
        for (size_t i = 0; i < 2; ++i)
          slopes[i] = x[i] / std::hypot(x[0], x[1]);
      });
  const Tensor x = variable(reshape(sin(arange(24)), {2, 4, 3}));
  const Tensor actual = length(mixer()(x)), expected = sqrt(sum(square(mix(x)), -1));
  EXPECT_TRUE(near(actual, expected));
  EXPECT_TRUE(near(grad(sum(exp(actual)), {x})[0], grad(sum(exp(expected)), {x})[0]));
  EXPECT_TRUE(near(jvp(actual, {x}, {cos(x)}), jvp(expected, {x}, {cos(x)})));

  auto model = [&] { factor("f", length(mixer()(sample("x", flat({70, 3}))))); };
  EXPECT_TRUE(compilesFaithfully(model));
}

TEST(External, BadCallsNameTheFunction) {
  EXPECT_FAILS(kepler()(1.0), ShapeMismatch, "'kepler' takes 2 arguments", line(__LINE__));
  EXPECT_FAILS(kepler()(ones(2), ones(3)), ShapeMismatch, "'kepler'", "[2]", "[3]");
  EXPECT_FAILS(mixer()(ones(3), ones(3)), ShapeMismatch, "'mixer' takes 1 argument");
  EXPECT_FAILS(mixer()(ones({3, 2})), ShapeMismatch, "'mixer'", "3 elements", "[3, 2]");
  EXPECT_FAILS(mixer()(1.0), ShapeMismatch, "'mixer'", "3 elements");
  auto nothing = [](In, Out) {};
  EXPECT_FAILS(externalFunction("f", 2, 0, nothing, nothing), BadUsage, "'f'", "one output");
  EXPECT_FAILS(externalFunction("f", 2, nullptr, nothing), BadUsage, "'f'", "its derivative");

  auto model = [](const Data &data) { factor("f", mixer()(data["x"])); };
  EXPECT_FAILS(compile(model, {{"x", ones(3)}}).bind({{"x", ones(2)}}), ShapeMismatch, "'mixer'");
}

TEST(External, RefusesASecondDerivativeAndLaplaceTakesDifferences) {
  const Tensor x = variable(0.5), slope = grad(wave()(x), {x})[0];
  EXPECT_FAILS(grad(slope, {x}), Unsupported, "'wave' has no second derivative");
  EXPECT_FAILS(jvp(slope, {x}, {1}), Unsupported, "'wave' has no second derivative");

  // The mode is at π/2, where the curvature is 100.
  const CompiledModel compiled = compile([] { factor("f", 100 * wave()(sample("x", flat()))); });
  const Optimum mode = optimize(compiled, {.init = {.values = {{"x", 1.0}}}});
  EXPECT_TRUE(near(stddev(laplace(compiled, mode, {.draws = 4000}).draws["x"]), 0.1, 0.005));
}

TEST(External, GivesTheRightPosteriorInAPlate) {
  const Data data{{"e", tensor({0.1, 0.4, 0.6})}, {"y", tensor({0.3, -1.2, 2.5})}};
  auto model = [](const Data &in) {
    auto orbits = with(plate("orbits", in["y"].size(0)));
    observe("y", Normal(kepler()(sample("mean", Normal(0, 1)), in["e"]), 0.5), in["y"]);
  };
  const Draws draws = nuts(compile(model, data), {.draws = 2500, .seed = 1});

  // By quadrature over the anomaly, of which the mean is a plain function.
  const Tensor anomaly = unsqueeze(arange(-4000, 4001) / 500.0, -1);
  const Tensor grid = anomaly - data["e"] * sin(anomaly);
  const Tensor weights = softmax(Normal(0, 1).logProb(grid) + log1p(-data["e"] * cos(anomaly)) +
                                     Normal(anomaly, 0.5).logProb(data["y"]),
                                 0);
  const Tensor centre = sum(weights * grid, 0),
               spread = sqrt(sum(weights * square(grid - centre), 0));
  const Tensor pooled = draws.pooled("mean");
  EXPECT_TRUE(all(abs(mean(pooled, 0) - centre) < 4 * mcseMean(draws["mean"])).item<bool>());
  EXPECT_TRUE(all(abs(stddev(pooled, 0) - spread) < 4 * mcseSd(draws["mean"])).item<bool>());
  EXPECT_LT(max(mcseMean(draws["mean"])).item(), 0.01);
}

TEST(External, CompilesOnLatentsOnDataAndOnConstants) {
  auto model = [](const Sine &sine, const Data &data) {
    const Tensor a = sample("a", Normal(sine(0.3), 1).expand({3}).toEvent());
    auto scope = with(plate("rows", data["x"].size(0)));
    const Tensor line = sine(a[0]) * sine(data["x"]) + sine(a[data["g"]] * data["x"]);
    observe("y", Normal(line + sine(a)[data["g"]], 1), data["y"]);
  };
  for (int count : {1, 7, 1000})
    EXPECT_TRUE(agreesWithSin(model, rows(count))) << count;
  EXPECT_TRUE(agreesWithSin(model, rows(7), {.fuse = false, .vectorWidth = 1}));
  EXPECT_TRUE(matchesEager(compile(curve(), rows(100)).bind(rows(130)), curve(), rows(130)));
}

TEST(External, WorksInLoops) {
  auto model = [](const Sine &sine, const Data &data) {
    const Tensor a = sample("a", Normal(0, 1).expand({2}).toEvent());
    scan(data["y"].size(0), a, [&](const Tensor &state, const Tensor &t) {
      observe("y", Normal(sine(sum(state)), 1), data["y"][t]);
      return sine(state * a + data["x"][t]);
    });
    const Tensor root = whileLoop(
        200, a, [&](const Tensor &x) { return abs(a + 0.5 * sine(x) - x) > 1e-9; },
        [&](const Tensor &x) { return a + 0.5 * sine(x); });
    factor("root", root);
  };
  EXPECT_TRUE(agreesWithSin(model, rows(20)));

  // Steps that differ only in their function are not alike.
  auto written = [](const Data &data) {
    const ExternalFunction slow = wave(1), fast = wave(2);
    Tensor state = sample("a", Normal(0, 1));
    for (int t = 0; t < 40; ++t) {
      state = (t == 20 || t == 27 ? fast : slow)(state + data["x"][t]);
      observe("y" + std::to_string(t), Normal(state, 1), data["y"][t]);
    }
  };
  EXPECT_TRUE(compilesFaithfully(written, rows(40)));
}

TEST(External, WorksUnderEnumeration) {
  auto model = [](const Sine &sine, const Data &data) {
    const Tensor a = sample("a", Normal(0, 1));
    auto scope = with(plate("rows", data["y"].size(0)));
    const Tensor z = sample("z", Categorical(ones(3)), summed);
    observe("y", Normal(sine(a * z + data["x"]), 1), data["y"]);
  };
  EXPECT_TRUE(agreesWithSin(model, rows(4)));
  const CompiledModel compiled = compile([&](const Data &in) { model(wave(), in); }, rows(4));
  const Tensor means = sin(0.7 * arange(3) + unsqueeze(rows(4)["x"], -1));
  EXPECT_TRUE(near(compiled.marginals(std::vector{0.7})["z"],
                   softmax(Normal(means, 1).logProb(unsqueeze(rows(4)["y"], -1)), -1)));
}

TEST(External, SeesNoRowThatTheDataLacks) {
  // The rewrites of the data pad rows, and this function takes none but the data's own.
  auto checked = [](double x) { return x >= 1 ? x : throw OutOfDomain{x}; };
  const ExternalFunction times = externalFunction(
      "times", [=](double a, double x) { return a * checked(x); },
      [=](double a, double x) { return std::array{checked(x), a}; });
  auto model = [&](const Data &data) {
    const Tensor a = sample("a", Normal(0, 1).expand({3}).toEvent());
    auto scope = with(plate("rows", data["x"].size(0)));
    observe("y", Cauchy(times(a[data["g"]], data["x"]), 1), data["y"]);
  };
  Data data = rows(5001);
  data.set("x", constant(data["x"] + 2));
  EXPECT_TRUE(compilesFaithfully(model, data));
}

TEST(External, IsNotCalledWithTheNanOfAMaskedRow) {
  auto model = [](const Data &data) {
    const Tensor a = sample("a", Normal(0, 1)), e = sample("e", Uniform(0, 0.5));
    auto scope = with(plate("rows", data["x"].size(0)), mask(!isNan(data["x"])));
    observe("y", Normal(kepler()(a * data["x"], e), 1), data["y"]);
  };
  for (int count : {5, 500}) {
    const Data whole = rows(count);
    const Data gaps{{"x", constant(where(arange(count) < 2, notANumber, whole["x"]))},
                    {"y", whole["y"]}};
    const Data rest{{"x", constant(slice(whole["x"], 0, 2, count))},
                    {"y", constant(slice(whole["y"], 0, 2, count))}};
    EXPECT_TRUE(compilesFaithfully(model, gaps));
    EXPECT_TRUE(matchesEager(compile(model, gaps), model, rest));
  }
}

TEST(External, FunctionsOfOneNameAreNeverConfused) {
  auto both = [] {
    const Tensor x = sample("x", flat());
    factor("f", wave(1)(x) + 10 * wave(2)(x));
  };
  EXPECT_TRUE(near(compile(both).logDensity(std::vector{0.3}), std::sin(0.3) + 10 * std::sin(0.6)));

  // The machine code is the same for all, in this process and from the disk.
  namespace fs = std::filesystem;
  const fs::path root = testing::TempDir() + "pplc-external-" + std::to_string(getpid());
  const CompiledModel first = compile(curve(1), rows(9), {.cacheFolder = root / "a"});
  const CompiledModel second = compile(curve(2), rows(9), {.cacheFolder = root / "a"});
  fs::copy(root / "a", root / "b");
  const CompiledModel third = compile(curve(3), rows(9), {.cacheFolder = root / "b"});
  fs::remove_all(root);
  EXPECT_EQ(second.report().code, CodeOrigin::Shared);
  EXPECT_EQ(third.report().code, CodeOrigin::Loaded);
  EXPECT_TRUE(matchesEager(first, curve(1), rows(9)));
  EXPECT_TRUE(matchesEager(second, curve(2), rows(9)));
  EXPECT_TRUE(matchesEager(third, curve(3), rows(9)));
}

TEST(External, LivesAsLongAsWhatUsesItAndNoLonger) {
  std::weak_ptr<const double> state;
  auto scaled = [&](const Tensor &x) {
    const auto rate = std::make_shared<const double>(3);
    state = rate;
    return externalFunction(
        "scaled", [rate](double one) { return *rate * one; }, [rate](double) { return *rate; })(x);
  };
  auto model = [&](const Data &data) { factor("f", scaled(sample("x", flat()) * data["x"])); };
  {
    const CompiledModel compiled =
        compile(lower(model, {{"x", ones(2)}}), {{"x", ones(2)}}).bind({{"x", ones(5)}});
    EXPECT_EQ(compiled.logDensity(std::vector{2.0}), 30);
    EXPECT_FALSE(state.expired());
  }
  EXPECT_TRUE(state.expired());
  {
    const Data inputs{{"x", 2.0}};
    const CompiledFunction function =
        compileFunction([&](const Data &in) { return scaled(in["x"]); }, inputs, {.wrt = {"x"}});
    EXPECT_TRUE(near(function(inputs).gradients["x"], 3.0));
    EXPECT_FALSE(state.expired());
  }
  EXPECT_TRUE(state.expired());
}

TEST(External, AnExceptionReachesTheCaller) {
  const Data data{{"x", tensor({1, 2})}, {"y", tensor({1, 1})}};
  const CompiledModel compiled = compile(curve(1, 1.0), data);
  try {
    static_cast<void>(compiled.logDensity(std::vector{1.5}));
    ADD_FAILURE();
  } catch (const OutOfDomain &thrown) {
    EXPECT_EQ(thrown.at, 1.5) << "the first one counts";
  }
  EXPECT_TRUE(std::isfinite(compiled.logDensity(std::vector{0.25})));

  const Init inside{.values = {{"a", 0.0}}};
  EXPECT_THROW(static_cast<void>(nuts(compiled, {.init = inside})), OutOfDomain);
  EXPECT_THROW(static_cast<void>(optimize(compiled, {.init = inside})), OutOfDomain);
  ParamStore store;
  auto guide = [] { sample("a", Normal(param("loc", 0.0), 1)); };
  EXPECT_THROW(svi(curve(1, 1.0), guide, data, store), OutOfDomain);
  EXPECT_THROW(static_cast<void>(predict(curve(1, 1.0), data)), OutOfDomain);
  const CompiledFunction function = compileFunction(
      [](const Data &in) { return wave(1, 1.0)(in["x"]); }, {{"x", 0.0}}, {.wrt = {"x"}});
  EXPECT_THROW(static_cast<void>(function({{"x", 2.0}})), OutOfDomain);
}

TEST(External, AnExceptionOnDataComesThroughThePassesAndBind) {
  struct OwnError : Error {
    OwnError() : Error(ErrorKind::BadData, "no") {}
  };
  auto check = [&]<class Thrown>(const Thrown &thrown) {
    auto value = [&](double x) { return x < 5 ? x : throw thrown; };
    const ExternalFunction f = externalFunction("f", value, value);
    auto model = [&](const Data &data) {
      const Tensor a = sample("a", Normal(0, 1).expand({3}).toEvent());
      auto scope = with(plate("rows", data["x"].size(0)), mask(f(data["x"]) > -0.5));
      observe("y", Normal(a[data["g"]] * f(data["x"]), 1), data["y"]);
    };
    auto beyond = [](int count) {
      Data data = rows(count);
      data.set("x", constant(10 * data["x"]));
      return data;
    };
    for (int count : {9, 2000}) {
      EXPECT_THROW(static_cast<void>(compile(model, rows(count)).bind(beyond(count))), Thrown);
      EXPECT_THROW(
          static_cast<void>(compile(lower(model, rows(count)), beyond(count), {.strict = false})),
          Thrown);
    }
  };
  check(OutOfDomain{});
  check(std::domain_error("no"));
  check(OwnError());
}

TEST(External, EachThreadHasItsOwnException) {
  const Data data = rows(20'000);
  const CompiledModel compiled = compile(curve(1, 1.0), data, {.threads = 2});
  const double expected = compile(curve(), data).logDensity(std::vector{0.5});
  std::jthread failing([&] {
    for (int i = 0; i < 20; ++i)
      EXPECT_THROW(static_cast<void>(compiled.logDensity(std::vector{1.001})), OutOfDomain);
  });
  for (int i = 0; i < 20; ++i)
    EXPECT_EQ(compiled.logDensity(std::vector{0.5}), expected);
}

TEST(External, ServesSviAndPredict) {
  // The posterior of the rate is normal, with the precision 1 + Σ sin² x.
  auto model = [](const Data &data) {
    const Tensor rate = sample("rate", Normal(0, 1));
    auto scope = with(plate("rows", data["x"].size(0)));
    const ExternalFunction product = externalFunction(
        "product", [](double a, double x) { return a * std::sin(x); },
        [](double a, double x) { return std::array{std::sin(x), a * std::cos(x)}; });
    observe("y", Normal(deterministic("mean", product(rate, data["x"])), 1), data["y"]);
  };
  const Data data = rows(30);
  const Tensor x = sin(data["x"]), precision = 1 + sum(square(x));
  const AutoNormal guide(model, data);
  ParamStore store;
  EXPECT_TRUE(svi(model, guide, data, store).converged);
  EXPECT_TRUE(near(store["auto.rate.loc"], sum(x * data["y"]) / precision, 0.02));
  EXPECT_TRUE(near(store["auto.rate.scale"], 1 / sqrt(precision), 0.02));

  const Draws draws = drawFromGuide(model, guide, data, store, {.draws = 50});
  const Tensor next = tensor({0.5, 4});
  EXPECT_TRUE(near(predict(model, draws, {{"x", next}}).pooled("mean"),
                   unsqueeze(draws.pooled("rate"), -1) * sin(next)));
}

TEST(External, AFitKeepsTheStatisticOfEachFunction) {
  auto centred = [](const std::string &otherName) {
    return [=](const Data &data) {
      auto twice = [](double x) { return 2 * x; };
      const ExternalFunction other = externalFunction(otherName, twice, twice);
      const Tensor x = data["x"], a = sample("a", Normal(0, 1));
      const Tensor line = (x - mean(wave()(x))) * (x - mean(other(x)));
      auto scope = with(plate("rows", x.size(0)));
      observe("y", Normal(a * deterministic("line", line), 1), data["y"]);
    };
  };
  const Data data = rows(10);
  const Tensor x = data["x"], next = tensor({2, 3, 5});
  const Draws draws = nuts(compile(centred("twice"), data), {.chains = 1, .draws = 5});
  EXPECT_TRUE(near(predict(centred("twice"), draws, {{"x", next}}).pooled("line")[0],
                   (next - mean(sin(x))) * (next - mean(2 * x))));
  EXPECT_FAILS(nuts(compile(centred("wave"), data)), BadUsage, "'wave'", "a name of its own");
}

TEST(External, NoFileCanHoldIt) {
  const Program program = lower(curve(), rows(5));
  EXPECT_TRUE(matchesEager(compile(program.run("--ppl-scale=by=1"), rows(6)), curve(), rows(6)));
  EXPECT_FAILS(program.str(), Unsupported, "'wave'", "text");
  EXPECT_FAILS(toMlir(curve(), rows(5)), Unsupported, "'wave'", "text");
  const std::filesystem::path library = testing::TempDir() + "pplc-external.so";
  EXPECT_FAILS(exportLibrary(compile(program, rows(5)), library), Unsupported, "'wave'",
               "exported");
  EXPECT_FALSE(std::filesystem::exists(library));
}

TEST(External, ALinkedGuideBringsItsFunctions) {
  auto model = [] { factor("f", wave(1)(sample("x", flat()))); };
  auto guide = [] { factor("g", wave(2)(sample("x", flat()))); };
  EXPECT_TRUE(near(compile(lower(model).replay(lower(guide))).logDensity(std::vector{0.3}),
                   std::sin(0.3) - std::sin(0.6)));
}

} // namespace
} // namespace ppl::test
