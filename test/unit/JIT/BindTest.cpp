// A compiled model on other data.

#include "JIT/Support.h"

namespace ppl::test {
namespace {

void regression(const Data &data) {
  Tensor beta = sample("beta", Normal(0, 1));
  auto scope = with(plate("rows", data["x"].size(0)));
  sample("y", Normal(beta * data["x"], 1));
}

void observed(const Data &data) { condition(regression, {{"y", data["y"]}})(data); }

Data rows(int count, double shift = 0) {
  return {{"x", sin(arange(count) + shift)}, {"y", cos(arange(count) + shift)}};
}

Tensor integers(const std::vector<int> &numbers) { return tensor(numbers); }

/// Binds the model, compiled for `first`, to each of `others`, and compares with an eager run.
testing::AssertionResult followsData(const Model &model, const Data &first,
                                     const std::vector<Data> &others) {
  CompiledModel compiled = compile(model, first);
  for (const Data &data : others)
    if (auto same = matchesEager(compiled.bind(data), model, data); !same)
      return same << " for " << data.toJson();
  return matchesEager(compiled, model, first);
}

TEST(Bind, FollowsTheScoreOfALongEagerTrace) {
  constexpr int sites = 100;
  auto oneByOne = [](const Data &data, const Tensor &loc) {
    for (int i = 0; i < sites; ++i)
      observe("y" + std::to_string(i), Normal(i == 0 ? loc : 0.0, 1), data["y"][i]);
  };
  Data first = rows(sites), second = rows(sites, 1);
  Tensor loc = variable(0.5);
  Tensor score = trace(oneByOne).getTrace(first, loc).logProbSum();

  Tensor residuals = first["y"] - where(arange(sites) == 0, 0.5, 0.0);
  std::vector<Tensor> gradients = grad(2 * score, {first["y"], loc});
  EXPECT_TRUE(near(gradients[0], -2 * residuals));
  EXPECT_TRUE(near(gradients[1], 2 * residuals[0]));

  CompiledModel compiled = compile([&] { factor("score", score); }, first);
  EXPECT_TRUE(near(evaluate(compiled).logDensity, score));
  EXPECT_TRUE(near(evaluate(compiled.bind(second)).logDensity,
                   trace(oneByOne).getTrace(second, 0.5).logProbSum()));
}

TEST(Bind, DoesNotTraceAgainForOtherNumbersOrLengths) {
  int runs = 0;
  auto model = [&](const Data &data) {
    ++runs;
    observed(data);
  };
  CompiledModel compiled = compile(model, rows(5));
  EXPECT_TRUE(matchesEager(compiled.bind(rows(5, 1)), observed, rows(5, 1)));
  EXPECT_EQ(runs, 1);
  CompiledModel longer = compiled.bind(rows(19));
  EXPECT_TRUE(matchesEager(longer.bind(rows(19, 2)), observed, rows(19, 2)));
  EXPECT_EQ(runs, 1);
  EXPECT_TRUE(matchesEager(compiled, observed, rows(5)));
}

TEST(Bind, ReplacesCapturedAndDerivedTensors) {
  Data data = rows(5);
  Tensor centred = data["x"] - mean(data["x"]);
  Size count = data["x"].size(0);
  auto build = [](const Tensor &x, const Size &count, const Tensor &y) {
    auto model = [=] {
      Tensor beta = sample("beta", Normal(0, 1));
      auto scope = with(plate("rows", count));
      sample("y", Normal(beta * x, 1));
    };
    return condition(model, {{"y", y}});
  };
  for (const Data &given : {data, Data()}) {
    CompiledModel compiled = compile(build(centred, count, data["y"]), given);
    for (const Data &next : {rows(5, 1), rows(1), rows(9)})
      EXPECT_TRUE(matchesEager(compiled.bind(next),
                               build(next["x"] - mean(next["x"]), next["x"].size(0), next["y"])));
    EXPECT_FAILS(compiled.bind({{"x", data["x"]}}), MissingKey, "'y'");
  }
  EXPECT_FAILS(compile(build(centred, count, data["y"]), rows(5, 1)), BadData, "other data");
}

TEST(Bind, IsNotMisledByLengthsThatWereOneOrEqual) {
  auto sized = [](int xs, int ys) { return Data{{"x", rows(xs)["x"]}, {"y", rows(ys)["y"]}}; };
  auto usesValue = [](const Data &data) {
    Tensor y = sample("y", Normal(sample("beta", Normal(0, 1)) * data["x"], 1));
    sample("z", Normal(sum(y) + mean(data["x"]), 1));
  };
  const std::vector<Data> all = {sized(1, 1), sized(3, 3), sized(3, 1), sized(1, 3)};
  for (const Data &first : all) {
    CompiledModel compiled = compile(condition(usesValue, {{"y", first["y"]}}), first);
    for (const Data &next : all)
      EXPECT_TRUE(matchesEager(compiled.bind(next), condition(usesValue, {{"y", next["y"]}}), next))
          << first.toJson() << " to " << next.toJson();
  }
  EXPECT_TRUE(followsData(observed, rows(1), {rows(4)}));
  EXPECT_FAILS(compile(observed, rows(4)).bind(rows(0)), BadPlate, "at least one element");
}

TEST(Bind, ReplacesACapturedSize) {
  Size count = rows(5)["x"].size(0);
  CompiledModel compiled = compile([=] { sample("z", flat({count})); });
  EXPECT_EQ(compiled.dimension(), 5);
  EXPECT_EQ(compiled.bind(rows(7)).dimension(), 7);
}

TEST(Bind, FollowsDataThatIsAlsoAConditionsTable) {
  auto model = [] { sample("y", Normal(sample("mu", Normal(0, 1)), 1)); };
  Data data{{"y", tensor({1, 2})}};
  CompiledModel compiled = compile(condition(model, data), data);
  for (const Tensor &y : {tensor({3, 5}), tensor({3, 5, 8}), Tensor(4.0)}) {
    CompiledModel next = compiled.bind({{"y", y}});
    EXPECT_TRUE(matchesEager(next, condition(model, {{"y", y}})));
    EXPECT_TRUE(matchesEager(next.bind({{"y", ones(6)}}), condition(model, {{"y", ones(6)}})));
  }
}

TEST(Bind, TakesOtherDtypes) {
  Data whole{{"x", integers({1, 2})}, {"y", integers({3, 4})}};
  EXPECT_TRUE(followsData(observed, whole, {rows(2)}));
  EXPECT_TRUE(followsData(observed, rows(2), {whole}));
  auto squared = [](const Data &data) { sample("z", Normal(sum(data["x"] * data["x"] + 1), 1)); };
  EXPECT_TRUE(followsData(squared, whole, {rows(2), {{"x", tensor(std::vector{true, false})}}}));
  EXPECT_TRUE(followsData(squared, {{"x", tensor(std::vector{true, false})}}, {whole, rows(2)}));
}

TEST(Bind, TracesAgainAfterABranchOnData) {
  int runs = 0;
  auto model = [&](const Data &data) {
    ++runs;
    if ((data["df"] < 30).item<bool>())
      sample("x", StudentT(data["df"]));
    else
      sample("x", Normal(0, 1));
  };
  CompiledModel compiled = compile(model, {{"df", 3.0}}).bind({{"df", 4.0}});
  EXPECT_EQ(runs, 1);
  EXPECT_TRUE(followsData(model, {{"df", 3.0}}, {{{"df", 4.0}}, {{"df", 50.0}}}));

  Program program = lower(model, {{"df", 3.0}});
  EXPECT_TRUE(matchesEager(compile(program, {{"df", 4.0}}), model, {{"df", 4.0}}));
  EXPECT_FAILS(compile(program, {{"df", 50.0}}), StaleProgram, line(__LINE__ - 11));
  EXPECT_FAILS(compile(Program::parse(program.str()), {{"df", 3.0}}).bind({{"df", 50.0}}),
               StaleProgram);
}

TEST(Bind, TracesAgainWhenAKeyComesOrGoes) {
  auto model = [](const Data &data) {
    sample("x", Normal(data.contains("loc") ? data["loc"] : 0.0, 1));
  };
  EXPECT_TRUE(followsData(model, {}, {{{"loc", 3.0}}}));
  EXPECT_TRUE(followsData(model, {{"loc", 3.0}}, {{}}));
}

TEST(Bind, FollowsSizesScalesMasksAndIndices) {
  auto model = [](const Data &data) {
    Tensor effects = sample("effects", Normal(zeros(Size(data["K"])), 1).toEvent());
    auto rows = with(plate("rows", data["y"].size(0), {.subsample = data["batch"]}));
    auto weighted = with(scale(subsample(data["w"], 0)));
    auto seen = with(mask(subsample(data["seen"], 0)));
    observe("y", Normal(effects[subsample(data["g"], 0)], 1), subsample(data["y"], 0));
  };
  Data data{{"K", 2},
            {"batch", integers({0, 2})},
            {"g", integers({0, 1, 1})},
            {"seen", integers({1, 1, 0})},
            {"w", tensor({1, 2, 3})},
            {"y", tensor({1, 2, 4})}};
  auto but = [&](const std::string &key, const Tensor &value) {
    return Data(data).set(key, value);
  };
  EXPECT_TRUE(followsData(model, data,
                          {but("K", 3), but("batch", integers({1, 2})), but("batch", integers({1})),
                           but("g", integers({1, 0, 0})), but("seen", integers({0, 1, 1})),
                           but("w", tensor({5, 6, 7}))}));

  CompiledModel compiled = compile(model, data);
  EXPECT_FAILS(compiled.bind(but("g", integers({2, 0, 0}))), BadIndex, "2", "BindTest.cpp");
  EXPECT_FAILS(compiled.bind(but("g", tensor({0.5, 0, 0}))), BadIndex, "0.5");
  EXPECT_FAILS(compiled.bind(but("batch", integers({0, 3}))), BadIndex, "3");
  EXPECT_FAILS(compiled.bind(but("batch", tensor({0, 1.5}))), BadIndex, "subsample", "1.5");
  EXPECT_FAILS(compiled.bind(but("w", tensor({-1, 1, 1}))), BadScale, "-");
  EXPECT_FAILS(compiled.bind(but("seen", integers({2, 1, 1}))), BadUsage, "mask");
  EXPECT_FAILS(compiled.bind(but("K", -1)), ShapeMismatch, "-1");
}

TEST(Bind, NamesAnInvalidObservationOrParameter) {
  auto model = [](const Data &data) {
    Tensor rate = sample("rate", Exponential(data["prior"]));
    observe("counts", Poisson(rate), data["y"]);
  };
  std::string site = line(__LINE__ - 2);
  CompiledModel compiled = compile(model, {{"prior", 1.0}, {"y", integers({1, 2, 3})}});
  EXPECT_FAILS(compiled.bind({{"prior", 1.0}, {"y", integers({1, 2, -7})}}), BadObservation,
               "'counts'", "[2]", "-7", site);
  EXPECT_FAILS(compiled.bind({{"prior", 1.0}, {"y", tensor({1, NAN, 3})}}), BadObservation, "[1]");
  EXPECT_FAILS(compiled.bind({{"prior", 0.0}, {"y", integers({1, 2, 3})}}), BadParameter, "'rate'");
  EXPECT_FAILS(compiled.bind({{"prior", 1.0}}), MissingKey, "'y'");
}

TEST(Bind, ChecksParametersOfADensityOutsideASite) {
  auto model = [](const Data &data) {
    factor("f", Bernoulli(data["p"]).logProb(1) * sample("x", Exponential(1)));
  };
  EXPECT_TRUE(followsData(model, {{"p", 0.5}}, {{{"p", 0.25}}}));
  EXPECT_FAILS(compile(model, {{"p", 0.5}}).bind({{"p", 2.0}}), BadParameter, "Bernoulli");
}

TEST(Bind, FollowsDataThroughCodeThatWasCompiledEarlier) {
  CompiledFunction twice =
      compileFunction([](const Data &in) { return 2 * in["a"]; }, {{"a", 0.0}});
  CompiledModel inner = compile(observed, rows(3));
  auto viaFunction = [&](const Data &data) {
    sample("z", Normal(twice({{"a", sum(data["x"])}}).value, 1));
  };
  auto viaModel = [&](const Data &data) {
    sample("z", Normal(inner.bind(data).logDensity(std::vector{1.0}), 1));
  };
  EXPECT_TRUE(followsData(viaFunction, rows(3), {rows(3, 1)}));
  EXPECT_TRUE(followsData(viaModel, rows(3), {rows(3, 1)}));
  EXPECT_FAILS(compile([&] { twice({{"a", sample("z", Normal(0, 1))}}); }), LatentBranch);
}

} // namespace
} // namespace ppl::test
