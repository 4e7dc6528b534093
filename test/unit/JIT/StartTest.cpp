#include "JIT/Support.h"

namespace ppl::test {
namespace {

const Data series{{"y", tensor({0.5, -1.0, 2.0, 0.3})}, {"keep", tensor({1, 1, 0, 1}) > 0}};

void walk(const Data &data) {
  Tensor width = sample("width", Uniform(1, 3));
  Tensor weights = sample("weights", Dirichlet(ones({3})));
  Tensor far = sample("far", Normal(55, 0.1));
  deterministic("first", weights[0] * far);
  scan(data["y"].size(0), Tensor(0.0), [&](const Tensor &last, const Tensor &t) {
    Tensor x = sample("x", Uniform(last - width, last + width));
    auto scope = with(mask(data["keep"][t]), scale(0.5));
    observe("y", Normal(x, 1), data["y"][t]);
    return x;
  });
  auto scope = with(plate("row", data["y"].size(0)));
  factor("pull", -0.1 * far);
}

TEST(ProgramAsModel, TracesAsTheModelDoes) {
  const Program program = lower(walk, series);
  const Trace direct = trace(seed(walk, 1)).getTrace(series);
  const Trace lifted = trace(replay(program, direct)).getTrace(series);
  EXPECT_NEAR(lifted.logProbSum().item(), direct.logProbSum().item(), 1e-12);
  EXPECT_EQ(lifted["pull"].condIndepStack.at(0).name, "row");
  EXPECT_EQ(lifted["first"].value.item(), direct["first"].value.item());
}

TEST(ProgramAsModel, CompilesUnderHandlersAndBinds) {
  const Program program = lower(walk, series);
  const Data longer{{"y", tensor({1.0, 2, 3, 2, 1})}, {"keep", ones({5}) > 0}};
  const CompiledModel a = compile(scale(program, 2.0), series).bind(longer);
  const CompiledModel b = compile(scale(walk, 2.0), longer);
  const std::vector<double> q = b.startingPoint({}, 3);
  EXPECT_NEAR(a.logDensity(q), b.logDensity(q), 1e-9);
}

TEST(ProgramAsModel, DrawsItsSubsamples) {
  auto model = [](const Data &data) {
    auto scope = with(plate("row", data["y"].size(0), {.subsampleSize = 2}));
    observe("y", Normal(0, 1), subsample(data["y"], 0));
  };
  const Trace lifted = trace(seed(lower(model, series), 4)).getTrace(series);
  EXPECT_EQ(lifted["y"].condIndepStack.at(0).fullSize.peek(), 4);
  EXPECT_EQ(lifted.logProbSum().item(), trace(seed(model, 4)).getTrace(series).logProbSum().item());
}

TEST(Start, RowsAreConstrainedAsSinglePointsAre) {
  const CompiledModel model = compile(walk, series);
  std::vector<Tensor> points;
  for (uint64_t i = 0; i < 3; ++i)
    points.push_back(tensor(model.startingPoint({}, i)));
  const Data all = model.constrainRows(stack(points));
  for (int64_t i = 0; i < 3; ++i) {
    const Data one = model.constrain(points[i].toVector());
    ASSERT_EQ(all.keys(), one.keys());
    for (const std::string &name : one.keys())
      EXPECT_LT(max(abs(all[name][i] - one[name])).item(), 1e-13) << name;
  }
  EXPECT_FAILS(model.constrainRows(points[0]), ShapeMismatch, "matrix");
}

TEST(Start, ComesFromValuesThePriorOrTheMedian) {
  const CompiledModel model = compile(walk, series);
  const RngState before = getRngState();
  auto start = [&](const Init &init) { return model.constrain(model.startingPoint(init, 1)); };
  EXPECT_LT(std::abs(start({})["far"].item()), 2);
  EXPECT_NEAR(start({.from = Start::Prior})["far"].item(), 55, 0.5);
  EXPECT_NEAR(start({.from = Start::Median})["far"].item(), 55, 0.1);
  const Data given = start({.radius = 0, .values = {{"x", tensor({1.0, 2, 3, 4})}}});
  EXPECT_NEAR(given["x"][3].item(), 4, 1e-12);
  EXPECT_NEAR(given["width"].item(), 2, 1e-12);
  EXPECT_EQ(getRngState(), before);

  EXPECT_FAILS(start({.values = {{"widht", 2}}}), UnknownSite, "'width'?");
  EXPECT_FAILS(start({.values = {{"width", 7}}}), BadObservation, "'width'");
  EXPECT_FAILS(start({.values = {{"weights", ones({2})}}}), ShapeMismatch, "[2]");
}

void expectFault(const Model &model, double at, const std::string &words) {
  const CompiledModel compiled = compile(model);
  const std::vector<double> q(compiled.dimension(), at);
  EXPECT_FAILS(compiled.requireFinite(q), BadStart, words);
}

TEST(Start, DoesNotDependOnWhatAnEnumeratedSiteHappensToDraw) {
  const CompiledModel counts = compile([] {
    Tensor p = sample("p", Beta(1, 1));
    auto sites = with(plate("sites", 40));
    observe("seen", Binomial(sample("n", Categorical(ones(4)), summed), p), 2 * ones(40));
  });
  for (const Init &init :
       {Init{.from = Start::Prior}, Init{.from = Start::Median}, Init{.values = {{"p", 0.5}}}})
    EXPECT_TRUE(std::isfinite(counts.logDensity(counts.startingPoint(init, 1))));
}

TEST(Start, AFailureNamesTheSiteTheElementAndWhatIsAtFault) {
  auto latent = [] { return sample("x", Normal(0, 1)); };
  expectFault([&] { observe("y", Normal(0, latent() * tensor({-1.0, 1})), zeros({2})); }, -1,
              "site 'y': a parameter is at fault");
  expectFault([&] { observe("y", Uniform(latent(), 9), tensor({5.0, 0.5})); }, 1, "element [1]");
  expectFault([&] { observe("y", Poisson(0 * latent()), tensor({0.0, 0, 3})); }, 1,
              "site 'y': the value is at fault: its log density is -inf where element [2] is 3");
  expectFault([&] { factor("root", sqrt(latent())); }, 0,
              "site 'x': the gradient is at fault, by way of the site 'root'");
  expectFault(
      [&] {
        Tensor z = sample("z", Bernoulli(0.5), {.infer = {.enumerate = Enumerate::Parallel}});
        Tensor x = latent();
        observe("y", Normal(z, 1), 0.0);
        observe("w", Normal(0, x), 0.0);
      },
      -1, "site 'w'");
  EXPECT_NO_THROW(compile(latent).requireFinite(std::vector{1.0}));
}

} // namespace
} // namespace ppl::test
