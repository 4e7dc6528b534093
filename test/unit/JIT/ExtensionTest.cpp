// Effects and handlers that are not built in, under compile.

#include "JIT/Support.h"

namespace ppl::test {
namespace {

void linked(const Data &data) {
  auto link = effectful([](const Tensor &x) { return exp(x); }, "link");
  Tensor rate = link(sample("x", Normal(0, 1)));
  observe("y", Poisson(rate), data["y"]);
}

class Squarer : public Messenger {
public:
  void processEffect(Message &message) override {
    message.value = 1 + square(message.effect().arg<Tensor>(0));
  }
};
constexpr HandlerForms<Squarer> squaring;

double at(const Model &model, double x, const Data &data = {}) {
  return evaluate(compile(model, data), {{"x", x}}).logDensity;
}

TEST(Extension, AnEffectFollowsItsHandlerWhereverThatIs) {
  const Data data{{"y", 3}};
  auto expected = [](const Tensor &rate) {
    return Normal(0, 1).logProb(0.5) + Poisson(rate).logProb(3);
  };
  auto inside = [](const Data &data) {
    auto scope = with(squaring());
    linked(data);
  };
  EXPECT_TRUE(near(at(linked, 0.5, data), expected(std::exp(0.5))));
  EXPECT_TRUE(near(at(inside, 0.5, data), expected(1.25)));
  EXPECT_TRUE(near(at(squaring(linked), 0.5, data), expected(1.25)));
  EXPECT_TRUE(near(at(squaring(scale(linked, 2.0)), 0.5, data), 2 * expected(1.25)));
  EXPECT_TRUE(compilesFaithfully(scale(squaring(linked), 2.0), data));
}

TEST(Extension, AnEffectMayHoldSitesAndStayInAScan) {
  auto step = effectful([](const Tensor &x) { return sample("x", Normal(x, 1)); }, "step");
  auto walk = [step] { scan(4, 0.0, [&](const Tensor &x, const Tensor &) { return step(x); }); };
  Messenger drift;
  drift.registerOperation("step", [](Message &message) {
    auto &x = message.effect().arg<Tensor>(0);
    x = x + 1;
  });
  auto model = Handler(drift)(walk);
  EXPECT_TRUE(near(evaluate(compile(model), {{"x", tensor({1, 2, 3, 4})}}).logDensity,
                   4 * Normal(0, 1).logProb(0.0)));
  EXPECT_TRUE(compilesFaithfully(model));
}

TEST(Extension, AModelSeesTheHandlersThatCouldBePasses) {
  auto asks = [] { sample("x", Normal(getMask().defined() ? 1 : 0, 1)); };
  EXPECT_TRUE(near(at(mask(asks, true), 0.0), Normal(1, 1).logProb(0.0)));

  auto blocks = [] {
    auto blocked = blockMessengers([](const Messenger &) { return true; });
    sample("x", Normal(0, 1));
  };
  EXPECT_TRUE(near(at(scale(blocks, 3.0), 0.0), Normal(0, 1).logProb(0.0)));
}

class Shrinker : public GuideMessenger {
public:
  Posterior getPosterior(const std::string &, const Distribution &) override {
    return upstreamValue("twice") / 2;
  }
};

TEST(Extension, AGuideAndKeptScoresWorkInACompiledFunction) {
  auto loss = [](const Data &in) {
    Shrinker guide;
    guide.run([&] {
      deterministic("twice", 2 * in["point"]);
      observe("y", Normal(sample("x", Normal(0, 1)), 1), 3.0);
    });
    Trace model = guide.getTraces().model;
    model.computeScoreParts();
    return model.logProbSum();
  };
  FunctionResult result =
      compileFunction(loss, {{"point", 0.0}}, {.wrt = {"point"}})({{"point", 1.0}});
  EXPECT_TRUE(near(result.value, sum(Normal(0, 1).logProb(tensor({1, 2})))));
  EXPECT_TRUE(near(result.gradients["point"], 1.0));
}

} // namespace
} // namespace ppl::test
