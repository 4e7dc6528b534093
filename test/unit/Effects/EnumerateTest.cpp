// enumerate, configEnumerate, markov, escape and withQueue.

#include "Effects/Support.h"

#include <list>
#include <sstream>
#include <thread>

using namespace ppl;
using namespace ppl::test;

namespace {

using Dims = std::vector<int64_t>;

Tensor coin(const std::string &name) { return sample(name, Bernoulli(0.3), marked); }

/// The axes of the enumerated sites of a model, in order.
Dims dimsOf(const std::function<void()> &model, int64_t firstAvailableDim = -1) {
  Dims dims;
  for (const Message &site : record(enumerate(model, firstAvailableDim)))
    if (site.enumerated && site.enumerated->own) {
      dims.push_back(*site.enumerated->own);
      EXPECT_EQ(site.value.rank(), -dims.back());
    }
  return dims;
}

} // namespace

TEST(Enumerate, EachMarkedLatentTakesTheNextAxis) {
  auto model = [] {
    coin("a");
    sample("unmarked", Bernoulli(0.5));
    sample("seen", Bernoulli(0.5), {.infer = marked.infer, .obs = 1});
    sample("later", Bernoulli(0.5), {.infer = {.enumerate = Enumerate::Sequential}});
    auto scope = with(plate("row", 4));
    EXPECT_EQ(sample("b", Categorical(ones(3)), marked).shape().peek(), (Dims{3, 1, 1}));
  };
  EXPECT_EQ(dimsOf(model, -2), (Dims{-2, -3}));
}

TEST(Enumerate, ExpandKeepsTheBatchShape) {
  Trace t = record(enumerate(
      configEnumerate([] { sample("z", Bernoulli(expand(0.5, {4}))); }, {.expand = true}), -3));
  EXPECT_EQ(t["z"].value.shape().peek(), (Dims{2, 1, 4}));
}

TEST(Enumerate, AModelGoesOnFromTheAxesOfItsGuide) {
  Trace guide = record(enumerate([] { coin("a"); }, -1));
  Trace model = record(replay(enumerate([] {
                                coin("b");
                                coin("a");
                              }),
                              guide));
  EXPECT_EQ(model["a"].enumerated->own, -1);
  EXPECT_EQ(model["b"].enumerated->own, -2);
  EXPECT_NEAR(logMarginal(model).item(), 0, 1e-14);
}

TEST(Enumerate, DrawsCanStandInForTheSupport) {
  auto model = [] {
    Tensor x = sample("x", Normal(0, 1));
    sample("y", Normal(x, 1e-9));
  };
  Trace diagonal = record(enumerate(configEnumerate(model, {.numSamples = 5}), -1));
  EXPECT_LT(distance(diagonal["y"].value, unsqueeze(diagonal["x"].value, -1)), 1e-7);

  Trace mixture =
      record(enumerate(configEnumerate(model, {.numSamples = 5, .tmc = Tmc::Mixture}), -1));
  EXPECT_EQ(mixture["y"].value.shape().peek(), (Dims{5, 1}));
  EXPECT_LT(max(min(abs(mixture["y"].value - mixture["x"].value), -1)).item(), 1e-7);

  Trace full = record(enumerate(configEnumerate(model, {.expand = true, .numSamples = 5}), -1));
  EXPECT_EQ(full["y"].value.shape().peek(), (Dims{5, 5}));
  EXPECT_ERROR(logMarginal(full), Unsupported, "'x'", "numSamples");
}

TEST(Enumerate, ConfigLeavesWhatASiteSays) {
  Trace t = record(configEnumerate([] {
    sample("a", Bernoulli(0.5));
    sample("b", Bernoulli(0.5), {.infer = {.enumerate = Enumerate::Sequential}});
    sample("c", Poisson(1));
    observe("d", Bernoulli(0.5), 1);
  }));
  EXPECT_EQ(t["a"].infer.enumerate, Enumerate::Parallel);
  EXPECT_EQ(t["b"].infer.enumerate, Enumerate::Sequential);
  EXPECT_FALSE(t["c"].infer.enumerate || t["d"].infer.enumerate);
}

