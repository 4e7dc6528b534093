#include "JIT/Support.h"

#include <numbers>

namespace ppl::test {
namespace {

const double logRoot = 0.5 * std::log(2 * std::numbers::pi);

/// The mean and the variance of a compiled loss, at position 0, and of its gradient.
struct Statistics {
  std::vector<std::string> params;
  std::vector<double> mean, variance;
  int64_t count;

  double gradientVariance() const { return std::reduce(variance.begin() + 1, variance.end()); }
};

Statistics measure(const Loss &loss, const Model &model, const Model &guide, ParamStore &store,
                   int64_t count = 20000) {
  const CompiledLoss compiled =
      compileLoss([&](const Data &data) { return loss(model, guide, data).value; }, {}, store);
  const std::vector<double> params = compiled.read(store);
  std::vector<double> row(params.size() + 1);
  Statistics result{{}, row, row, count};
  for (const Layout::Entry &entry : compiled.params())
    result.params.push_back(entry.name);
  for (int64_t n = 1; n <= count; ++n) {
    row[0] = compiled(params, n, std::span(row).subspan(1));
    for (size_t i = 0; i < row.size(); ++i) {
      const double gap = row[i] - result.mean[i], share = 1 / static_cast<double>(n);
      result.mean[i] += gap * share;
      result.variance[i] += (gap * (row[i] - result.mean[i]) - result.variance[i]) * share;
    }
  }
  return result;
}

/// Within 4.5 standard errors of a loss and its gradient. Baselines have no gradient to match.
testing::AssertionResult agrees(const Statistics &measured, ParamStore &store,
                                const std::function<Tensor()> &exactElbo) {
  auto scope = with(store);
  const Tensor loss = -exactElbo();
  std::vector<double> expected{loss.item()};
  for (const std::string &name : measured.params)
    for (double slope : grad(loss, {store.unconstrained(name)})[0].toVector())
      expected.push_back(name.ends_with(".baseline") ? NAN : slope);
  for (size_t i = 0; i < expected.size(); ++i) {
    const double error = std::sqrt(measured.variance[i] / static_cast<double>(measured.count));
    if (!std::isnan(expected[i]) &&
        !(std::abs(measured.mean[i] - expected[i]) <= 4.5 * error + 1e-9))
      return testing::AssertionFailure() << "element " << i << " is " << measured.mean[i] << " ± "
                                         << error << ", not " << expected[i];
  }
  return testing::AssertionSuccess();
}

/// A real global, a discrete global and discrete locals. The guide's locals follow its global.
struct Mixed {
  static Tensor y() { return tensor({0.5, 2.0, -1.0, 1.2}); }
  static Distribution qMu() {
    return Normal(param("loc", 0.3), param("scale", 0.7, {.constraint = positive}));
  }
  static Distribution qS() { return Bernoulli(logits(param("a", 0.4))); }
  static Tensor qZ(const Tensor &s, const Tensor &rows) {
    return param("b", tensor({-0.5, 0.8, 0.1, 0.3}))[rows] + param("c", 0.6) * s;
  }

  Model model() const {
    return [*this] {
      Tensor mu = sample("mu", Normal(0, 1));
      Tensor s = sample("s", Bernoulli(0.3));
      auto rows = with(plate("rows", 4));
      Tensor z =
          sample("z", Bernoulli(logits(param("w", 0.5) * s)), sumsZ ? summed : SampleOptions());
      observe("y", Normal(mu + z + s, 1), subsample(y(), 0));
    };
  }
  Model guide() const {
    return [*this] {
      sample("mu", qMu());
      Tensor s = sample("s", qS(), {.infer = sMarks});
      auto rows = with(plate("rows", 4, {.subsampleSize = batch}));
      if (!sumsZ)
        sample("z", Bernoulli(logits(qZ(s, rows->indices()))), {.infer = zMarks});
    };
  }

