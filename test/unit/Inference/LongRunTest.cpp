// Thinning, kept sites, streaming, starts, reused adaptations, resuming, and errors on the way.

#include "Inference/Support.h"

namespace ppl::test {
namespace {

std::string bytes(const Draws &draws) {
  std::string text = draws.stopped() ? "stopped" : "whole";
  for (const Draws::Chain &chain : draws.chains())
    text += chain.values.toJson() + chain.statistics.toJson();
  return text;
}

/// A correlated normal with the sites "q" and "twice", and "coin" summed out.
class Sites : public Analytic {
public:
  explicit Sites(double correlation = 0.8) : Analytic(normal({1, 2, 3}, correlation)) {}

  Data constrainRows(const Tensor &points) const override {
    if (onConstrain)
      onConstrain(points);
    return {{"q", points}, {"twice", 2 * points}};
  }
  Data drawSummedOut(std::span<const double>, uint64_t seed) const override {
    return {{"coin", static_cast<int64_t>(seed % 1000)}};
  }
  AxisLabels labels() const override { return {{{"q", 0}, names}}; }

  std::vector<std::string> names{"a", "b", "c"};
  std::function<void(const Tensor &)> onConstrain;
};

/// A run that is stopped after so many iterations of all its chains.
Draws stoppedAfter(int64_t iterations, const Density &density, NutsOptions options) {
  std::stop_source source;
  options.stopToken = source.get_token();
  options.progress = [&](const Progress &) {
    if (--iterations == 0)
      source.request_stop();
  };
  return nuts(density, options);
}

TEST(Thinning, PicksFromTheDrawsOfAnUnthinnedRun) {
  const Sites density;
  const Draws all = nuts(density, {.chains = 2, .draws = 210, .drawSummedOut = true, .warmup = 50});
  const Draws few =
      nuts(density, {.chains = 2, .draws = 70, .drawSummedOut = true, .thin = 3, .warmup = 50});
  for (const char *name : {"q", "coin", "lp__"})
    for (int chain : {0, 1})
      for (int i = 0; i < 70; ++i)
        ASSERT_EQ(few[name][chain][i].toVector(), all[name][chain][3 * i + 2].toVector()) << name;
  EXPECT_ERROR(nuts(density, {.thin = 0}), BadUsage, "'thin' is 0");
}

TEST(Thinning, HidesNoDivergence) {
  const Analytic half(1, [](const double *q, double *gradient) {
    *gradient = -*q;
    return *q > 0 ? -*q * *q / 2 : -HUGE_VAL;
  });
  const Tensor all = nuts(half, {.chains = 1, .draws = 200})["divergent__"];
  const Tensor few = nuts(half, {.chains = 1, .draws = 100, .thin = 2})["divergent__"];
  EXPECT_EQ(few.toVector(), (sum(reshape(all, {100, 2}), 1) > 0).toVector());
  EXPECT_GT(sum(few).item(), 0);
}

TEST(Keep, LeavesOutTheOtherSites) {
  const Sites density;
  const Draws kept = nuts(density, {.draws = 20, .drawSummedOut = true, .keep = {"twice"}});
  EXPECT_EQ(kept.sites(), std::vector<std::string>{"twice"});
  EXPECT_EQ(kept.omitted(), (std::vector<std::string>{"q", "coin"}));
  EXPECT_EQ(kept["twice"].toVector(), nuts(density, {.draws = 20})["twice"].toVector());
  EXPECT_ERROR(nuts(density, {.keep = {"twise"}}), UnknownSite, "'twice'?");
  EXPECT_ERROR(nuts(density, {.keep = {"coin"}}), UnknownSite, "'coin'");
}

TEST(Streaming, GivesTheSinkEveryDrawAndRetainsNone) {
  const Sites density;
  std::vector<Tensor> batches;
  const DrawSink sink{
      .drawn = [&](int, const Draws::Chain &batch) { batches.push_back(batch.values["q"]); },
      .started = [](const Draws &planned) { EXPECT_EQ(planned.labels("q", 0).size(), 3); }};
  const Draws first = nuts(density, {.chains = 1, .draws = 100, .retain = false, .sink = sink});
  EXPECT_EQ(first.size(), 0);
  EXPECT_FALSE(first.stopped());
  EXPECT_ERROR(resume(density, first, {.draws = 150}), BadUsage, "did not retain");
  resume(density, first, {.draws = 150, .retain = false, .sink = sink});
  EXPECT_EQ(cat(batches).toVector(), nuts(density, {.chains = 1, .draws = 150})["q"].toVector());
}

TEST(Starts, MayDifferFromChainToChain) {
  const Analytic humps(1, [](const double *q, double *gradient) {
    *gradient = 400 * *q * (1 - *q * *q);
    return 100 * *q * *q * (2 - *q * *q);
  });
  auto at = [](double q) { return Init{.values = {{"q", tensor({q})}}}; };
  const Draws draws = nuts(humps, {.chains = 3, .draws = 50, .inits = {at(1), at(-1), at(1)}});
  EXPECT_LT(largest(mean(draws["q"], 1) - tensor({{1}, {-1}, {1}})), 0.05);
  EXPECT_ERROR(nuts(humps, {.inits = {at(1)}}), BadUsage, "chains are 4", "starts 1");
  EXPECT_ERROR(nuts(humps, {.chains = 1, .init = at(1), .inits = {at(1)}}), BadUsage, "not both");
}

TEST(AdaptFrom, TakesTheTuningAndThePlaceOfAnEarlierFit) {
  for (Metric metric : {Metric::Diagonal, Metric::Dense}) {
    const Draws earlier =
        nuts(normal({1e-3, 1e3}, 0.5), {.chains = 2, .draws = 10, .metric = metric});
    const Numbers scales{1.1e-3, 0.9e3};
    const Draws again = nuts(normal(scales, 0.5), {.adaptFrom = earlier, .chains = 3, .warmup = 0});
    for (int i = 0; i < 3; ++i) {
      const Adaptation &now = *again.chains()[i].adaptation;
      const Adaptation &before = *earlier.chains()[i % 2].adaptation;
      EXPECT_EQ(now.stepSize, before.stepSize);
      EXPECT_EQ(now.inverseMetric.toVector(), before.inverseMetric.toVector());
    }
    EXPECT_LT(largest(mean(again.pooled("q"), 0) / tensor(scales) - 3), 0.15);
    EXPECT_LT(mean(again["n_leapfrog__"]).item(), 10);

    // Data that is far more telling in one coordinate needs some warm-up, which then refits both.
    const Draws refined = nuts(normal({1e-4, 1e3}), {.adaptFrom = earlier, .warmup = 300});
    EXPECT_LT(largest(mean(refined.pooled("q"), 0) / tensor({1e-4, 1e3}) - 3), 0.15);
    EXPECT_LT(mean(refined["n_leapfrog__"]).item(), 10);
    EXPECT_ERROR(nuts(normal({1}), {.adaptFrom = earlier}), ShapeMismatch, "1 coordinates");
  }
  EXPECT_ERROR(nuts(normal({1}), {.adaptFrom = Draws(Data{{"q", ones({3, 1})}})}), BadUsage,
               "no adaptation");
}

TEST(Resume, GivesTheDrawsOfAnUnbrokenRunWhereverItWasStopped) {
  const Sites density;
  const Draws earlier = nuts(density, {.chains = 1, .draws = 1, .seed = 9});
  for (NutsOptions options :
       std::vector<NutsOptions>{{},
                                {.drawSummedOut = true, .keep = {"coin", "twice"}, .thin = 3},
                                {.metric = Metric::Dense, .seed = 5, .targetAccept = 0.9},
                                {.adaptFrom = earlier, .maxTreeDepth = 2}}) {
    options.chains = 2;
    options.draws = 70;
    options.threads = 1;
    options.warmup = 60;
    const std::string whole = bytes(nuts(density, options));
    for (int64_t iterations : {1, 30, 59, 60, 61, 62, 124, 129, 131, 200}) {
      const Draws part = stoppedAfter(iterations, density, options);
      ASSERT_TRUE(part.stopped());
      EXPECT_EQ(bytes(resume(density, part, {.threads = 2})), whole) << iterations;
    }
    options.draws = 7;
    const Draws longer =
        resume(density, resume(density, nuts(density, options), {.draws = 65}), {.draws = 70});
    EXPECT_EQ(bytes(longer), whole);
    EXPECT_EQ(bytes(resume(density, longer)), whole);
  }
}

TEST(Resume, RepeatsNoWork) {
  const Sites density;
  int64_t iterations = 0;
  resume(density, nuts(density, {.draws = 100}),
         {.draws = 110, .progress = [&](const Progress &) { ++iterations; }});
  EXPECT_EQ(iterations, 40);
}

TEST(Resume, RefusesWhatIsNotTheSameRun) {
  Sites density;
  const Draws draws = nuts(density, {.chains = 2, .draws = 10});
  EXPECT_ERROR(resume(Sites(0.8 + 1e-9), draws), BadUsage, "log density differs");
  EXPECT_ERROR(resume(normal({1, 2}), draws), BadUsage, "names, shapes or labels");
  EXPECT_ERROR(resume(density, draws, {.draws = 9}), BadUsage, "has 10 already");
  EXPECT_ERROR(resume(density, Draws({draws.chains()[1]})), BadUsage, "all of its chains");
  EXPECT_ERROR(resume(density, Draws(draws.pooled())), BadUsage, "only a run of NUTS");
  density.names[2] = "d";
  EXPECT_ERROR(resume(density, draws), BadUsage, "labels");
}

TEST(Errors, ThatCanBeKnownComeBeforeAnyChainMoves) {
  const ProgressCallback never = [](const Progress &) { ADD_FAILURE(); };
  Sites density;
  EXPECT_ERROR(
      nuts(density,
           {.chains = 2, .inits = {{}, {.values = {{"r", 1}}}}, .progress = never, .threads = 1}),
      UnknownSite, "'r'");
  density.names.pop_back();
  EXPECT_ERROR(nuts(density, {.progress = never}), ShapeMismatch, "labels");
  density.onConstrain = [](const Tensor &) { throw Error(ErrorKind::BadIndex, "no row"); };
  EXPECT_ERROR(nuts(density, {.progress = never}), BadIndex, "no row");
  EXPECT_ERROR(optimize(density, {.progress = never}), BadIndex, "no row");
  EXPECT_EQ(salvageDraws().size(), 0);
}

TEST(Errors, LoseNoFinishedDraw) {
  const NutsOptions plain{.chains = 3, .draws = 100, .threads = 1, .warmup = 20};
  const Sites sound;
  const Draws whole = nuts(sound, plain);
  auto expectSalvage = [&](const Density &density, const NutsOptions &options, int64_t count) {
    EXPECT_THROW(nuts(density, options), std::range_error);
    const Draws saved = salvageDraws();
    EXPECT_TRUE(saved.stopped());
    EXPECT_EQ(saved.pooled("q").toVector(), slice(whole.pooled("q"), 0, 0, count).toVector());
    EXPECT_EQ(bytes(resume(sound, saved)), bytes(whole));
    EXPECT_EQ(salvageDraws().size(), 0);
  };

  NutsOptions options = plain;
  int64_t sunk = 0;
  options.sink.drawn = [&](int, const Draws::Chain &batch) { sunk += batch.size(); };
  options.progress = [](const Progress &now) {
    if (now.chain == 1 && now.done == 30)
      throw std::range_error("progress");
  };
  expectSalvage(sound, options, 110);
  EXPECT_EQ(sunk, 110);

  options = plain;
  options.sink.drawn = [](int chain, const Draws::Chain &) {
    if (chain == 1)
      throw std::range_error("sink");
  };
  expectSalvage(sound, options, 164);

  options = plain;
  options.sink.finished = [](int, const Draws::Chain &) { throw std::range_error("sink"); };
  expectSalvage(sound, options, 100);

  Sites fussy;
  const double bad = whole["q"][1][70][0].item();
  ASSERT_NE(bad, whole["q"][1][69][0].item());
  fussy.onConstrain = [&](const Tensor &points) {
    if (any(points == bad).item<bool>())
      throw std::range_error("constrain");
  };
  expectSalvage(fussy, plain, 170);
}

TEST(Warmup, CrossesALongStraightSlope) {
  for (auto [centre, width] : {std::pair{2e6, 1e5}, {-3e9, 1e7}, {1e6, 1.0}, {50.0, 1e-3}}) {
    const Analytic laplace(2, [=](const double *q, double *gradient) {
      gradient[0] = std::copysign(1 / width, centre - q[0]);
      gradient[1] = -q[1];
      return -std::abs(q[0] - centre) / width - q[1] * q[1] / 2;
    });
    const Tensor z = (select(nuts(laplace)["q"], 2, 0) - centre) / width;
    EXPECT_NEAR(mean(z).item(), 0, 0.2) << centre;
    EXPECT_NEAR(stddev(z).item(), std::sqrt(2), 0.2) << centre;
  }
}

} // namespace
} // namespace ppl::test
