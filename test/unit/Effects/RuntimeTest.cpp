// Effects, operations, guides, and what a handler can ask of the stack.

#include "Effects/Support.h"

namespace ppl::test {
namespace {

auto power() {
  return effectful([](const Tensor &x, int exponent) { return pow(x, exponent); }, "power");
}

/// Raises each exponent by one, and negates the result.
class Meddler : public Messenger {
public:
  void processEffect(Message &message) override {
    ++message.effect().arg<int>(1);
    seen.push_back(std::string(message.typeName()) + " " + message.name);
  }
  void postprocessEffect(Message &message) override { message.value = -message.value; }

  Strings seen;
};

TEST(Effectful, GoesThroughTheHandlers) {
  EXPECT_EQ(power()(2.0, 3).item(), 8);
  Meddler meddler;
  auto scope = with(trace(), meddler);
  EXPECT_EQ(power()(2.0, 3, {.name = "p"}).item(), -16);
  EXPECT_EQ(power()(2.0, 3, {.obs = 5.0}).item(), -5);
  EXPECT_EQ(meddler.seen, (Strings{"power p", "power "}));
  EXPECT_TRUE(scope->trace().empty());

  auto hidden = with(block());
  EXPECT_EQ(power()(2.0, 3).item(), 8);
}

TEST(Effectful, MayHaveNoResult) {
  Strings log;
  auto note = effectful([&](const std::string &text) { log.push_back(text); }, "note");
  Messenger quiet;
  quiet.registerOperation("note", [](Message &message) {
    message.done = message.effect().arg<std::string>(0) == "secret";
  });
  auto scope = with(quiet);
  note("secret");
  effectful(note, "other")("plain");
  EXPECT_EQ(log, Strings{"plain"});
}

TEST(Effectful, RefusesMisuse) {
  for (const char *type : {"", "sample", "observe"})
    EXPECT_ERROR(effectful([] {}, type), BadUsage, "cannot have the type");
  auto under = [](const Messenger::Operation &operation) {
    Messenger messenger;
    messenger.registerOperation("power", operation);
    auto scope = with(messenger);
    power()(2.0, 3);
  };
  EXPECT_ERROR(under([](Message &m) { m.effect().arg<double>(1); }), BadUsage, "argument 1");
  EXPECT_ERROR(under([](Message &m) { m.effect().arg<int>(2); }), BadUsage, "2 arguments");
  EXPECT_ERROR(under([](Message &m) { m.done = true; }), BadUsage, "without a value");
  EXPECT_ERROR(Message().effect(), BadUsage, "not from an effectful");
  EXPECT_ERROR(Messenger().registerOperation("power", {}), BadUsage, "needs a function");
}

TEST(Operations, TakeThePlaceOfHooksUntilUnregistered) {
  Meddler meddler;
  meddler.registerOperation("power", [](Message &message) { message.value = 1.0; });
  meddler.registerOperation("sample", [](Message &message) { message.value = 7.0; },
                            {.post = true});
  Meddler copy = meddler;
  {
    auto scope = with(meddler);
    EXPECT_EQ(power()(2.0, 3).item(), -1);
    EXPECT_EQ(sample("x", Normal(0, 1)).item(), 7);
    meddler.unregisterOperation("power");
    meddler.unregisterOperation("sample");
    EXPECT_FALSE(meddler.hasOperations());
    EXPECT_EQ(power()(2.0, 3).item(), -16);
  }
  auto scope = with(copy);
  EXPECT_EQ(power()(2.0, 3).item(), -1);
}

TEST(Unwrap, ReachesTheModel) {
  auto model = [] { return sample("x", Delta(1.0)); };
  auto wrapped = trace(scale(condition(model, {{"x", 2.0}}), 0.5));
  static_assert(std::same_as<decltype(unwrap(wrapped)), const decltype(model) &>);
  EXPECT_EQ(unwrap(wrapped)().item(), 1);
  EXPECT_EQ(&unwrap(model), &model);
}

class Halver : public ReentrantMessenger {
public:
  explicit Halver(int &deepest) : deepest_(&deepest) {}

