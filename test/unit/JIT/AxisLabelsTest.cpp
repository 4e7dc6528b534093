#include "ppl/ppl.h"

#include <gtest/gtest.h>

namespace ppl::test {
namespace {

const std::vector<std::string> towns = {"Ayr", "Bath", "Cork"}, crops = {"oat", "rye", "wheat"};

// Every axis has three elements, so that sizes tell nothing.
Data harvest() {
  return parseTable("town,crop,rain,sun,wind,y\n"
                    "Cork,rye,1,2,3,0.5\nAyr,oat,4,5,6,1.5\nBath,wheat,7,8,9,2.5\n",
                    {.matrices = {{"X", {"rain", "sun", "wind"}}}});
}

AxisLabels labelsOf(const Model &model) { return compile(model, harvest()).labels(); }

Tensor normals(const std::string &name, const Shape &shape) {
  return sample(name, Normal(zeros(shape), 1).toEvent(shape.rank()));
}

void observeRows(const Tensor &mean, const Data &data) {
  auto rows = with(plate("rows", data["y"].size(0)));
  observe("y", Normal(mean, 1), data["y"]);
}

TEST(AxisLabels, ReachTheSitesBehindAGatherAndTheirPlate) {
  auto model = [](const Data &data) {
    Tensor tau = sample("tau", HalfNormal(1)), a;
    {
      auto scope = with(plate("towns", data["town_count"]));
      a = deterministic("a", tau * sample("z", Normal(0, 1)));
      sample("unused", Dirichlet(ones({3})));
    }
    deterministic("odds", exp(a));
    deterministic("sums", cumsum(a, 0));
    normals("other", {3});
    observeRows(deterministic("mean", a[data["town"]]), data);
  };
  EXPECT_EQ(
      labelsOf(model),
      (AxisLabels{
          {{"a", 0}, towns}, {{"odds", 0}, towns}, {{"unused", 0}, towns}, {{"z", 0}, towns}}));
}

TEST(AxisLabels, AreNotSharedThroughABroadcastScalar) {
  auto model = [](const Data &data) {
    Tensor tau = expand(sample("tau", HalfNormal(1)), {3});
    Tensor a = tau * normals("a", {3}), b = tau * normals("b", {3});
    observeRows(a[data["town"]] + b[data["crop"]], data);
  };
  EXPECT_EQ(labelsOf(model), (AxisLabels{{{"a", 0}, towns}, {{"b", 0}, crops}}));
}

TEST(AxisLabels, FollowEachAxisThroughViews) {
  auto model = [](const Data &data) {
    Tensor table = normals("table", {3, 3});
    Tensor effects = normals("effects", {3, 3});
    observeRows(index(table, {data["town"], data["crop"]}) +
                    sum(transpose(effects)[data["crop"]], -1),
                data);
  };
  EXPECT_EQ(labelsOf(model),
            (AxisLabels{{{"effects", 1}, crops}, {{"table", 0}, towns}, {{"table", 1}, crops}}));
}

TEST(AxisLabels, NameCoefficientsAndCategories) {
  auto model = [](const Data &data) {
    observeRows(matmul(data["X"], normals("beta", {3})), data);
    Tensor shares = sample("shares", Dirichlet(ones({3})));
    auto fields = with(plate("fields", data["y"].size(0)));
    observe("crop", Categorical(shares), data["crop"]);
  };
  EXPECT_EQ(labelsOf(model),
            (AxisLabels{{{"beta", 0}, {"rain", "sun", "wind"}}, {{"shares", 0}, crops}}));
}

TEST(AxisLabels, ComeAfterTheAxisOfAScan) {
  auto model = [](const Data &data) {
    scan(3, zeros({3}), [&](const Tensor &before, const Tensor &t) {
      Tensor level = sample("level", Normal(before, 1).toEvent(1));
      observe("y", Normal(level[data["town"][t]], 1), data["y"][t]);
      return level;
    });
  };
  EXPECT_EQ(labelsOf(model), (AxisLabels{{{"level", 1}, towns}}));
}

TEST(AxisLabels, AreLeftOutWhereTheyCouldMislead) {
  auto model = [](const Data &data) {
    Tensor both = normals("both", {3}), town = data["town"];
    observeRows(both[town] + both[data["crop"]] + normals("longer", {4})[town] +
                    normals("reversed", {3})[2 - town] +
                    slice(normals("shifted", {4}), 0, 1, 4)[town],
                data);
  };
  EXPECT_EQ(compile(model, harvest(), {.strict = false}).labels(), AxisLabels{});
}

TEST(AxisLabels, FollowBind) {
  auto model = [](const Data &data) {
    observeRows(normals("a", {data["town_count"]})[data["town"]], data);
  };
  // The header is in another case than the model's keys.
  Data next = parseTable("Town,Y\nYork,1\nHull,2\nKew,3\n");
  CompiledModel bound = compile(model, harvest()).bind(next);
  EXPECT_EQ(bound.labels(), (AxisLabels{{{"a", 0}, {"Hull", "Kew", "York"}}}));
  EXPECT_EQ(nuts(bound, {.chains = 1, .draws = 5, .warmup = 5}).labels("a", 0).at(1), "Kew");
  const std::vector<double> q = {0.1, 0.2, 0.4};
  EXPECT_EQ(bound.logDensity(q),
            compile(model, parseTable("town,y\nYork,1\nHull,2\nKew,3\n")).logDensity(q));
}

} // namespace
} // namespace ppl::test
