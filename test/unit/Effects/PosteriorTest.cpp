// logMarginal, marginals and inferDiscrete.

#include "Effects/Support.h"

#include <cmath>

using namespace ppl;
using namespace ppl::test;

namespace {

const Tensor weights = tensor({0.2, 0.5, 0.3});
const Tensor points = tensor({-1.2, 0.1, 0.4, 2.5});
const Tensor moves = tensor({{0.8, 0.2}, {0.4, 0.6}});

void mixture(const Tensor &locs) {
  auto scope = with(plate("row", 4));
  observe("y", Normal(locs[sample("z", Categorical(weights), marked)], 1), points);
}

/// By row and by component.
Tensor mixtureTerms(const Tensor &locs) {
  return log(weights) + Normal(locs, 1).logProb(unsqueeze(points, -1));
}

Tensor step(const std::string &suffix, const Tensor &previous, const Tensor &t) {
  Tensor z = sample("z" + suffix, Categorical(moves[previous]), marked);
  observe("y" + suffix, Normal(z, 0.7), points[t]);
  return z;
}

void chain() {
  Tensor z = 0;
  for (int64_t t : markov(4))
    z = step(std::to_string(t), z, t);
}

/// One trace for each assignment of a model's discrete sites.
std::vector<Trace> pathsOf(const std::function<void()> &model) {
  std::vector<Trace> paths;
  for (std::queue<Trace> queue({Trace()}); !queue.empty();)
    paths.push_back(record(withQueue(model, queue)));
  return paths;
}

Tensor densitiesOf(const std::vector<Trace> &paths) {
  std::vector<Tensor> densities;
  densities.reserve(paths.size());
  for (const Trace &path : paths)
    densities.push_back(path.logProbSum());
  return stack(densities);
}

Tensor summedOut(const std::function<void()> &model, int64_t firstAvailableDim = -1) {
  return logMarginal(record(enumerate(model, firstAvailableDim)));
}

void expectSumOfPaths(const std::function<void()> &model) {
  EXPECT_NEAR(summedOut(model).item(), logsumexp(densitiesOf(pathsOf(model))).item(), 1e-12);
}

} // namespace

TEST(Posterior, AMixtureHasItsSumAndItsGradient) {
  const Tensor locs = variable(tensor({-1, 0, 2}));
  const Trace t = record(enumerate([&] { mixture(locs); }, -2));
  const Tensor expected = sum(logsumexp(mixtureTerms(locs), -1));
  EXPECT_LT(distance(logMarginal(t), expected), 1e-12);
  EXPECT_LT(distance(grad(logMarginal(t), {locs})[0], grad(expected, {locs})[0]), 1e-12);
  EXPECT_LT(distance(marginals(t)["z"], softmax(mixtureTerms(locs))), 1e-12);
}

TEST(Posterior, TheScaleMultipliesTheSumAndAMaskedRowAddsNothing) {
  const Tensor locs = tensor({-1, 0, 2}), keep = tensor({1, 0, 1, 1});
  auto model = scale(mask([&] { mixture(locs); }, keep), 3);
  EXPECT_LT(distance(summedOut(model, -2), 3 * sum(keep * logsumexp(mixtureTerms(locs), -1))),
            1e-12);

  auto gap = [] {
    auto scope = with(plate("row", 2), mask(tensor({1, 0})));
    observe("y", Normal(sample("z", Bernoulli(tensor({1, NAN})), marked), 1), 0.5);
  };
  EXPECT_NEAR(summedOut(gap, -2).item(), standardNormal(0.5), 1e-12);
}

TEST(Posterior, AStateOfProbabilityZeroKeepsItsSlope) {
  const Tensor p = variable(0.0);
  const Tensor total = summedOut([&] { factor("f", sample("z", Bernoulli(p), marked)); });
  EXPECT_NEAR(total.item(), 0, 1e-14);
  EXPECT_NEAR(grad(total, {p})[0].item(), std::exp(1) - 1, 1e-12);
}

TEST(Posterior, ChainsEqualTheSumOfTheirPaths) {
  expectSumOfPaths(chain);
  auto body = [](const Tensor &z, const Tensor &t) { return step("", z, t); };
  // The first carry is enumerated, and the last is used by an enumerated site.
  expectSumOfPaths([&] {
    Tensor last = scan(3, sample("start", Categorical(moves[0]), marked), body);
    step("end", last, 3);
  });
  expectSumOfPaths(
      [&] { scan(2, 0, [&](const Tensor &z, const Tensor &) { return scan(2, z, body); }); });
  expectSumOfPaths([] {
    auto secondOrder = [](const std::vector<Tensor> &z, const Tensor &t) {
      return std::vector{z[1], step("", maximum(z[0], z[1]), t)};
    };
    scan(4, std::vector<Tensor>{0, 0}, secondOrder, {.history = 2});
  });
}

