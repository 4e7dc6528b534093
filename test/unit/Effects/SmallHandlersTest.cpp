// blockPlate, broadcast, equalize, inferConfig, substitute and uncondition.

#include "Effects/Support.h"

using namespace ppl;
using namespace ppl::test;

namespace {

Tensor draw() { return sample("z", Normal(0, 1)); }

Strings platesOf(const Message &site) {
  Strings names;
  for (const CondIndepStackFrame &frame : site.condIndepStack)
    names.push_back(frame.name);
  return names;
}

void twoScales() {
  sample("a_std", LogNormal(0, 1));
  sample("b_std", Exponential(2));
  sample("b_std_raw", Exponential(2));
}

} // namespace

TEST(BlockPlate, LeavesOnePlateForItsScope) {
  const Trace t = record([] {
    auto outer = with(plate("a", 4, {.subsample = tensor({3, 1})}));
    auto inner = with(plate("b", 3));
    blockPlate([] { sample("byName", Normal(0, 1)); }, {.name = "a"})();
    blockPlate({.dim = -2})([] { sample("byDim", Normal(0, 1)); })();
    auto lenient = with(blockPlate({.name = "c", .strict = false}));
    draw();
  });
  EXPECT_EQ(platesOf(t["byName"]), Strings{"b"});
  EXPECT_EQ(t["byName"].value.shape().str(), "[3, 1]");
  EXPECT_FALSE(t["byName"].scale.defined());
  EXPECT_EQ(platesOf(t["byDim"]), Strings{"a"});
  EXPECT_EQ(t["byDim"].scale.item(), 2);
  EXPECT_EQ(platesOf(t["z"]), (Strings{"a", "b"}));
}

TEST(BlockPlate, LeavesAnIterationOfALoop) {
  const Trace t = record([] {
    for ([[maybe_unused]] int64_t i : plate("a", 1))
      blockPlate(draw, {.name = "a"})();
  });
  EXPECT_EQ(platesOf(t["z"]), Strings{});
}

TEST(BlockPlate, RefusesToPickNoPlate) {
  EXPECT_ERROR(blockPlate({}), BadBlockPlate, "SmallHandlersTest.cpp", "neither");
  EXPECT_ERROR(blockPlate({.dim = -1, .name = "a"}), BadBlockPlate, "both");
  EXPECT_ERROR(blockPlate({.dim = 0}), BadBlockPlate, "negative");
  EXPECT_ERROR(blockPlate(draw, {.dim = -1})(), BadBlockPlate, "no plate is active");
  auto scope = with(plate("a", 2));
  EXPECT_ERROR(blockPlate(draw, {.name = "b"})(), BadBlockPlate, "SmallHandlersTest.cpp",
               "named 'b'", "'a' at dim -1", ".strict = false");
  EXPECT_EQ(draw().shape().str(), "[2]");
}

TEST(Broadcast, ExpandsToBareFrames) {
  auto model = [] {
    auto scope = with(IndepMessenger("a", 2, -2), IndepMessenger("b", 3));
    return draw();
  };
  EXPECT_EQ(platesOf(record(model)["z"]), (Strings{"a", "b"}));
  EXPECT_EQ(model().rank(), 0);
  EXPECT_EQ(broadcast(model)().shape().str(), "[2, 3]");
  EXPECT_EQ(broadcast()(model)().shape().str(), "[2, 3]");
  auto scope = with(broadcast(), IndepMessenger("b", 3));
  EXPECT_ERROR(sample("x", Normal(zeros({2}), 1)), ShapeMismatch, "site 'x'", "plate 'b'");
}

TEST(Broadcast, IsWhatAPlateAddsToSubsampling) {
  const Plate rows = plate("row", 4, {.subsample = tensor({3, 1})});
  auto scope = with(trace(), SubsampleMessenger(rows));
  EXPECT_EQ(draw().rank(), 0);
  EXPECT_EQ(scope->trace()["z"].scale.item(), 2);
  EXPECT_EQ(subsample(tensor({5, 6, 7, 8}), 0).toVector(), (Numbers{8, 6}));
}

