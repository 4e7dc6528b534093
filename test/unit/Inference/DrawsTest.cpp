#include "Inference/Support.h"

namespace ppl::test {
namespace {

Draws::Chain chain(int first, int size) {
  const Tensor numbers = arange(first, first + size);
  return {.statistics = {{"lp__", -1.0 * numbers}},
          .values = {{"k", numbers}, {"x", stack({numbers + 0.5, numbers + 0.25}, 1)}}};
}

TEST(Draws, KeepEveryDrawOfUnequalChains) {
  const Draws draws({{}, chain(0, 3), chain(10, 2)}, /*stopped=*/true);
  EXPECT_TRUE(draws.stopped());
  EXPECT_EQ(draws.size(), 5);
  EXPECT_EQ(draws.sites(), (std::vector<std::string>{"k", "x"}));
  EXPECT_TRUE(draws.contains("lp__"));
  EXPECT_EQ(draws["x"].shape(), (Shape{2, 2, 2}));
  EXPECT_EQ(draws["lp__"].toVector(), (Numbers{0, -1, -10, -11}));
  EXPECT_EQ(draws.pooled("k").toVector(), (Numbers{0, 1, 2, 10, 11}));
  EXPECT_EQ(draws.pooled().keys(), draws.sites());
  EXPECT_EQ(draws.draw(3)["x"].toVector(), (Numbers{10.5, 10.25}));
  for (const Tensor &k : {draws["k"], draws.pooled("k"), draws.draw(4)["k"]})
    EXPECT_EQ(k.dtype(), DType::Int);
}

TEST(Draws, CarryLabels) {
  Draws draws(chain(0, 3).values);
  EXPECT_TRUE(draws.labels("x", 0).empty());
  EXPECT_EQ(draws.setLabels("x", 0, {"north", "south"}).labels("x", 0)[1], "south");
  EXPECT_ERROR(draws.setLabels("x", 0, {"north"}), ShapeMismatch, "'x'", "[2]");
  EXPECT_ERROR(draws.setLabels("k", 0, {}), ShapeMismatch, "axis 0 of 'k'");
}

TEST(Draws, RefuseWhatDoesNotFit) {
  const Draws draws({chain(0, 3)});
  EXPECT_ERROR(draws["y"], MissingKey, "'y'", "k, x");
  EXPECT_ERROR(Draws()["y"], MissingKey, "nor of any other");
  EXPECT_ERROR(draws.draw(3), BadIndex, "3 draws");
  EXPECT_ERROR(Draws(Data{{"a", ones(2)}, {"b", ones(3)}}), ShapeMismatch, "'b'", "2 draws");
  const Draws::Chain vector{.values = {{"a", ones(2)}}}, matrix{.values = {{"a", ones({2, 2})}}};
  EXPECT_ERROR(Draws({vector, matrix}), ShapeMismatch, "'a'");
  EXPECT_ERROR(Draws({vector, chain(0, 2)}), BadUsage, "[a]", "[k, x]");
}

} // namespace
} // namespace ppl::test
