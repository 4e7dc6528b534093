// Plates, markov and params.

#include "Effects/Support.h"

#include <cmath>
#include <set>

namespace ppl::test {
namespace {

TEST(Plate, NestsFromTheRightAndKeepsItsAxis) {
  Plate rows = plate("rows", 2);
  const Plate columns = plate("columns", size_t{3});
  {
    auto scope = with(columns, rows);
    EXPECT_EQ(sample("x", Normal(0, 1)).shape().str(), "[2, 3]");
  }
  EXPECT_EQ(rows.dim(), -2);
  auto scope = with(rows);
  EXPECT_EQ(sample("y", Dirichlet(ones({4}))).shape().str(), "[2, 1, 4]");
}

TEST(Plate, ASubsampleIsScaledAndCanBeReplayed) {
  Tensor y = tensor({0, 1, 2, 3, 4, 5});
  auto model = [&] {
    auto scope = with(plate("n", 6, {.subsampleSize = 4}));
    EXPECT_EQ(subsample(y, 0).toVector(), scope->indices().toVector());
    observe("y", Normal(0, 1), y[scope->indices()]);
  };
  Trace t = record(seed(model, 1));
  Numbers indices = t["n"].value.toVector();
  EXPECT_EQ(std::set(indices.begin(), indices.end()).size(), 4U);
  double expected = 0;
  for (double index : indices)
    expected += 1.5 * standardNormal(index);
  EXPECT_DOUBLE_EQ(t.logProbSum().item(), expected);
  EXPECT_EQ(record(replay(seed(model, 2), t))["n"].value.toVector(), indices);
  EXPECT_ERROR(replay(model, {{"n", tensor({0, 1})}})(), BadPlate, "site 'n'", "4", "2 indices");
}

TEST(Plate, SubsampleSelectsAlongThePlatesAxis) {
  auto scope = with(plate("n", 3, {.subsample = tensor({2, 0})}));
  Tensor x = tensor({{1, 2}, {3, 4}, {5, 6}});
  EXPECT_EQ(subsample(x, 1).toVector(), (Numbers{5, 6, 1, 2}));
  EXPECT_EQ(subsample(x, 2).toVector(), x.toVector());
  EXPECT_EQ(subsample(ones({1}), 0).shape().str(), "[1]");
  EXPECT_ERROR(subsample(x, 0), ShapeMismatch, "plate 'n'", "[3, 2]");
  EXPECT_ERROR(subsample(x, -1), BadUsage, "eventDim");
}

TEST(Plate, ALoopInstallsOneIterationAtATime) {
  std::vector<int64_t> visited;
  Trace t = record([&] {
    for (int64_t i : plate("n", 6, {.subsample = tensor({4, 1, 3})})) {
      visited.push_back(i);
      sample("x" + std::to_string(i), Normal(0, 1));
      if (i == 1)
        break;
    }
    sample("after", Normal(0, 1));
  });
  EXPECT_EQ(visited, (std::vector<int64_t>{4, 1}));
  EXPECT_EQ(t["x1"].condIndepStack.at(0).counter, 2);
  EXPECT_FALSE(t["x1"].condIndepStack.at(0).vectorized());
  EXPECT_EQ(t["x1"].scale.item(), 2);
  EXPECT_TRUE(t["after"].condIndepStack.empty());
}

TEST(Plate, RefusesBadArguments) {
  EXPECT_ERROR(plate("n", 0), BadPlate, "PlateTest.cpp:", "site 'n'", "size 0");
  EXPECT_ERROR(plate("n", 3, {.dim = 0}), BadPlate, "negative");
  EXPECT_ERROR(plate("n", 3, {.subsampleSize = 4}), BadPlate, "subsampleSize is 4");
  EXPECT_ERROR(plate("n", 3, {.subsample = zeros({1, 1})}), BadPlate, "vector");
  EXPECT_ERROR(plate("n", 3, {.subsample = tensor({0, 3})}), BadIndex, "element [1] is 3");
  EXPECT_ERROR(plate("n", 3, {.subsample = tensor({0.5})}), BadIndex, "0.5");
  EXPECT_ERROR(plate("n", 3, {.dim = -1}).begin(), BadPlate, "vectorised");
  Plate looped = plate("n", 3);
  looped.begin();
  EXPECT_ERROR(with(looped), BadPlate, "looped over");
}

TEST(Plate, RefusesCollisionsAndShapesThatContradictIt) {
  Plate outer = plate("outer", 3);
  auto scope = with(outer);
  EXPECT_ERROR(with(outer), PlateCollision, "'outer'");
  EXPECT_ERROR(with(plate("inner", 2, {.dim = -1})), PlateCollision, "'inner'", "'outer'", "-2");
  EXPECT_ERROR(sample("x", Normal(zeros({2}), 1)), ShapeMismatch, "site 'x'", "plate 'outer'");
  EXPECT_EQ(sample("x", Normal(0, 1)).shape().str(), "[3]");
}

TEST(Plate, AReusedNameShowsBothUses) {
  auto model = [] {
    static_cast<void>(with(plate("n", 3, {.dim = -1})));
    static_cast<void>(with(plate("n", 4, {.dim = -2})));
  };
  EXPECT_ERROR(record(model), DuplicateSite, "size 3 with dim -1 at", "size 4 with dim -2 at");
}

TEST(Markov, CountsItsSteps) {
  std::vector<int64_t> steps;
  for (int64_t step : markov(3, {.history = 2}))
    steps.push_back(step);
  EXPECT_EQ(steps, (std::vector<int64_t>{0, 1, 2}));
  EXPECT_TRUE(markov(0).begin() == std::default_sentinel);
  EXPECT_ERROR(markov(-1), BadUsage, "negative");
}

TEST(Param, IsInitialisedOnceInTheCurrentStore) {
  ParamStore store;
  int calls = 0;
  auto init = [&] { return ++calls * 2.0; };
  {
    auto scope = with(store);
    EXPECT_EQ(param("a", init).item(), 2);
    EXPECT_EQ(param("a", init).item(), 2);
    EXPECT_EQ(param("a").item(), 2);
    EXPECT_EQ(param("b", 0).dtype(), DType::Real);
    auto inner = with(ParamStore());
    EXPECT_ERROR(param("a"), MissingKey, "site 'a'", "PlateTest.cpp:");
  }
  EXPECT_EQ(calls, 1);
  EXPECT_EQ(store.names(), (Strings{"a", "b"}));
  EXPECT_FALSE(ParamStore::current().contains("a"));
  ParamStore copy = store;
  EXPECT_TRUE(copy.erase("a"));
  EXPECT_EQ(copy.size(), 1U);
  EXPECT_EQ(store.size(), 2U);
}

TEST(Param, IsDifferentiableByEitherValue) {
  ParamStore store;
  auto scope = with(store);
  Tensor s = param("s", 3.0, {.constraint = positive});
  std::vector<Tensor> slopes = grad(s * param("s"), {s, store.unconstrained("s")});
  EXPECT_NEAR(slopes[0].item(), 6, 1e-13);
  EXPECT_NEAR(slopes[1].item(), 18, 1e-13);
  store.setUnconstrained("s", 0.0);
  EXPECT_EQ(param("s").item(), 1);
  store.set("s", 2.0);
  EXPECT_DOUBLE_EQ(store.unconstrained("s").item(), std::log(2));
}

TEST(Param, RefusesBadValues) {
  auto scope = with(ParamStore());
  EXPECT_ERROR(param("s", -1.0, {.constraint = positive}), BadParameter, "site 's'", "positive");
  EXPECT_ERROR(param("p", 0.0, {.constraint = unitInterval}), BadParameter, "boundary");
  EXPECT_TRUE(scope->store().empty());
  param("w", zeros({2}));
  EXPECT_ERROR(scope->store().setUnconstrained("w", 1.0), ShapeMismatch, "site 'w'");
}

TEST(Param, IsTracedSubsampledAndReplayed) {
  auto scope = with(ParamStore());
  auto model = [] {
    auto rows = with(plate("n", 3, {.subsample = tensor({2})}));
    return deterministic("x", param("loc", tensor({1, 2, 3}), {.eventDim = 0}));
  };
  Trace t = trace(replay(model, {}, {.params = {{"loc", tensor({4, 5, 6})}}})).getTrace();
  EXPECT_EQ(t["x"].value.toVector(), Numbers{6});
  EXPECT_TRUE(scope->store().empty());
  t = trace(model, {.paramOnly = true}).getTrace();
  EXPECT_EQ(namesOf(t), Strings{"loc"});
  // A trace outside the plate records the param before the plate selects from it.
  EXPECT_EQ(t["loc"].value.toVector(), (Numbers{1, 2, 3}));
  EXPECT_EQ(scope->store().values()["loc"].toVector(), (Numbers{1, 2, 3}));
}

} // namespace
} // namespace ppl::test
