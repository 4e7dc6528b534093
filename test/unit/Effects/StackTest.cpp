// The stack, messengers of a user's own, threads, and what the compiler relies on.

#include "Effects/Stack.h"
#include "Effects/NameObserver.h"
#include "Effects/Support.h"
#include "Tensor/Graph/Recording.h"

#include <latch>
#include <thread>

namespace ppl::test {
namespace {

/// Writes what it sees to a log, and may hide messages from the handlers outside it.
class LogMessenger : public Messenger {
public:
  LogMessenger(std::string *log, char tag, bool stops = false)
      : log_(log), tag_(tag), stops_(stops) {}

  void enter() override { write('('); }
  void exit() noexcept override { write(')'); }
  void processSample(Message &message) override {
    write('>');
    message.stop = stops_;
  }
  void postprocessSample(Message &) override { write('<'); }

private:
  void write(char event) { *log_ += {tag_, event, ' '}; }

  std::string *log_;
  char tag_;
  bool stops_;
};

constexpr HandlerForms<LogMessenger> logged;

Tensor oneSite() { return sample("x", Normal(0, 1)); }

using ScaleScope = decltype(with(scale(2)));
static_assert(!std::is_move_constructible_v<ScaleScope>);
static_assert(std::is_nothrow_destructible_v<ScaleScope>);
static_assert(
    std::is_same_v<decltype(std::function(trace(scale(oneSite, 2)))), std::function<Tensor()>>);
static_assert(!std::is_invocable_v<decltype(scale(oneSite, 2)), int>);
static_assert(!std::is_constructible_v<bool, decltype(oneSite())>);
static_assert(std::ranges::input_range<Plate> && std::ranges::input_range<Markov>);

TEST(Stack, ProcessesInsideOutAndPostprocessesOutsideIn) {
  std::string log;
  {
    auto scope = with(logged(&log, 'a'));
    logged(&log, 'b')(logged(oneSite, &log, 'c'))();
  }
  EXPECT_EQ(log, "a( b( c( c> b> a> a< b< c< c) b) a) ");
}

TEST(Stack, StopHidesAMessageButItIsStillDrawn) {
  std::string log;
  auto scope = with(logged(&log, 'a'), logged(&log, 'b', true));
  Message message{.name = "x", .fn = Normal(0, 1)};
  message.continuation = [&](Message &) { log += "end"; };
  applyStack(message);
  EXPECT_TRUE(message.done && message.value.defined());
  EXPECT_EQ(log, "a( b( b> b< end");
}

TEST(Stack, AVariableIsInstalledItselfAndOnlyOnce) {
  TraceMessenger tracer;
  {
    auto scope = with(tracer);
    oneSite();
    EXPECT_ERROR(with(tracer), BadUsage, "twice");
  }
  EXPECT_EQ(namesOf(tracer.trace()), Strings{"x"});
}

TEST(Stack, AHookMayCallPrimitives) {
  struct Penalise : Messenger {
    void postprocessSample(Message &message) override {
      if (message.kind != SiteKind::Random)
        return;
      auto scope = with(scale(3));
      factor(message.name + "_penalty", -1.0);
    }
  };
  auto scope = with(Penalise(), trace());
  Trace t = record(oneSite);
  EXPECT_EQ(t.logProb("x_penalty").item(), -3);
}

TEST(Stack, IsCleanAfterAnException) {
  std::string log;
  auto model = [&] {
    auto scope = with(plate("a", 2), logged(&log, 'a'));
    for ([[maybe_unused]] int64_t i : plate("b", 2))
      throw std::runtime_error("first");
  };
  EXPECT_THROW(record(mask(model, true)), std::runtime_error);
  EXPECT_TRUE(log.ends_with("a) "));
  EXPECT_ERROR(with(scale(2), plate("a", 2), plate("a", 2)), PlateCollision, "'a'");
  EXPECT_FALSE(amIWrapped());
  auto scope = with(plate("a", 5));
  EXPECT_EQ(oneSite().shape().str(), "[5]");
}

TEST(Stack, ScopesMayEndOutOfOrder) {
  auto outer = std::make_unique<ScaleScope>(scale(2));
  auto inner = with(trace(), scale(3));
  outer.reset();
  oneSite();
  EXPECT_EQ(inner->trace()["x"].scale.item(), 3);
}

TEST(Handled, KeepsTheModelsSignature) {
  int count = 0;
  auto byReference = [](int &n) -> int & { return ++n; };
  EXPECT_EQ(&trace(byReference)(count), &count);
  auto moveOnly = [](std::unique_ptr<int> p) { return p; };
  EXPECT_EQ(*trace(seed(moveOnly, 1))(std::make_unique<int>(4)), 4);
  auto generic = scale([](auto x) { return observe("y", Normal(0, 1), x); }, 2);
  EXPECT_EQ(trace(generic).getTrace(1.5).returnValue().item(), 1.5);
  EXPECT_EQ(generic.messenger().scale().item(), 2);
  EXPECT_EQ(generic.model()(3).item(), 3);
}

TEST(Threads, ShareAWrappedModelAndAStoreButNoStack) {
  constexpr int count = 4;
  std::latch allInside(count);
  ParamStore store;
  const Plate rows = plate("rows", 3);
  auto model = trace(seed(
      [&](int id) {
        auto scope = with(store, rows);
        allInside.arrive_and_wait();
        sample("x" + std::to_string(id), Normal(param("loc", id), 1));
      },
      1));
  std::vector<Trace> traces(count);
  {
    std::vector<std::jthread> threads;
    for (int id = 0; id < count; ++id)
      threads.emplace_back([&, id] { traces[id] = model.getTrace(id); });
  }
  for (int id = 0; id < count; ++id) {
    std::string site = "x" + std::to_string(id);
    EXPECT_EQ(traces[id].stochasticNodes(), Strings{site});
    EXPECT_EQ(traces[id][site].value.toVector(), traces[0]["x0"].value.toVector());
  }
}

/// Makes latents and params abstract, as the compiler does.
struct Abstract : Messenger {
  void processSample(Message &site) override {
    if (!site.value.defined())
      site.value = detail::makePlaceholder(site.fn.dtype(), site.fn.shape());
  }
  void processParam(Message &site) override {
    defaultProcessMessage(site);
    site.value = detail::makePlaceholder(DType::Real, site.value.shape());
  }
};

TEST(Recorded, AModelConvertsNoSizeAndReadsNoLatent) {
  Data data = {{"y", tensor({1, 2, 3})}, {"rows", tensor({0, 2})}};
  ParamStore store;
  auto outer = with(store, plate("hidden", 7));
  detail::FreshStack fresh;
  EXPECT_EQ(fresh.hidden().messengers.size(), 2U);
  detail::Recording recording({{"y", data["y"]}, {"rows", data["rows"]}},
                              detail::Recording::Captured::MustAgree);
  auto scope = with(Abstract(), trace());
  Trace t = record([&] {
    Tensor tau = sample("tau", HalfNormal(param("s", mean(data["y"]), {.constraint = positive})));
    {
      auto all = with(plate("all", data["y"].size(0)), scale(tau), mask(tau > 1));
      factor("f", deterministic("d", tau * sample("z", Normal(0, tau)), {.eventDim = 0}));
    }
    auto some = with(plate("some", data["y"].size(0), {.subsample = data["rows"]}));
    observe("y", Normal(0, tau), subsample(data["y"], 0));
    with(plate("drawn", data["y"].size(0), {.subsampleSize = 2}))->indices();
  });
  EXPECT_TRUE(recording.assumptions().empty());
  EXPECT_EQ(t["z"].condIndepStack.at(0).dim, -1);
  EXPECT_TRUE(t["z"].value.size(0).isSymbolic());
  EXPECT_FALSE(t["all"].value.isAbstract());
  EXPECT_TRUE(t["drawn"].value.isAbstract());
  EXPECT_TRUE(t["y"].scale.isTracked());
  EXPECT_TRUE(t.logProbSum().isAbstract());
  EXPECT_EQ(detail::nodeOf(store["s"]).dependence, detail::OnVariable);
  EXPECT_ERROR(param("late", t["tau"].value), LatentBranch, "site 'late'");

  for ([[maybe_unused]] int64_t i : plate("loop", data["y"].size(0)))
    EXPECT_FALSE(recording.assumptions().empty());
}

TEST(Recorded, AnObserverLearnsOfUnmatchedNames) {
  detail::NameObserver observer;
  condition(condition(oneSite, {{"inner", 1}}), {{"x", 0.0}, {"outer", 1}})();
  auto unmatched = observer.unmatched();
  ASSERT_EQ(unmatched.size(), 2U);
  EXPECT_EQ(unmatched[0].name, "outer");
  EXPECT_EQ(unmatched[1].name, "inner");
  EXPECT_TRUE(unmatched[1].location.known());
}

} // namespace
} // namespace ppl::test