  void enter() override { *deepest_ = std::max(*deepest_, ++depth_); }
  void exit() noexcept override { --depth_; }
  void processSample(Message &message) override { message.scaleBy(0.5); }

private:
  int *deepest_;
  int depth_ = 0;
};

TEST(ReentrantMessenger, SeesEachMessageOnce) {
  int deepest = 0;
  std::function<void(int)> countDown;
  countDown = HandlerForms<Halver>()(
      [&](int n) {
        if (n > 0)
          countDown(n - 1);
        sample("x" + std::to_string(n), Normal(0, 1));
      },
      deepest);
  const Trace t = record([&] { countDown(2); });
  for (const Message &site : t.iterStochasticNodes())
    EXPECT_EQ(site.scale.item(), 0.5);
  EXPECT_EQ(deepest, 3);
  EXPECT_FALSE(amIWrapped());

  Halver one(deepest), other(deepest);
  auto scope = with(trace(), one, one, other);
  sample("x", Normal(0, 1));
  EXPECT_EQ(scope->trace()["x"].scale.item(), 0.25);
}

bool isScale(const Messenger &messenger) {
  return dynamic_cast<const ScaleMessenger *>(&messenger) != nullptr;
}

TEST(BlockMessengers, LastsForItsScope) {
  Trace t = record([] {
    auto scope = with(scale(2.0), mask(false));
    {
      auto blocked = blockMessengers(isScale);
      EXPECT_EQ(blocked.messengers().size(), 1);
      EXPECT_TRUE(blockMessengers(isScale).messengers().empty());
      auto inner = with(scale(5.0));
      sample("inside", Normal(0, 1));
    }
    sample("after", Normal(0, 1));
  });
  EXPECT_EQ(t["inside"].scale.item(), 5);
  EXPECT_TRUE(t["inside"].mask.defined());
  EXPECT_EQ(t["after"].scale.item(), 2);
}

TEST(BlockMessengers, ForgetsOneThatEndsWhileItIsBlocked) {
  auto scope = std::make_unique<Scope<ScaleMessenger>>(ScaleMessenger(2.0));
  {
    auto blocked = blockMessengers(isScale);
    scope.reset();
  }
  EXPECT_FALSE(amIWrapped());
}

TEST(Inspection, SeesMasksAndPlatesUpToABlock) {
  EXPECT_FALSE(getMask().defined());
  EXPECT_TRUE(getPlates().empty());
  auto scope = with(trace(), mask(tensor({1, 1, 0})), mask(tensor({0, 1, 1})));
  auto outer = with(plate("outer", 3));
  auto inner = with(plate("inner", 2));
  EXPECT_EQ(getMask().toVector(), (std::vector<double>{0, 1, 0}));
  ASSERT_EQ(getPlates().size(), 2);
  EXPECT_EQ(getPlates()[1].name, "inner");
  EXPECT_EQ(getPlates()[1].dim, -2);
  EXPECT_EQ(namesOf(scope->trace()), (Strings{"outer", "inner"}));
  auto hidden = with(block());
  EXPECT_FALSE(getMask().defined());
}

TEST(Allocators, ShareTheAxesOfPlates) {
  EXPECT_EQ(allocatePlateDim("mine"), -1);
  EXPECT_ERROR(allocatePlateDim("other", -1), PlateCollision, "'mine'");
  EXPECT_ERROR(allocatePlateDim("other", 0), BadPlate, "negative");
  auto scope = with(plate("rows", 2));
  EXPECT_EQ(getPlates()[0].dim, -2);
  freePlateDim(-1);
  EXPECT_EQ(allocatePlateDim("mine"), -1);
  freePlateDim(-1);
}

TEST(Allocators, ShareTheAxesOfEnumeration) {
  EXPECT_ERROR(setFirstAvailableDim(0), BadUsage, "negative");
  setFirstAvailableDim(-2);
  const EnumDim first = allocateEnumDim();
  EXPECT_EQ(first.dim, -2);
  const EnumDim local = allocateEnumDim(std::set<int64_t>{-3});
  EXPECT_EQ(local.dim, -4);
  EXPECT_EQ(local.id, first.id + 1);
  auto scope = with(enumerate());
  EXPECT_EQ(sample("z", Bernoulli(0.5), marked).rank(), 3);
  EXPECT_EQ(allocateEnumDim().dim, -4);
}

TEST(NonlocalExit, ResetsTheStackOutToABlock) {
  TraceMessenger outer, inner;
  auto scope = with(outer, block({.hide = {"b"}}), inner,
                    escape([](const Message &site) { return site.name == "b"; }));
  sample("a", Normal(0, 1));
  try {
    sample("b", Normal(0, 1));
  } catch (const NonlocalExit &exit) {
    exit.resetStack();
  }
  EXPECT_TRUE(inner.trace().empty());
  EXPECT_EQ(namesOf(outer.trace()), Strings{"a"});
}

class Guide : public GuideMessenger {
public:
  Posterior getPosterior(const std::string &name, const Distribution &) override {
    if (name == "a")
      return param("point", 0.25);
    return Normal(upstreamValue("twice"), 0.1);
  }
};

void guided(double y) {
  Tensor a = sample("a", Normal(0, 1));
  deterministic("twice", 2 * a);
  auto scope = with(plate("rows", 3));
  observe("y", Normal(sample("b", Normal(a, 1)), 1), y);
}

TEST(GuideMessenger, GivesBothTracesFromOneRun) {
  ParamStore store;
  auto scope = with(store);
  Guide guide;
  const Data values = guide.run(guided, 1.0);
  EXPECT_EQ(values["a"].item(), 0.25);
  EXPECT_EQ(values["y"].item(), 1);

  const auto [p, q] = guide.getTraces();
  EXPECT_EQ(namesOf(q), (Strings{"a", "b"}));
  EXPECT_EQ(namesOf(p), (Strings{"_INPUT", "point", "a", "twice", "b", "y", "_RETURN"}));
  EXPECT_LT(distance(q.logProbSum(), sum(Normal(0.5, 0.1).logProb(values["b"]))), 1e-12);
  EXPECT_LT(distance(p.logProbSum(), trace(replay(guided, q)).getTrace(1.0).logProbSum()), 1e-12);
}

TEST(GuideMessenger, FollowsOuterPlatesAndChecksEvents) {
  ParamStore store;
  auto scope = with(store, plate("particles", 5, {.dim = -2}));
  Guide guide;
  guide.run([] { sample("a", Normal(0, 1)); });
  EXPECT_EQ(guide.getTraces().model["a"].fn.batchShape().str(), Shape({5, 1}).str());
  auto vector = [] {
    deterministic("twice", 0.0);
    sample("b", Dirichlet(ones(2)));
  };
  EXPECT_ERROR(guide.run(vector), ShapeMismatch, "site 'b'", "event shape");
}

} // namespace
} // namespace ppl::test
