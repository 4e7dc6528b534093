// block, intervene, lift and reparam.

#include "Effects/Support.h"

#include "Effects/NameObserver.h"

#include <cmath>

using namespace ppl;
using namespace ppl::test;

namespace {

Tensor model() {
  Tensor p = param("p", 1.0);
  Tensor x = sample("x", Normal(p, 2));
  observe("y", Normal(x, 1), 0.5);
  return x + param("p", 1.0);
}

/// The sites that a trace outside a handler sees.
template <class H>
Strings seenOutside(H handler) {
  auto scope = with(trace(), ParamStore(), std::move(handler));
  model();
  return namesOf(scope->trace());
}

} // namespace

TEST(Block, HidesByNameTypeOrFunction) {
  auto isX = [](const Message &site) { return site.name == "x"; };
  EXPECT_EQ(seenOutside(block()), Strings{});
  EXPECT_EQ(seenOutside(block({.hide = {"x", "y"}})), Strings{"p"});
  EXPECT_EQ(seenOutside(block({.hide = Strings()})), (Strings{"p", "x", "y"}));
  EXPECT_EQ(seenOutside(block({.expose = {"x"}})), Strings{"x"});
  EXPECT_EQ(seenOutside(block({.hideTypes = {"sample"}})), (Strings{"p", "y"}));
  EXPECT_EQ(seenOutside(block({.expose = {"p"}, .exposeTypes = {"observe"}})), (Strings{"p", "y"}));
  EXPECT_EQ(seenOutside(block({.exposeAll = true, .hideAll = false})), (Strings{"p", "x", "y"}));
  EXPECT_EQ(seenOutside(block({.hideFn = isX})), (Strings{"p", "y"}));
  EXPECT_EQ(seenOutside(block({.exposeFn = isX})), Strings{"x"});
  EXPECT_EQ(record(block(model)).size(), 2U);
}

TEST(Block, RefusesContradictions) {
  auto always = [](const Message &) { return true; };
  EXPECT_ERROR(block({.exposeAll = true}), BadBlock, "RewritingTest.cpp", "hideAll");
  EXPECT_ERROR(block({.expose = {"x"}, .hide = {"x"}}), BadBlock, "site 'x'");
  EXPECT_ERROR(block({.exposeTypes = {"param"}, .hideTypes = {"param"}}), BadBlock, "type 'param'");
  EXPECT_ERROR(block({.exposeFn = always, .hideFn = always}), BadBlock, "not both");
  EXPECT_ERROR(block({.hideTypes = {"params"}}), BadBlock, "'params'");
}

TEST(Block, HidesEffectsByTheirType) {
  const auto link = effectful([] { return 1.0; }, "link");
  Messenger outer;
  outer.registerOperation("link", [](Message &message) { message.value = 2.0; });
  auto scope = with(outer);
  EXPECT_EQ(block(link, {.hideTypes = {"link"}})().item(), 1);
  EXPECT_EQ(block(link, {.hideTypes = {"subsample"}})().item(), 2);
  EXPECT_EQ(scale(block(link), 2.0)(EffectOptions{.obs = 3.0}).item(), 3);
}

TEST(Intervene, AFreshSiteStaysAndIsScaledOnce) {
  Tensor returned;
  auto inner = [&] {
    auto scope = with(plate("row", 2), scale(3));
    returned = sample("x", HalfNormal(1));
  };
  const Trace t = record(intervene(inner, {{"x", -1.0}}));
  EXPECT_EQ(returned.item(), -1);
  EXPECT_FALSE(t["x"].isObserved);
  EXPECT_GT(min(t["x"].value).item(), 0);
  EXPECT_EQ(t["x"].scale.item(), 3);
  EXPECT_EQ(t["x"].condIndepStack.size(), 1U);
}

TEST(Intervene, TheInnerOfTwoWinsAndItsNamesAreObserved) {
  detail::NameObserver observer;
  auto site = [] { return sample("x", Normal(0, 1)); };
  EXPECT_EQ(intervene({{"x", 2.0}, {"w", 0.0}})(intervene(site, {{"x", 1.0}}))().item(), 1);
  ASSERT_EQ(observer.unmatched().size(), 1U);
  EXPECT_EQ(observer.unmatched()[0].name, "w");
}

TEST(Lift, TakesATableOfFunctionsAndDistributions) {
  auto scope = with(ParamStore());
  auto twice = [](const Message &) { return 2 * sample("half", Delta(3.0)); };
  auto three = [] { return param("a", 0.0) + param("b", 0.0) + param("c", 100.0); };
  EXPECT_EQ(lift(three, {{"a", twice}, {"b", Delta(10.0)}})().item(), 116);
}

