#include "Algorithms/Fits.h"

namespace ppl::test {
namespace {

void regression(const Data &data) {
  Tensor slope = sample("slope", Normal(0, 1));
  auto scope = with(plate("row", data["x"].size(0)));
  Tensor shift = sample("shift", Normal(0, 0.001));
  Tensor mean = deterministic("mean", slope * data["x"] + shift);
  sample("y", Normal(mean, 0.5));
  sample("count", Poisson(exp(mean)));
}

const Data old{{"x", tensor({1.0, 2})}, {"y", tensor({0.4, 1.5})}, {"count", tensor({1.0, 4})}};
const auto fitted = condition(regression, {{"y", old["y"]}, {"count", old["count"]}});

/// Two chains, in which the slope is 0.5 and 1.
Draws posterior(int64_t n) {
  std::vector<Draws::Chain> chains;
  for (double slope : {0.5, 1.0})
    chains.push_back({.values = {{"slope", slope * ones({n})}, {"shift", zeros({n, 2})}}});
  return Draws(chains);
}

TEST(Predict, DrawsTheObservedSitesOnNewData) {
  const Draws draws = predict(fitted, posterior(4000), {{"x", tensor({0.0, 1, 2})}},
                              {.resample = {"shift"}, .seed = 1});
  ASSERT_EQ(draws.sites(), (std::vector<std::string>{"shift", "mean", "y", "count"}));
  ASSERT_EQ(draws["y"].shape().peek(), (std::vector<int64_t>{2, 4000, 3}));
  const Tensor expected = tensor({{0, 0.5, 1}, {0, 1, 2}});
  EXPECT_LT(max(abs(mean(draws["y"], {1}) - expected)).item(), 0.03);
  EXPECT_NEAR(mean(pow(draws["y"] - draws["mean"], 2)).item(), 0.25, 0.01);
  EXPECT_LT(max(abs(mean(draws["count"], {1}) / exp(expected) - 1)).item(), 0.06);
}

TEST(Predict, GivesThePointwiseLogLikelihood) {
  const Draws draws = predict(scale(fitted, 3.0), posterior(2), old, {.logLikelihood = true});
  const Tensor expected = Normal(old["x"], 0.5).logProb(old["y"]);
  EXPECT_LT(max(abs(draws["y_log_lik"][1] - expected)).item(), 1e-12);
  EXPECT_TRUE(draws.contains("count_log_lik"));
  EXPECT_FALSE(draws.contains("slope"));
}

TEST(Predict, DrawsFromThePriorWhateverTheThreads) {
  const RngState before = getRngState();
  const Draws one = predict(fitted, old, {.draws = 4000, .seed = 2, .threads = 1});
  const Draws two = predict(fitted, old, {.draws = 4000, .seed = 2, .threads = 2});
  EXPECT_EQ(one.pooled("y").toVector(), two.pooled("y").toVector());
  EXPECT_NEAR(mean(pow(one.pooled("slope"), 2)).item(), 1, 0.08);
  EXPECT_EQ(getRngState(), before);
}

void walk(const Data &data) {
  Tensor drift = sample("drift", Normal(0, 1));
  scan(data["y"].size(0), Tensor(0.0), [&](const Tensor &last, const Tensor &t) {
    return observe("y", Normal(last + drift, 1e-6), data["y"][t], {.missing = Missing::Skip});
  });
}

TEST(Predict, PassesOnTheHistoryAndThenItsOwnDraws) {
  const Data data = Data::parseJson(R"({"y": [10, 50, NaN, NaN, 7, NaN]})");
  const Draws given(Data{{"drift", tensor({2.0})}});
  for (const Model &model : {Model(walk), Model(lower(walk, data))})
    EXPECT_TRUE(
        within(predict(model, given, data).pooled("y"), tensor({2, 12, 52, 54, 56, 9}), 1e-3));
}

TEST(Predict, PassesOnItsOwnDrawsFromThePrior) {
  const Draws prior = predict(walk, {{"y", zeros(20)}}, {.draws = 3});
  EXPECT_TRUE(within(transpose(prior.pooled("y"))[19], 20 * prior.pooled("drift"), 1e-3));
}

TEST(Predict, ForecastsFromTheLastObservation) {
  auto series = [](const Data &data) {
    Tensor a = sample("a", Uniform(-1, 1)), y = data["y"];
    Tensor last = scan(y.size(0), 0.0, [&](const Tensor &before, const Tensor &t) {
      return observe("y", Normal(a * before, 0.1), y[t]);
    });
    scan(data["horizon"], last, [&](const Tensor &before, const Tensor &) {
      return sample("forecast", Normal(a * before, 0.1));
    });
  };
  const Draws made = predict(series, Draws(Data{{"a", 0.9 * ones(500)}}),
                             {{"y", arange(11) * 1.0}, {"horizon", 2}}, {.logLikelihood = true});
  EXPECT_TRUE(within(meanOf(made, "forecast"), tensor({9, 8.1}), 0.03));
}

TEST(Predict, PassesOnAFixedParameter) {
  auto model = [](const Data &data) {
    Tensor scale = sample("scale", ImproperUniform(positive)),
           shift = sample("shift", Normal(0, 1));
    deterministic("mean", sample("b", Normal(0, 1)) * data["x"] * scale + shift);
  };
  const Data train{{"x", tensor({1.0})}, {"shift", 7.0}};
  const Draws made = predict(condition(model, {{"scale", 3.0}, {"shift", train["shift"]}}),
                             Draws(Data{{"b", 2 * ones(1000)}}), {{"x", tensor({1, 2})}});
  EXPECT_TRUE(within(made.pooled("mean"), tensor({13, 19}), 1e-12));
  EXPECT_NEAR(stddev(made["shift"]).item(), 1, 0.1);
}

void imputing(const Data &data) {
  Tensor b = sample("b", Normal(2, 0.001));
  auto rows = with(plate("rows", data["x"].size(0)));
  Tensor x = observe("x", Normal(0, 3), data["x"], {.missing = Missing::Impute});
  observe("y", Normal(b * x, 0.1), data["y"], {.missing = Missing::Skip});
}

TEST(Predict, KeepsAnImputedCovariateOnlyForItsOwnRow) {
  const Data train = Data::parseJson(R"({"x": [1, NaN, 2], "y": [2, 8, NaN]})");
  const Draws draws = nuts(compile(imputing, train));
  const Draws same = predict(imputing, draws, train, {.logLikelihood = true});
  EXPECT_TRUE(within(meanOf(same, "y"), tensor({2, 8, 4}), 0.05));
  EXPECT_TRUE(within(meanOf(same, "x_log_lik"),
                     Normal(0, 3).logProb(tensor({1, 0, 2})) * tensor({1, 0, 1}), 1e-9));
  const Draws other = predict(imputing, draws, Data::parseJson(R"({"x": [10, NaN, 20]})"));
  EXPECT_TRUE(within(meanOf(other, "y"), tensor({20, 0, 40}), 0.4));
  EXPECT_NEAR(stddev(other.pooled("y"), 0)[1].item(), 6, 0.3);
}

void line(const Data &data) {
  Tensor b = sample("b", Normal(0, 1));
  auto rows = with(plate("rows", data["y"].size(0)));
  observe("y", Normal(b * data["x"], 1), data["y"]);
}

TEST(Predict, NeedsNoDummyForWhatItPredicts) {
  const Draws draws(Data{{"b", 2 * ones(2000)}});
  const Data train{{"x", tensor({1, 2})}, {"y", tensor({1.5, 2})}};
  for (const Model &model : {Model(line), Model(lower(line, train))}) {
    EXPECT_TRUE(within(meanOf(predict(model, draws, {{"x", tensor({1, 2, 3})}}), "y"),
                       tensor({2, 4, 6}), 0.1));
    EXPECT_EQ(predict(model, {{"x", tensor({1, 2, 3})}}).pooled("y").shape(), Shape({1000, 3}));
    EXPECT_ERROR(predict(model, draws, {{"xx", tensor({1, 2})}}), MissingKey, "'x'", "'xx'?");
  }
}

TEST(Predict, RefusesToComputeWithWhatIsAbsent) {
  auto lagged = [](const Data &data) {
    Tensor b = sample("b", Normal(0, 1)), y = data["y"];
    auto rows = with(plate("rows", data["x"].size(0)));
    observe("y", Normal(b * data["x"] + where(flip(y, 0) > 0, 1.0, 0.0), 1), y);
  };
  EXPECT_ERROR(predict(lagged, Draws(Data{{"b", ones(1)}}), {{"x", ones(2)}}), MissingKey, "'y'");
}

TEST(Predict, ReplicatesAllOfAnObservationInNoPlate) {
  auto model = [](const Data &data) {
    observe("y", Normal(sample("mu", Normal(0, 1)), 1), data["y"]);
  };
  const Draws made = predict(model, Draws(Data{{"mu", zeros(10)}}), {{"y", tensor({1, 2, 3, 4})}},
                             {.logLikelihood = true});
  EXPECT_EQ(made["y"].shape(), Shape({1, 10, 4}));
  EXPECT_EQ(made["y_log_lik"].shape(), Shape({1, 10, 4}));
  EXPECT_NE(made.pooled("y")[0][0].item(), made.pooled("y")[0][1].item());
}

TEST(Predict, TakesEveryRowInOrderWhateverTheMinibatch) {
  auto model = [](const Data &data) {
    Tensor b = sample("b", Normal(0, 10));
    auto rows = with(plate("rows", data["x"].size(0), {.subsampleSize = 4}));
    observe("y", Normal(b * subsample(data["x"], 0), 0.1), subsample(data["y"], 0));
  };
  const Program program = lower(model, {{"x", ones(9)}, {"y", ones(9)}});
  for (const Model &form : {Model(model), Model(program)})
    for (int64_t rows : {2, 4, 6}) {
      const Tensor x = 100.0 + arange(rows);
      const Draws made = predict(form, Draws(Data{{"b", 2 * ones(200)}}), {{"x", x}, {"y", 2 * x}},
                                 {.logLikelihood = true});
      EXPECT_TRUE(within(meanOf(made, "y"), 2 * x, 0.05));
      EXPECT_TRUE(within(meanOf(made, "y_log_lik"), Normal(0, 0.1).logProb(zeros(rows)), 1e-9));
    }
}

TEST(Predict, RefusesToScoreAConstantInPlaceOfTheData) {
  auto model = [](const Data &data) {
    sample("y", Normal(sample("b", Normal(0, 1)) * data["x"], 1));
  };
  EXPECT_ERROR(predict(condition(model, {{"y", ones(2)}}), Draws(Data{{"b", ones(1)}}),
                       {{"x", ones(2)}, {"y", zeros(2)}}, {.logLikelihood = true}),
               BadData, "site 'y'", "its own value");
}

TEST(Predict, ScoresFactors) {
  auto model = [](const Data &data) {
    Distribution lifetime = Exponential(sample("rate", Gamma(2, 1)));
    Tensor t = data["t"];
    auto rows = with(plate("rows", t.size(0)));
    observe("t", lifetime.mask(t < 5), t);
    factor("censored", where(t < 5, 0.0, lifetime.logSurvival(t)));
  };
  const Draws made = predict(model, Draws(Data{{"rate", tensor({0.5})}}), {{"t", tensor({1, 5})}},
                             {.logLikelihood = true});
  EXPECT_TRUE(within(made.pooled("t_log_lik"), tensor({std::log(0.5) - 0.5, 0}), 1e-12));
  EXPECT_TRUE(within(made.pooled("censored_log_lik"), tensor({0, -2.5}), 1e-12));
}

TEST(Predict, UsesTheParamsOfTheFit) {
  auto model = [](const Data &data) {
    Tensor mean = param("w", 0.0) + sample("e", Normal(0, 0.1));
    auto rows = with(plate("rows", 3));
    observe("y", Normal(mean, 1), data["y"]);
  };
  const Data data{{"y", tensor({5, 5, 5})}};
  const AutoNormal guide(model, data);
  ParamStore store;
  svi(model, guide, data, store);
  auto unrelated = with(ParamStore());
  EXPECT_NEAR(
      mean(predict(model, saved(drawFromGuide(model, guide, data, store)), data)["y"]).item(), 5,
      0.2);
  EXPECT_NEAR(
      mean(predict(model, nuts(compile(model, data, {.freeParams = true})), data)["y"]).item(), 5,
      0.2);
}

TEST(Predict, KeepsTheStatisticsThatTheModelHasCaptured) {
  const Data train{{"x", tensor({10, 20, 60})}};
  const Tensor centre = mean(train["x"]), first = train["x"][0];
  const Tensor scaled = (train["x"] - centre) / max(train["x"]);
  auto model = [=](const Data &data) {
    Tensor b = sample("b", Normal(0, 5));
    deterministic("centred", b * (data["x"] - centre));
    deterministic("since", b * (data["x"] - first));
    deterministic("scaled", b * scaled);
  };
  const Draws made = predict(model, Draws(Data{{"b", ones(1)}}), {{"x", tensor({90, 150})}});
  EXPECT_TRUE(within(made.pooled("centred"), tensor({60, 120}), 1e-12));
  EXPECT_TRUE(within(made.pooled("since"), tensor({80, 140}), 1e-12));
  EXPECT_TRUE(within(made.pooled("scaled"), tensor({1, 2}), 1e-12));
}

TEST(Predict, KeepsTheStatisticsThatTheFitHad) {
  const Data first{{"x", tensor({0, 1})}, {"y", tensor({0.0, 1})}};
  const Tensor spread = stddev(first["x"]);
  auto model = [=](const Data &data) {
    Tensor b = sample("b", Normal(0, 50)), x = data["x"];
    deterministic("total", b * sum(x));
    auto rows = with(plate("rows", x.size(0)));
    observe("y", Normal(deterministic("z", (x - max(x)) / spread) * b, 1), data["y"]);
  };
  // After bind, the spread is 10.
  const Data train{{"x", tensor({10, 30})}, {"y", tensor({-2.0, 0})}};
  const Draws draws = saved(nuts(compile(model, first).bind(train), {.draws = 5, .warmup = 50}));
  for (const Model &form : {Model(model), Model(lower(model, first))}) {
    const Draws made = predict(form, draws, {{"x", tensor({40, 50, 70})}});
    EXPECT_TRUE(within(made.pooled("z"), tensor({1, 2, 4}), 1e-12));
    EXPECT_TRUE(within(made.pooled("total"), 160 * draws.pooled("b"), 1e-9));
  }
}

TEST(Predict, StandardisesNewRowsAsTheFitDid) {
  auto model = [](const Data &data) {
    auto standard = [](const Tensor &x) { return (x - mean(x, 0)) / stddev(x, 0, {.ddof = 1}); };
    Tensor b = sample("b", Normal(0, 5)), t = data["t"];
    Tensor sum = deterministic("x", standard(data["x"])) +
                 deterministic("time", (t - min(t)) / (max(t) - min(t))) +
                 ppl::sum(deterministic("X", standard(data["X"])), -1);
    auto rows = with(plate("rows", t.size(0)));
    observe("y", Normal(b * sum, 1), standard(data["y"]));
  };
  const Data train = parseTable("x,t,p,q,y\n10,1,0,1,1\n20,2,1,3,2\n30,5,2,5,3\n",
                                {.matrices = {{"X", {"p", "q"}}}});
  const AutoNormal guide(model, train);
  ParamStore store;
  svi(model, guide, train, store);
  for (const Draws &draws :
       {nuts(compile(model, train)), drawFromGuide(model, guide, train, store)})
    for (const Model &form : {Model(model), Model(lower(model, train))}) {
      const Draws made = predict(form, saved(draws), parseTable("x,t,p,q\n50,9,3,9\n"));
      EXPECT_TRUE(within(made.pooled("x"), 3, 1e-12));
      EXPECT_TRUE(within(made.pooled("time"), 2, 1e-12));
      EXPECT_TRUE(within(made.pooled("X"), tensor({2, 3}), 1e-12));
    }
}

TEST(Predict, SharesNoNoiseWithTheDraws) {
  const Data data{{"x", tensor({1.0})}, {"y", tensor({1.0})}};
  const AutoNormal guide(line, data);
  ParamStore store;
  svi(line, guide, data, store);
  const CompiledModel compiled = compile(line, data);
  auto seeded = with(seed(0));
  for (const Draws &draws : {drawFromGuide(line, guide, data, store, {.draws = 4000}),
                             predict(line, data, {.draws = 4000}),
                             laplace(compiled, optimize(compiled), {.draws = 4000}).draws,
                             Draws(Data{{"b", Normal(0, 1).sample({4000})}})})
    for (double x : {1.0, -1.0})
      EXPECT_NEAR(stddev(predict(line, draws, {{"x", tensor({x})}})["y"]).item(),
                  std::sqrt(variance(draws["b"]).item() + 1), 0.06);
  // A prediction whose own latents are given back.
  const Data rows{{"x", tensor({0.0})}};
  auto two = [](const Data &) {
    observe("y", Normal(sample("u", Normal(sample("b", Normal(0, 1)), 1)), 1), 0.0);
  };
  const Draws once = predict(two, Draws(Data{{"b", zeros(4000)}}), rows);
  const Draws twice = predict(two, Draws(Data{{"b", zeros(4000)}, {"u", once.pooled("u")}}), rows);
  EXPECT_NEAR(variance(twice["y"]).item(), 2, 0.15);
}

TEST(Predict, KeepsARowsOwnLatentOnlyForThatRow) {
  auto model = [](const Data &data) {
    auto rows = with(plate("rows", data["x"].size(0)));
    observe("y", Normal(data["x"] + sample("noise", Normal(0, 10)), 0.01), data["y"]);
  };
  const Data train{{"x", tensor({1, 2})}, {"y", tensor({11.0, 22})}};
  const Draws draws = nuts(compile(model, train));
  auto predicted = [&](const Data &data) { return meanOf(predict(model, draws, data), "y"); };
  EXPECT_TRUE(within(predicted({{"x", tensor({1, 2})}}), tensor({11, 22}), 0.1));
  EXPECT_TRUE(within(predicted({{"x", tensor({0, 0})}, {"y", train["y"]}}), tensor({10, 20}), 0.1));
  EXPECT_TRUE(within(predicted({{"x", tensor({1, 2, 3})}}), tensor({11, 22, 3}), 0.7));
  const Data either{{"x", tensor({5, 6})}};
  EXPECT_ERROR(predicted(either), BadData, "site 'noise'", "sameRows", "resample");
  EXPECT_TRUE(within(meanOf(predict(model, draws, either, {.sameRows = true}), "y"),
                     tensor({15, 26}), 0.1));
  EXPECT_TRUE(within(meanOf(predict(model, draws, either, {.resample = {"noise"}}), "y"),
                     tensor({5, 6}), 0.7));
  EXPECT_TRUE(within(predicted({{"x", tensor({5})}}), tensor({5}), 0.7));
}

TEST(Predict, ScoresOtherOutcomesOfTheSameRows) {
  auto batting = [](const Data &data) {
    auto players = with(plate("players", data["hits"].size(0)));
    observe("hits", Binomial(data["turns"], sample("skill", Beta(1, 1))), data["hits"]);
  };
  const Draws draws = nuts(compile(batting, {{"turns", 98}, {"hits", tensor({9, 79})}}));
  EXPECT_TRUE(
      within(meanOf(predict(batting, draws, {{"turns", 10}, {"hits", tensor({3, 3})}}), "hits"),
             tensor({1, 8}), 0.1));
}

TEST(Predict, KeepsTheUnitsOfAPanelForOtherPeriods) {
  auto panel = [](const Data &data) {
    Tensor row = sample("row", Normal(zeros({2, 1}), 100).toEvent(2));
    Tensor column = sample("column", Normal(zeros({data["z"].size(1)}), 100).toEvent(1));
    observe("y", Normal(row + data["x"], 0.01), data["y"]);
    observe("w", Normal(column + data["z"], 0.01), data["w"]);
  };
  const Tensor y = tensor({{1, 1, 1}, {5, 5, 5}});
  const Draws draws =
      nuts(compile(panel, {{"x", 0 * y}, {"y", y}, {"z", zeros({3, 4})}, {"w", 7 * ones({3, 4})}}));
  const Draws made = predict(panel, draws, {{"x", ones({2, 5})}, {"z", ones({3, 4})}});
  EXPECT_TRUE(within(meanOf(made, "y"), tensor({{2}, {6}}), 0.01));
  EXPECT_TRUE(within(meanOf(made, "w"), 8, 0.01));
}

TEST(Predict, ContinuesASeriesAndRefusesAnother) {
  auto model = [](const Data &data) {
    scan(data["y"].size(0), 0.0, [&](const Tensor &before, const Tensor &t) {
      Tensor level = sample("level", Normal(before, 1));
      observe("y", Normal(level, 0.01), data["y"][t], {.missing = Missing::Skip});
      return level;
    });
  };
  const Draws draws = nuts(compile(model, Data::parseJson(R"({"y": [1, NaN, 3]})")));
  const Draws made = predict(model, draws, Data::parseJson(R"({"y": [1, 2.5, 3, NaN, NaN]})"));
  EXPECT_TRUE(within(meanOf(made, "y"), tensor({1, 2, 3, 3, 3}), 0.1));
  EXPECT_NEAR(variance(made.pooled("level"), 0)[4].item(), 2, 0.15);
  EXPECT_ERROR(predict(model, draws, {{"y", tensor({5, 6, 7})}}), BadData, "'level'", "other rows");
}

TEST(Predict, TakesARunningSumForASeries) {
  auto model = [](const Data &data) {
    Tensor steps = sample("steps", Normal(zeros({data["t"].size(0)}), 1).toEvent(1));
    observe("y", Normal(cumsum(steps) + 0 * data["t"], 0.01), data["y"]);
  };
  const Draws draws = nuts(compile(model, {{"t", arange(2)}, {"y", tensor({1, 3})}}));
  EXPECT_TRUE(
      within(meanOf(predict(model, draws, {{"t", arange(4)}}), "y"), tensor({1, 3, 3, 3}), 0.1));
  EXPECT_ERROR(predict(model, draws, {{"t", arange(2, 5)}}), BadData, "'steps'", "other rows");
}

TEST(Predict, RefusesALatentThatTheFitHadAndTheDrawsLack) {
  const Draws draws = nuts(compile(fitted, old), {.draws = 5, .warmup = 50});
  EXPECT_ERROR(
      predict(fitted, Draws(Data{{"slope", draws.pooled("slope")}}).setRecord(draws.record()), old),
      MissingKey, "site 'shift'", "not kept");
}

TEST(Predict, AStopKeepsTheFinishedDraws) {
  std::stop_source source;
  const Draws draws = predict(fitted, old,
                              {.progress = [&](const Progress &) { source.request_stop(); },
                               .stopToken = source.get_token(),
                               .threads = 1});
  EXPECT_TRUE(draws.stopped());
  EXPECT_GT(draws.size(), 0);
  EXPECT_LT(draws.size(), 1000);
}

TEST(Predict, RefusesWhatDoesNotFit) {
  const Data longer{{"x", tensor({0.0, 1, 2})}};
  EXPECT_ERROR(predict(fitted, posterior(1), longer), ShapeMismatch, "site 'shift'", "resample");
  EXPECT_ERROR(predict(fitted, posterior(1), old, {.resample = {"shfit"}}), UnknownSite,
               "'shift'?");
  EXPECT_ERROR(predict(fitted, posterior(1), {{"x", old["x"]}}, {.logLikelihood = true}),
               MissingKey, "'y'");
  EXPECT_ERROR(predict(fitted, Draws(Data{{"slope", ones({1})}}), old, {.logLikelihood = true}),
               MissingKey, "site 'shift'");
  EXPECT_ERROR(predict(fitted, Draws(Data{{"other", ones({1})}}), old), UnknownSite,
               "none of the model's");
  auto wide = [] { sample("y", Normal(0, sample("width", Normal(0, 1)))); };
  EXPECT_ERROR(predict(wide, Draws(Data{{"width", -ones({1})}})), BadParameter, "site 'y'");
}

} // namespace
} // namespace ppl::test
