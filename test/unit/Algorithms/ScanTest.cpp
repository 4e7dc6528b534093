// Scans stay loops in losses, guides and predictions, and give what their steps would one by one.

#include "Algorithms/Fits.h"

#include <cmath>

namespace ppl::test {
namespace {

const SampleOptions summed{.infer = {.enumerate = Enumerate::Parallel}};
const ObserveOptions gaps{.missing = Missing::Skip};
constexpr int64_t length = 6;

/// How often a body has been shown a step that has its number.
int writtenOut = 0;

Tensor at(const Tensor &series, const Tensor &t) {
  writtenOut += !t.isAbstract();
  return series[t];
}

/// A handler of the user's may count what it sees, so a scan under it is unrolled.
struct Bystander : Messenger {};
Model unrolled(const Model &model) { return Handled(Bystander(), model); }

Data series(int64_t steps = length, int64_t known = length) {
  const Tensor t = arange(steps), y = where(t < known, 1.5 * sin(1.3 * t), NAN);
  return {{"y", y}, {"panel", unsqueeze(y, 1) * cos(arange(3))}, {"keep", t != 2}};
}

Tensor moves(const Tensor &stay) { return stack({stack({stay, 1 - stay}), tensor({0.3, 0.7})}); }

void garch(const Data &data) {
  const Tensor a = sample("a", Beta(2, 2));
  scan(data["y"].size(0), 1.0, [&](const Tensor &variance, const Tensor &t) {
    auto shown = with(mask(data["keep"][t]));
    const Tensor y = observe("y", Normal(0, sqrt(variance)), at(data["y"], t), gaps);
    return deterministic("variance", 0.3 + 0.2 * square(y) + 0.5 * a * variance);
  });
}

void stateSpace(const Data &data) {
  const Tensor a = sample("a", Beta(2, 2));
  scan(data["y"].size(0), 0.0, [&](const Tensor &before, const Tensor &t) {
    const Tensor level = sample("level", Normal(a * before, 0.5));
    observe("y", Normal(level, sample("spread", Gamma(20, 20))), at(data["y"], t), gaps);
    return level;
  });
}

void panel(const Data &data) {
  auto columns = with(plate("columns", data["panel"].size(1)));
  const Tensor a = sample("a", Beta(2, 2));
  const auto [last, means] =
      scan(data["panel"].size(0), zeros(a.shape()), [&](const Tensor &mean, const Tensor &t) {
        const Tensor y = observe("panel", Normal(mean, 1), at(data["panel"], t), gaps);
        return std::pair(0.5 * a * mean + 0.4 * y, mean);
      });
  deterministic("means", means + last);
}

void nested(const Data &data) {
  const Tensor a = sample("a", Beta(2, 2));
  scan(data["panel"].size(0), 0.0, [&](const Tensor &before, const Tensor &day) {
    return scan(3, before, [&](const Tensor &mean, const Tensor &hour) {
      const Tensor level = sample("level", Normal(mean, 0.5));
      observe("panel", Normal(level, 1), at(data["panel"][day], hour), gaps);
      return 0.5 * a * (mean + level);
    });
  });
}

void switching(const Data &data) {
  const Tensor a = sample("a", Beta(2, 2));
  scan(data["y"].size(0), {0, 0.5}, [&](const std::vector<Tensor> &before, const Tensor &t) {
    const Tensor z = sample("z", Categorical(moves(a)[before[0]]), summed);
    const Tensor mean = z + tensor({0.8, -0.4})[z] * before[1];
    return std::vector{z, observe("y", Normal(mean, 0.7), at(data["y"], t), gaps)};
  });
}

/// Each column has a kind, and a chain that looks two steps back and has a lapse in each.
void secondOrder(const Data &data) {
  auto columns = with(plate("columns", 3));
  const Tensor a = sample("a", Beta(2, 2)), kind = sample("kind", Bernoulli(0.4), summed);
  const std::vector<Tensor> last =
      scan(data["panel"].size(0), {zeros(3), zeros(3)},
           [&](const std::vector<Tensor> &before, const Tensor &t) {
             const Tensor z =
                 sample("z", Bernoulli(0.1 + 0.5 * a * before[0] + 0.3 * before[1]), summed);
             const Tensor lapse = sample("lapse", Bernoulli(0.2), summed);
             observe("panel", Normal(z - kind, 0.7 + lapse), at(data["panel"], t), gaps);
             return std::vector{z, before[0]};
           },
           {.history = 2});
  deterministic("last", last[0]);
}

/// A chain within each step, whose emissions also read a recurrence.
void innerChains(const Data &data) {
  const Tensor a = sample("a", Beta(2, 2));
  scan(data["panel"].size(0), 0.1, [&](const Tensor &offset, const Tensor &day) {
    scan(3, 0, [&](const Tensor &before, const Tensor &hour) {
      const Tensor z = sample("z", Categorical(moves(a)[before]), summed);
      observe("panel", Normal(z + offset, 0.7), at(data["panel"][day], hour), gaps);
      return z;
    });
    return 0.9 * offset + 0.1 * a;
  });
}

/// Two sites of each step share the kind of their column, and no state passes between the steps.
void sharedKind(const Data &data) {
  auto columns = with(plate("columns", 3));
  const Tensor a = sample("a", Beta(2, 2)), kind = sample("kind", Bernoulli(a), summed);
  scan(data["panel"].size(0), [&](const Tensor &t) {
    observe("panel", Normal(kind, 1), at(data["panel"], t), gaps);
    observe("again", Normal(-kind, 2), data["panel"][t], gaps);
  });
}

struct Example {
  const char *name;
  void (*model)(const Data &);
  bool enumerates = false;
};
std::ostream &operator<<(std::ostream &out, const Example &example) { return out << example.name; }

class Scans : public testing::TestWithParam<Example> {
protected:
  void SetUp() override { writtenOut = 0; }