TEST(Equalize, TiesWholeNamesToTheFirst) {
  const auto tied = equalize(twoScales, {".+_std"});
  const Trace t = record(tied);
  EXPECT_EQ(t["b_std"].value.item(), t["a_std"].value.item());
  EXPECT_EQ(t["b_std"].logProbSum().item(), 0);
  EXPECT_EQ(t.stochasticNodes(), (Strings{"a_std", "b_std_raw"}));
  EXPECT_NE(record(tied)["a_std"].value.item(), t["a_std"].value.item());
}

TEST(Equalize, CanKeepTheDistribution) {
  const Trace t = record(
      condition(equalize({"a_std", "b_std"}, {.keepDist = true})(twoScales), {{"a_std", 3.0}}));
  EXPECT_TRUE(t["b_std"].isObserved);
  EXPECT_NEAR(t["b_std"].logProbSum().item(), std::log(2.0) - 6, 1e-12);
}

TEST(Equalize, TiesParams) {
  auto scope = with(ParamStore(), equalize({".*"}, {.type = MessageType::Param}));
  EXPECT_EQ(param("a", 1.0).item(), 1);
  EXPECT_EQ(param("b", 2.0).item(), 1);
  EXPECT_NE(draw().item(), 1);
}

TEST(Equalize, RefusesMisuse) {
  EXPECT_ERROR(equalize({"*_std"}), BadUsage, "SmallHandlersTest.cpp", "'*_std'");
  EXPECT_ERROR(equalize({"a"}, {.type = MessageType::Input}), BadUsage, "MessageType::Param");
  auto scope = with(equalize({".*"}));
  draw();
  EXPECT_ERROR(sample("v", Dirichlet(ones({3}))), ShapeMismatch, "site 'v'", "event shape [3]");
}

TEST(InferConfig, MergesIntoSamplesAndParams) {
  auto tag = [](int64_t number) {
    return [=](const Message &) { return Infer{.user = {{"tag", number}}}; };
  };
  auto model = [] {
    param("p", 1.0);
    sample("z", Bernoulli(0.5), {.infer = {.expand = true, .user = {{"own", true}}}});
  };
  auto scope = with(ParamStore());
  const Trace t = record(inferConfig(tag(2))(inferConfig(model, tag(1))));
  EXPECT_EQ(std::get<int64_t>(t["p"].infer.user.at("tag")), 2);
  EXPECT_EQ(std::get<int64_t>(t["z"].infer.user.at("tag")), 2);
  EXPECT_TRUE(t["z"].infer.user.contains("own"));
  EXPECT_EQ(t["z"].infer.expand, true);
  EXPECT_ERROR(inferConfig(nullptr), BadUsage, "SmallHandlersTest.cpp", "empty function");
}

TEST(Substitute, SetsParamsAlone) {
  ParamStore store;
  auto scope = with(store);
  auto model = [] { return param("p", 1.0); };
  EXPECT_EQ(substitute({{"p", 3.0}})(substitute(model, {{"p", 2.0}}))().item(), 3);
  EXPECT_TRUE(store.empty());
  auto other = with(substitute({{"z", 100.0}}));
  EXPECT_NE(draw().item(), 100);
  EXPECT_EQ(model().item(), 1);
}

TEST(Uncondition, DrawsObservedSites) {
  auto model = [] {
    observe("y", Normal(0, 1), 100.0);
    factor("f", -2.0);
    deterministic("d", 4.0);
  };
  const Trace t = record(uncondition(model));
  EXPECT_EQ(t.observationNodes(), Strings{});
  EXPECT_TRUE(t["y"].infer.wasObserved);
  EXPECT_EQ(t["y"].infer.obs.item(), 100);
  EXPECT_EQ(t["d"].value.item(), 4);
  EXPECT_NEAR(t.logProbSum().item(), standardNormal(t["y"].value.item()) - 2, 1e-12);
  EXPECT_LT(record(uncondition()(model))["y"].value.item(), 100);
}
