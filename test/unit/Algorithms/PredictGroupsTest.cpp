// New rows are matched to the groups of a fit by their labels.

#include "Algorithms/Fits.h"

namespace ppl::test {
namespace {

/// Its posterior is each group's one observation, and its prior is near -50.
void groups(const Data &data) {
  Tensor a = sample("a", Normal(-50 * ones({data["g_count"]}), 10).toEvent(1));
  auto rows = with(plate("rows", data["g"].size(0)));
  observe("y", Normal(a[data["g"]], 0.01), data["y"]);
}

const char *const trees = "g,y\nbirch,20\ncedar,30\nash,10\n";

Tensor predicted(const Model &model, const Draws &draws, const Data &data) {
  return meanOf(predict(model, draws, data), "y");
}

TEST(PredictGroups, FitsATableWithAColumnOfWords) {
  auto shifted = [](const Data &data) {
    Tensor a = sample("a", Normal(0, 100));
    auto rows = with(plate("rows", data["g"].size(0)));
    observe("y", Normal(20 + a * (data["g"] - 1), 0.1), data["y"]);
  };
  const Draws draws = nuts(compile(groups, parseTable(trees)));
  EXPECT_TRUE(within(meanOf(draws, "a"), tensor({10, 20, 30}), 0.01));
  EXPECT_EQ(draws.labels("a", 0), (std::vector<std::string>{"ash", "birch", "cedar"}));
  EXPECT_TRUE(within(
      meanOf(nuts(compile(shifted, parseTable("g,y,note\n0,10,one\n1,20,two\n2,30,three\n"))), "a"),
      10, 0.05));
}

TEST(PredictGroups, KeepsKnownGroupsAndDrawsNewOnes) {
  const Data train = parseTable(trees), next = parseTable("G\nelm\ncedar\nalder\nelm\nash\n");
  const Draws whole = saved(nuts(compile(groups, train)));
  const Draws bare = Draws(whole.chains()).setLabels("a", 0, whole.labels("a", 0));
  for (const Draws &draws : {whole, bare})
    for (const Model &model : {Model(groups), Model(lower(groups, train))}) {
      const Draws made = predict(model, draws, next);
      EXPECT_TRUE(within(meanOf(made, "y"), tensor({-50, 30, -50, -50, 10}), 0.6));
      EXPECT_EQ(made.labels("a", 0),
                (std::vector<std::string>{"ash", "birch", "cedar", "alder", "elm"}));
      // Rows of one new group share its effect.
      const Tensor y = transpose(made.pooled("y"));
      EXPECT_TRUE(within(y[0], y[3], 0.1));
      EXPECT_NEAR(stddev(y[0] - y[2]).item(), 14.1, 0.6);
    }
}

TEST(PredictGroups, FollowsLabelsThroughCopiesAndCaptures) {
  const Data train = parseTable(trees), next = parseTable("g\ncedar\n");
  const Tensor g = train["g"], y = train["y"], count = train["g_count"];
  auto captured = [=] {
    Tensor a = sample("a", Normal(-50 * ones({count}), 10).toEvent(1));
    auto rows = with(plate("rows", g.size(0)));
    observe("y", Normal(a[g], 0.01), y);
  };
  const Draws draws = nuts(compile(captured));
  EXPECT_TRUE(within(predicted(captured, draws, next), 30, 0.01));
  EXPECT_TRUE(within(predicted(captured, draws, {{"g", next["g"]}}), 30, 0.01));
  EXPECT_TRUE(within(predicted(captured, draws, {{"g", tensor(std::vector{1})}}), 20, 0.01));
}

TEST(PredictGroups, RefusesALabelThatHasNoRoom) {
  auto three = [](const Data &data) {
    Tensor a = sample("a", Normal(zeros(3), 100).toEvent(1));
    auto rows = with(plate("rows", data["y"].size(0)));
    observe("y", Normal(a[data["g"]], 0.1), data["y"]);
  };
  const Draws draws = nuts(compile(three, parseTable(trees)));
  EXPECT_TRUE(within(predicted(three, draws, parseTable("g,y\ncedar,0\n")), 30, 0.05));
  EXPECT_ERROR(predict(three, draws, parseTable("g\ncedar\nelm\n")), BadData, "'a'", "\"elm\"",
               "g_count");
  EXPECT_ERROR(predict(three, draws, parseTable("g\nCedar\n")), BadData, "only in case");
  EXPECT_ERROR(predict(three, draws, parseTable("g\n2\n")), BadData, "now it has numbers");
}

TEST(PredictGroups, MatchesIdsAndAccents) {
  const Draws ids =
      nuts(compile(groups, parseTable("g,y\n007,10\n12,20\n", {.labelColumns = {"g"}})));
  EXPECT_TRUE(
      within(predicted(groups, ids, parseTable("g\n12\n1\n007\n")), tensor({20, -50, 10}), 0.6));
  const Data towns = parseTable("g,y\nMalm\u00f6,10\nMalmo\u0308,10\nLund,20\n");
  EXPECT_EQ(towns.labels("g"), (std::vector<std::string>{"Lund", "Malm\u00f6"}));
  EXPECT_TRUE(within(
      predicted(groups, nuts(compile(groups, towns)), parseTable("g\nMalmo\u0308\n")), 10, 0.01));
}

TEST(PredictGroups, ExtendsIndicesThatHaveNoLabels) {
  const Data train{{"g", tensor(std::vector{0, 1})}, {"y", tensor({10, 20})}, {"g_count", 2}};
  const Draws draws = nuts(compile(groups, train));
  EXPECT_TRUE(within(predicted(groups, draws, {{"g", tensor(std::vector{2, 1})}, {"g_count", 3}}),
                     tensor({-50, 20}), 0.6));
  EXPECT_ERROR(predict(groups, draws, parseTable("g\nash\n")), BadData, "only numbers");
}

TEST(PredictGroups, BringsATableOfGroupsInLine) {
  auto model = [](const Data &data) {
    Tensor a;
    {
      auto each = with(plate("groups", data["J"]));
      a = sample("a", Normal(data["u"], 1));
    }
    auto rows = with(plate("rows", data["g"].size(0)));
    observe("y", Normal(a[data["g"]] + data["u"][data["g"]], 0.01), data["y"]);
  };
  const Data train = parseTable("g,y\nbirch,21\ncedar,42\n").set("u", tensor({10, 20})).set("J", 2);
  const Draws draws = saved(nuts(compile(model, train)));
  EXPECT_TRUE(within(predicted(model, draws, parseTable("g\ncedar\n")), 42, 0.01));
  Data next = parseTable("g\ncedar\nash\n");
  EXPECT_ERROR(predict(model, draws, next), MissingKey, "'u'");
  EXPECT_TRUE(
      within(predicted(model, draws, next.set("u", tensor({5, 20}))), tensor({42, 10}), 0.1));
  EXPECT_TRUE(
      within(predicted(model, draws, next.set("u", tensor({5, 10, 20}))), tensor({42, 10}), 0.1));
  EXPECT_ERROR(predict(model, draws, next.set("u", ones(4))), BadData, "each label of 'g'");
}

TEST(PredictGroups, SharesNewLabelsBetweenColumnsOfOneAxis) {
  auto matches = [](const Data &data) {
    Tensor skill = sample("skill", Normal(zeros({data["home_count"]}), 10).toEvent(1));
    auto rows = with(plate("rows", data["home"].size(0)));
    observe("y", Normal(skill[data["home"]] - skill[data["away"]], 0.5), data["y"]);
  };
  EXPECT_ERROR(compile(matches, parseTable("home,away,y\nb,a,1\nc,b,1\n")), BadData, "same axis");
  const Draws draws = nuts(compile(matches, parseTable("home,away,y\nb,c,4\nc,b,-4\n")));
  const Draws made = predict(matches, draws, parseTable("home,away\nc,b\na,a\nc,c\n"));
  EXPECT_TRUE(within(meanOf(made, "y"), tensor({-4, 0, 0}), 0.1));
  EXPECT_LT(max(stddev(made.pooled("y"), 0)).item(), 0.7);
}

TEST(PredictGroups, DrawsWholeVectorsForNewGroupsAndRefusesToStretchOne) {
  auto slopes = [](const Data &data) {
    Tensor b = sample(
        "b", MultivariateNormal(zeros({data["g_count"], 2}), scaleTril(10 * eye(2))).toEvent(1));
    Tensor w = sample("w", Dirichlet(ones({data["h_count"]})));
    auto rows = with(plate("rows", data["g"].size(0)));
    observe("y", Normal(sum(b[data["g"]], -1) + 0 * w[data["h"]], 1), data["y"]);
  };
  const Draws draws = nuts(compile(slopes, parseTable("g,h,y\na,p,20\nb,q,-20\n")));
  EXPECT_TRUE(
      within(predicted(slopes, draws, parseTable("g,h\nb,p\nnew,q\n")), tensor({-20, 0}), 0.9));
  EXPECT_ERROR(predict(slopes, draws, parseTable("g,h\na,new\n")), ShapeMismatch, "site 'w'");
}

/// A model of y, whose mean is a function of a vector of effects of some size.
Model withEffects(const std::function<Tensor(const Data &)> &size,
                  const std::function<Tensor(const Tensor &, const Data &)> &mean) {
  return [=](const Data &data) {
    Tensor a = sample("a", Normal(zeros({size(data)}), 10).toEvent(1));
    auto rows = with(plate("rows", data["g"].size(0)));
    observe("y", Normal(mean(a, data), 0.1), data["y"]);
  };
}

TEST(PredictGroups, AddsGroupsAfterAReferenceGroup) {
  const Model model =
      withEffects([](const Data &d) { return d["g_count"] - 1; },
                  [](const Tensor &a, const Data &d) { return cat({zeros(1), a})[d["g"]]; });
  const Draws made = predict(model, nuts(compile(model, parseTable("g,y\nb,0\nc,3\nd,5\n"))),
                             parseTable("g\nd\na\nb\n"));
  EXPECT_TRUE(within(meanOf(made, "y"), tensor({5, 0, 0}), 0.6));
  EXPECT_TRUE(within(stddev(made.pooled("y"), 0), tensor({0.1, 10, 0.1}), 0.5));
}

TEST(PredictGroups, RefusesNewGroupsThatWouldMoveTheFittedOnes) {
  const Data train = parseTable("g,h,y\nb,p,-3\nb,q,-1\nc,p,1\nc,q,3\n");
  const Model cells =
      withEffects([](const Data &d) { return d["g_count"] * d["h_count"]; },
                  [](const Tensor &a, const Data &d) { return a[d["g"] * d["h_count"] + d["h"]]; });
  const Model centred =
      withEffects([](const Data &d) { return d["g_count"]; },
                  [](const Tensor &a, const Data &d) { return (a - mean(a))[d["g"]]; });
  const Draws ofCells = nuts(compile(cells, train)), ofCentred = nuts(compile(centred, train));
  EXPECT_TRUE(within(predicted(cells, ofCells, parseTable("g,h\nc,p\n")), 1, 0.05));
  EXPECT_TRUE(within(predicted(centred, ofCentred, parseTable("g\nc\n")), 2, 0.05));
  EXPECT_ERROR(predict(cells, ofCells, parseTable("g,h\nc,p\nb,a\n")), BadData,
               "an axis for each column");
  EXPECT_ERROR(predict(centred, ofCentred, parseTable("g\nc\na\n")), BadData,
               "sums over the site's groups");
}

TEST(PredictGroups, FollowsGroupsOfGroups) {
  const Model model =
      withEffects([](const Data &d) { return d["state_count"]; },
                  [](const Tensor &a, const Data &d) { return a[d["state"][d["g"]]]; });
  const Draws draws = nuts(
      compile(model, parseTable("g,y\nb,1\nc,5\nd,1\n").merge(parseTable("state\ny\nx\ny\n"))));
  EXPECT_TRUE(within(predicted(model, draws, parseTable("g\nd\nc\n")), tensor({1, 5}), 0.05));
  EXPECT_TRUE(
      within(predicted(model, draws, parseTable("g\nc\na\n").merge(parseTable("state\ny\nx\n"))),
             tensor({5, 1}), 0.05));
}

TEST(PredictGroups, MatchesRowsByAColumnThatNamesThem) {
  auto schools = [](const Data &data) {
    auto rows = with(plate("rows", data["sigma"].size(0)));
    observe("y", Normal(sample("theta", Normal(-50, 10)), data["sigma"]), data["y"]);
  };
  const Draws draws =
      saved(nuts(compile(schools, parseTable("name,sigma,y\nc,0.01,3\na,0.01,1\nb,0.01,2\n"))));
  EXPECT_TRUE(within(predicted(schools, draws, parseTable("name,sigma\na,0.01\nb,0.01\nc,0.01\n")),
                     tensor({1, 2, 3}), 0.01));
  EXPECT_TRUE(within(predicted(schools, draws, parseTable("name,sigma\nnew,1\nb,1\n")),
                     tensor({-50, 2}), 0.6));
}

TEST(PredictGroups, PredictsFromAMode) {
  const CompiledModel compiled = compile(groups, parseTable(trees));
  EXPECT_TRUE(within(
      predicted(groups, asDraws(compiled, optimize(compiled)), parseTable("g\ncedar\n")), 30, 0.1));
}

TEST(PredictGroups, MakesTheMatricesOfTheFitAgain) {
  auto model = [](const Data &data) {
    Tensor b = sample("b", Normal(zeros(2), 10).toEvent(1));
    auto rows = with(plate("rows", data["X"].size(0)));
    observe("y", Normal(matmul(data["X"], b), 0.01), data["y"]);
  };
  const Draws draws = nuts(compile(
      model, parseTable("p,q,y\n1,0,1\n0,1,2\n1,1,3\n", {.matrices = {{"X", {"p", "q"}}}})));
  EXPECT_TRUE(within(predicted(model, draws, parseTable("q,p\n10,1\n")), 21, 0.05));
  EXPECT_ERROR(predict(model, draws, parseTable("q,p\n10,1\n", {.matrices = {{"X", {"q", "p"}}}})),
               BadData, "p, q");
}

} // namespace
} // namespace ppl::test