  const Model model = GetParam().model;
  const Data data = series();
  const AutoDelta point{model, data, {.init = {.radius = 0.5}}};
  ParamStore store;

  /// Many copies of one draw.
  Draws fit(int64_t count) {
    {
      auto scope = with(store);
      point(data);
    }
    writtenOut = 0;
    return drawFromGuide(model, point, data, store, {.draws = count});
  }
};

INSTANTIATE_TEST_SUITE_P(, Scans,
                         testing::Values(Example{"Garch", garch}, Example{"StateSpace", stateSpace},
                                         Example{"Panel", panel}, Example{"Nested", nested},
                                         Example{"Switching", switching, true},
                                         Example{"SecondOrder", secondOrder, true},
                                         Example{"InnerChains", innerChains, true},
                                         Example{"SharedKind", sharedKind, true}),
                         testing::PrintToStringParamName());

TEST_P(Scans, GiveTheLossAndTheGradientOfTheCompiledModel) {
  const Loss loss = GetParam().enumerates ? traceEnumElbo() : traceElbo();
  const CompiledModel compiled = compile(model, data, {.jacobian = false});
  for (const Model &form : {model, Model(lower(model, data))}) {
    const LossResult result = compileLoss(
        [&](const Data &inputs) { return loss(form, point, inputs).value; }, data, store)(store, 0);
    Data coordinates;
    for (const Layout::Entry &site : compiled.layout())
      coordinates.set(site.name, store["auto." + site.name + ".loc"]);
    std::vector<double> slopes(compiled.dimension());
    EXPECT_NEAR(result.value, -compiled.logDensity(compiled.layout().pack(coordinates), slopes),
                1e-9);
    for (const Layout::Entry &site : compiled.layout())
      EXPECT_TRUE(within(result.gradients["auto." + site.name + ".loc"],
                         -compiled.layout().unpack(slopes)[site.name], 1e-9));
  }
  EXPECT_EQ(writtenOut, 0);
}

TEST_P(Scans, ScoreAsTheirStepsDo) {
  const Draws draws = fit(1);
  const Draws kept = predict(model, draws, data, {.logLikelihood = true});
  EXPECT_EQ(writtenOut, 0);
  const Draws steps = predict(unrolled(model), draws, data, {.logLikelihood = true});
  EXPECT_GT(writtenOut, 0);
  ASSERT_EQ(kept.sites(), steps.sites());
  for (const std::string &site : kept.sites()) {
    EXPECT_EQ(kept[site].shape(), steps[site].shape()) << site;
    EXPECT_EQ(kept[site].dtype(), steps[site].dtype()) << site;
    if (site.ends_with("_log_lik"))
      EXPECT_TRUE(within(kept[site], steps[site], 1e-9)) << site;
  }
}

TEST_P(Scans, ForecastAsTheirStepsDo) {
  const Draws draws = fit(3000);
  const Data future = series(length + 2);
  const Draws kept = predict(model, draws, future);
  EXPECT_EQ(writtenOut, 0);
  const Draws steps = predict(unrolled(model), draws, future, {.seed = 1});
  ASSERT_EQ(kept.sites(), steps.sites());
  for (const std::string &site : kept.sites())
    for (double power : {1, 2}) {
      const Tensor gap = pow(kept.pooled(site), power) - pow(steps.pooled(site), power);
      const Tensor error = sqrt(mean(square(gap), 0) / 3000);
      EXPECT_TRUE(all(abs(mean(gap, 0)) <= 4.5 * error + 1e-9).item<bool>()) << site << power;
    }
}

/// The loss and the gradient, as the means and their errors over many seeds.
struct Moments {
  Moments(const Loss &loss, const Model &model, const Model &guide, ParamStore &store,
          int64_t count = 4000) {
    const CompiledLoss compiled = compileLoss(
        [&](const Data &inputs) { return loss(model, guide, inputs).value; }, series(), store);
    const std::vector<double> params = compiled.read(store);
    std::vector<double> rows, gradient(params.size());
    for (int64_t seed = 0; seed < count; ++seed) {
      rows.push_back(compiled(params, seed, gradient));
      rows.insert(rows.end(), gradient.begin(), gradient.end());
    }
    const Tensor all = reshape(tensor(rows), {count, -1});
    means = mean(all, 0);
    variances = mean(square(all - means), 0) / count;
  }

