// What svi() reaches when it chooses its own steps, against closed forms.

#include "JIT/Support.h"

namespace ppl::test {
namespace {

class Convergence : public testing::Test {
protected:
  void SetUp() override {
    setRngSeed(11);
    outer_ = setWarningHandler([this](const Warning &warning) { warnings += warning.cause; });
  }
  void TearDown() override { setWarningHandler(outer_); }

  ParamStore fit(const Model &model, const Model &guide, const SviOptions &options = {}) {
    ParamStore store;
    EXPECT_TRUE(svi(model, guide, {}, store, options).converged);
    EXPECT_EQ(std::exchange(warnings, ""), "");
    return store;
  }

  std::string warnings;

private:
  WarningHandler outer_;
};

Tensor noise(const Shape &shape) { return Normal(0, 1).sample(shape); }

/// Five times the default tolerance, which is about one standard error.
constexpr double bound = 0.25;

void expectLocation(const Tensor &found, const Tensor &mean, const Tensor &sd) {
  EXPECT_LT(max(abs(found - mean) / sd).item(), bound) << found << " is not " << mean;
}
void expectScale(const Tensor &found, const Tensor &scale) {
  EXPECT_LT(max(abs(log(found / scale))).item(), bound / 2) << found << " is not " << scale;
}
Tensor spreadOf(const AutoGuide &guide, const ParamStore &store, const std::string &site) {
  const Tensor quantiles = guide.quantiles(store, {0.5, ndtr(1.0).item()})[site];
  return quantiles[1] - quantiles[0];
}

/// A linear regression with flat priors on the coefficients and on the logarithm of the noise.
struct Regression {
  Regression(const Tensor &x, const Tensor &truth, double sigma, int64_t batch = 0)
      : x(x), y(matmul(x, truth) + sigma * noise({x.size(0)})), batch(batch) {
    const Tensor lengths = sqrt(sum(square(x), 0)), unit = x / lengths;
    const Tensor inverse = choleskySolve(cholesky(matmul(transpose(unit), unit)), eye(x.size(1)));
    centre = zeros(x.size(1));
    // The second pass removes the rounding error of the first.
    for (int pass = 0; pass < 2; ++pass)
      centre += matmul(inverse, matmul(y - matmul(x, centre), unit)) / lengths;
    const Tensor rms = sqrt(sum(square(y - matmul(x, centre))) / (x.size(0) - x.size(1)));
    marginal = rms * sqrt(diagonal(inverse)) / lengths;
    conditional = rms / lengths;
  }

  void operator()() const {
    Tensor beta = sample("beta", flat({x.size(1)})), sigma = exp(sample("log_sigma", flat()));
    auto rows =
        with(plate("rows", x.size(0), {.subsampleSize = batch > 0 ? Size(batch) : x.size(0)}));
    observe("y", Normal(matmul(subsample(x, 1), beta), sigma), subsample(y, 0));
  }

