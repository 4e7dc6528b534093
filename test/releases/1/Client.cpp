// A program written for release 1.0, which every later release must build and run. Never edit it.
// Its argument is the folder of that release's files.

#include <ppl/ppl.h>

#include <cmath>
#include <cstdlib>
#include <iostream>
#include <numbers>
#include <queue>

namespace fs = std::filesystem;
using namespace ppl;

namespace {

int failures = 0;

void check(bool holds, std::source_location at = std::source_location::current()) {
  if (!holds)
    std::cerr << at.file_name() << ':' << at.line() << ": failure " << ++failures << '\n';
}

void near(const Tensor &actual, const Tensor &expected, double tolerance = 1e-9,
          std::source_location at = std::source_location::current()) {
  const bool close = all(abs(actual - expected) <= tolerance).item<bool>();
  if (!close)
    std::cerr << "expected " << expected << ", but got " << actual << '\n';
  check(close, at);
}

Tensor joint(const Model &model) { return trace(model).getTrace(Data()).logProbSum(); }

void tensors() {
  const Tensor v = tensor({1, 2, 3}), m = tensor({{4, 2}, {2, 5}}), x = variable(0.5);
  check(m.shape() == Shape{2, 2} && m.rank() == 2 && arange(3).dtype() == DType::Int);
  near(stack({sum(v), mean(v), prod(v), max(v), min(v), argmax(v), argmin(v)}),
       tensor({6, 2, 6, 3, 1, 2, 0}));
  near(sum(m, -1, {.keepDims = true}), reshape(tensor({6, 7}), {2, 1}));
  near(variance(v), square(stddev(v)));
  near(softmax(v), exp(v - logsumexp(v)));
  near(logSoftmax(v), log(softmax(v)));
  near(cat({cumsum(v), flip(slice(v, 0, 1), 0)}), tensor({1, 3, 6, 3, 2}));
  near(where((v > 1) && !isNan(v), clamp(v, 0, 2.5), -v), tensor({-1, 2, 2.5}));
  near(gather(v, 0, arange(2)), index(v, {arange(2)}));
  near(scatterAdd(zeros(2), 0, cast(v > 1, DType::Int), v), tensor({1, 5}));
  near(squeeze(unsqueeze(expand(v, {2, 3}), 0), 0)[1], flatten(select(outer(ones(2), v), 0, 0)));
  near(tril(m) + triu(m, 1), permute(m, {1, 0}));
  near(matmul(cholesky(m), transpose(cholesky(m))), m);
  near(solveTriangular(cholesky(m), eye(2), {.transpose = true})[1][1], 0.5);
  near(choleskySolve(cholesky(m), m), diag(diagonal(eye(2))));
  near(logDet(m), std::log(16));
  near(logit(sigmoid(x)) + softplus(x) + logSigmoid(-x) + log1p(expm1(x)), 1);
  near(square(sin(x)) + pow(cos(x), 2) + erf(x) + erfc(x) + sqrt(x * 8), 4);
  near(maximum(floor(x), ceil(x)) + minimum(sign(x), 2) + xlogy(0, 0) + ndtr(0), 2.5);
  near(grad(lgamma(x) * detach(2 * x), {x})[0], digamma(x));
  near(grad(grad(lgamma(x), {x})[0], {x})[0], polygamma(1, x));
  check(constant(v).toVector() == std::vector<double>{1, 2, 3});
}

void data() {
  Data all = Data::parseJson(R"({"n": 2, "y": [0.5, NaN]})");
  all.set("k", 3).merge(parseTable("g;a;b\nv;1,5;2\nu;3;4\n", {.matrices = {{"X", {"a", "b"}}}}));
  near(all["X"], tensor({{1.5, 2}, {3, 4}}));
  check(all.labels("g") == std::vector<std::string>{"u", "v"} && all["g"][0].item<int>() == 1);
  check(all.contains("k") && Data::parseJson(all.toJson()).keys() == all.keys());
  try {
    check(!all["absent"].defined());
  } catch (const Error &error) {
    check(error.kind() == ErrorKind::MissingKey && error.location().known());
  }
}

class RayleighFamily : public Family {
public:
  explicit RayleighFamily(const Tensor &scale) : Family(scale.shape()), scale_(scale) {}
  std::string_view name() const override { return "Rayleigh"; }
  Description describe() const override { return {"Rayleigh", {{"scale", scale_}}}; }
  Constraint support() const override { return positive; }
  std::vector<Requirement> requirements() const override {
    return {{.expectation = "positive",
             .family = name(),
             .holds = positive.check(scale_),
             .parameter = "scale",
             .value = scale_}};
  }
  Tensor logDensity(const Tensor &x) const override {
    return log(x) - 2 * log(scale_) - square(x / scale_) / 2;
  }
  Tensor draw(const Shape &batch) const override {
    return scale_ * sqrt(2 * Exponential(1).rsample(batch));
  }

private:
  Tensor scale_;
};

class CorrelationRule : public ConstraintRule {
public:
  Description describe() const override { return {"correlation", {}}; }
  std::string phrase() const override { return "between -1 and 1"; }
  Tensor check(const Tensor &value) const override { return abs(value) < 1; }
  Transform bijection(const Constraint &) const override;
};

class TanhRule : public TransformRule {
public:
  Description describe() const override { return {"Tanh", {}}; }
  Tensor forward(const Tensor &x) const override { return tanh(x); }
  Tensor inverse(const Tensor &y) const override { return (log1p(y) - log1p(-y)) / 2; }
  Tensor logDetJacobian(const Tensor &x) const override { return log1p(-square(tanh(x))); }
  Constraint codomain() const override { return Constraint(std::make_shared<CorrelationRule>()); }
};

Transform CorrelationRule::bijection(const Constraint &) const {
  return Transform(std::make_shared<TanhRule>());
}

/// Every family and support. Inputs/lowered.mlir is what release 1.0 lowered it to.
void everything() {
  int count = 0;
  auto name = [&] { return "x" + std::to_string(count++); };
  const Tensor s = sample("s", Distribution(std::make_shared<RayleighFamily>(2.0)));
  const Tensor p = sample("p", Beta(2, 3)), w = sample("w", Dirichlet(tensor({2, 3})));
  const Tensor v = tensor({1, 2}), m = tensor({{4, 2}, {2, 5}}) * s, root = cholesky(m);
  for (const Distribution &family : std::vector<Distribution>{
           Normal(1, s),
           Cauchy(1, s),
           Laplace(1, s),
           StudentT(3, 1, s),
           Logistic(1, s),
           Gumbel(1, s),
           VonMises(1, s),
           HalfNormal(s),
           HalfCauchy(s),
           LogNormal(1, s),
           Exponential(s),
           Gamma(2, s),
           InverseGamma(2, s),
           Chi2(s),
           Weibull(2, s),
           Pareto(0.25, s),
           Uniform(-s, 1),
           TruncatedNormal(1, s, 0, 2),
           Delta(0.5, {.logDensity = s}),
           FoldedDistribution(Normal(1, s)),
           MixtureSameFamily(Categorical(w), Normal(v, s)),
           Choice(p > 0.5, Normal(0, s), Cauchy(0, s)),
           Normal(0, s).withSupport(positive),
           Normal(0, s).expand({2}).mask(v > 1).toEvent(1),
           TransformedDistribution(Normal(0, s), {AffineTransform(1, 2), SigmoidTransform()}),
           TransformedDistribution(Normal(0, s), ExpTransform()),
           TransformedDistribution(Normal(0, s), bijectTo(lessThan(1)))})
    observe(name(), family, expand(0.5, family.shape()));
  for (const Distribution &family : std::vector<Distribution>{
           Bernoulli(p), Bernoulli(logits(s)), Binomial(3, p), Binomial(3, logits(s)), Poisson(s),
           NegativeBinomial(3, p), NegativeBinomial(3, logits(s)), Categorical(logits(w)),
           Geometric(p), Geometric(logits(s)), BetaBinomial(2, s, 3), GammaPoisson(2, s),
           ZeroInflatedPoisson(s, p), ZeroInflatedPoisson(2, logits(s)), OrderedLogistic(s, v)})
    observe(name(), family, 1);
  for (const Distribution &family : std::vector<Distribution>{
           OneHotCategorical(w), OneHotCategorical(logits(w)), Multinomial(1, w),
           Multinomial(1, logits(w)), DirichletMultinomial(w, 1),
           MultivariateNormal(v, covariance(m)), MultivariateNormal(v, scaleTril(root)),
           LowRankMultivariateNormal(v, m, w), MultivariateStudentT(3, v, scaleTril(root))})
    observe(name(), family, tensor({0, 1}));
  observe(name(), Wishart(3, covariance(m)), eye(2));
  observe(name(), Wishart(3, scaleTril(root)), eye(2));
  observe(name(), LKJCholesky(2, s), eye(2));
  for (const Constraint &support : {boolean, nonnegativeInteger, integerInterval(0, 2)})
    observe(name(), ImproperUniform(support), 1);

  for (const Constraint &support :
       {real, nonnegative, unitInterval, interval(-1, s), greaterThan(s), greaterThanEq(1),
        lessThanEq(s), realVector, simplex, ordered, positiveOrdered, independent(positive, 1),
        lowerCholesky, corrCholesky, positiveDefinite,
        Constraint(std::make_shared<CorrelationRule>())}) {
    const Shape event = Shape{2, 2}.first(support.eventRank());
    const Tensor x = sample(name(), ImproperUniform(support, {}, event));
    factor(name(), -sum(square(cumsum(flatten(x)))));
  }
  const Tensor large = s * eye(12) + 1;
  factor("kernels", logDet(large) + Normal(0, 1).icdf(p) + Cauchy(0, 1).cdf(s) +
                        Gamma(2, 1).logCdf(s) + Gamma(2, 1).logSurvival(s) +
                        MultivariateNormal(zeros(12), covariance(large)).logProb(ones(12)) +
                        VonMises(0, s).logProb(p));
}

void distributions(const fs::path &inputs) {
  for (const CompiledModel &compiled :
       {compile(everything, {}, {.fuse = false, .vectorWidth = 1}),
        compileFile(inputs / "lowered.mlir", {}, {.fuse = false, .vectorWidth = 1})}) {
    std::vector<double> q(compiled.dimension());
    for (size_t i = 0; i < q.size(); ++i)
      q[i] = std::sin(static_cast<double>(i + 1)) / 2;
    // As release 1.0 computed it.
    near(compiled.logDensity(q), -166.692040438883);
    near(tensor(compiled.unconstrain(compiled.constrain(q))), tensor(q));
  }
  setRngSeed(1);
  const RngState state = getRngState();
  const Tensor drawn = Normal(0, 1).sample({3});
  setRngState(state);
  near(Normal(0, 1).rsample({3}), drawn, 0);
}

class TemperMessenger : public Messenger {
public:
  explicit TemperMessenger(double beta) : beta_(beta) {}
  void processSample(Message &site) override {
    if (site.isObserved)
      site.scaleBy(beta_);
  }
  void processEffect(Message &message) override {
    if (message.typeName() == "link")
      message.value = beta_ * message.effect().arg<Tensor>(0);
  }

private:
  double beta_;
};

constexpr HandlerForms<TemperMessenger> temper;

Tensor gaps() {
  const Tensor rate = sample("rate", Gamma(1, param("p", 1.0, {.constraint = positive})));
  return deterministic("twice", 2 * sample("gap", Exponential(rate)));
}

void handlers() {
  auto scope = with(ParamStore());
  const auto known = condition(gaps, {{"rate", 1.0}, {"gap", 3.0}});
  const Trace t = trace(known).getTrace();
  check(t["gap"].isObserved && t["gap"].fn.name() == "Exponential" && t.paramNodes().size() == 1);
  near(stack({t.logProbSum(), t.logProb("gap"), t.returnValue()}), tensor({-4, -3, 6}));
  near(joint(replay(gaps, {{"rate", 1.0}, {"gap", 3.0}})), -4);
  const Trace drawn = trace(gaps).getTrace();
  near(replay(gaps, drawn)(), drawn.returnValue());
  near(joint(scale(known, 0.5)) + joint(scale(2.0)(known)) + joint(temper(known, 0.25)), -11);
  near(joint(mask(known, false)), 0);
  near(joint(block(known, {.hide = {"gap"}})), -1);
  near(joint(substitute(known, {{"p", 2.0}})), std::numbers::ln2 - 5);
  near(joint(collapse(condition(gaps, {{"gap", 3.0}}))), -std::log(16));
  near(intervene(gaps, {{"gap", 2.0}})(), 4);
  near(seed(gaps, 1)(), seed(gaps, 1)(), 0);
  const auto link = effectful([](const Tensor &x) { return x; }, "link");
  near(temper([&] { return link(2.0); }, 3.0)(), 6);
  check(!trace(uncondition(known)).getTrace()["gap"].isObserved);
  check(trace(lift(gaps, {{"p", Exponential(1)}})).getTrace().paramNodes().empty());
  const Trace equal = trace(equalize(gaps, {"rate", "gap"})).getTrace();
  near(equal["rate"].value, equal["gap"].value);
  auto tag = [](const Message &) { return Infer{.isAuxiliary = true}; };
  check(trace(inferConfig(gaps, tag)).getTrace()["gap"].infer.isAuxiliary);
  check(trace(reparam([] { sample("z", Normal(1, 2)); }, {{"z", LocScaleReparam(0.0)}}))
            .getTrace()
            .contains("z_decentered"));
  try {
    check(!escape(gaps, [](const Message &site) { return site.name == "gap"; })().defined());
  } catch (const NonlocalExit &stopped) {
    check(stopped.site().name == "gap");
  }

  const Plate rows = plate("row", 6, {.dim = -1, .subsampleSize = 2});
  auto inRows = with(rows);
  near(subsample(arange(6), 0), rows.indices());
  near(joint([] { observe("y", Exponential(1), tensor({1, NAN}), {.missing = Missing::Skip}); }),
       -3);
  auto outside = with(blockPlate({.name = "row"}));
  check(broadcast(gaps)().rank() == 0);
}

void coin() {
  const Tensor z = sample("z", Bernoulli(0.5));
  observe("y", Bernoulli(cond(z > 0, [] { return Tensor(0.8); }, [] { return Tensor(0.2); })), 1.0);
}

void enumeration() {
  const Trace t = trace(enumerate(configEnumerate(coin), -1)).getTrace();
  near(exp(logMarginal(t)), 0.5);
  near(marginals(t)["z"], tensor({0.2, 0.8}));
  near(trace(inferDiscrete(configEnumerate(coin), {.temperature = 0})).getTrace()["z"].value, 1);
  std::queue<Trace> queue({Trace()});
  Tensor total = 0.0;
  while (!queue.empty())
    total += exp(trace(withQueue(coin, queue)).getTrace().logProbSum());
  near(total, 0.5);

  auto step = [](const std::string &suffix, const Tensor &before) {
    Tensor z = sample("z" + suffix, Bernoulli(0.2 + 0.6 * before));
    factor("f" + suffix, z);
    return z;
  };
  const auto written = configEnumerate([&] {
    Tensor z = 0.0;
    for (int64_t i : markov(3))
      z = step(std::to_string(i), z);
  });
  const auto scanned = configEnumerate(
      [&] { scan(3, Tensor(0.0), [&](const Tensor &z, const Tensor &) { return step("", z); }); });
  near(compile(scanned).logDensity({}), logMarginal(trace(enumerate(written, -1)).getTrace()));
  near(compile(configEnumerate(coin)).marginals({})["z"], tensor({0.2, 0.8}));
}

/// With y = [1, 2, 3], the posterior of mu is Normal(1.5, 0.5).
void level(const Data &data) {
  const Tensor mu = sample("mu", Normal(0, 1));
  auto rows = with(plate("row", data["y"].size(0)));
  sample("y", Normal(mu, 1), {.obs = data["y"]});
}

class Bowl : public Density {
public:
  size_t dimension() const override { return 1; }
  double logDensity(std::span<const double> q, std::span<double> gradient) const override {
    gradient[0] = 2 - q[0];
    return -(q[0] - 2) * (q[0] - 2) / 2;
  }
};

void compiling(const Data &data) {
  const CompiledModel compiled = compile(level, data, {.jacobian = true, .threads = 1});
  std::vector<double> q = compiled.layout().pack({{"mu", 1.0}}), gradient(1);
  const double density = compiled.logDensity(q, gradient);
  near(gradient[0], 2);
  compiled.bind({{"y", tensor({5, 5})}}).logDensity(q, gradient);
  near(gradient[0], 7);
  const Program program = Program::parse(toMlir(level, data)).run("--ppl-scale=by=2");
  near(compile(program, data).logDensity(q), 2 * density);
  check(lower(level, data).str({.locations = true}).find("Client.cpp") != std::string::npos);

  try {
    exportLibrary(compiled, "model.so", {.cpu = "abacus"});
    check(false);
  } catch (const Error &error) {
    check(error.kind() == ErrorKind::BadUsage);
  }

  auto squares = [](const Data &inputs) { return sum(square(inputs["y"])); };
  const FunctionResult result = compileFunction(squares, data, {.wrt = {"y"}})(data);
  near(result.value, 14);
  near(result.gradients["y"], 2 * data["y"]);
  ParamStore store;
  auto miss = [](const Data &inputs) { return sum(square(inputs["y"] - param("c", 1.0))); };
  near(compileLoss(miss, data, store)(store, 0).gradients["c"], -6);
}

void inference(const Data &data, const fs::path &folder) {
  const CompiledModel compiled = compile(level, data);
  DrawWriter writer(folder / "fit");
  NutsOptions options{
      .chains = 2, .init = {.from = Start::Prior}, .metric = Metric::Dense, .seed = 1};
  options.sink = writer.sink(options);
  const Draws draws = nuts(compiled, options);
  writer.finish(draws);
  const Summary found = summary(draws, {.probabilities = {0.5}, .sites = {"mu"}});
  near(tensor({found["mu"].mean, found["mu"].sd, found["mu"].quantiles[0]}),
       tensor({1.5, 0.5, 1.5}), 0.1);
  near(rHat(draws["mu"]), diagnose(draws["mu"]).rHat);
  check(countDivergences(draws) == 0 && !found.has(Summary::Warning::Kind::Divergences));
  saveDraws(draws, folder / "fit", {.overwrite = true});
  near(loadDraws(folder / "fit").pooled("mu"), draws.pooled("mu"), 0);
  saveReport(draws, folder / "fit.html", {.title = "Level"});
  near(mean(predict(level, draws, data, {.logLikelihood = true, .seed = 1})["y"]), 1.5, 0.15);
  near(mean(predict(level, data, {.draws = 2000})["y"]), 0, 0.15);

  const Optimum mode = optimize(compiled, {.maxIterations = 100});
  check(mode.converged());
  near(mode.values["mu"], 1.5, 1e-6);
  near(laplace(compiled, mode, {.draws = 10}).covariance, 0.25, 1e-6);
  near(optimize(Bowl()).point[0], 2, 1e-6);

  const AutoNormal normal(level, data, {.initScale = 0.2});
  const std::vector<std::pair<AutoGuide, Loss>> methods = {
      {AutoDelta(level, data), traceGraphElbo({.baseline = Baseline::None})},
      {AutoMultivariateNormal(level, data), traceElbo({.particles = 4})},
      {AutoLowRankMultivariateNormal(level, data, {.rank = 1}), traceEnumElbo()},
      {normal, traceTmcElbo()},
      {normal, traceMeanFieldElbo()}};
  for (const auto &[guide, loss] : methods) {
    ParamStore store;
    check(svi(level, guide, data, store, {.loss = loss, .steps = 3000}).losses.size() == 3000);
    store.save(folder / "params.json");
    near(guide.median(ParamStore::load(folder / "params.json"))["mu"], 1.5, 0.2);
    near(mean(drawFromGuide(level, guide, data, store)["mu"]), 1.5, 0.2);
  }
}

void files(const fs::path &inputs) {
  const ParamStore store = ParamStore::load(inputs / "params.json");
  near(store["loc"], tensor({{1.5, -2}, {0, 1e-3}}));
  near(store["scale"], std::exp(-1.0));
  near(store["box"], tensor({0.5, 2}));
  near(store["weights"], ones(3) / 3);

  const Draws draws = loadDraws(inputs / "draws.csv", {.partial = false});
  check(draws.size() == 2 && draws.statistics().size() == 3);
  check(draws.draw(0).toJson() == R"({"a.b": [[0.25, 2.0], [1.0, 3.0]], "k": 7, "on": true})");
  check(draws.labels("a.b", 1) == std::vector<std::string>{"Oslo", "St. Louis"});

  near(Data::load(inputs / "values.json")["z"], 0.5);
  near(loadTable(inputs / "homes.csv", {.labelColumns = {"county"}})["county_count"], 2);
}

} // namespace

int main(int argc, char **argv) try {
  std::string folder = fs::temp_directory_path() / "pplc-client-XXXXXX";
  if (argc != 2 || !mkdtemp(folder.data()))
    return 2;
  const Data observed = {{"y", tensor({1, 2, 3})}};
  tensors();
  data();
  distributions(argv[1]);
  handlers();
  enumeration();
  compiling(observed);
  inference(observed, folder);
  files(argv[1]);
  fs::remove_all(folder);
  return failures == 0 ? 0 : 1;
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
