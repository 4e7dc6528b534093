// The primitives, the built-in handlers and Trace.

#include "Effects/Support.h"

#include <cmath>

namespace ppl::test {
namespace {

Tensor chain(const Data &data) {
  Tensor z = sample("z", Normal(data["loc"], 1));
  return sample("y", Normal(z, 1));
}

const Data origin = {{"loc", 0.0}};

TEST(Sample, DrawsOrObservesWithoutHandlers) {
  EXPECT_FALSE(amIWrapped());
  EXPECT_EQ(sample("x", Normal(zeros({3}), 1)).shape().str(), "[3]");
  EXPECT_EQ(sample("x", Normal(0, 1), {.obs = 2.5}).item(), 2.5);
  Tensor loc = variable(1.0);
  EXPECT_EQ(grad(sample("x", Normal(loc, 1)), {loc})[0].item(), 1);
}

TEST(Sample, ErrorsNameTheSiteTheLineAndTheCause) {
  EXPECT_ERROR(sample("p", Beta(0, 1)), BadParameter, "HandlersTest.cpp:", "site 'p'", "Beta",
               "concentration1");
  EXPECT_ERROR(observe("y", Poisson(1), tensor({1, -2})), BadObservation, "site 'y'", "[1]", "-2");
  EXPECT_ERROR(observe("y", Normal(zeros({3}), 1), zeros({2})), ShapeMismatch, "[2]", "[3]");
  EXPECT_ERROR(observe("y", Dirichlet(ones({3})), ones({2}) / 2), ShapeMismatch, "event shape");
  EXPECT_ERROR(observe("y", Normal(0, 1), Tensor()), BadUsage, "site 'y'", "undefined");
  EXPECT_ERROR(sample("y", Distribution()), BadUsage, "site 'y'");
}

TEST(Primitives, FactorScoresAndDeterministicDoesNot) {
  Trace t = record([] {
    auto scope = with(plate("n", 3), scale(2));
    factor("f", -0.5);
    deterministic("d", tensor({NAN, 1}));
  });
  EXPECT_EQ(t.logProbSum().item(), -3);
  EXPECT_EQ(t["f"].logFactor().toVector(), (Numbers{-0.5, -0.5, -0.5}));
  EXPECT_EQ(t["d"].kind, SiteKind::Deterministic);
  EXPECT_EQ(t["d"].fn.eventShape().str(), "[2]");
  EXPECT_EQ(t.observationNodes(), (Strings{"f", "d"}));
  EXPECT_ERROR(t["d"].logFactor(), BadUsage, "not a factor");
}

TEST(Handlers, TheThreeFormsAgree) {
  auto model = condition(chain, {{"z", 1.0}, {"y", 3.0}});
  double expected = 0.5 * (standardNormal(1) + standardNormal(2));
  EXPECT_DOUBLE_EQ(trace(scale(model, 0.5)).getTrace({{"loc", 0.0}}).logProbSum().item(), expected);
  EXPECT_DOUBLE_EQ(trace()(scale(0.5)(model)).getTrace(origin).logProbSum().item(), expected);
  auto scope = with(trace(), scale(0.5));
  EXPECT_EQ(model(origin).item(), 3);
  EXPECT_DOUBLE_EQ(scope->trace().logProbSum().item(), expected);
}

TEST(Condition, TheOuterOneWinsAndStrayNamesAreIgnored) {
  auto model = condition(condition(chain, {{"y", 1.0}}), {{"y", 2.0}, {"stray", 0}});
  Trace t = trace(model).getTrace(origin);
  EXPECT_EQ(t["y"].value.item(), 2);
  EXPECT_EQ(t.observationNodes(), Strings{"y"});
  EXPECT_EQ(trace(condition(chain, t)).getTrace(origin).observationNodes(), (Strings{"z", "y"}));
}

TEST(Condition, AnUnreadableEntryIsNotSkipped) {
  EXPECT_ERROR(condition(chain, Data::parseJson(R"({"y": null})"))(origin), BadData, "site 'y'");
}

TEST(Replay, KeepsSitesLatentAndSkipsObservations) {
  Trace guide = record([] { sample("z", Normal(5, 1), {.infer = {.user = {{"tag", "q"}}}}); });
  Trace t = trace(replay(chain, guide)).getTrace(origin);
  EXPECT_EQ(t["z"].value.item(), guide["z"].value.item());
  EXPECT_EQ(std::get<std::string>(t["z"].infer.user.at("tag")), "q");
  EXPECT_EQ(t.stochasticNodes(), (Strings{"z", "y"}));
  EXPECT_EQ(replay(condition(chain, {{"y", 1.0}}), {{"y", 2.0}})(origin).item(), 1);
}

TEST(Replay, AValueOutsideTheSupportScoresMinusInfinity) {
  Trace t = record(replay([] { sample("x", Exponential(1)); }, {{"x", -1.0}}));
  EXPECT_EQ(t.logProbSum().item(), -INFINITY);
}

TEST(Replay, RefusesMisuse) {
  Trace observed = trace(condition(chain, {{"z", 0.0}})).getTrace(origin);
  EXPECT_ERROR(replay(chain, observed)(origin), BadReplay, "site 'z'", "observed");
  EXPECT_ERROR(replay(chain, {}), BadReplay, "needs a trace");
}

TEST(Scale, RefusesBadScales) {
  EXPECT_ERROR(scale(0), BadScale, "HandlersTest.cpp:", "it is 0");
  EXPECT_ERROR(scale(tensor({1, NAN})), BadScale, "element [1]");
  EXPECT_ERROR(scale(chain, ones({2}))({{"loc", zeros({3})}}), ShapeMismatch, "site 'z'", "scale");
}

TEST(Mask, NestedMasksIntersectAndMayWidenASite) {
  Trace t = record([] {
    auto scope = with(mask(tensor({1, 1, 1, 0})), mask(tensor({0, 1, 1, 1})));
    observe("y", Normal(0, 1), 1.0);
  });
  EXPECT_EQ(t["y"].mask.toVector(), (Numbers{0, 1, 1, 0}));
  EXPECT_DOUBLE_EQ(t.logProbSum().item(), 2 * standardNormal(1));
  EXPECT_ERROR(mask(0.5), BadUsage, "zeros and ones");
  EXPECT_ERROR(mask(chain, ones({2}))({{"loc", zeros({3})}}), ShapeMismatch, "site 'z'", "mask");
}

TEST(Mask, NanUnderAFalseMaskReachesNeitherValueNorGradient) {
  for (bool inCovariate : {false, true}) {
    Tensor mu = variable(0.0);
    Tensor dirty = tensor({NAN, 1}), clean = tensor({1, 1});
    Tensor logJoint =
        record([&] {
          auto scope = with(mask(tensor({0, 1})));
          observe("y", Normal(mu * (inCovariate ? dirty : clean), 1), inCovariate ? clean : dirty);
        }).logProbSum();
    EXPECT_DOUBLE_EQ(logJoint.item(), standardNormal(1));
    EXPECT_DOUBLE_EQ(grad(logJoint, {mu})[0].item(), 1);
  }
}

TEST(Mask, ALatentWithBadParametersUnderItIsStillDrawn) {
  auto scope = with(mask(tensor({0, 1})));
  EXPECT_TRUE(std::isfinite(sample("x", Normal(0, tensor({-1, 1})))[1].item()));
}

TEST(Seed, RepeatsDrawsAndRestoresTheState) {
  RngState before = getRngState();
  auto model = seed(chain, 7);
  EXPECT_EQ(model(origin).item(), model(origin).item());
  EXPECT_NE(model(origin).item(), seed(chain, 8)(origin).item());
  EXPECT_ERROR(model({}), MissingKey, "'loc'");
  EXPECT_EQ(getRngState(), before);
}

TEST(Trace, RecordsTheInputAndTheResult) {
  Trace t = trace(chain).getTrace(origin);
  EXPECT_EQ(namesOf(t), (Strings{"_INPUT", "z", "y", "_RETURN"}));
  EXPECT_TRUE(std::any_cast<Data>(t["_INPUT"].payload).contains("loc"));
  EXPECT_EQ(t.returnValue().item(), t["y"].value.item());
  EXPECT_TRUE(t.edges().empty());
  EXPECT_ERROR(t["zz"], UnknownSite, "'zz'", "'z'");
  EXPECT_ERROR(t.logProb("_INPUT"), BadUsage, "only a sample site");
  Trace text = trace([] { return std::string("done"); }).getTrace();
  EXPECT_EQ(std::any_cast<std::string>(text["_RETURN"].payload), "done");
}

TEST(Trace, DenseEdgesSkipOtherIterationsOfAPlate) {
  Trace t = record([] {
    sample("a", Normal(0, 1));
    for (int64_t i : plate("n", 2))
      sample("b" + std::to_string(i), Bernoulli(0.5));
    sample("c", Normal(0, 1));
  });
  EXPECT_EQ(t.edges(), (std::vector<Trace::Edge>{
                           {"a", "b0"}, {"a", "b1"}, {"a", "c"}, {"b0", "c"}, {"b1", "c"}}));
  EXPECT_EQ(t.predecessors("b1"), Strings{"a"});
  EXPECT_EQ(t.successors("b0"), Strings{"c"});
  EXPECT_EQ(t.reparameterizedNodes(), (Strings{"a", "c"}));
  EXPECT_EQ(t.nonreparamStochasticNodes(), (Strings{"n", "b0", "b1"}));
  EXPECT_DOUBLE_EQ(t.logProbSum([](const Message &site) { return site.name[0] == 'b'; }).item(),
                   2 * std::log(0.5));
}

TEST(Trace, FindsEachOfManySites) {
  constexpr int count = 3000;
  Trace t;
  for (int i = 0; i < count; ++i)
    t.addNode({.name = std::to_string(i), .value = i});
  for (int i = 0; i < count; ++i) {
    ASSERT_EQ(t[std::to_string(i)].value.item(), i);
    ASSERT_FALSE(t.contains(std::to_string(count + i)));
  }
}

TEST(Trace, CopiesAreIndependent) {
  auto scope = with(trace());
  sample("a", Normal(0, 1));
  Trace early = scope->getTrace();
  sample("b", Normal(0, 1));
  sample("c", Normal(0, 1), {.infer = {.doNotTrace = true, .isAuxiliary = true}});
  EXPECT_EQ(namesOf(early), Strings{"a"});
  EXPECT_EQ(namesOf(scope->trace()), (Strings{"a", "b"}));
  EXPECT_ERROR(sample("a", Normal(0, 1)), DuplicateSite, "site 'a'", "used twice");
  EXPECT_ERROR(sample("d", Normal(0, 1), {.infer = {.doNotTrace = true}}), BadUsage, "auxiliary");
}

TEST(Trace, AShapeErrorShowsTheTableOnce) {
  auto model = trace([] {
    auto scope = with(plate("row", 3));
    Tensor w = sample("w", Dirichlet(ones({2})));
    return w + zeros({4});
  });
  try {
    trace(model)();
    FAIL();
  } catch (const Error &error) {
    std::string_view text = error.what();
    EXPECT_EQ(text.substr(text.find("Trace shapes:")),
              "Trace shapes:\n"
              "  site  kind    batch  event  value   plates\n"
              "  row   plate   []     [3]    [3]\n"
              "  w     latent  [3]    [2]    [3, 2]  row (dim -1)");
  }
}

} // namespace
} // namespace ppl::test