  /// By quadrature over mu, and by sums over s and z.
  Tensor elbo() const {
    const Tensor grid = 0.2 * reshape(arange(81) - 40, {81, 1, 1, 1});
    const Tensor mu = param("loc") + param("scale") * grid;
    const Tensor s = reshape(tensor({0, 1}), {2, 1, 1}), z = reshape(tensor({0, 1}), {2, 1});
    const Tensor joint =
        Bernoulli(logits(param("w") * s)).logProb(z) + Normal(mu + z + s, 1).logProb(y());
    Tensor locals = logsumexp(joint, -2, {.keepDims = true});
    if (!sumsZ) {
      const Tensor q = Bernoulli(logits(qZ(s, arange(4)))).logProb(z);
      locals = sum(exp(q) * (joint - q), -2, {.keepDims = true});
    }
    const Tensor cost = sum(locals, -1, {.keepDims = true}) + Bernoulli(0.3).logProb(s) -
                        qS().logProb(s) + Normal(0, 1).logProb(mu) - qMu().logProb(mu);
    return sum(0.2 * exp(-0.5 * square(grid) - logRoot + qS().logProb(s)) * cost);
  }

  Statistics check(const Loss &loss, ParamStore store = {}) const {
    Statistics measured = measure(loss, model(), guide(), store);
    EXPECT_TRUE(agrees(measured, store, [&] { return elbo(); }));
    return measured;
  }