  bool agreeWith(const Moments &other) const {
    return all(abs(means - other.means) <= 4.5 * sqrt(variances + other.variances) + 1e-9)
        .item<bool>();
  }

  Tensor means, variances;
};

/// A guide whose steps depend on each other.
void smoother(const Data &data) {
  sample("a", Beta(param("counts", 3.0, {positive}), 2));
  const Tensor pull = param("pull", 0.4);
  scan(data["y"].size(0), 0.0, [&](const Tensor &before, const Tensor &t) {
    const Tensor level = sample("level", Normal(pull * (before + at(data["y"], t)), 0.3));
    sample("spread", Gamma(param("shape", 30.0, {positive}), 30));
    return level;
  });
}

TEST(ScanLosses, AgreeWithThoseOfTheSteps) {
  ParamStore store;
  const Moments steps(traceElbo(), unrolled(stateSpace), smoother, store);
  writtenOut = 0;
  auto own = [](const Model &model, const Model &guide, const Data &data) {
    const Trace q = trace(guide).getTrace(data);
    return q.logProbSum() - trace(replay(model, q)).getTrace(data).logProbSum();
  };
  for (const Loss &loss : {traceElbo(), traceMeanFieldElbo(), traceTmcElbo(), Loss(own)})
    EXPECT_TRUE(Moments(loss, stateSpace, smoother, store).agreeWith(steps));
  EXPECT_EQ(writtenOut, 0);
}

TEST(ScanLosses, HaveParticlesAsABatchAxis) {
  ParamStore store;
  int runs = 0;
  auto model = [&](const Data &data) {
    ++runs;
    stateSpace(data);
  };
  const Moments one(traceElbo(), model, smoother, store);
  const int runsOfOne = std::exchange(runs, 0);
  const Moments many(traceElbo({.particles = 8}), model, smoother, store);
  EXPECT_EQ(runs, runsOfOne);
  EXPECT_TRUE(many.agreeWith(one));
  EXPECT_TRUE(within(8 * many.variances / one.variances, 1, 0.3));
}

TEST(ScanLosses, SumChainsInMinibatchesAndParticles) {
  auto model = [](const Data &data) {
    const Tensor a = sample("a", Beta(2, 2));
    auto columns = with(plate("columns", 3, {.subsampleSize = 2}));
    const Tensor y = subsample(data["panel"], 0);
    scan(length, expand(0, a.shape() + Shape{y.size(1)}),
         [&](const Tensor &before, const Tensor &t) {
           const Tensor z = sample("z", Categorical(moves(a)[before]), summed);
           observe("panel", Normal(z, 0.7), at(y, t));
           return z;
         });
  };
  auto guide = [] { sample("a", Beta(param("counts", 3.0, {positive}), 2)); };
  ParamStore store;
  const Moments steps(traceEnumElbo(), unrolled(model), guide, store);
  writtenOut = 0;
  EXPECT_TRUE(Moments(traceEnumElbo({.particles = 3}), model, guide, store).agreeWith(steps));
  EXPECT_EQ(writtenOut, 0);
}

void coins(const Data &data) {
  scan(length, 0.0, [&](const Tensor &before, const Tensor &t) {
    observe("y", Normal(before, 1), at(data["y"], t));
    return sample("z", Bernoulli(0.3 + 0.4 * before));
  });
}

void coinGuide(const Data &data) {
  const Tensor logits = param("logits", sin(arange(length)));
  scan(length, 0.0, [&](const Tensor &before, const Tensor &t) {
    return sample("z", Bernoulli(sigmoid(logits[t] + before * at(data["y"], t))));
  });
}

TEST(ScanLosses, GiveScoreTermsOnlyTheCostsOfLaterSteps) {
  ParamStore store;
  const Moments exact(traceEnumElbo(), coins, configEnumerate(coinGuide), store, 1);
  writtenOut = 0;
  const Moments plain(traceElbo(), coins, coinGuide, store);
  const Moments graph(traceGraphElbo({.baseline = Baseline::None}), coins, coinGuide, store);
  EXPECT_TRUE(plain.agreeWith(exact));
  EXPECT_TRUE(graph.agreeWith(exact));
  EXPECT_LT(graph.variances[-1].item(), plain.variances[-1].item() / 10);

  svi(coins, coinGuide, series(), store, {.loss = traceGraphElbo(), .steps = 300});
  EXPECT_EQ(writtenOut, 0);
  const Tensor baselines = store["z.baseline"];
  ASSERT_EQ(baselines.shape(), Shape{length});
  EXPECT_LT(baselines[0].item(), 2 * baselines[-1].item());
  auto scope = with(store);
  EXPECT_EQ(traceGraphElbo()(coins, coinGuide, series()).updates["z.baseline"].shape(),
            Shape{length});
}

/// A model whose steps all have the same term, so that nothing shows a step to be missing.
void constantSteps() {
  const Tensor mu = param("mu", 0.5);
  scan(4, [&](const Tensor &) { observe("y", Normal(mu, 1), 2.0); });
}

TEST(ScanLosses, AreUnrolledForWhateverLooksAtEachStep) {
  struct Adder : Messenger {
    void postprocessSample(Message &site) override { total += site.logProbSum(); }
    Tensor total = 0.0;
  };
  auto sites = [] { return trace(constantSteps).getTrace(); };
  const std::vector<std::function<Tensor()>> ways{
      [&] {
        Tensor total = 0.0;
        for (const Message &site : sites())
          if (site.isObserved)
            total += site.logProbSum();
        return total;
      },
      [&] { return 4 * sites().logProb("y[3]"); },
      [&] {
        return 2 * sites().logProbSum([](const Message &site) { return site.name > "y[1]"; });
      },
      [&] {
        Adder adder;
        auto scope = with(adder);
        constantSteps();
        return adder.total;
      },
      [&] {
        Tensor total = 0.0;
        scan(4, [&](const Tensor &t) { total += Normal(param("mu", 0.5), 1).logProb(2 + 0 * t); });
        return total;
      },
      [&] {
        return scan(4, 0.0, [&](const Tensor &total, const Tensor &t) {
          return total + Normal(param("mu", 0.5), 1).logProb(t.item() < 9 ? 2 : 0);
        });
      }};
  for (const auto &way : ways) {
    ParamStore store;
    const LossResult result = compileLoss([&](const Data &) { return way(); }, {}, store)(store, 0);
    EXPECT_NEAR(result.value, 4 * Normal(0.5, 1).logProb(2).item(), 1e-12);
    EXPECT_NEAR(result.gradients["mu"].item(), 6, 1e-12);
  }
}

TEST(ScanLosses, TakeAGuideThatNamesTheSteps) {
  auto model = [] { scan(2, [](const Tensor &t) { sample("x", Normal(t, 1)); }); };
  auto guide = [] {
    sample("x[0]", Normal(param("first", 3.0), 1));
    sample("x[1]", Normal(param("second", 3.0), 1));
  };
  ParamStore store;
  svi(model, guide, {}, store);
  EXPECT_TRUE(within(stack({store["first"], store["second"]}), tensor({0, 1}), 0.06));
  EXPECT_ERROR(svi(
                   model, [] { sample("x", Normal(param("one", 0.0), 1)); }, {}, store),
               ShapeMismatch, "site 'x'");
}

TEST(ScanLosses, ExplainAFailureByTheNumbersThatFailed) {
  auto walk = [](const Data &) {
    scan(3, 0.0, [](const Tensor &outer, const Tensor &) {
      return scan(4, outer, [](const Tensor &before, const Tensor &) {
        return sample("x", Normal(before + param("drift", 0.0), 1));
      });
    });
  };
  auto lowest = [&](const Data &data) { return min(trace(walk).getTrace(data).stacked("x")); };
  ParamStore store;
  const CompiledLoss plain = compileLoss(lowest, {}, store);
  const CompiledLoss checked = compileLoss(
      [&](const Data &data) { return Normal(0, 2 + lowest(data)).logProb(0); }, {}, store);
  int failures = 0;
  for (uint64_t seed = 0; seed < 12; ++seed) {
    const double scale = 2 + plain(store, seed).value;
    if (scale > 0) {
      EXPECT_NEAR(checked(store, seed).value, Normal(0, scale).logProb(0).item(), 1e-9);
      continue;
    }
    ++failures;
    EXPECT_ERROR(checked(store, seed), BadParameter, "scale",
                 std::to_string(std::trunc(1000 * scale) / 1000).substr(0, 5));
  }
  EXPECT_GT(failures, 1);
}

TEST(ScanLosses, NameTheSiteOfBadData) {
  auto model = [](const Data &data) {
    const Tensor rate = sample("rate", Exponential(1));
    scan(3, [&](const Tensor &t) { observe("y", Poisson(rate), data["y"][t]); });
  };
  const AutoNormal guide(model, {{"y", tensor({1, 2, 3})}});
  ParamStore store;
  EXPECT_ERROR(svi(model, guide, {{"y", tensor({1, -2, 3})}}, store), BadObservation, "site 'y'",
               "-2");
}

TEST(ScanGuides, KeepTheOrderInWhichARunReachesTheCoordinates) {
  auto model = [] {
    sample("a", Normal(0, 1));
    scan(2, [](const Tensor &) {
      sample("b", Normal(zeros(2), 1).toEvent());
      scan(2, [](const Tensor &) { sample("c", Normal(0, 1)); });
    });
    scan(2, [](const Tensor &) { sample("d", Normal(0, 1)); });
  };
  const Data values{{"a", 0.0},
                    {"b", tensor({{1.0, 2.0}, {5.0, 6.0}})},
                    {"c", tensor({{3.0, 4.0}, {7.0, 8.0}})},
                    {"d", tensor({9.0, 10.0})}};
  for (const Model &form : {Model(model), unrolled(model)}) {
    const AutoMultivariateNormal guide(form, {}, {.init = {.values = values}});
    ParamStore store;
    auto scope = with(store);
    guide();
    EXPECT_TRUE(within(store["auto.loc"], arange(11), 0));
    for (const std::string &site : values.keys())
      EXPECT_TRUE(within(guide.median(store)[site], values[site], 0));
  }
}

TEST(ScanGuides, StartAtTheMedianOfEachStep) {
  auto model = [](const Data &data) {
    scan(length, 0.0, [&](const Tensor &before, const Tensor &t) {
      return sample("x", Normal(before + 10 * at(data["keep"], t), 0.1));
    });
  };
  writtenOut = 0;
  const AutoNormal guide(model, series(), {.init = {.from = Start::Median}});
  ParamStore store;
  svi(model, guide, series(), store, {.steps = 0});
  EXPECT_TRUE(within(guide.median(store)["x"], tensor({10, 20, 20, 30, 40, 50}), 0.3));
  EXPECT_EQ(writtenOut, 0);
}

TEST(ScanGuides, FitTheStepsOfAProgramInMinibatches) {
  auto model = [](const Data &data) {
    auto columns = with(plate("columns", 3, {.subsampleSize = 2}));
    const Tensor y = subsample(data["panel"], 0);
    scan(length,
         [&](const Tensor &t) { observe("panel", Normal(sample("x", Normal(0, 1)), 1), y[t]); });
  };
  const Data data = series();
  const Program program = lower(model, data);
  const AutoDelta guide(program, data);
  ParamStore store;
  svi(program, guide, data, store);
  EXPECT_TRUE(within(drawFromGuide(program, guide, data, store, {.draws = 1}).pooled("x"),
                     data["panel"] / 2, 0.05));
}

TEST(ScanPredictions, FollowGroupsAndStatisticsThroughACarry) {
  auto model = [](const Data &data) {
    const Tensor effects = sample("effects", Normal(zeros({data["g_count"]}), 1).toEvent());
    scan(data["g"].size(0), {effects, mean(data["x"])},
         [&](const std::vector<Tensor> &before, const Tensor &t) {
           observe("y", Normal(before[0][at(data["g"], t)], 1), data["y"][t]);
           return std::vector{deterministic("faded", 0.5 * before[0]),
                              deterministic("centre", before[1])};
         });
  };
  const Data data = parseTable("g,x,y\nb,1,1\na,2,2\nb,6,0\n");
  const AutoDelta guide(model, data);
  ParamStore store;
  writtenOut = 0;
  svi(model, guide, data, store);
  const Draws draws = drawFromGuide(model, guide, data, store, {.draws = 1});
  const Draws next = predict(model, draws, parseTable("g,x\nc,10\na,20\n"));
  EXPECT_EQ(writtenOut, 0);
  EXPECT_EQ(next.labels("faded", 1), (std::vector<std::string>{"a", "b", "c"}));
  EXPECT_TRUE(
      within(slice(next.pooled("faded")[0][0], 0, 0, 2), draws.pooled("effects")[0] / 2, 1e-12));
  EXPECT_TRUE(within(next.pooled("centre"), 3, 1e-12));
}

TEST(ScanPredictions, ExplainAFailureByTheStatesThatWereDrawn) {
  auto model = [](const Data &data) {
    const Tensor a = sample("a", Beta(2, 2));
    const Tensor last = scan(length, 0, [&](const Tensor &before, const Tensor &t) {
      const Tensor z = sample("z", Categorical(moves(a)[before]), summed);
      observe("y", Normal(z, 1), data["y"][t]);
      return z;
    });
    observe("after", Normal(0, sample("u", Uniform(0, 1)) - 0.01 * last), 0.0);
  };
  EXPECT_ERROR(predict(model, Draws(Data{{"a", 0.5 * ones(2000)}}), series()), BadParameter,
               "site 'after'", "scale");
}

TEST(ScanPredictions, RefuseAKeyThatOnlyACarryReads) {
  auto model = [](const Data &data) {
    const Tensor a = sample("a", Normal(0, 1));
    scan(data["keep"].size(0), 0.0, [&](const Tensor &before, const Tensor &t) {
      observe("y", Normal(a * before, 1), data["y"][t]);
      return data["y"][t];
    });
  };
  EXPECT_ERROR(predict(model, Draws(Data{{"a", ones(1)}}), {{"keep", ones(3)}}), MissingKey, "'y'");
}

TEST(ScanFunctions, StayLoopsAndCheckTheirInputs) {
  auto score = [](const Data &inputs) {
    auto model = [&] {
      scan(inputs["y"].size(0), inputs["rate"], [&](const Tensor &rate, const Tensor &t) {
        return 0.5 * (rate + observe("y", Poisson(rate), at(inputs["y"], t)));
      });
    };
    return trace(model).getTrace().logProbSum();
  };
  const Data inputs{{"rate", variable(2.0)}, {"y", tensor({1, 4, 0, 2})}};
  const Tensor expected = score(inputs);
  writtenOut = 0;
  const CompiledFunction function = compileFunction(score, inputs, {.wrt = {"rate"}});
  const FunctionResult result = function(inputs);
  EXPECT_EQ(writtenOut, 0);
  EXPECT_TRUE(within(result.value, expected, 1e-12));
  EXPECT_TRUE(within(result.gradients["rate"], grad(expected, {inputs["rate"]})[0], 1e-12));
  EXPECT_ERROR(function({{"rate", 2.0}, {"y", tensor({1, 4, -1, 2})}}), BadObservation, "site 'y'");
}

} // namespace
} // namespace ppl::test