  Tensor x, y;
  int64_t batch;
  /// The coefficients' means, and their standard deviations alone and given the others.
  Tensor centre, marginal, conditional;
};

/// An intercept, years, and covariates in units of 1e4 and 1e-4.
Regression awkward(int64_t batch = 0) {
  constexpr int64_t n = 120;
  return {stack({ones(n), 1990 + 9 * noise({n}), 1e4 * (3 + noise({n})), 1e-4 * noise({n})}, 1),
          tensor({7e5, -350, 0.4, 2e7}), 900, batch};
}

TEST_F(Convergence, ReachesTheMeanOfHeights) {
  const Tensor y = 170 + 10 * sin(arange(100));
  auto heights = [&] {
    Tensor mu = sample("mu", Normal(0, 1000)), spread = sample("spread", HalfNormal(100));
    auto rows = with(plate("rows", 100));
    observe("y", Normal(mu, spread), y);
  };
  const ParamStore store = fit(heights, AutoNormal(heights));
  expectLocation(store["auto.mu.loc"], mean(y), stddev(y) / 10);
  expectScale(store["auto.mu.scale"], stddev(y) / 10);
}

TEST_F(Convergence, TheUnitsOfTheResponseDoNotMatter) {
  for (auto [level, sigma] : {std::pair(1e6, 1e-3), {1e6, 1e5}, {-3e9, 40.0}, {2e-7, 1e-9}}) {
    const Regression model(ones({80, 1}), tensor({level}), sigma);
    const ParamStore store = fit(model, AutoNormal(model));
    expectLocation(store["auto.beta.loc"], model.centre, model.marginal);
    expectScale(store["auto.beta.scale"], model.marginal);
    expectScale(store["auto.log_sigma.scale"], 1 / std::sqrt(2 * 80));
  }
}

TEST_F(Convergence, EveryAutomaticGuideTakesAwkwardCovariates) {
  const Regression model = awkward();
  const std::vector<std::pair<AutoGuide, Tensor>> guides = {
      {AutoNormal(model), model.conditional},
      {AutoMultivariateNormal(model), model.marginal},
      {AutoLowRankMultivariateNormal(model), model.marginal}};
  for (const auto &[guide, sd] : guides) {
    const ParamStore store = fit(model, guide);
    expectLocation(guide.median(store)["beta"], model.centre, model.marginal);
    expectScale(spreadOf(guide, store, "beta"), sd);
  }
  // Without noise, the answer has many more digits.
  expectLocation(fit(model, AutoDelta(model))["auto.beta.loc"], model.centre,
                 1e-3 * model.marginal);
}

TEST_F(Convergence, EveryElboTakesAwkwardCovariates) {
  const Regression model = awkward();
  for (const Loss &loss : {traceElbo({.particles = 3}), traceMeanFieldElbo(), traceGraphElbo(),
                           traceEnumElbo(), traceTmcElbo()}) {
    const ParamStore store = fit(model, AutoNormal(model), {.loss = loss});
    expectLocation(store["auto.beta.loc"], model.centre, model.marginal);
    expectScale(store["auto.beta.scale"], model.conditional);
  }
}

TEST_F(Convergence, MinibatchesReachTheSameAnswer) {
  // The smaller batches are too noisy for fixed draws.
  for (int64_t batch : {30, 2}) {
    const Regression model = awkward(batch);
    const ParamStore store = fit(model, AutoNormal(model));
    expectLocation(store["auto.beta.loc"], model.centre, model.marginal);
    expectScale(store["auto.beta.scale"], model.conditional);
    expectLocation(fit(model, AutoDelta(model))["auto.beta.loc"], model.centre, model.marginal);
  }
}

TEST_F(Convergence, ALowRankGuideIsRightWheneverItSaysSo) {
  for (auto [offset, batch] : {std::pair(1e5, 0), {0.0, 20}}) {
    int converged = 0;
    for (uint64_t seed = 0; seed < 4; ++seed) {
      const Tensor x = noise({100}), close = 0.999 * x + 0.045 * noise({100});
      const Regression model(stack({ones(100), offset + x, batch > 0 ? close : noise({100})}, 1),
                             tensor({3 - 2 * offset, 2.0, -1.0}), 1, batch);
      const AutoLowRankMultivariateNormal guide(model, {}, {.seed = seed});
      ParamStore store;
      if (!svi(model, guide, {}, store, {.maxSteps = 400'000, .seed = seed}).converged)
        continue;
      ++converged;
      expectLocation(guide.median(store)["beta"], model.centre, model.marginal);
      expectScale(spreadOf(guide, store, "beta"), model.marginal);
    }
    EXPECT_GE(converged, 2);
  }
}

TEST_F(Convergence, ALowRankGuideKeepsItsDensityBesideALongColumn) {
  auto model = [] { sample("x", Normal(zeros(3), 1).toEvent()); };
  const AutoLowRankMultivariateNormal guide(model, {}, {.rank = 2});
  auto draw = [&](const Tensor &factor) {
    ParamStore store;
    auto scope = with(store, seed(1));
    param("auto.factor", factor);
    const Trace sites = trace(guide).getTrace(Data());
    return std::pair(sites.logProbSum(), sites["x"].value - store["auto.loc"]);
  };
  // The columns are (1e9, 0, 0) and (0, 2, 0), turned by an angle that mixes them.
  const auto [density, x] =
      draw(matmul(tensor({{1e9, 0.0}, {0.0, 2.0}, {0.0, 0.0}}), tensor({{0.6, 0.8}, {-0.8, 0.6}})));
  const Tensor spread = tensor({1e9, std::sqrt(5.0), 1.0});
  EXPECT_NEAR(density.item(), sum(Normal(0, 0.1 * spread).logProb(x)).item(), 1e-5);
}

TEST_F(Convergence, LocalSitesAreFittedInMinibatches) {
  const Tensor y = 5e5 + 300 * noise({40});
  auto model = [&] {
    auto rows = with(plate("rows", 40, {.subsampleSize = 4}));
    observe("y", Normal(sample("x", Normal(5e5, 200)), 200), subsample(y, 0));
  };
  // With some seeds, the first mean that seems near enough is not.
  for (uint64_t seed = 0; seed < 6; ++seed) {
    const ParamStore store = fit(model, AutoNormal(model), {.seed = seed});
    expectLocation(store["auto.x.loc"], (y + 5e5) / 2, 200 / std::sqrt(2));
    expectScale(store["auto.x.scale"], 200 / std::sqrt(2));
  }
}

TEST_F(Convergence, FitsAHierarchyCentredOrNot) {
  constexpr double between = 4e4, within = 1e4;
  const Tensor y = 3e6 + between * noise({15}) + within * noise({15});
  const double sd = std::hypot(between, within) / std::sqrt(15);
  for (bool isCentred : {true, false}) {
    auto model = [&] {
      Tensor mu = sample("mu", flat());
      auto groups = with(plate("groups", 15));
      Tensor level = isCentred ? sample("level", Normal(mu, between))
                               : mu + between * sample("level", Normal(0, 1));
      observe("y", Normal(level, within), y);
    };
    const AutoMultivariateNormal joint(model);
    const ParamStore store = fit(model, joint);
    expectLocation(joint.median(store)["mu"], mean(y), sd);
    expectScale(spreadOf(joint, store, "mu"), sd);
    const ParamStore apart = fit(model, AutoNormal(model));
    expectLocation(apart["auto.mu.loc"], mean(y), sd);
    expectScale(apart["auto.mu.scale"], (isCentred ? between : within) / std::sqrt(15));
  }
}

TEST_F(Convergence, AStartThatWouldOverflowIsNarrowed) {
  // Two groups of counts, so each rate is its group's mean.
  const Tensor income = 1e4 * tensor({3, 3, 8, 8}), counts = tensor({190, 210, 880, 920});
  auto model = [&] {
    Tensor a = sample("a", flat()), b = sample("b", flat());
    auto rows = with(plate("rows", 4));
    observe("y", Poisson(exp(a + b * income)), counts);
  };
  const AutoMultivariateNormal guide(model);
  const ParamStore store = fit(model, guide);
  const double sd = std::sqrt(1.0 / 400 + 1.0 / 1800) / 5e4;
  expectLocation(guide.median(store)["b"], std::log(4.5) / 5e4, sd);
  expectScale(spreadOf(guide, store, "b"), sd);
}

TEST_F(Convergence, FitsAUsersGuideAndTheModelsOwnParams) {
  const Tensor y = -2e6 + 5e3 * noise({50});
  auto model = [&] {
    Tensor mu = sample("mu", flat()), sigma = param("sigma", 1.0, {.constraint = positive});
    observe("count", Poisson(sample("rate", Gamma(2, 1e-3))), 4000);
    auto rows = with(plate("rows", 50));
    observe("y", Normal(mu, sigma), y);
  };
  auto guide = [] {
    sample("mu", Normal(param("loc", 0.0), exp(param("log_scale", 0.0))));
    Tensor k = param("k", ones(2), {.constraint = positive});
    sample("rate", Gamma(k[0], k[1]));
  };
  const ParamStore store = fit(model, guide);
  const Tensor sigma = sqrt(sum(square(y - mean(y))) / 49);
  expectLocation(store["sigma"], sigma, sigma / 10);
  expectLocation(store["loc"], mean(y), sigma / std::sqrt(50));
  expectScale(exp(store["log_scale"]), sigma / std::sqrt(50));
  expectScale(store["k"], tensor({4002, 1.001}));
}

TEST_F(Convergence, FitsDiscreteSitesBesideLargeOnes) {
  auto model = [] {
    observe("sign", Normal(sample("z", Bernoulli(0.2)), 1), 2.0);
    observe("y", Normal(sample("mu", flat()), 300), 4e5);
  };
  auto guide = [] {
    sample("z", Bernoulli(param("p", 0.5, {.constraint = unitInterval})));
    sample("mu", Normal(param("loc", 0.0), param("scale", 1.0, {.constraint = positive})));
  };
  for (const ParamStore &store : {fit(model, guide), fit(model, guide, {.loss = traceGraphElbo()}),
                                  fit(model, configEnumerate(guide), {.loss = traceEnumElbo()})}) {
    expectLocation(store["p"], sigmoid(std::log(0.25) + 1.5), 0.5);
    expectLocation(store["loc"], 4e5, 300);
    expectScale(store["scale"], 300);
  }
}

TEST_F(Convergence, APointEstimateStopsAtAKink) {
  const Tensor y = 1e5 * tensor({3, 9, 4, 40, 5});
  auto model = [&] {
    Tensor centre = sample("centre", flat());
    auto rows = with(plate("rows", 5));
    observe("y", Laplace(centre, 1e4), y);
  };
  expectLocation(fit(model, AutoDelta(model))["auto.centre.loc"], 5e5, 1e4);
}

TEST_F(Convergence, SetStepsAreTakenExactlyAndAreJudged) {
  const Regression model = awkward();
  const AutoNormal guide(model);
  for (int64_t steps : {0, 1, 17, 6000}) {
    ParamStore store;
    const SviResult result = svi(model, guide, {}, store, {.steps = steps});
    EXPECT_EQ(std::ssize(result.losses), steps);
    EXPECT_EQ(result.converged, steps == 6000);
    EXPECT_EQ(std::exchange(warnings, "").empty(), steps == 0 || steps == 6000);
    if (result.converged)
      expectLocation(store["auto.beta.loc"], model.centre, model.marginal);
  }
}

TEST_F(Convergence, WarnsOfARunThatFallsShort) {
  auto warningOf = [&](const Model &model, const Model &guide, const SviOptions &options) {
    ParamStore store;
    EXPECT_FALSE(svi(model, guide, {}, store, options).converged);
    return std::exchange(warnings, "");
  };
  auto far = [] { sample("x", Normal(1e4, 1)); };
  EXPECT_NE(warningOf(far, AutoNormal(far), {.learningRate = 0.05})
                .find("not converged after 5000 steps: the param 'auto.x.loc'"),
            std::string::npos);
  EXPECT_NE(warningOf(far, AutoNormal(far), {.maxSteps = 40}).find("after 40 steps"),
            std::string::npos);
  // The density grows without bound as the scale shrinks.
  auto funnel = [] { sample("x", Normal(3 * ones(4), sample("scale", HalfNormal(1))).toEvent()); };
  EXPECT_NE(warningOf(funnel, AutoDelta(funnel), {}).find("no minimum"), std::string::npos);

  ParamStore store;
  EXPECT_FAILS(svi(far, AutoNormal(far), {}, store, {.tolerance = 0}), BadUsage, "tolerance");
  EXPECT_FAILS(svi(far, AutoNormal(far), {}, store, {.maxSteps = 0}), BadUsage, "maxSteps");
  EXPECT_FAILS(svi(far, AutoNormal(far), {}, store, {.steps = -1}), BadUsage, "steps");
}

TEST_F(Convergence, IsSeededStopsAtOnceAndGoesOnFromAStore) {
  auto model = [] { sample("x", Normal(1e4, 30)); };
  const AutoNormal guide(model);
  ParamStore whole, part;
  const SviResult all = svi(model, guide, {}, whole);
  EXPECT_NEAR(all.loss, 0, 0.1);

  std::stop_source source;
  auto stopAt99 = [&](const Progress &progress) {
    if (progress.done == 99)
      source.request_stop();
  };
  const SviResult first =
      svi(model, guide, {}, part, {.progress = stopAt99, .stopToken = source.get_token()});
  EXPECT_TRUE(first.stopped && !first.converged);
  EXPECT_EQ(first.losses, std::vector(all.losses.begin(), all.losses.begin() + 99));
  EXPECT_TRUE(svi(model, guide, {}, part).converged);
  expectLocation(part["auto.x.loc"], 1e4, 30);
  EXPECT_EQ(warnings, "");
}

TEST_F(Convergence, ALossWithoutParamsIsOnlyEstimated) {
  auto model = [] { observe("y", Normal(sample("x", Normal(0, 1)), 1), 0.0); };
  ParamStore store;
  const SviResult result = svi(model, [] { sample("x", Normal(0, std::sqrt(0.5))); }, {}, store);
  EXPECT_TRUE(result.converged);
  EXPECT_NEAR(result.loss, -Normal(0, std::sqrt(2)).logProb(0).item(), 1e-12);
}

} // namespace
} // namespace ppl::test
