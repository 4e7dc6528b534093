// Threads, memory and the stack.

#include "Inference/Allocations.h"
#include "JIT/Memory.h"
#include "JIT/RandomModel.h"
#include "JIT/Support.h"

#include <malloc.h>
#include <pthread.h>

#include <barrier>
#include <thread>

namespace ppl::test {
namespace {

void groups(const Data &data) {
  Tensor factor = sample("factor", LKJCholesky(4));
  Tensor effects =
      sample("effects", MultivariateNormal(zeros(4), scaleTril(factor)).expand({data["K"]}));
  Tensor predictor = sum(effects[data["g"]] * data["X"], -1);
  observe("y", Bernoulli(logits(predictor - logsumexp(predictor))), data["y"]);
}

Data groupsData(int rows, int count, double shift = 0) {
  return {{"K", count},
          {"X", reshape(sin(arange(4 * rows) + shift), {rows, 4})},
          {"g", floor(abs(cos(arange(rows) + 1)) * count)},
          {"y", sin(arange(rows)) > 0}};
}

TEST(Resources, AGradientAllocatesNothing) {
  for (const Data &data : {groupsData(5, 2), groupsData(20'000, 600)}) {
    int64_t before = allocations;
    CompiledModel compiled = compile(groups, data);
    ASSERT_GT(allocations, before);
    std::vector<double> q = somePoint(compiled), gradient(q.size());
    before = allocations;
    double logDensity = compiled.logDensity(q, gradient) + compiled.logDensity(q, gradient);
    EXPECT_EQ(allocations, before);
    EXPECT_TRUE(std::isfinite(logDensity));
  }
}

TEST(Resources, NorDoesOneOnThreadsOnceTheyRun) {
  auto model = [](const Data &data) {
    observe("y", StudentT(4, tanh(sample("a", Normal(0, 1)) * data["x"]), 1), data["x"]);
  };
  CompiledModel compiled = compile(model, {{"x", sin(arange(200'000))}}, {.threads = 2});
  std::vector<double> q = somePoint(compiled), gradient(q.size());
  double first = compiled.logDensity(q, gradient);
  int64_t before = allocations;
  for (int repeat = 0; repeat < 20; ++repeat)
    EXPECT_EQ(compiled.logDensity(q, gradient), first);
  EXPECT_EQ(allocations, before);
}

TEST(Resources, ThreadsEvaluateBindAndCompileAtOnce) {
  const Data data = groupsData(3000, 300);
  const CompiledModel shared = compile(groups, data);
  const std::vector<double> q = somePoint(shared);
  const double expected = shared.logDensity(q);
  const CompiledFunction total =
      compileFunction([](const Data &in) { return sum(in["x"]); }, {{"x", ones(1)}});
  std::vector<std::jthread> threads;
  for (int i = 0; i < 6; ++i)
    threads.emplace_back([&, i] {
      Data mine = groupsData(i % 3 == 0 ? 10 + i : 3000, 300, i);
      CompiledModel own = i == 1 ? compile(groups, mine) : shared.bind(mine);
      EXPECT_TRUE(matchesEager(own, groups, mine));
      for (int repeat = 0; repeat < 100; ++repeat)
        ASSERT_EQ(shared.logDensity(q), expected);
      EXPECT_TRUE(near(tensor(shared.unconstrain(shared.constrain(q))), tensor(q)));
      EXPECT_EQ(total({{"x", ones(1 + i % 2)}}).value.item(), 1 + i % 2);
    });
}

/// One request to a service, with a model that it has not seen.
void serve(uint64_t seed) {
  const RandomModel model{seed};
  const CompileOptions options{.threads = seed % 2 == 0 ? 1 : 2};
  // Text cannot be traced again, so a C++ loop fixes its lengths.
  const bool isText = seed % 3 == 0;
  const Data first = model.data(0), next = model.data(isText ? 1 : 1 + seed % 2);
  const CompiledModel compiled =
      isText ? compile(Program::parse(toMlir(model, first), "request " + std::to_string(seed)),
                       first, options)
             : compile(model, first, options);
  EXPECT_TRUE(matchesEager(compiled.bind(next), model.byHand(), next)) << "seed " << seed;
}

TEST(Resources, AServiceLevelsOff) {
  constexpr size_t threads = 8, mostRounds = 10;
  const std::vector<uint64_t> requests = seeds(16);
  const size_t rounds = std::clamp<size_t>(requests.size() / threads, 1, mostRounds);
  std::vector<double> heap;
  std::barrier round(threads, [&]() noexcept {
    const struct mallinfo2 usage = mallinfo2();
    heap.push_back(static_cast<double>(usage.uordblks + usage.hblkhd) / 1e6);
    std::printf("after %zu models: %.1f MB resident, %.2f MB allocated\n",
                requests.size() * heap.size() / rounds,
                static_cast<double>(memory().resident) / 1e6, heap.back());
    std::fflush(stdout);
  });
  {
    std::vector<std::jthread> workers;
    for (size_t worker = 0; worker < threads; ++worker)
      workers.emplace_back([&, worker] {
        for (size_t done = 0, i = worker; done < rounds; ++done) {
          for (; i < requests.size() * (done + 1) / rounds; i += threads)
            EXPECT_NO_THROW(serve(requests[i])) << "seed " << requests[i];
          round.arrive_and_wait();
        }
      });
  }
  // The first round fills the tables that are made once. The latest code is kept, and varies.
  EXPECT_LT(heap.back(), heap.front() + 2);
}

TEST(Resources, ACompiledModelOutlivesWhatItCameFrom) {
  std::optional<CompiledModel> bound;
  std::jthread([&] { bound = compile(groups, groupsData(5, 2)).bind(groupsData(5, 2, 1)); }).join();
  EXPECT_TRUE(matchesEager(*bound, groups, groupsData(5, 2, 1)));
  EXPECT_TRUE(matchesEager(bound->bind(groupsData(6, 3)), groups, groupsData(6, 3)));
}

/// Recursion to the depth of a long chain overflows a stack this small.
void runOnSmallStack(std::function<void()> action) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, size_t{256} << 10);
  auto run = [](void *argument) -> void * {
    (*static_cast<std::function<void()> *>(argument))();
    return nullptr;
  };
  pthread_t thread;
  ASSERT_EQ(pthread_create(&thread, &attributes, run, &action), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST(Resources, NothingRecursesOnDepth) {
  auto chain = [](const Data &data) {
    Tensor state = sample("x", Normal(0, 1));
    Tensor known = data["y"];
    for (int i = 0; i < 1500; ++i) {
      state = state * 0.999 + 0.25;
      known = sin(known + 1);
    }
    observe("y", Normal(deterministic("last", state), 1), known);
  };
  runOnSmallStack([&] {
    Data data{{"y", 1.0}};
    CompiledModel compiled = compile(lower(chain, data), data);
    EXPECT_TRUE(matchesEager(compiled, chain, data));
    EXPECT_TRUE(compiled.constrain(somePoint(compiled)).contains("last"));
  });
}

} // namespace
} // namespace ppl::test
