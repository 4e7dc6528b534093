// Sums over an enumerated threshold or count, which the compiler takes without making their tables.

#include "Support.h"

#include <fstream>
#include <limits>

#include <unistd.h>

namespace ppl::test {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

Tensor wave(const Shape &shape) { return reshape(sin(1.9 * arange(shape.numel())), shape); }

/// Whether the simplified model holds an operation.
bool simplifiesTo(const std::string &operation, const Model &model, const Data &data) {
  const std::string path = testing::TempDir() + "sums-" + std::to_string(getpid()) + ".json";
  std::ofstream(path) << data.toJson();
  const std::string text =
      lower(model, data)
          .run("--ppl-compile=\"data=" + path + " until=function\" --ppl-simplify")
          .str();
  std::filesystem::remove(path);
  return text.find(operation) != std::string::npos;
}

// Change points.

constexpr int64_t steps = 14;

/// Observes a series, given a threshold and two positive parameters.
using Series = std::function<void(const Data &, const Tensor &k, const Tensor &a, const Tensor &b)>;

Model changePoint(const Series &series) {
  return [series](const Data &data) {
    Tensor a = sample("a", Exponential(1)), b = sample("b", Exponential(1));
    series(data, sample("k", Categorical(1.0 + arange(steps)), summed), a, b);
  };
}

void observeSteps(const Distribution &distribution, const Tensor &y) {
  auto all = with(plate("steps", steps));
  observe("y", distribution, y);
}

TEST(PrefixSums, EachSpellingOfAChangePointEqualsBruteForce) {
  using T = const Tensor &;
  const Tensor t = arange(steps);
  // Out of order, with ties, and with one that no comparison is true of.
  const Tensor when = where(t == 5, NAN, floor(7 + 6 * wave({steps})));
  const Data data{{"y", floor(2 + 2 * wave({steps}))}, {"when", when}, {"grid", wave({steps, 3})}};
  const std::vector<Series> spellings = {
      [&](const Data &d, T k, T a, T b) { observeSteps(Poisson(where(t < k, a, b)), d["y"]); },
      [&](const Data &d, T k, T a, T b) {
        observeSteps(Poisson(stack({a, b})[cast(t >= k, DType::Int)]), d["y"]);
      },
      [&](const Data &d, T k, T a, T b) {
        observeSteps(Normal(a + (t > k) * b, where(k >= t, a, b)), d["y"]);
      },
      [&](const Data &d, T k, T a, T b) {
        observeSteps(Choice(k - t > 2, Normal(a, 1), Laplace(b, 1)), d["y"]);
      },
      [&](const Data &d, T k, T a, T b) {
        observeSteps(Normal(where(d["when"] < k, a, b), 1), d["y"]);
      },
      [&](const Data &d, T k, T a, T b) {
        observeSteps(Normal(where(d["when"] >= d["when"][k], a, b), 1), d["y"]);
      },
      // A probability that may be zero has a gate, of which there is a product.
      [&](const Data &d, T k, T a, T b) {
        observeSteps(Bernoulli(where(t <= k, a, b) / (a + b)), d["y"] > 1);
      },
      // The observations rule some thresholds out.
      [&](const Data &d, T k, T a, T) {
        observeSteps(Poisson(where(t < k, a, 0.0)), d["y"] * (t < 6));
      },
      [&](const Data &d, T k, T a, T b) {
        auto before = with(mask(t < k));
        observeSteps(Normal(a, b), d["y"]);
      },
      [&](const Data &d, T k, T a, T b) {
        scan(steps, [&](T i) { return observe("y", Normal(where(i < k, a, b), 1), d["y"][i]); });
      },
      [&](const Data &d, T k, T a, T b) {
        auto channels = with(plate("channels", 3));
        observeSteps(Normal(where(unsqueeze(t, -1) < k, a, b), 1), d["grid"]);
      },
      [&](const Data &d, T k, T a, T b) {
        Tensor end = sample("end", Categorical(where(t >= k, 1.0, 0.0)), summed);
        observeSteps(Poisson(where(t < k, a, where(t < end, b, a * b))), d["y"]);
      }};
  for (size_t i = 0; i < spellings.size(); ++i) {
    EXPECT_TRUE(simplifiesTo("ppl.cumsum", changePoint(spellings[i]), data)) << i;
    EXPECT_TRUE(compilesFaithfully(changePoint(spellings[i]), data)) << i;
  }
}

TEST(PrefixSums, EachSeriesOfAPlateMayHaveItsOwnTimesAndThreshold) {
  const Data data{{"y", wave({steps, 2})}, {"when", 7 + 7 * cos(wave({steps, 2}) * 9)}};
  auto model = [](const Data &d) {
    Tensor a = sample("a", Normal(0, 1));
    auto series = with(plate("series", 2));
    Tensor k = sample("k", Categorical(ones(9)), summed);
    observeSteps(Normal(where(d["when"] < k, a, -a), 1), d["y"]);
  };
  EXPECT_TRUE(simplifiesTo("ppl.cumsum", model, data));
  EXPECT_TRUE(compilesFaithfully(model, data));
}

TEST(PrefixSums, AParameterIsCheckedOnlyOnTheSideThatSomeThresholdGivesIt) {
  auto model = [](const Data &data) {
    Tensor scales = sample("scales", flat({steps}));
    Tensor k = sample("k", Categorical(ones(steps)), summed);
    observeSteps(Normal(0, where(arange(steps) < k, scales, 1.0)), data["y"]);
  };
  const CompiledModel compiled = compile(model, {{"y", wave({steps})}});
  auto withInvalid = [&](int64_t step) {
    return evaluate(compiled, {{"scales", where(arange(steps) == step, -1.0, 2.0)}});
  };
  EXPECT_EQ(withInvalid(steps - 2).logDensity, -infinity);
  EXPECT_TRUE(std::isfinite(withInvalid(steps - 1).logDensity));
  EXPECT_TRUE(all(isFinite(withInvalid(steps - 1).gradient["scales"])).item<bool>());
}

// Presence or absence.

TEST(StateSums, AnAbsentAnimalCostsNothingHoweverItsChanceIsWritten) {
  auto model = [](const Data &data) {
    const Tensor chance = sample("top", Beta(2, 2)) * exp(-square(sample("a", flat()) - data["x"]));
    auto animals = with(plate("animals", 4));
    const Tensor present = unsqueeze(sample("z", Bernoulli(0.4), summed), -1);
    observe("y", Binomial(5, present * chance).toEvent(1), data["y"]);
  };
  const Tensor x = wave({4, 40});
  const Data data{{"x", x}, {"y", (x > 0.9) * unsqueeze(arange(4), -1)}};
  const CompiledModel compiled = compile(model, data);
  EXPECT_TRUE(matchesEager(compiled, model, data));
  EXPECT_TRUE(compiled.report().remarks.empty());
}

// Running sums.

TEST(RunningSums, OfExponentialsHoldAtAnyRangeAndFromEitherEnd) {
  const Tensor lengths = unsqueeze(tensor({9, 4, 0, 1, 7}), -1);
  for (int64_t axis : {0, 1})
    for (bool backwards : {false, true})
      for (double range : {1.0, 900.0}) {
        auto model = [=](const Data &data) {
          const Tensor x = where(data["seen"], range * sample("x", flat({5, 9})), -infinity);
          const Tensor sums =
              backwards ? flip(logCumsumExp(flip(x, axis), axis), axis) : logCumsumExp(x, axis);
          factor("f", sum(where(data["seen"], sums * (2 + wave({5, 9})), 0.0)));
        };
        const Data data{{"seen", arange(9) < lengths}};
        const CompiledModel compiled = compile(model, data);
        EXPECT_TRUE(matchesEager(compiled, model, data)) << axis << backwards << range;
        // Padding alone does not call for the careful code.
        EXPECT_TRUE(range > 1 || compiled.report().remarks.empty()) << axis << backwards;
      }
}

// Counts.

constexpr int64_t sites = 7, visits = 3, most = 30;

/// The distribution of the observations, given a count and a real for each visit.
using Visits = std::function<Distribution(const Tensor &n, const Tensor &x)>;

/// An N-mixture model, with the count enumerated or summed by hand.
Model abundance(const Visits &seen, bool byHand) {
  return [=](const Data &data) {
    Tensor b = sample("b", flat({3})), x = b[1] + b[2] * data["wind"], isSeen = !isNan(data["y"]);
    Tensor prior = Poisson(unsqueeze(exp(b[0] + data["cover"]), -1)).logProb(arange(most));
    if (byHand) {
      Tensor n = reshape(arange(most), {most, 1, 1});
      Tensor terms = seen(n, x).family().logDensity(data["y"]);
      terms = where(seen(n, x).support().check(data["y"]), terms, -infinity);
      factor("y",
             sum(logsumexp(transpose(logSoftmax(prior)) + sum(where(isSeen, terms, 0.0), 1), 0)));
      return;
    }
    auto places = with(plate("sites", sites));
    Tensor n = sample("n", Categorical(logits(prior)), summed);
    auto times = with(plate("visits", visits));
    auto watched = with(mask(isSeen));
    observe("y", seen(n, x), data["y"]);
  };
}

Data countData() {
  const Tensor wind = wave({visits, sites});
  // The first site has no visit at all.
  const Tensor isMissed = wind > 0.9 || arange(sites) == 0;
  return {{"y", where(isMissed, NAN, floor(4 + 4 * cos(7 * wind)))},
          {"wind", wind},
          {"cover", wave({sites})}};
}

const Visits binomial = [](const Tensor &n, const Tensor &x) { return Binomial(n, logits(x)); };

TEST(CountSums, NMixturesEqualTheirWholeTables) {
  const Data data = countData();
  const std::vector<Visits> forms = {
      binomial, [](const Tensor &n, const Tensor &x) { return Binomial(n, sigmoid(x[0])); },
      [](const Tensor &n, const Tensor &x) { return Binomial(2 * n + 1, sigmoid(x)); },
      [](const Tensor &n, const Tensor &x) { return Poisson(n * exp(x)); }};
  for (size_t i = 0; i < forms.size(); ++i) {
    const Model model = abundance(forms[i], false);
    EXPECT_TRUE(simplifiesTo("log_power_series", model, data)) << i;
    const CompiledModel compiled = compile(model, data);
    EXPECT_TRUE(matchesEager(compiled, abundance(forms[i], true), data)) << i;
  }
  EXPECT_TRUE(hasTrueHessian(compile(abundance(binomial, false), data)));
}

TEST(CountSums, ASeriesBeyondTheRangeOfDoublesKeepsItsDigits) {
  // The first few terms are impossible, and the next has the weight 1 whatever x is.
  auto model = [](const Data &data) {
    Tensor x = sample("x", flat({5})), n = unsqueeze(arange(most), -1), excess = n - data["least"];
    factor("y", sum(logsumexp(
                    where(excess >= 0, mulOrZero(excess, x) - lgamma(excess + 1), -infinity), 0)));
  };
  const Data data{{"least", tensor({0, 3, 9, 29, 4})}};
  EXPECT_TRUE(simplifiesTo("log_power_series", model, data));
  const CompiledModel compiled = compile(model, data);
  for (double value : {-1e300, -1e12, -800.0, 20.0, 40.0, 800.0}) {
    const Tensor x = variable(value * ones(5));
    const Tensor expected =
        trace(condition(Model(model), {{"x", x}})).getTrace(data)["y"].logProb();
    const Evaluation actual = evaluate(compiled, {{"x", x}});
    EXPECT_TRUE(near(actual.logDensity, expected)) << value;
    EXPECT_TRUE(near(actual.gradient["x"], grad(expected, {x})[0])) << value;
  }
}

TEST(CountSums, AnObservationAboveEveryCountIsImpossible) {
  Data data = countData();
  data.set("y", where(arange(sites) == 2, 1.0 * most, data["y"]));
  const CompiledModel compiled = compile(abundance(binomial, false), data);
  EXPECT_EQ(compiled.logDensity(somePoint(compiled)), -infinity);
}

} // namespace
} // namespace ppl::test
