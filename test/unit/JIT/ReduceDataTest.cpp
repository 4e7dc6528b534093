// Each rewrite of the data is held to the plain code, which visits every row at a width of 1.

#include "Support.h"

#include <fstream>
#include <random>

#include <unistd.h>

namespace ppl::test {
namespace {

const CompileOptions oracle{.fuse = false, .reduceData = false, .vectorWidth = 1};

/// What --ppl-reduce-data says that it has done, or nothing.
std::string rewritesOf(const Model &model, const Data &data, const std::string &options = "") {
  const std::string path = testing::TempDir() + "rows-" + std::to_string(getpid()) + ".json";
  std::ofstream(path) << data.toJson();
  const std::string text = lower(model, data)
                               .run("ppl-compile{until=function data=" + path +
                                    "},ppl-simplify,ppl-reduce-data{data=" + path + options + "}")
                               .str();
  std::filesystem::remove(path);
  const size_t start = text.find("ppl.rewrites");
  return start == std::string::npos ? "" : text.substr(start, text.find('\n', start) - start);
}

testing::AssertionResult agree(const CompiledModel &a, const CompiledModel &b,
                               const std::vector<double> &q, double tolerance = 1e-11) {
  std::vector<double> first(q.size()), second(q.size());
  if (auto same = near(a.logDensity(q, first), b.logDensity(q, second), tolerance); !same)
    return same << " in the log density";
  return near(tensor(first), tensor(second), tolerance);
}

testing::AssertionResult matchesOracle(const Model &model, const Data &data,
                                       CompileOptions options = {}) {
  const CompiledModel tuned = compile(model, data, options);
  return agree(tuned, compile(model, data, oracle), somePoint(tuned));
}

#define EXPECT_REWRITE(model, data, words)                                                         \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, words, rewritesOf(model, data));                       \
  EXPECT_TRUE(matchesOracle(model, data))

Tensor indices(int64_t rows, int64_t below) { return Categorical(ones({below})).sample({rows}); }

Data table(int64_t rows, uint64_t rngSeed, int64_t groups = 7) {
  auto scope = with(seed(rngSeed));
  return {{"X", Normal(0, 1).sample({rows, 3})},
          {"x", Normal(0, 1).sample({rows})},
          {"y", Normal(1, 2).sample({rows})},
          {"w", Uniform(0.5, 2).sample({rows})},
          {"flag", Bernoulli(0.4).sample({rows})},
          {"hit", Bernoulli(0.6).sample({rows})},
          {"count", Poisson(3).sample({rows})},
          {"seen", Bernoulli(0.7).sample({rows}) > 0},
          {"g", indices(rows, groups)},
          {"h", indices(rows, 4)},
          {"G", groups}};
}

Tensor latent(const std::string &name, const Shape &shape = {}) {
  return sample(name, Normal(0, 1).expand(shape).toEvent());
}

void observeRows(const Distribution &likelihood, const Tensor &value) {
  auto rows = with(plate("rows", value.size(0)));
  observe("y", likelihood, value);
}

TEST(Moments, StandForTheRowsOfMultivariateNormals) {
  using Likelihood = Distribution (*)(const Tensor &mean, const Tensor &root);
  const Likelihood likelihoods[] = {[](const Tensor &mean, const Tensor &root) -> Distribution {
                                      return MultivariateNormal(mean, scaleTril(root));
                                    },
                                    [](const Tensor &mean, const Tensor &root) -> Distribution {
                                      return MultivariateNormal(
                                          mean, covariance(matmul(root, transpose(root)) + eye(3)));
                                    },
                                    [](const Tensor &mean, const Tensor &root) -> Distribution {
                                      return Normal(mean, diagonal(root)).toEvent(1);
                                    }};
  for (Likelihood likelihood : likelihoods)
    for (bool isRegression : {false, true}) {
      auto model = [=](const Data &data) {
        const Tensor root = tril(latent("low", {3, 3}), -1) + diag(exp(latent("scale", {3})));
        const Tensor design = stack({ones(data["x"].shape()), data["x"], data["y"]}, 1);
        const Tensor mean = isRegression ? matmul(design, latent("b", {3, 3})) : latent("m", {3});
        auto scope = with(mask(data["seen"]), scale(data["w"]));
        observeRows(likelihood(mean, root), data["X"]);
      };
      Data data = table(200, 1);
      data.set("X", where(unsqueeze(data["seen"], 1), data["X"] + 20, NAN));
      EXPECT_REWRITE(model, data, "rows with the same moments");
      // Made-up rows at such an offset would lose digits.
      const Data far = Data(data).set("X", data["X"] + 1e9);
      const CompiledModel rebound = compile(model, data).bind(far);
      EXPECT_EQ(rewritesOf(model, far).find("moments"), std::string::npos);
      EXPECT_TRUE(agree(rebound, compile(model, far, oracle), somePoint(rebound)));
    }
}

TEST(Moments, DoNotServeOtherTerms) {
  auto model = [](const Data &data) {
    const Tensor root = diag(exp(latent("scale", {3})));
    observeRows(MultivariateStudentT(4, latent("m", {3}), scaleTril(root)), data["X"]);
    factor("cubic", sum(square(data["x"] - latent("a")) * (data["y"] - latent("b"))));
  };
  EXPECT_EQ(rewritesOf(model, table(200, 1)).find("moments"), std::string::npos);
  EXPECT_TRUE(matchesOracle(model, table(200, 1)));
}

void regression(const Data &data) {
  Tensor alpha = sample("alpha", flat());
  Tensor beta = latent("beta", {data["X"].size(1)});
  observeRows(Normal(alpha + matmul(data["X"], beta), exp(latent("s"))), data["y"]);
}

void slopes(const Data &data) {
  Tensor a = latent("a", {data["G"]}), b = latent("b", {data["G"]});
  observeRows(Normal(a[data["g"]] + b[data["g"]] * data["x"], exp(latent("s"))), data["y"]);
}

void votes(const Data &data) {
  Tensor a = latent("a", {data["G"]}), b = latent("b", {4});
  observeRows(Bernoulli(logits(a[data["g"]] * b[data["h"]])), data["hit"]);
}

void groupedLogistic(const Data &data) {
  Tensor a = latent("a", {data["G"]}), b = latent("b", {data["G"]});
  observeRows(Bernoulli(logits(a[data["g"]] + b[data["g"]] * data["x"])), data["hit"]);
}

TEST(ReduceData, EachRewriteAppliesAndChangesNothing) {
  const Data data = table(600, 1);
  EXPECT_REWRITE(regression, data, "a quadratic form in 5 numbers");
  EXPECT_REWRITE(slopes, data, "the statistics of 7 groups");
  EXPECT_REWRITE(groupedLogistic, data, "ordered by group");
  EXPECT_REWRITE(votes, data, "equal ones merged");
  auto crossed = [](const Data &data) {
    Tensor a = latent("a", {data["G"]}), b = latent("b", {4});
    observeRows(Poisson(exp(a[data["g"]] + data["x"] + b[data["h"]])), data["count"]);
  };
  EXPECT_REWRITE(crossed, data, "two effects joined in a table of 28");
  auto counts = [](const Data &data) {
    Tensor phi = exp(latent("phi"));
    observeRows(NegativeBinomial(phi, logits(latent("b") * data["x"])), data["count"]);
  };
  EXPECT_REWRITE(counts, data, "equal ones merged");
}

TEST(ReduceData, PairsOfIndicesFillAGridWithOrWithoutGaps) {
  for (int64_t rows : {400, 350}) {
    Data data = table(rows, 2, 100);
    const Tensor cell = (arange(rows) * 7) - 400 * floor(arange(rows) * 7 / 400);
    data.set("g", cast(floor(cell / 4), DType::Int));
    data.set("h", cast(cell - 4 * floor(cell / 4), DType::Int));
    EXPECT_REWRITE(votes, data, "a grid of 4 by 100");
  }
}

TEST(ReduceData, TheZerosOfABandedMatrixAreSkipped) {
  auto curve = [](const Data &data) {
    Tensor logScale = 0.3 * matmul(data["X"], latent("b", {15}));
    observeRows(Normal(matmul(data["X"], latent("a", {15})), exp(logScale)), data["y"]);
  };
  auto banded = [](uint64_t rngSeed, double halfWidth) {
    Data data = table(600, rngSeed);
    const Tensor distance = unsqueeze(7 + 3 * data["x"], -1) - arange(15);
    return data.set("X", constant(maximum(halfWidth - abs(distance), 0)));
  };
  EXPECT_REWRITE(curve, banded(1, 1.5), "15 columns packed into 3, ordered by group");
  const CompiledModel first = compile(curve, banded(1, 1.5));
  for (double halfWidth : {0.0, 2.0, 9.0})
    EXPECT_TRUE(agree(first.bind(banded(2, halfWidth)),
                      compile(curve, banded(2, halfWidth), oracle), somePoint(first)));
}

TEST(ReduceData, AnOptionKeepsEveryRow) {
  const Data data = table(600, 1);
  for (const Model &model : {Model(regression), Model(slopes), Model(votes)}) {
    const std::string done = rewritesOf(model, data, " shrink=false");
    EXPECT_EQ(done.find("became"), std::string::npos);
    EXPECT_EQ(done.find("merged"), std::string::npos);
    EXPECT_TRUE(matchesOracle(model, data, {.reduceData = false}));
  }
}

TEST(ReduceData, MaskedRowsAreDroppedWithTheirNans) {
  Data data = table(500, 3);
  for (const char *key : {"x", "y", "hit"})
    data.set(key, constant(where(data["seen"], data[key], NAN)));
  auto masked = [](auto model) {
    return [=](const Data &data) {
      Tensor a = latent("a", {data["G"]});
      auto scope = with(mask(data["seen"]));
      model(a[data["g"]] * data["x"], data);
    };
  };
  auto logistic =
      masked([](const Tensor &x, const Data &d) { observeRows(Bernoulli(logits(x)), d["hit"]); });
  auto linear = masked([](const Tensor &x, const Data &d) { observeRows(Normal(x, 2), d["y"]); });
  EXPECT_REWRITE(logistic, data, "masked ones dropped");
  EXPECT_REWRITE(linear, data, "the statistics of");
  data.set("seen", zeros({500}) > 0);
  EXPECT_TRUE(matchesOracle(logistic, data));
  EXPECT_TRUE(matchesOracle(linear, data));
}

TEST(ReduceData, RowsComputeOnlyTheBranchThatTheyTake) {
  auto censored = [](const Data &data) {
    const Distribution noise = Normal(matmul(data["X"], latent("b", {3})), exp(latent("s")));
    factor("y", sum(where(data["seen"], noise.logProb(data["y"]), noise.logCdf(data["x"]))));
  };
  const Data data = table(600, 4);
  EXPECT_REWRITE(censored, data, "parted into 2 cases");
  auto ratings = [](const Data &data) {
    const Tensor cuts = cumsum(exp(latent("cuts", {3})));
    observeRows(OrderedLogistic(latent("b") * data["x"], cuts), data["h"]);
  };
  EXPECT_REWRITE(ratings, data, "parted into 3 cases");

  // As many rows are in each case, but another condition is no longer settled by the first.
  auto nested = [](const Data &data) {
    const Tensor x = latent("b") * data["x"];
    factor("f", sum(where(data["seen"], where(data["w"] > 0, sin(x), maximum(latent("c"), 0.1)),
                          lgamma(exp(x)))));
    factor("g", sum(where(data["w"] > 1 && !data["seen"], cos(x), 0.0)));
  };
  const Data some = Data(data).set("w", where(data["seen"], 1.0, -1.0));
  const Data other = Data(data).set("w", data["y"]);
  const CompiledModel first = compile(nested, some);
  EXPECT_TRUE(matchesEager(first, nested, some));
  EXPECT_TRUE(matchesEager(first.bind(other), nested, other));
}

TEST(ReduceData, EachCellOfAPanelIsARowInATermOfScalars) {
  auto model = [](const Data &data) {
    const Tensor odds = latent("u", {20, 1}) + latent("v", {30});
    const Distribution counts = NegativeBinomial(exp(latent("phi")), logits(odds));
    auto cells =
        with(plate("rows", 20, {.dim = -2}), plate("columns", 30, {.dim = -1}), mask(data["seen"]));
    observe("y", counts, data["y"]);
  };
  const Data rows = table(600, 7);
  const Tensor seen = reshape(rows["seen"], {20, 30});
  const Data data{{"seen", seen}, {"y", where(seen, reshape(rows["count"], {20, 30}), NAN)}};
  EXPECT_REWRITE(model, data, "600 rows");
}

/// Counts for the pairs of 60 and 50 things, of which those that are not seen are NaN.
Data pairs(const Tensor &seen) {
  auto scope = with(seed(5));
  return {{"seen", seen},
          {"y", where(seen, Poisson(2).sample({60, 50}), NAN)},
          {"kind", indices(50, 4)}};
}

void distances(const Data &data) {
  const Tensor u = latent("u", {60, 2}), v = latent("v", {50, 2});
  const Tensor distance = sqrt(sum(square(unsqueeze(u, 1) - v), -1));
  auto cells =
      with(plate("rows", 60, {.dim = -2}), plate("columns", 50, {.dim = -1}), mask(data["seen"]));
  observe("y", Poisson(softplus(1.0 - distance)), data["y"]);
}

/// Only one axis is summed under the mask.
void excitation(const Data &data, int64_t axis) {
  const Tensor decay = exp(latent("u", {60, 1})) * exp(latent("k", {4}))[data["kind"]];
  factor("f", sum(log1p(sum(where(data["seen"], exp(-decay * data["y"]), 0.0), axis))));
}

TEST(ReduceData, TheMaskedCellsOfAGridAreLeftOut) {
  auto scope = with(seed(6));
  const Tensor row = unsqueeze(arange(60), 1), column = arange(50);
  const Data triangle = pairs(row < column);
  const Data ragged = pairs(column < unsqueeze(indices(60, 50), 1));
  const Data sparse = pairs(Bernoulli(0.05).sample({60, 50}) > 0);
  EXPECT_REWRITE(distances, triangle, "trimmed to");
  EXPECT_REWRITE(distances, ragged, "trimmed to");
  EXPECT_REWRITE(distances, sparse, "were listed");
  for (int64_t axis : {0, 1}) {
    auto model = [axis](const Data &data) { excitation(data, axis); };
    EXPECT_REWRITE(model, triangle, "trimmed to");
    EXPECT_REWRITE(model, sparse, "were listed");
  }
  auto traits = [](const Data &data) {
    const Tensor odds = matmul(latent("u", {60, 8}), latent("v", {8, 50}));
    factor("f", sum(where(!data["seen"], 0.0, -softplus(odds * data["y"]))));
  };
  EXPECT_REWRITE(traits, sparse, "were listed");

  const CompiledModel first = compile(distances, triangle);
  EXPECT_TRUE(matchesEager(first.bind(ragged), distances, ragged));
  EXPECT_EQ(rewritesOf(distances, pairs(Bernoulli(0.9).sample({60, 50}) > 0)), "");
}

TEST(ReduceData, AnOffsetOfAMillionCostsNoDigits) {
  // Every residual of this model is exact in the plain code.
  auto level = [](const Data &data) {
    observeRows(Normal(sample("alpha", flat()), exp(latent("s"))), data["y"]);
  };
  Data data = table(2000, 4);
  data.set("y", constant(data["y"] + 1e6));
  ASSERT_NE(rewritesOf(level, data), "");
  EXPECT_TRUE(agree(compile(level, data), compile(level, data, oracle), {1e6 + 1.1, 0.7}, 1e-12));
  // Here the plain code itself rounds each mean at 1e-10.
  data.set("X", constant(data["X"] + 1e3));
  EXPECT_TRUE(agree(compile(regression, data), compile(regression, data, oracle),
                    {1e6 - 199, 0.3, -0.2, 0.1, 0.7}, 1e-9));
}

TEST(ReduceData, HardData) {
  Data collinear = table(400, 5);
  collinear.set("X", constant(stack({collinear["x"], 2 * collinear["x"], ones({400})}, 1)));
  EXPECT_REWRITE(regression, collinear, "a quadratic form");

  Data emptyGroups = table(400, 6, 5);
  emptyGroups.set("G", 9);
  EXPECT_REWRITE(slopes, emptyGroups, "the statistics of 9 groups");
  EXPECT_TRUE(matchesOracle(votes, emptyGroups));
  EXPECT_TRUE(matchesOracle(groupedLogistic, emptyGroups));

  for (double scale : {1e-170, 1e150}) {
    Data extreme = table(400, 7);
    extreme.set("x", constant(extreme["x"] * scale));
    EXPECT_TRUE(matchesOracle(slopes, extreme));
    auto inItsUnits = [=](const Data &data) {
      observeRows(Normal(latent("a") * scale, exp(latent("s")) * scale), data["x"]);
    };
    EXPECT_TRUE(matchesOracle(inItsUnits, extreme));
  }
  for (const Model &model : {Model(regression), Model(slopes), Model(votes)})
    EXPECT_TRUE(matchesOracle(model, table(1, 8)));
  auto unplated = [](const Data &data) {
    factor("y", -sum(square(data["y"] - latent("a", {data["G"]})[data["g"]])));
  };
  EXPECT_TRUE(matchesOracle(unplated, table(0, 8)));
}

TEST(ReduceData, OtherDataIsReducedAnewAndItsFaultsAreNamed) {
  for (const Model &model : {Model(slopes), Model(votes), Model(groupedLogistic)}) {
    const CompiledModel first = compile(model, table(500, 1));
    Data next = table(500, 2);
    next.set("g", constant(minimum(next["g"], 4)));
    EXPECT_TRUE(agree(first.bind(next), compile(model, next, oracle), somePoint(first)));
    next.set("g", constant(where(arange(500) == 321, 7, next["g"])));
    EXPECT_FAILS(first.bind(next), BadIndex, "element [321] is 7");
    EXPECT_FAILS(compile(model, next), BadIndex, "element [321] is 7");
  }
  Data gap = table(500, 2);
  gap.set("y", constant(where(arange(500) == 17, NAN, gap["y"])));
  EXPECT_FAILS(compile(slopes, table(500, 1)).bind(gap), BadObservation, "element [17]");
}

TEST(ReduceData, AnInvalidParameterInOneRowStillGivesMinusInfinity) {
  auto model = [](const Data &data) {
    Tensor a = sample("a", flat());
    observeRows(Poisson(a + data["flag"] - data["hit"]), data["count"]);
  };
  const Data data = table(500, 1);
  EXPECT_NE(rewritesOf(model, data), "");
  const CompiledModel compiled = compile(model, data);
  EXPECT_EQ(compiled.logDensity(std::vector{0.9}), -INFINITY);
  EXPECT_TRUE(agree(compiled, compile(model, data, oracle), {1.1}));
}

TEST(ReduceData, TheStatesOfOtherDataAreNotThoseOfTheFirst) {
  auto model = [](const Data &data) {
    Tensor a = latent("a", {data["G"]}), z = sample("z", Bernoulli(0.4), summed);
    observeRows(Normal(a[data["g"]] * data["flag"] + 0.1 * z, 3), data["count"]);
  };
  const CompiledModel first = compile(model, table(500, 1));
  const std::vector<double> q = somePoint(first);
  first.marginals(q);
  const Data next = table(500, 2);
  EXPECT_TRUE(
      near(first.bind(next).marginals(q)["z"], compile(model, next, oracle).marginals(q)["z"]));
}

/// A generalised linear model with random parts.
struct RandomRegression {
  void operator()(const Data &data) const {
    std::mt19937_64 random(seed);
    auto chance = [&](int in) { return random() % in == 0; };
    const Tensor g = data["g"], h = data["h"];
    Tensor eta = latent("alpha");
    if (chance(2))
      eta = eta + latent("a", {data["G"]})[g];
    if (chance(3))
      eta = eta - latent("b", {4})[h] * data[chance(2) ? "flag" : "x"];
    if (chance(3))
      eta = eta + latent("d", {4})[h];
    if (chance(3))
      eta = 0.3 * matmul(data["X"], latent("beta", {3})) + eta;
    if (chance(4))
      eta = eta + 0.3 * sum(latent("B", {data["G"], 3})[g] * data["X"], -1);
    if (chance(4))
      eta = eta * (chance(2) ? data["w"] : sigmoid(latent("c", {4}))[h]);
    if (chance(6))
      eta = tanh(eta);
    const Tensor spreads[] = {exp(latent("s")), exp(latent("t", {data["G"]}))[g], data["w"], 2.0};
    const Tensor spread = spreads[random() % 4];
    const Tensor classes = unsqueeze(eta * spread, -1) * tensor({1.0, -1, 0.3});
    const Tensor cuts = tensor({-1.0, 0, 1}) * exp(latent("u"));
    const uint64_t kind = random() % 9;
    // A sum over states takes one scale.
    const Tensor weights[] = {1.0, 0.5, kind == 5 ? Tensor(2.0) : data["w"]};
    auto scope = with(plate("rows", g.size(0)), mask(chance(3) ? data["seen"] : Tensor(true)),
                      scale(weights[random() % 3]));
    switch (kind) {
    case 0:
      observe("hit", Bernoulli(logits(eta)), data["hit"]);
      [[fallthrough]];
    case 1:
      observe("count", Poisson(exp(eta)), data["count"]);
      break;
    case 2:
      observe("count", NegativeBinomial(spread, logits(eta)), data["count"]);
      break;
    case 3:
      observe("flag", Categorical(logits(classes)), data["flag"]);
      break;
    case 4:
      observe("h", OrderedLogistic(eta, cuts), h);
      break;
    case 5:
      observe("y", Normal(eta * sample("z", Bernoulli(0.3), summed), spread), data["count"]);
      break;
    default:
      observe("y", Normal(eta, spread), data["y"]);
    }
  }

  uint64_t seed;
};

TEST(ReduceData, RandomModelsMatchTheOracle) {
  int rewritten = 0, all = 0;
  for (uint64_t rngSeed : seeds(24)) {
    SCOPED_TRACE("seed " + std::to_string(rngSeed));
    const Data data = table(150 + 37 * static_cast<int64_t>(rngSeed % 11), rngSeed);
    const RandomRegression model{rngSeed};
    EXPECT_TRUE(matchesOracle(model, data, {.reduceData = rngSeed % 4 != 0}));
    rewritten += !rewritesOf(model, data).empty();
    ++all;
  }
  EXPECT_GT(2 * rewritten, all);
}

} // namespace
} // namespace ppl::test