TEST(Enumerate, RefusesMisuse) {
  EXPECT_ERROR(enumerate(0), BadUsage, "firstAvailableDim is 0");
  EXPECT_ERROR(configEnumerate({.numSamples = 0}), BadUsage, "at least 1");
  EXPECT_ERROR(configEnumerate({.numSamples = 2, .strategy = Enumerate::Sequential}), BadUsage,
               "Parallel");
  EXPECT_ERROR(enumerate([] { sample("n", Poisson(1), marked); }, -1)(), Unsupported, "'n'",
               "EnumerateTest.cpp", "cannot be enumerated");
  EXPECT_ERROR(markov({.history = -1}), BadUsage, "history is -1");
  std::thread([] { EXPECT_ERROR(with(enumerate()), BadUsage, "needs firstAvailableDim"); }).join();
}

TEST(Markov, AChainUsesItsAxesAgain) {
  auto chain = [](int64_t history) {
    return dimsOf([=] {
      Tensor global = coin("global");
      for (int64_t t : markov(5, {.history = history}))
        coin("z" + std::to_string(t));
      coin("after");
    });
  };
  EXPECT_EQ(chain(0), (Dims{-1, -2, -2, -2, -2, -2, -2}));
  EXPECT_EQ(chain(1), (Dims{-1, -2, -3, -2, -3, -2, -2}));
  EXPECT_EQ(chain(2), (Dims{-1, -2, -3, -4, -2, -3, -2}));
}

TEST(Markov, TakesAnyRange) {
  auto chain = [](auto &&names, int64_t history = 1) {
    return dimsOf([&] {
      for (const std::string &name : markov(names, {.history = history}))
        coin(name);
      coin("after");
    });
  };
  const std::list<std::string> names{"a", "b", "c", "d"};
  EXPECT_EQ(chain(names), (Dims{-1, -2, -1, -2, -1}));
  EXPECT_EQ(chain(names, 2), (Dims{-1, -2, -3, -1, -1}));
  EXPECT_EQ(chain(std::vector<std::string>()), Dims{-1});
  // A range that can be read only once, and whose length is unknown.
  std::istringstream words("x y z");
  EXPECT_EQ(chain(std::views::istream<std::string>(words)), (Dims{-1, -2, -1, -1}));

  std::vector<int> kept{0, 0};
  for (int &number : markov(kept))
    ++number;
  for (int number : markov(std::vector{4, 5}))
    kept.push_back(number);
  EXPECT_EQ(kept, (std::vector{1, 1, 4, 5}));
}

TEST(Markov, RecursionAlternatesByDepth) {
  std::function<void(const std::string &)> tree = markov([&](const std::string &name) {
    coin(name);
    if (name.size() < 3) {
      tree(name + "l");
      tree(name + "r");
    }
  });
  EXPECT_EQ(dimsOf([&] { tree("t"); }), (Dims{-1, -2, -1, -1, -2, -1, -1}));
}

TEST(Markov, KeepLetsNeighboursSeeEachOther) {
  auto siblings = [](bool keep) {
    return dimsOf([=] {
      MarkovChain chain = markov({.keep = keep});
      auto parent = with(chain);
      coin("parent");
      for (const char *name : {"left", "right"}) {
        auto child = with(chain);
        coin(name);
      }
    });
  };
  EXPECT_EQ(siblings(false), (Dims{-1, -2, -2}));
  EXPECT_EQ(siblings(true), (Dims{-1, -2, -3}));
}

TEST(Markov, AChainThatIsLeftEarlyCloses) {
  EXPECT_EQ(dimsOf([] {
              for (int64_t t : markov(9))
                if (coin("z" + std::to_string(t)); t == 1)
                  break;
              coin("a");
              coin("b");
              coin("c");
            }),
            (Dims{-1, -2, -1, -2, -3}));
}