TEST(Posterior, AnEnumeratedPredicateMergesBranches) {
  expectSumOfPaths([] {
    cond(
        sample("z", Bernoulli(0.3), marked),
        [] {
          observe("y", Normal(0, 1), 0.4);
          factor("bonus", 0.25);
        },
        [] { observe("y", Cauchy(1, 2), 0.4); });
  });
  expectSumOfPaths([] {
    scan(4, 0.0, [](const Tensor &previous, const Tensor &t) {
      Tensor z = cond(
          previous, [] { return sample("z", Bernoulli(0.8), marked); },
          [] { return sample("z", Bernoulli(0.1), marked); });
      observe("y", Normal(z, 1), points[t]);
      return z;
    });
  });
}

TEST(Posterior, InferDiscreteFindsTheBestPath) {
  const std::vector<Trace> paths = pathsOf(chain);
  const Trace &best = paths[argmax(densitiesOf(paths)).item<size_t>()];
  const Trace found = record(inferDiscrete(chain, {.temperature = 0}));
  for (const std::string &name : best.stochasticNodes())
    EXPECT_EQ(found[name].value.item(), best[name].value.item()) << name;

  const Tensor locs = tensor({-1, 0, 2});
  const Trace rows =
      trace(inferDiscrete({.firstAvailableDim = -2, .temperature = 0})(mixture)).getTrace(locs);
  EXPECT_EQ(distance(rows["z"].value, argmax(mixtureTerms(locs))), 0);
}

TEST(Posterior, InferDiscreteDrawsJointly) {
  auto pair = [] {
    auto scope = with(plate("row", 4000));
    Tensor a = sample("a", Bernoulli(0.5), marked);
    Tensor b = sample("b", Bernoulli(0.5), marked);
    factor("weight", log(where(a == b, 1 + 4 * a, 1)));
    return 2 * a + b;
  };
  const Tensor codes = seed(inferDiscrete(pair, {.firstAvailableDim = -2}), 1)();
  EXPECT_LT(distance(mean(unsqueeze(codes, -1) == arange(4), 0), tensor({1, 1, 1, 5}) / 8), 0.025);
}

TEST(Posterior, InferDiscreteKeepsTheDrawsThatItWasConditionalOn) {
  auto model = [] {
    Tensor x = sample("x", Normal(0, 1));
    Tensor z = sample("z", Bernoulli(0.5), marked);
    factor("agrees", where(z == (x > 0), 0.0, -INFINITY));
    return z == (x > 0);
  };
  auto scope = with(seed(2));
  for (int repeat = 0; repeat < 20; ++repeat)
    EXPECT_TRUE(inferDiscrete(model)().item<bool>());
}

TEST(Posterior, RefusesShapesThatItCannotRead) {
  auto mixed = [] { mixture(tensor({-1, 0, 2})); };
  EXPECT_ERROR(summedOut([] { observe("y", Normal(points, 1), 0.5); }, -2), ShapeMismatch, "'y'",
               "PosteriorTest.cpp", "belongs to no plate");
  EXPECT_ERROR(summedOut(
                   [] {
                     auto scope = with(plate("row", 2));
                     sample("z", Bernoulli(0.5), marked);
                   },
                   -1),
               ShapeMismatch, "plate 'row'", "firstAvailableDim -2");
  EXPECT_ERROR(summedOut([] {
                 Tensor z = 0;
                 for (int64_t t : markov(2, {.history = 0}))
                   z = step(std::to_string(t), z, t);
               }),
               ShapeMismatch, "'z1'", "longer history");
  EXPECT_ERROR(logMarginal(record(mixed)), BadUsage, "'z'", "under enumerate()");
  EXPECT_ERROR(inferDiscrete(mixed, {.temperature = 0.5}), BadUsage, "temperature is 0.5");
}

TEST(Posterior, RefusesSumsThatItCannotTake) {
  auto outsideItsPlate = [] {
    Tensor z = [] {
      auto scope = with(plate("row", 3));
      return sample("z", Bernoulli(0.5), marked);
    }();
    factor("f", z);
  };
  EXPECT_ERROR(summedOut(outsideItsPlate, -2), Intractable, "'f'", "'z'", "plate 'row'");
  EXPECT_ERROR(summedOut([] {
                 Tensor z = sample("z", Bernoulli(0.5), marked);
                 auto scope = with(scale(2));
                 factor("f", z);
               }),
               EnumerationScale, "scale");
  auto impossible = [] { factor("f", sample("z", Bernoulli(0.5), marked) - INFINITY); };
  EXPECT_EQ(summedOut(impossible).item(), -INFINITY);
  EXPECT_ERROR(inferDiscrete(impossible)(), BadObservation, "no posterior");
  EXPECT_ERROR(marginals(record(enumerate(impossible, -1))), BadObservation, "no posterior");
}
