#include "JIT/Support.h"

namespace ppl::test {
namespace {

/// A regression with known noise, whose posterior is a correlated normal.
struct Regression {
  static constexpr int64_t count = 40;

  static void model(const Data &data) {
    Tensor beta = sample("beta", Normal(zeros(2), 2).toEvent());
    deterministic("sum", sum(beta));
    auto rows = with(plate("rows", count, {.subsampleSize = data["batch"]}));
    observe("y", Normal(matmul(subsample(data["x"], 1), beta), 1), subsample(data["y"], 0));
  }
  Data data(int64_t batch = count) const { return {{"batch", batch}, {"x", x}, {"y", y}}; }

  Tensor x = stack({ones({count}), 0.8 + sin(arange(count))}, 1);
  Tensor y = matmul(x, tensor({1, -2})) + cos(3 * arange(count));
  Tensor precision = matmul(transpose(x), x) + eye(2) / 4;
  Tensor spread = choleskySolve(cholesky(precision), eye(2));
  Tensor centre = matmul(spread, matmul(y, x));
  double evidence =
      MultivariateNormal(zeros({count}), covariance(4 * matmul(x, transpose(x)) + eye(count)))
          .logProb(y)
          .item();
};

double lateElbo(const SviResult &result) {
  return -mean(tensor(std::span(result.losses).last(result.losses.size() / 4))).item();
}

const SviOptions patient{.decay = 0.002, .steps = 20000};

TEST(Svi, JointGuidesReachThePosteriorAndTheEvidence) {
  const Regression exact;
  for (int64_t batch : {Regression::count, int64_t{10}}) {
    const Data data = exact.data(batch);
    for (const AutoGuide &guide :
         std::initializer_list<AutoGuide>{AutoMultivariateNormal(Regression::model, data),
                                          AutoLowRankMultivariateNormal(Regression::model, data)}) {
      ParamStore store;
      const SviResult result = svi(Regression::model, guide, data, store, patient);
      EXPECT_NEAR(lateElbo(result), exact.evidence, batch == 10 ? 0.3 : 0.05);
      EXPECT_TRUE(near(guide.median(store)["beta"], exact.centre, 0.015));
      const Tensor upper = guide.quantiles(store, {ndtr(1.0).item()})["beta"][0];
      EXPECT_TRUE(near(upper - exact.centre, sqrt(diagonal(exact.spread)), 0.04));

      const Draws draws = drawFromGuide(Regression::model, guide, data, store, {.draws = 5000});
      const Tensor gaps = draws.pooled("beta") - exact.centre;
      EXPECT_TRUE(near(matmul(transpose(gaps), gaps) / 5000, exact.spread, 0.01));
      EXPECT_TRUE(near(draws.pooled("sum"), sum(draws.pooled("beta"), 1)));
    }
  }
}

TEST(Svi, AutoNormalReachesTheBestMeanFieldAndAutoDeltaTheMode) {
  const Regression exact;
  const Data data = exact.data();
  for (const Loss &loss : {traceElbo(), traceMeanFieldElbo()}) {
    ParamStore store;
    SviOptions options = patient;
    options.loss = loss;
    const SviResult result =
        svi(Regression::model, AutoNormal(Regression::model, data), data, store, options);
    EXPECT_TRUE(near(store["auto.beta.loc"], exact.centre, 0.01));
    EXPECT_TRUE(near(store["auto.beta.scale"], 1 / sqrt(diagonal(exact.precision)), 0.01));
    const Tensor gap = 0.5 * (sum(log(diagonal(exact.precision))) - logDet(exact.precision));
    EXPECT_NEAR(lateElbo(result), exact.evidence - gap.item(), 0.07);
  }
  ParamStore store;
  const AutoDelta point(Regression::model, data);
  svi(Regression::model, point, data, store, patient);
  EXPECT_TRUE(near(point.median(store)["beta"], exact.centre, 1e-4));
}

TEST(Svi, AUsersGuideReachesConjugatePosteriors) {
  auto model = [] {
    observe("heads", Binomial(10, sample("p", Beta(2, 3))), 7);
    observe("count", Poisson(sample("rate", Gamma(2, 1))), 5);
  };
  auto guide = [] {
    Tensor k = param("k", ones(4), {.constraint = positive});
    sample("p", Beta(k[0], k[1]));
    sample("rate", Gamma(k[2], k[3]));
  };
  ParamStore store;
  const SviResult result = svi(model, guide, {}, store, patient);
  EXPECT_TRUE(near(store["k"] / tensor({9, 6, 7, 2}), ones(4), 0.1));
  const Tensor evidence = BetaBinomial(2, 3, 10).logProb(7) + GammaPoisson(2, 1).logProb(5);
  EXPECT_NEAR(lateElbo(result), evidence.item(), 0.01);
}

TEST(Svi, LocalSitesAreFittedInMinibatches) {
  const Tensor y = 2 * sin(arange(12));
  // In logarithms, each x is normal with mean y / 2 and variance 1 / 2.
  auto model = [&](const Data &data) {
    auto rows = with(plate("rows", 12, {.subsampleSize = data["batch"]}));
    observe("y", Normal(log(sample("x", LogNormal(0, 1))), 1), subsample(y, 0));
  };
  const Data data{{"batch", 3}};
  const AutoNormal guide(model, data);
  ParamStore store;
  const SviResult result = svi(model, guide, data, store, patient);
  EXPECT_NEAR(lateElbo(result), sum(Normal(0, std::sqrt(2)).logProb(y)).item(), 0.15);
  EXPECT_TRUE(near(log(guide.median(store)["x"]), y / 2, 0.07));
  EXPECT_TRUE(near(store["auto.x.scale"], ones(12) / std::sqrt(2), 0.07));
  EXPECT_EQ(drawFromGuide(model, guide, data, store).pooled("x").shape(), (Shape{1000, 12}));
  EXPECT_EQ(drawFromGuide(model, guide, {{"batch", 12}}, store).pooled("x").shape(),
            (Shape{1000, 12}));
  EXPECT_FAILS(AutoMultivariateNormal(model, data), Unsupported, "site 'x'", "AutoNormal");
}

/// Each site is a standard normal in its coordinates, or nearly so. The evidence is 1.
void constrained() {
  Tensor top = sample("top", LogNormal(0, 1));
  Tensor below = sample("below", Uniform(0, top));
  sample("weights", Dirichlet(5 * ones(3)));
  Tensor negative = sample("negative", ImproperUniform(lessThan(0)));
  factor("density", LogNormal(0, 1).logProb(-negative));
  scan(3, [&](const Tensor &t) { sample("step", Normal(t, 1)); });
  deterministic("share", below / top);
}

TEST(AutoGuide, FollowsSupportsAndScans) {
  for (const AutoGuide &guide : std::initializer_list<AutoGuide>{
           AutoNormal(constrained), AutoMultivariateNormal(constrained)}) {
    ParamStore store;
    const SviResult result = svi(constrained, guide, {}, store, patient);
    EXPECT_EQ(result.skipped, 0);
    EXPECT_NEAR(lateElbo(result), -0.03, 0.04);

    const Data median = guide.median(store);
    EXPECT_TRUE(near(median["below"] / median["top"], 0.5, 0.03));
    EXPECT_TRUE(near(median["step"], tensor({0, 1, 2}), 0.04));
    const Data quantiles = guide.quantiles(store, {ndtr(-1.0).item(), ndtr(1.0).item()});
    EXPECT_EQ(quantiles.keys(), (std::vector<std::string>{"top", "negative", "step"}));
    EXPECT_TRUE(near(log(-quantiles["negative"]), tensor({1, -1}), 0.1));
    EXPECT_TRUE(near(quantiles["step"], tensor({{-1, 0, 1}, {1, 2, 3}}), 0.04));

    const Draws draws = drawFromGuide(constrained, guide, {}, store);
    EXPECT_TRUE(all(draws.pooled("share") < 1).item<bool>());
    EXPECT_TRUE(near(mean(draws.pooled("step"), 0), tensor({0, 1, 2}), 0.07));
  }
}

TEST(AutoGuide, StartsWhereItIsTold) {
  auto start = [](const Model &model, const Init &init) {
    const AutoNormal guide(model, {}, {.init = init});
    ParamStore store;
    auto scope = with(store);
    guide();
    return guide.median(store);
  };
  const Data given =
      start(constrained, {.radius = 0, .values = {{"top", 8}, {"below", 6}, {"step", arange(3)}}});
  EXPECT_TRUE(near(given["below"], 6));
  EXPECT_TRUE(near(given["negative"], -1));
  EXPECT_TRUE(near(given["step"], arange(3)));
  auto far = [] { sample("x", Normal(50 * ones(100), 1)), sample("flat", flat()); };
  EXPECT_NEAR(mean(square(start(far, {.from = Start::Prior})["x"] - 50)).item(), 1, 0.4);
  EXPECT_NEAR(mean(square(start(far, {.from = Start::Median})["x"] - 50)).item(), 0.1, 0.05);

  EXPECT_FAILS(start(constrained, {.values = {{"tap", 1}}}), UnknownSite, "'tap'", "'top'");
  EXPECT_FAILS(start(constrained, {.values = {{"top", -1}}}), BadStart, "site 'top'", "positive");
  EXPECT_FAILS(start(constrained, {.values = {{"top", ones(2)}}}), ShapeMismatch, "site 'top'");
  EXPECT_FAILS(AutoNormal([] { sample("z", Poisson(1)); }), DiscreteLatent, "site 'z'");
  EXPECT_FAILS(AutoNormal(constrained).median({}), MissingKey, "auto.top.loc");
}

TEST(AutoGuide, LeavesOutEnumeratedSites) {
  const Tensor y = tensor({-3.2, -2.8, -3.0, 2.9, 3.1, 3.3});
  auto model = [&] {
    Tensor mu = sample("mu", Normal(zeros(2), 10).withSupport(ordered));
    deterministic("gap", mu[1] - mu[0]);
    auto rows = with(plate("rows", 6));
    Tensor z = sample("z", Categorical(ones(2)), summed);
    observe("y", Normal(deterministic("centre", mu[z]), 0.5), y);
  };
  const AutoNormal guide(model, {}, {.init = {.radius = 0}});
  ParamStore store;
  svi(model, guide, {}, store, {.loss = traceEnumElbo()});
  EXPECT_TRUE(near(guide.median(store)["mu"], tensor({-3.0, 3.1}), 0.04));
  EXPECT_EQ(drawFromGuide(model, guide, {}, store).sites(),
            (std::vector<std::string>{"mu", "gap"}));
}

TEST(AutoGuide, FitsAProgramAndDoesNotTakeItsScale) {
  const Program program = lower([] { sample("x", Normal(1, 1)); });
  const Model tempered = scale(program, 4.0);
  ParamStore store;
  svi(tempered, AutoNormal(tempered), {}, store, patient);
  EXPECT_NEAR(store["auto.x.scale"].item(), 0.5, 0.03);
}

void normal() { sample("x", Normal(3, 1)); }

TEST(Svi, IsSeededAndKeepsWhatItHasReached) {
  setRngSeed(7);
  const RngState before = getRngState();
  const AutoNormal guide(normal);
  ParamStore whole, other, stopped, thrown;
  const SviResult all = svi(normal, guide, {}, whole, {.decay = 1, .steps = 30});
  EXPECT_NE(svi(normal, guide, {}, other, {.decay = 1, .seed = 1, .steps = 30}).losses, all.losses);

  std::stop_source source;
  auto stopAt30 = [&](const Progress &progress) {
    EXPECT_EQ(progress.value, all.losses[progress.done - 1]);
    if (progress.done == 30)
      source.request_stop();
  };
  const SviResult part = svi(normal, guide, {}, stopped,
                             {.decay = 1, .progress = stopAt30, .stopToken = source.get_token()});
  EXPECT_TRUE(part.stopped && !all.stopped);
  EXPECT_EQ(part.losses, all.losses);
  EXPECT_EQ(stopped.values().toJson(), whole.values().toJson());

  auto throwAt30 = [](const Progress &progress) {
    if (progress.done == 30)
      throw std::runtime_error("enough");
  };
  EXPECT_THROW(svi(normal, guide, {}, thrown, {.decay = 1, .progress = throwAt30}),
               std::runtime_error);
  EXPECT_EQ(thrown.values().toJson(), whole.values().toJson());
  EXPECT_TRUE(drawFromGuide(normal, guide, {}, whole, {.stopToken = source.get_token()}).stopped());
  EXPECT_EQ(getRngState(), before);
}

TEST(Svi, SkipsStepsThatAreNotFinite) {
  auto model = [] { sample("x", Exponential(1)); };
  auto guideAt = [](double loc) {
    return [loc] { sample("x", Normal(loc + 0.01 * param("shift", 0.0), 1)); };
  };
  ParamStore store, stuck;
  const SviResult result = svi(model, guideAt(2), {}, store, {.steps = 500});
  EXPECT_GT(result.skipped, 0);
  EXPECT_EQ(sum(isNan(tensor(result.losses))).item<int64_t>(), result.skipped);
  EXPECT_TRUE(isFinite(store["shift"]).item<bool>());

  EXPECT_FAILS(svi(model, guideAt(-20), {}, stuck), BadStart, "site 'x'", "the loss is inf");
  EXPECT_EQ(stuck["shift"].item(), 0);
  EXPECT_FAILS(svi([] { factor("f", sqrt(param("edge", 0.0))); }, [] {}, {}, stuck), BadStart,
               "the gradient by the param 'edge'");
  EXPECT_FAILS(svi(model, guideAt(2), {}, store, {.learningRate = 0}), BadUsage, "learningRate");
}

TEST(Svi, SkipsStepsWithAnInvalidParameter) {
  auto model = [] { observe("y", Normal(0, sample("x", Normal(2, 1))), 1.0); };
  auto guide = [] { sample("x", Normal(2 + 0.01 * param("shift", 0.0), 1)); };
  ParamStore store;
  EXPECT_GT(svi(model, guide, {}, store, {.steps = 500}).skipped, 0);
}

TEST(Svi, ClippingSurvivesAWildDraw) {
  // One draw in a few hundred has a gradient that would fill Adam's mean square for long.
  auto model = [] {
    Tensor x = param("x", 0.0);
    factor("f", -square(x - 30) * where(sample("u", Uniform(0, 1)) < 0.005, 1e9, 1.0));
  };
  auto reached = [&](double clip) {
    ParamStore store;
    svi(model, [] { sample("u", Uniform(0, 1)); }, {}, store,
        {.clip = clip, .decay = 1, .steps = 2000});
    return store["x"].item();
  };
  EXPECT_NEAR(reached(10), 30, 0.5);
  EXPECT_LT(reached(INFINITY), 25);
}

} // namespace
} // namespace ppl::test
