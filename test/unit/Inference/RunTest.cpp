// How a run of NUTS starts, reports and ends.

#include "Inference/Allocations.h"
#include "Inference/Support.h"

#include <atomic>

namespace ppl::test {
namespace {

std::string bytes(const Draws::Chain &chain) {
  return chain.values.toJson() + chain.statistics.toJson();
}

/// Has no U-turn, so every tree is as deep as it may be.
double flat(const double *, double *gradient) { return *gradient = 0; }

TEST(Run, DependsOnlyOnTheSeedAndTheChain) {
  const Analytic density = normal({1, 2, 3}, 0.5);
  const Draws one = nuts(density, {.draws = 100, .seed = 7, .threads = 1});
  const Draws two = nuts(density, {.chains = 5, .draws = 100, .seed = 7, .threads = 2});
  const Draws other = nuts(density, {.draws = 100, .seed = 8, .threads = 64});
  EXPECT_FALSE(one.stopped());
  for (int i = 0; i < 4; ++i) {
    EXPECT_EQ(bytes(one.chains()[i]), bytes(two.chains()[i]));
    EXPECT_NE(bytes(one.chains()[i]), bytes(two.chains()[i + 1]));
    for (const Draws::Chain &chain : other.chains())
      EXPECT_NE(bytes(one.chains()[i]), bytes(chain));
  }
}

TEST(Run, AllocatesNothingPerIteration) {
  for (Metric metric : {Metric::Diagonal, Metric::Dense}) {
    std::vector<int64_t> counts(2000);
    nuts(normal(Numbers(20, 1), 0.9),
         {.chains = 1, .metric = metric, .progress = [&](const Progress &progress) {
            counts[progress.done - 1] = allocations;
          }});
    ASSERT_GT(counts[1000], counts[999]);
    // Fitting a dense metric does allocate, and the last draw ends a batch.
    EXPECT_EQ(counts[metric == Metric::Dense ? 850 : 0], counts[999]);
    EXPECT_EQ(counts[1000], counts[1998]);
  }
}

TEST(Run, ASinkGetsEveryDrawInOrder) {
  auto record = [](int threads) {
    std::vector<std::string> logs(3);
    std::vector<std::vector<Tensor>> batches(3);
    const DrawSink sink{
        .adapted = [&](int chain, const Adaptation &) { logs[chain] += "adapted "; },
        .drawn =
            [&](int chain, const Draws::Chain &batch) {
              logs[chain] += std::to_string(batch.size()) + ' ';
              batches[chain].push_back(batch.values["q"]);
            },
        .finished = [&](int chain, const Draws::Chain &whole) { logs[chain] += bytes(whole); }};
    const Draws draws =
        nuts(normal({1, 2}), {.chains = 3, .draws = 150, .sink = sink, .threads = threads});
    const Draws plain = nuts(normal({1, 2}), {.chains = 3, .draws = 150});
    for (int i = 0; i < 3; ++i) {
      EXPECT_EQ(logs[i], "adapted 64 64 22 " + bytes(plain.chains()[i]));
      EXPECT_EQ(cat(batches[i]).toVector(), draws["q"][i].toVector());
    }
  };
  record(1);
  record(2);
}

TEST(Run, ReportsEveryIteration) {
  std::vector<int64_t> done(4);
  auto progress = [&](const Progress &now) {
    EXPECT_EQ(now.done, ++done[now.chain]);
    EXPECT_EQ(now.total, 50);
    EXPECT_EQ(now.phase, now.done <= 30 ? Progress::Phase::Warmup : Progress::Phase::Sampling);
  };
  nuts(normal({1}), {.draws = 20, .progress = progress, .warmup = 30});
  EXPECT_EQ(done, std::vector<int64_t>(4, 50));
}

TEST(Run, AStopKeepsEveryFinishedDraw) {
  std::stop_source source;
  int64_t sunk = 0, finished = 0;
  const Draws draws =
      nuts(normal({1, 2}),
           {.draws = 200,
            .progress =
                [&](const Progress &now) {
                  if (now.chain == 1 && now.done == 1070)
                    source.request_stop();
                },
            .sink = {.drawn = [&](int, const Draws::Chain &batch) { sunk += batch.size(); },
                     .finished = [&](int, const Draws::Chain &) { ++finished; }},
            .stopToken = source.get_token(),
            .threads = 1});
  EXPECT_TRUE(draws.stopped());
  EXPECT_EQ(sunk, 270);
  EXPECT_EQ(finished, 4);
  EXPECT_EQ(draws["q"].shape(), (Shape{2, 70, 2}));
  const Tensor whole = nuts(normal({1, 2}), {.draws = 200}).pooled("q");
  EXPECT_EQ(draws.pooled("q").toVector(), slice(whole, 0, 0, 270).toVector());
}

TEST(Run, AStopReachesIntoADeepTree) {
  std::stop_source source;
  int calls = 0;
  const Analytic density(1, [&](const double *q, double *gradient) {
    if (++calls == 5000)
      source.request_stop();
    return flat(q, gradient);
  });
  const Draws draws =
      nuts(density, {.maxTreeDepth = 30, .stopToken = source.get_token(), .threads = 1});
  EXPECT_EQ(calls, 5000);
  EXPECT_TRUE(draws.stopped());
  EXPECT_EQ(draws.size(), 0);
  EXPECT_FALSE(draws.chains()[0].adaptation);
}

TEST(Run, AnExceptionEndsEveryChain) {
  std::atomic<int> calls = 0;
  const Analytic failing(1, [&](const double *q, double *gradient) {
    return ++calls == 5000 ? throw std::runtime_error("density") : flat(q, gradient);
  });
  EXPECT_THROW(nuts(failing, {.maxTreeDepth = 30}), std::runtime_error);

  auto fail = [](auto...) { throw Error(ErrorKind::BadOutput, "the disk is full"); };
  for (const NutsOptions &options : std::vector<NutsOptions>{{.progress = fail},
                                                             {.sink = {.adapted = fail}},
                                                             {.sink = {.drawn = fail}},
                                                             {.sink = {.finished = fail}}})
    EXPECT_ERROR(nuts(normal({1}), options), BadOutput, "the disk is full");
}

TEST(Run, TriesManyStartsAndSaysWhyAllFail) {
  auto above = [](double edge) {
    return Analytic(1, [=](const double *q, double *gradient) {
      *gradient = 10 - *q;
      return *q > edge ? -*gradient * *gradient / 2 : -HUGE_VAL;
    });
  };
  EXPECT_EQ(nuts(above(1.6), {.draws = 1}).size(), 4);
  EXPECT_ERROR(nuts(above(3)), BadStart, "the log density is -inf", "None of 100", "the prior");
  EXPECT_ERROR(nuts(above(3), {.init = {.radius = 0}}), BadStart, "The one starting point");
  EXPECT_EQ(nuts(above(3), {.draws = 1, .init = {.values = {{"q", tensor({4})}}}}).size(), 4);
  const Analytic steep(2, [](const double *, double *gradient) {
    gradient[1] = NAN;
    return gradient[0] = 0;
  });
  EXPECT_ERROR(nuts(steep), BadStart, "gradient", "[1]");
}

TEST(Run, RefusesBadOptions) {
  const Analytic density = normal({1});
  EXPECT_ERROR(nuts(normal({})), BadUsage, "no continuous latent");
  EXPECT_ERROR(nuts(density, {.chains = 0}), BadUsage, "'chains' is 0");
  EXPECT_ERROR(nuts(density, {.draws = -1}), BadUsage, "'draws' is -1");
  EXPECT_ERROR(nuts(density, {.init = {.radius = -1}}), BadUsage, "radius");
  EXPECT_ERROR(nuts(density, {.maxTreeDepth = 0}), BadUsage, "from 1 to 30");
  EXPECT_ERROR(nuts(density, {.maxTreeDepth = 31}), BadUsage, "from 1 to 30");
  EXPECT_ERROR(nuts(density, {.targetAccept = 1}), BadUsage, "'targetAccept'");
  EXPECT_ERROR(nuts(density, {.targetAccept = NAN}), BadUsage, "'targetAccept'");
  EXPECT_ERROR(nuts(density, {.threads = -1}), BadUsage, "'threads'");
  EXPECT_ERROR(nuts(density, {.warmup = -1}), BadUsage, "'warmup'");
  EXPECT_FALSE(nuts(density, {.draws = 0}).stopped());
}

} // namespace
} // namespace ppl::test