  int64_t batch = 4;
  Infer sMarks;
  bool sumsZ = false;
  Infer zMarks;
};

const Infer whole = summed.infer;

TEST(Elbo, TraceIsUnbiasedAndParticlesDivideItsVariance) {
  const double one = Mixed().check(traceElbo()).gradientVariance();
  EXPECT_NEAR(one / Mixed().check(traceElbo({.particles = 3})).gradientVariance(), 3, 0.3);
  Mixed{.batch = 2}.check(traceElbo());
}

TEST(Elbo, GraphIsUnbiasedAndItsBaselinesLowerItsVariance) {
  const double plain = Mixed().check(traceElbo()).gradientVariance();
  const double graph =
      Mixed().check(traceGraphElbo({.baseline = Baseline::None})).gradientVariance();
  EXPECT_LT(graph, plain);
  Mixed{.batch = 2}.check(traceGraphElbo());

  for (Baseline baseline : {Baseline::Average, Baseline::Learned}) {
    // Only the baselines are kept from the run, so the gradients are taken at the same point.
    ParamStore fitted, store;
    svi(Mixed().model(), Mixed().guide(), {}, fitted,
        {.loss = traceGraphElbo({.baseline = baseline}), .steps = 1000});
    for (const char *name : {"s.baseline", "z.baseline"})
      store.set(name, fitted[name]);
    EXPECT_EQ(store["z.baseline"].shape(), Shape{4});
    EXPECT_LT(Mixed().check(traceGraphElbo(), store).gradientVariance(), 0.75 * graph);
  }
}

TEST(Elbo, PlatesAndEdgesLowerTheVariance) {
  static constexpr int64_t count = 8;
  auto variance = [](const Loss &loss, int form) {
    auto sites = [form](bool isModel) {
      auto one = [&](const std::string &suffix) {
        Tensor z = sample("z" + suffix, Bernoulli(logits(isModel ? 0.0 : param("a", 0.5))));
        if (isModel)
          observe("y" + suffix, Normal(z, 1), 1.0);
      };
      if (form == 0) {
        auto rows = with(plate("rows", count));
        one("");
      } else if (form == 1) {
        for (int64_t i : plate("rows", count))
          one(std::to_string(i));
      } else {
        for (int64_t i = 0; i < count; ++i)
          one(std::to_string(i));
      }
    };
    ParamStore store;
    const Statistics measured =
        measure(loss, [&] { sites(true); }, [&] { sites(false); }, store, 5000);
    EXPECT_TRUE(agrees(measured, store, [] {
      const Tensor z = tensor({0, 1}), q = Bernoulli(logits(param("a"))).logProb(z);
      return count * sum(exp(q) * (std::log(0.5) + Normal(z, 1).logProb(1.0) - q));
    }));
    return measured.gradientVariance();
  };
  const Loss graph = traceGraphElbo({.baseline = Baseline::None});
  const double naive = variance(traceElbo(), 2);
  EXPECT_LT(variance(traceElbo(), 0), naive / 30);
  EXPECT_LT(variance(graph, 1), naive / 30);
  EXPECT_LT(variance(graph, 2), naive);
}

TEST(Elbo, ASiteCanBringItsOwnBaseline) {
  auto model = [] { observe("y", Normal(sample("z", Bernoulli(0.5)), 1), 5.0); };
  auto guide = [] {
    sample("z", Bernoulli(0.5), {.infer = {.user = {{"baseline", 10 * param("b", 0.0)}}}});
  };
  ParamStore store;
  svi(model, guide, {}, store, {.loss = traceGraphElbo(), .steps = 2000});
  EXPECT_EQ(store.names(), std::vector<std::string>{"b"});
  EXPECT_NEAR(10 * store["b"].item(), -(25.0 + 16) / 4 - logRoot, 0.5);
}

TEST(Elbo, EnumerationInTheGuideIsUnbiased) {
  const double none = Mixed().check(traceEnumElbo()).gradientVariance();
  const double both =
      Mixed{.sMarks = whole, .zMarks = whole}.check(traceEnumElbo()).gradientVariance();
  EXPECT_LT(both, none / 2);
  Mixed{.batch = 2, .sMarks = {.enumerate = Enumerate::Sequential}}.check(traceEnumElbo());
  Mixed{.zMarks = whole}.check(traceEnumElbo());
  Mixed{.sMarks = {.enumerate = Enumerate::Parallel, .numSamples = 3},
        .zMarks = {.enumerate = Enumerate::Parallel, .expand = true, .numSamples = 2}}
      .check(traceEnumElbo());
}

TEST(Elbo, EnumerationInTheModelIsUnbiased) {
  Mixed{.sumsZ = true}.check(traceEnumElbo());
  Mixed{.batch = 2, .sMarks = whole, .sumsZ = true}.check(traceEnumElbo());
}

void chain(bool isModel) {
  const Tensor moves = isModel ? tensor({{0.8, 0.2}, {0.3, 0.7}})
                               : param("moves", tensor({{0.6, 0.4}, {0.1, 0.9}}), {simplex});
  scan(5, 0, [&](const Tensor &before, const Tensor &t) {
    Tensor z = sample("z", Categorical(moves[before]), summed);
    if (isModel)
      observe("y", Normal(z, param("noise", 0.8, {positive})), sin(t));
    return z;
  });
}

TEST(Elbo, ChainsAreSummedExactly) {
  const Model model = [] { chain(true); }, guide = [] { chain(false); }, empty = [] {};
  ParamStore store;
  const Statistics guided = measure(traceEnumElbo(), model, guide, store, 1);
  EXPECT_TRUE(agrees(guided, store, [&] {
    const std::vector<Assignment> p = allAssignments(model, {}, {}),
                                  q = allAssignments(guide, {}, {});
    Tensor elbo = 0.0;
    for (size_t i = 0; i < q.size(); ++i)
      elbo += exp(q[i].logDensity) * (p[i].logDensity - q[i].logDensity);
    return elbo;
  }));
  auto evidence = [&] { return logMarginal(trace(enumerate(model, -1)).getTrace(Data())); };
  EXPECT_TRUE(agrees(measure(traceEnumElbo(), model, empty, store, 1), store, evidence));
  EXPECT_TRUE(agrees(measure(traceTmcElbo(), model, empty, store, 1), store, evidence));
  auto scope = with(store);
  EXPECT_TRUE(near(-traceTmcElbo()(model, guide, {}).value, evidence()));
}

TEST(Elbo, AModelsGlobalIsSummedOverItsPlate) {
  auto model = [] {
    Tensor s = sample("s", Categorical(tensor({0.2, 0.0, 0.8})), summed);
    auto rows = with(plate("rows", 4), mask(tensor(std::vector{true, true, false, true})));
    Tensor z = sample("z", Bernoulli(sigmoid(s - param("w", 0.5))), summed);
    observe("y", Normal(z + s, 1), Mixed::y());
  };
  ParamStore store;
  EXPECT_TRUE(agrees(measure(
                         traceEnumElbo(), model, [] {}, store, 1),
                     store, [&] { return logMarginal(trace(enumerate(model, -2)).getTrace()); }));
}

TEST(Elbo, TmcWithOneDrawIsTheElbo) { Mixed().check(traceTmcElbo()); }

TEST(Elbo, TmcEstimatesTheEvidenceWithoutBias) {
  auto model = [] {
    Tensor a = sample("a", Normal(param("m", 0.2), 1));
    observe("y", Normal(sample("b", Normal(a, 1)), 1), 1.5);
  };
  auto guide = [] { sample("b", Normal(0.8 * sample("a", Normal(0.3, 1.2)) + 0.3, 1)); };
  auto evidence = [] { return Normal(param("m"), std::sqrt(3)).logProb(1.5); };
  for (Tmc tmc : {Tmc::Diagonal, Tmc::Mixture})
    for (bool fromPrior : {false, true}) {
      const ConfigEnumerateOptions marks{.numSamples = 3, .tmc = tmc};
      auto weight = [](const Model &p, const Model &q, const Data &data) {
        return -exp(-traceTmcElbo()(p, q, data).value);
      };
      ParamStore store;
      const Statistics measured =
          fromPrior ? measure(
                          weight, configEnumerate(model, marks), [] {}, store)
                    : measure(weight, model, configEnumerate(guide, marks), store);
      EXPECT_TRUE(agrees(measured, store, [&] { return exp(evidence()); }));
    }
}

TEST(Elbo, TmcHasTheGradientOfItsBound) {
  auto model = [] { observe("y", Normal(sample("z", Bernoulli(0.3)), 1), 1.5); };
  auto guide = [] { sample("z", Bernoulli(logits(param("a", 0.4)))); };
  ParamStore store;
  const Statistics measured =
      measure(traceTmcElbo(), model, configEnumerate(guide, {.numSamples = 2}), store);
  EXPECT_TRUE(agrees(measured, store, [] {
    const Tensor z = tensor({0, 1}), q = exp(Bernoulli(logits(param("a"))).logProb(z));
    const Tensor weight = exp(Bernoulli(0.3).logProb(z) + Normal(z, 1).logProb(1.5)) / q;
    return sum(outer(q, q) * log(0.5 * (unsqueeze(weight, -1) + weight)));
  }));
}

TEST(Elbo, MeanFieldIsUnbiased) {
  auto model = [] {
    Tensor mu = sample("mu", StudentT(5));
    auto rows = with(plate("rows", 4));
    observe("y", Normal(sample("x", Normal(mu, 2)), 1), subsample(Mixed::y(), 0));
  };
  auto guide = [] {
    sample("mu", Mixed::qMu());
    auto rows = with(plate("rows", 4, {.subsampleSize = 2}));
    sample("x", Normal(subsample(param("x_loc", tensor({0, 1, 2, 3})), 0), 0.5));
  };
  ParamStore store;
  EXPECT_TRUE(agrees(measure(traceMeanFieldElbo(), model, guide, store), store, [] {
    const Tensor grid = 0.2 * reshape(arange(81) - 40, {81, 1});
    const Tensor mu = param("loc") + param("scale") * grid, x = param("x_loc");
    const Tensor locals = Normal(mu, 2).logProb(x) - 0.25 / 8 + Normal(x, 1).logProb(Mixed::y()) -
                          0.25 / 2 + std::log(0.5) + logRoot + 0.5;
    return sum(
        0.2 * exp(-0.5 * square(grid) - logRoot) *
        (sum(locals, -1, {.keepDims = true}) + StudentT(5).logProb(mu) - Mixed::qMu().logProb(mu)));
  }));
}

TEST(Elbo, ClosedFormsMatchDraws) {
  const Tensor two = tensor({0.7, 1.6}), lower = tensor({{1.2, 0}, {0.5, 0.8}});
  const std::vector<Distribution> positives{LogNormal(0.1, 0.4), HalfNormal(0.7), Exponential(1.5),
                                            Gamma(3, 2)};
  std::vector<std::pair<Distribution, Distribution>> pairs{
      {Normal(0.3, 0.6), Normal(1, 2)},
      {Laplace(0.3, 0.6), Normal(1, 2)},
      {Laplace(0.3, 0.6), Laplace(1, 2)},
      {Beta(2, 3), Beta(1.5, 0.7)},
      {Beta(2, 3), LogNormal(0, 1)},
      {Dirichlet(2 * two), Dirichlet(tensor({3, 1}))},
      {Normal(two, 0.5).toEvent(), Normal(0, 2).expand({2}).toEvent()},
      {Normal(two, 0.5).toEvent(), MultivariateNormal(zeros(2), scaleTril(lower))},
      {MultivariateNormal(two, scaleTril(lower)), Normal(0, two).toEvent()},
      {MultivariateNormal(two, scaleTril(lower)),
       MultivariateNormal(-two, covariance(eye(2) + 0.5))}};
  for (const Distribution &q : positives) {
    pairs.emplace_back(q, Normal(1, 2));
    for (const Distribution &p : positives)
      pairs.emplace_back(q, p);
  }
  auto scope = with(seed(1));
  for (const auto &[q, p] : pairs) {
    auto divergence = [&] {
      return traceMeanFieldElbo()([&] { sample("x", p); }, [&] { sample("x", q); }, {})
          .value.item();
    };
    const Tensor x = q.sample({4000}), terms = q.logProb(x) - p.logProb(x);
    const double error = sqrt(mean(square(terms - mean(terms))) / 4000).item();
    EXPECT_NEAR(divergence(), mean(terms).item(), 4.5 * error + 1e-12) << q.name() << p.name();
    EXPECT_EQ(divergence(), divergence()) << q.name() << p.name();
  }
}

TEST(Elbo, RefusesAGuideThatDoesNotFit) {
  auto model = [] {
    Tensor a = sample("a", Normal(0, 1));
    observe("y", Normal(sample("b", Normal(a, 1)), 1), 0.0);
  };
  auto run = [&](const std::function<void()> &rest, const Loss &loss = traceElbo()) {
    auto guide = [&] {
      sample("b", Normal(0, 1));
      rest();
    };
    return loss(model, guide, {});
  };
  auto a = [] { sample("a", Normal(0, 1)); };
  EXPECT_FAILS(run([] {}), BadUsage, "site 'a'", "the guide lacks it");
  EXPECT_FAILS(run([&] { a(), sample("c", Normal(0, 1)); }), BadUsage, "site 'c'", "isAuxiliary");
  EXPECT_FAILS(run([&] { a(), sample("y", Normal(0, 1)); }), BadUsage, "site 'y'", "not latent");
  EXPECT_FAILS(run([&] { a(), observe("c", Normal(0, 1), 0); }), BadUsage, "observes");
  EXPECT_FAILS(run([] { sample("a", Normal(zeros(2), 1)); }), ShapeMismatch, "site 'a'", "[2]");
  EXPECT_FAILS(run(a, traceMeanFieldElbo()), BadUsage, "site 'a'", "same order");
  EXPECT_FAILS(traceElbo({.particles = 0}), BadUsage, "particles");
  EXPECT_FAILS(traceGraphElbo({.baselineDecay = 1}), BadUsage, "baselineDecay");

  auto scope = with(ParamStore());
  auto mixed = [](const Mixed &m, const Loss &loss) { return loss(m.model(), m.guide(), {}); };
  EXPECT_FAILS(mixed({.sumsZ = true}, traceElbo()), BadUsage, "site 'z'", "traceEnumElbo");
  EXPECT_FAILS(mixed({}, traceMeanFieldElbo()), Unsupported, "site 's'", "rsample");
  const Infer drawn{.enumerate = Enumerate::Parallel, .numSamples = 2};
  EXPECT_FAILS(mixed({.sMarks = whole, .zMarks = drawn}, traceEnumElbo()), Unsupported, "expand");
}

TEST(Elbo, RefusesSumsThatWouldBeWrong) {
  auto model = [](int64_t batch) {
    return [batch] {
      Tensor s = sample("s", Bernoulli(0.3), summed);
      auto rows = with(plate("rows", 4, {.subsampleSize = batch}));
      observe("y", Normal(s + sample("z", Bernoulli(0.5), summed), 1), subsample(Mixed::y(), 0));
    };
  };
  auto guide = [] {
    auto rows = with(plate("rows", 4));
    sample("z", Bernoulli(0.4), summed);
  };
  EXPECT_FAILS(traceEnumElbo()(model(4), guide, {}), Intractable, "plate");
  EXPECT_FAILS(traceEnumElbo()(model(2), [] {}, {}), EnumerationScale, "scale");
}

} // namespace
} // namespace ppl::test
