// The strict checks, which compile, the ELBOs and predict all make.

#include "Algorithms/Fits.h"

namespace ppl::test {
namespace {

/// The models here have the one latent "b".
void guide() { sample("b", Normal(param("loc", 0.0), 1)); }

/// Each way to run a model, with `strict` as given.
std::vector<std::function<void()>> frontEnds(const Model &model, const Data &data, bool strict) {
  std::vector<std::function<void()>> all{
      [=] { compile(model, data, {.strict = strict}); },
      [=] { lower(model, data, {.strict = strict}); },
      [=] { predict(model, Draws(Data{{"b", ones(1)}}), data, {.strict = strict}); },
      [=] { predict(model, data, {.draws = 1, .strict = strict}); }};
  for (const Loss &loss : {traceElbo({.strict = strict}), traceMeanFieldElbo({.strict = strict}),
                           traceGraphElbo({.strict = strict})})
    all.emplace_back([=] {
      auto scope = with(ParamStore());
      loss(model, guide, data);
    });
  if (strict)
    for (const Loss &loss : {traceEnumElbo(), traceTmcElbo()})
      all.emplace_back([=] {
        ParamStore store;
        svi(model, guide, data, store, {.loss = loss, .steps = 1});
      });
  return all;
}

void expectRefused(const Model &model, const Data &data, ErrorKind kind, const std::string &part) {
  for (int i = 0; const auto &run : frontEnds(model, data, true))
    EXPECT_TRUE(throws(kind, {part}, run)) << "front end " << i++;
  for (int i = 0; const auto &run : frontEnds(model, data, false))
    EXPECT_NO_THROW(run()) << "front end " << i++;
}

void expectAccepted(const Model &model, const Data &data) {
  for (int i = 0; const auto &run : frontEnds(model, data, true))
    EXPECT_NO_THROW(run()) << "front end " << i++;
}

/// A model that does something with b in a plate of three rows.
Model inRows(const std::function<void(const Tensor &b, const Data &)> &body) {
  return [=](const Data &data) {
    Tensor b = sample("b", Normal(0, 1));
    deterministic("twice", 2 * b);
    auto rows = with(plate("rows", 3));
    body(b, data);
  };
}

TEST(Strict, RefusesAColumnAgainstARow) {
  const Model model = inRows([](const Tensor &b, const Data &data) {
    observe("y", Normal(b * data["x"], 1).mask(data["keep"]), data["y"]);
  });
  const Data fine{{"x", tensor({-1, 0, 1})}, {"y", tensor({-2, 0, 2})}, {"keep", ones(3) > 0}};
  const CompiledModel compiled = compile(model, fine);
  for (const std::string &key : fine.keys()) {
    const Data crossed = Data(fine).set(key, unsqueeze(fine.given(key), -1));
    expectRefused(model, crossed, ErrorKind::ShapeMismatch, "belongs to no plate");
    EXPECT_ERROR(compiled.bind(crossed), ShapeMismatch, "site 'y'");
    // The file remembers that it was meant.
    EXPECT_NO_THROW(compile(lower(model, crossed, {.strict = false}), crossed));
  }
  const Data thin = Data(fine).set("x", ones({1, 3}));
  EXPECT_ERROR(compile(lower(model, thin), Data(fine).set("x", ones({2, 3}))), ShapeMismatch,
               "dim -2");
}

TEST(Strict, LetsASiteInNoPlateKeepItsAxes) {
  expectAccepted([] { observe("y", Normal(sample("b", Normal(0, 1)) * ones({3, 1}), 1), ones(3)); },
                 {});
}

TEST(Strict, RefusesASumThatItsPlateRepeats) {
  const Data data{{"t", ones(3)}};
  expectRefused(inRows([](const Tensor &b, const Data &data) {
                  factor("f", -sum(square(b - data["t"])) / 2);
                }),
                data, ErrorKind::ShapeMismatch, "leave out the sum()");
  expectRefused(inRows([](const Tensor &b, const Data &data) {
                  observe("y", Normal(b * data["t"], 1).toEvent(1), data["t"]);
                }),
                data, ErrorKind::ShapeMismatch, "leave out toEvent()");
  expectRefused(inRows([](const Tensor &b, const Data &data) {
                  factor("f", -matmul(b - data["t"], b - data["t"]));
                }),
                data, ErrorKind::ShapeMismatch, "sums over 3");
  expectRefused(inRows([](const Tensor &b, const Data &data) {
                  factor("f", b * data["t"] - sum(exp(b * data["t"])));
                }),
                data, ErrorKind::ShapeMismatch, "sums over 3");
  expectAccepted(inRows([](const Tensor &b, const Data &data) {
                   factor("each", -square(b));
                   factor("mean", -mean(square(b - data["t"])));
                   factor("normaliser", -logsumexp(b * data["t"]));
                 }),
                 data);
}

TEST(Strict, RefusesANameThatMatchesNoSite) {
  auto model = [] { observe("y", Normal(sample("b", Normal(param("shift", 0.0), 1)), 1), 5.0); };
  for (const Model &wrong :
       {Model(condition(model, {{"typo", 3.0}})), Model(intervene(model, {{"typo", 3.0}})),
        Model(replay(model, Data{{"typo", 3.0}})),
        Model(replay(model, {}, {.params = {{"typo", 3.0}}})),
        Model(lift(model, {{"typo", Normal(0, 1)}})), Model(substitute(model, {{"typo", 3.0}})),
        Model(reparam(model, {{"typo", LocScaleReparam(0.0)}})),
        Model(block(model, {.hide = {"typo"}})), Model(equalize(model, {"typo"}))})
    expectRefused(wrong, {}, ErrorKind::UnknownSite, "'typo'");
  EXPECT_ERROR(compile(substitute(model, {{"shfit", 3.0}})), UnknownSite, "'shift'?");
  EXPECT_ERROR(compile(substitute(model, {{"b", 3.0}})), UnknownSite, "no param");
  expectAccepted(substitute(model, {{"shift", 3.0}}), {});
}

TEST(Strict, RefusesAPlateThatOnlyTheGuideHas) {
  auto model = [] { sample("b", Normal(zeros(3), 1)); };
  auto plated = [] {
    auto rows = with(plate("rows", 3));
    guide();
  };
  auto scope = with(ParamStore());
  EXPECT_ERROR(traceElbo()(model, plated, {}), BadPlate, "'rows'");
  EXPECT_NO_THROW(traceElbo({.strict = false})(model, plated, {}));
}

const char *const grades = "x,grade\n-1,low\n0,medium\n1,high\n";

TEST(Strict, RefusesWordsAsNumbersUntilTheirOrderIsStated) {
  const Data stated = parseTable(grades, {.levels = {{"grade", {"low", "medium", "high"}}}});
  EXPECT_EQ(stated["grade"].toVector(), (Numbers{0, 1, 2}));
  const std::vector<std::function<void(const Tensor &, const Data &)>> uses{
      [](const Tensor &b, const Data &d) {
        observe("y", OrderedLogistic(b * d["x"], tensor({-1, 1})), d["grade"]);
      },
      [](const Tensor &b, const Data &d) { observe("y", Poisson(exp(b)), d["grade"]); },
      [](const Tensor &b, const Data &d) { observe("y", Normal(b * d["grade"], 1), d["x"]); },
      [](const Tensor &b, const Data &d) {
        observe("y", Normal(where(d["grade"] > 0, b, 0), 1), d["x"]);
      },
      [](const Tensor &b, const Data &d) {
        observe("y", Normal(cumsum(exp(b * d["x"]))[d["grade"]], 1), d["x"]);
      },
      [](const Tensor &b, const Data &d) { deterministic("mean", b * d["grade"]); },
      [](const Tensor &b, const Data &d) { factor("f", -square(b - d["grade"])); }};
  for (const auto &use : uses) {
    expectRefused(inRows(use), parseTable(grades), ErrorKind::BadData, "'grade' holds words");
    expectAccepted(inRows(use), stated);
  }
  EXPECT_ERROR(compile(inRows(uses[2]), stated).bind(parseTable(grades)), BadData, "holds words");
  EXPECT_ERROR(compile(lower(inRows(uses[2]), stated), stated).bind(parseTable(grades)), BadData,
               "holds words");
  const Tensor captured = parseTable(grades)["grade"];
  expectRefused(inRows([&](const Tensor &b, const Data &) { factor("f", -square(b - captured)); }),
                {}, ErrorKind::BadData, "holds words");
}

TEST(Strict, LetsWordsIndexAndBeCompared) {
  const Model model = inRows([](const Tensor &b, const Data &data) {
    const Tensor grade = data["grade"], effects = b * arange(max(grade) + 1);
    observe("kind", Categorical(logits(effects)), grade);
    observe("y", Normal(effects[grade] + (b * arange(9))[3 * grade + grade] + b * (grade == 1), 1),
            data["x"]);
    factor("own", Categorical(logits(effects)).logProb(grade));
    deterministic("grade", grade);
  });
  expectAccepted(model, parseTable(grades));
}

TEST(Strict, ReadsLevelsAsTheyAreStated) {
  EXPECT_ERROR(parseTable(grades, {.levels = {{"grade", {"low", "high"}}}})["grade"], BadData,
               "row 3", "\"medium\"", "levels");
  EXPECT_ERROR(parseTable(grades, {.levels = {{"grade", {"low", "low"}}}}), BadUsage, "twice");
  EXPECT_ERROR(parseTable(grades, {.levels = {{"grad", {"low"}}}}), MissingKey, "'grade'?");
  const Data sorted = parseTable("day\n2020-02-01\n2020-01-15\n", {.levels = {{"day", {}}}});
  EXPECT_NO_THROW(compile(
      [](const Data &data) { factor("f", -sum(square(sample("b", Normal(0, 1)) - data["day"]))); },
      sorted));
}

TEST(Strict, ShowsACompiledModelItsLabels) {
  auto model = [](const Data &data) {
    const auto &arms = data.labels("arm");
    const int64_t control = std::ranges::find(arms, "placebo") - arms.begin();
    Tensor effect = sample("effect", Normal(0, 1));
    auto rows = with(plate("rows", data["y"].size(0)));
    observe("y", Normal(where(data["arm"] == control, 0.0, effect), 1), data["y"]);
  };
  const Data first = parseTable("arm,y\ndrug,5\nplacebo,0\n"),
             second = parseTable("arm,y\nplacebo,0\nsalve,5\n");
  const double expected =
      trace(condition(model, {{"effect", 0.3}})).getTrace(first).logProbSum().item();
  const CompiledModel compiled = compile(model, first);
  EXPECT_NEAR(compiled.logDensity(std::vector{0.3}), expected, 1e-12);
  EXPECT_NEAR(compiled.bind(second).logDensity(std::vector{0.3}), expected, 1e-12);
}

TEST(Strict, TracesAgainForAnotherDtypeOrRank) {
  auto model = [](const Data &data) {
    sample("x", Normal(0, (data["w"].dtype() == DType::Int ? 2.0 : 1.0) +
                              static_cast<double>(data["w"].rank())));
  };
  const CompiledModel compiled = compile(model, {{"w", 1.0}});
  for (const Data &next : {Data{{"w", 1}}, Data{{"w", ones(3)}}})
    EXPECT_NEAR(compiled.bind(next).logDensity(std::vector{0.3}), Normal(0, 2).logProb(0.3).item(),
                1e-12);
}

TEST(Warnings, GoToStandardErrorUnlessTheyAreTaken) {
  auto forgetful = [] { compile([] { sample("y", Normal(0, 1)); }, {{"y", 1.0}}); };
  testing::internal::CaptureStderr();
  forgetful();
  EXPECT_NE(
      testing::internal::GetCapturedStderr().find("the data has 'y', but that site is latent"),
      std::string::npos);
  std::vector<std::string> sites;
  setWarningHandler([&](const Warning &warning) { sites.push_back(warning.site); });
  testing::internal::CaptureStderr();
  forgetful();
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  setWarningHandler({});
  EXPECT_EQ(sites, std::vector<std::string>{"y"});
}

} // namespace
} // namespace ppl::test