TEST(Escape, OnlyTheHandlersInsideSeeTheSite) {
  TraceMessenger outside, inside;
  try {
    auto scope =
        with(outside, escape([](const Message &site) { return site.name == "b"; }), inside);
    sample("a", Normal(0, 1));
    sample("b", Normal(0, 1));
    FAIL();
  } catch (const NonlocalExit &exit) {
    EXPECT_EQ(exit.site().name, "b");
    EXPECT_FALSE(exit.site().value.defined());
  }
  EXPECT_EQ(namesOf(outside.trace()), Strings{"a"});
  EXPECT_EQ(namesOf(inside.trace()), (Strings{"a", "b"}));
  EXPECT_FALSE(amIWrapped());
}

TEST(Queue, VisitsEveryPathOnce) {
  auto model = [] {
    Tensor a = sample("a", Bernoulli(0.3));
    return a.item<bool>() ? scan(2, 0.0,
                                 [](const Tensor &total, const Tensor &) {
                                   return total + sample("b", Bernoulli(0.6));
                                 })
                          : Tensor(-1);
  };
  std::queue<Trace> queue({Trace()});
  Numbers results;
  double mass = 0;
  while (!queue.empty()) {
    Trace path = trace(withQueue(queue)(model)).getTrace();
    results.push_back(path.returnValue().item());
    mass += exp(path.logProbSum()).item();
  }
  EXPECT_EQ(results, (Numbers{-1, 0, 1, 1, 2}));
  EXPECT_NEAR(mass, 1, 1e-14);
  EXPECT_ERROR(withQueue(model, queue)(), BadUsage, "the queue is empty");
  queue.emplace();
  EXPECT_ERROR(withQueue(model, queue, {.maxTries = 1})(), BadUsage, "maxTries");
}

TEST(Queue, EscapesAtDiscreteLatentsThatTheTraceLacks) {
  const Message coin{.name = "coin", .fn = Bernoulli(0.5)};
  EXPECT_TRUE(discreteEscape({}, coin));
  EXPECT_FALSE(discreteEscape(enumExtend({}, coin).front(), coin));
  EXPECT_FALSE(discreteEscape({}, {.isObserved = true, .name = "coin", .fn = coin.fn}));
  EXPECT_FALSE(discreteEscape({}, {.type = MessageType::Param, .name = "p"}));
  const Message count{.name = "count", .fn = Poisson(2)};
  EXPECT_TRUE(allEscape({}, count) && !discreteEscape({}, count));
}

TEST(EnumerateSite, GivesTheSupportOrDrawsAlongAFirstAxis) {
  Message site{.name = "k", .fn = Categorical(ones({2, 3}))};
  EXPECT_EQ(distance(enumerateSite(site), tensor({{0}, {1}, {2}})), 0);
  site.infer.expand = true;
  EXPECT_EQ(distance(enumerateSite(site), tensor({{0, 0}, {1, 1}, {2, 2}})), 0);

  site.fn = Normal(tensor({0, 100}), 1);
  EXPECT_ERROR(enumerateSite(site), Unsupported, "site 'k'");
  site.infer.numSamples = 2;
  EXPECT_LT(distance(enumerateSite(site), tensor({{0, 100}, {0, 100}})), 10);
  // An axis that is no plate holds earlier draws, and each draw follows one of those.
  site.infer.expand = false;
  EXPECT_LT(distance(enumerateSite(site), tensor({{0}, {100}})), 10);
  site.infer.numSamples = 0;
  EXPECT_ERROR(enumerateSite(site), BadUsage, "numSamples is 0");
}

TEST(Queue, ExtendsByDrawsOrByPartOfASupport) {
  std::queue<Trace> queue({Trace()});
  auto next = withQueue([] { return sample("x", Normal(0, 1)); }, queue,
                        {.escapeFn = allEscape, .extendFn = mcExtend, .numSamples = 3});
  const double first = next().item();
  EXPECT_EQ(queue.size(), 2U);
  EXPECT_NE(next().item(), first);
  EXPECT_EQ(enumExtend({}, {.name = "k", .fn = Categorical(ones(5))}, 2).size(), 2U);
}