TEST(Lift, AParamBecomesOneLatentSite) {
  auto scope = with(ParamStore());
  for (const Priors &priors : {Priors(Normal(5, 1)), Priors({{"p", Normal(5, 1)}})}) {
    const Trace t = trace(lift(model, priors)).getTrace();
    EXPECT_EQ(t.stochasticNodes(), (Strings{"p", "x"}));
    EXPECT_EQ(t.returnValue().item(), (t["x"].value + t["p"].value).item());
  }
  EXPECT_TRUE(scope->store().empty());
  EXPECT_EQ(record(lift(model, {{"other", Normal(0, 1)}})).paramNodes(), Strings{"p"});
}

TEST(Lift, AFunctionGivesTheValue) {
  auto prior = [](const Message &p) { return p.init() + sample(p.name + "_shift", Delta(9.0)); };
  const Trace t = trace(condition(lift(prior)(model), {{"x", 0.0}})).getTrace();
  EXPECT_EQ(t.stochasticNodes(), Strings{"p_shift"});
  EXPECT_EQ(t.returnValue().item(), 10);
}

TEST(Reparam, LocScaleMovesTheSiteOntoAnAuxiliaryOne) {
  auto site = [] {
    auto scope = with(plate("row", 2));
    sample("x", StudentT(4, 3, 4).expand({3}).toEvent(1));
  };
  for (double centered : {0.0, 0.5}) {
    const Trace t = record(reparam(site, {{"x", LocScaleReparam(centered)}}));
    const Tensor auxiliary = t["x_decentered"].value;
    EXPECT_EQ(t["x"].kind, SiteKind::Deterministic);
    EXPECT_EQ(auxiliary.shape().str(), "[2, 3]");
    EXPECT_LT(distance(t["x"].value, 3 + std::pow(4, 1 - centered) * (auxiliary - 3 * centered)),
              1e-12);
    EXPECT_LT(distance(t.logProbSum(),
                       sum(StudentT(4, 3 * centered, std::pow(4, centered)).logProb(auxiliary))),
              1e-12);
  }
  EXPECT_FALSE(record(reparam(site, {{"x", LocScaleReparam(1)}})).contains("x_decentered"));
  auto scope = with(ParamStore());
  reparam(site, {{"x", LocScaleReparam()}})();
  EXPECT_LT(distance(scope->store()["x_centered"], expand(0.5, {3})), 1e-15);
}

TEST(Reparam, AValueFromInsideLeadsToTheAuxiliaryOne) {
  auto site = [] {
    sample("x", TransformedDistribution(Normal(0, 1), {AffineTransform(1, 2), ExpTransform()}));
  };
  const auto transformed = reparam({{"x", TransformReparam()}});
  const Trace observed = record(transformed(condition(site, {{"x", std::exp(2.0)}})));
  EXPECT_TRUE(observed["x_base"].isObserved);
  EXPECT_NEAR(observed["x_base"].value.item(), 0.5, 1e-15);
  const Trace latent = record(transformed(replay(site, {{"x", std::exp(2.0)}})));
  EXPECT_FALSE(latent["x_base"].isObserved);
  EXPECT_NEAR(latent.logProbSum().item(), standardNormal(0.5), 1e-15);
}

TEST(Reparam, StrategiesAndOwnReparameterisers) {
  auto sites = [] {
    Tensor scale = sample("s", LogNormal(1, 2));
    sample("g", Gamma(2, scale));
    observe("y", Normal(0, scale), 0.5);
  };
  const Trace t = record(reparam(sites, AutoReparam(0)));
  EXPECT_EQ(t.stochasticNodes(), (Strings{"s_base_decentered", "g"}));
  EXPECT_LT(distance(t["s"].value, exp(1 + 2 * t["s_base_decentered"].value)), 1e-12);

  auto halve = [](const Message &site) -> ReparamResult {
    return {.value = sample(site.name + "_twice", Delta(6.0)) / 2};
  };
  EXPECT_EQ(record(reparam(sites, {{"g", halve}}))["g"].value.item(), 3);

  EXPECT_ERROR(reparam(sites, {{"s", LocScaleReparam(0)}})(), Unsupported, "'s'", "LogNormal");
  EXPECT_ERROR(reparam(sites, {{"g", TransformReparam()}})(), Unsupported, "'g'", "Gamma");
  EXPECT_ERROR(LocScaleReparam(1.5), BadParameter, "from 0 to 1");
}
