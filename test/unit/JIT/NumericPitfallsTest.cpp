// Numerical faults that users of other libraries have met. The right values are from mpmath.

#include "Distributions/Noise.h"
#include "JIT/Support.h"

namespace ppl::test {
namespace {

using T = const Tensor &;
using Function = std::function<Tensor(T)>;
constexpr double inf = INFINITY;

testing::AssertionResult isClose(double actual, double expected, double tolerance) {
  if (actual == expected ||
      (std::isfinite(expected) && std::abs(actual - expected) <= tolerance * std::abs(expected)))
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << std::setprecision(17) << actual << " is not " << expected;
}

/// Checks f(x) and its slope, eagerly, as a compiled function, and as the factor of a model.
void expectAt(const Function &f, double x, double value, std::optional<double> slope = {},
              double tolerance = 1e-10) {
  auto expect = [&](const char *mode, T actual, T actualSlope) {
    EXPECT_TRUE(isClose(actual.item(), value, tolerance)) << mode;
    EXPECT_TRUE(!slope || isClose(actualSlope.item(), *slope, 100 * tolerance))
        << mode << ": the slope is " << actualSlope;
  };
  const Tensor input = variable(x), eager = sum(f(input));
  expect("eager", eager, grad(eager, {input})[0]);

  const Data inputs{{"x", x}};
  const FunctionResult result = compileFunction([&](const Data &data) { return sum(f(data["x"])); },
                                                inputs, {.wrt = {"x"}})(inputs);
  expect("function", result.value, result.gradients["x"]);

  const Evaluation at =
      evaluate(compile([&] { factor("f", sum(f(sample("x", flat())))); }), inputs);
  expect("model", at.logDensity, at.gradient["x"]);
}

/// Hands out the rows of a table, which are uniform, as noise.
class Rows final : public detail::NoiseSource {
public:
  explicit Rows(Tensor table) : table_(std::move(table)) {}

  Tensor uniform(const Shape &) override { return table_[row_++]; }
  Tensor normal(const Shape &shape) override { return Normal(0, 1).icdf(uniform(shape)); }
  Tensor distinctIndices(int64_t, int64_t count, const Shape &) override { return arange(count); }

private:
  Tensor table_;
  int64_t row_ = 0;
};

constexpr int64_t draws = 20000;

/// Draws at a parameter x: eager ones, and then compiled ones.
std::vector<Tensor> drawsAt(const std::function<Distribution(T)> &family, double x) {
  auto seeded = with(seed(5));
  const Data inputs{{"x", x}, {"noise", Uniform(0, 1).sample({2, draws})}};
  auto function = [&](const Data &data) {
    Rows source(data["noise"]);
    return family(data["x"]).sample({draws});
  };
  return {family(x).sample({draws}), compileFunction(function, inputs)(inputs).value};
}

TEST(NumericPitfalls, MaskedNanStaysOutOfTheGradient) {
  const Tensor mask = arange(2) == 1, spoilt = tensor({double(NAN), 1.0});
  expectAt([&](T mu) { return Normal(mu, 1).mask(mask).logProb(spoilt); }, 0, -1.4189385332, 1);
  expectAt([&](T mu) { return Normal(mu * spoilt, 1).logProb(1, mask); }, 0, -1.4189385332, 1);
}

TEST(NumericPitfalls, TheImpossibleStaysImpossible) {
  expectAt([](T p) { return Bernoulli(p).logProb(1); }, 0, -inf);
}

TEST(NumericPitfalls, LargeLogitsDoNotOverflow) {
  expectAt([](T l) { return Binomial(1, logits(l)).logProb(1); }, 90.5229, -std::exp(-90.5229));
}

TEST(NumericPitfalls, StableFormulasKeepTheSlopeAtZero) {
  expectAt([](T l) { return Binomial(7, logits(l)).logProb(2); }, 0, std::log(21.0 / 128), -1.5);
}

TEST(NumericPitfalls, ANearlyPoissonCountKeepsItsDigits) {
  auto model = [] {
    const Tensor t = sample("t", flat());
    observe("y", NegativeBinomial(exp(t), logits(std::log(5.0) - t)), 7);
  };
  // By mpmath: the count, the log mass, and its slope by the logarithm of the count.
  for (auto [count, value, slope] : {std::tuple(2e3, -2.2598458892516908, 7.4982901447913033e-4),
                                     {9e5, -2.2590976406929668, 1.6666658435737317e-6}}) {
    const Evaluation at = evaluate(compile(model, {}), {{"t", std::log(count)}});
    EXPECT_NEAR(at.logDensity, value, 1e-13);
    EXPECT_NEAR(at.gradient["t"].item(), slope, 1e-13);
  }
}

TEST(NumericPitfalls, ZeroLogZeroIsZero) {
  expectAt([](T rate) { return Poisson(rate).logProb(0); }, 0, 0, -1);
}

TEST(NumericPitfalls, TheEdgeOfASupportHasASlope) {
  expectAt([](T x) { return Beta(1, 8).logProb(x); }, 0, 2.0794415417, -7);
}

TEST(NumericPitfalls, ThereIsNoDensityOutsideASupport) {
  expectAt([](T x) { return Uniform(0, 5).logProb(x); }, 7, -inf);
  expectAt([](T x) { return Exponential(2).logProb(x); }, -5, -inf);
  expectAt([](T x) { return Pareto(10, 5).logProb(x); }, 5, -inf);
}

TEST(NumericPitfalls, OneBadElementSpoilsNoOther) {
  auto scores = [](T loc) { return TruncatedNormal(loc, 0.1, 0, inf).logProb(tensor({-5, 1})); };
  expectAt([&](T loc) { return scores(loc)[0]; }, 1, -inf);
  expectAt([&](T loc) { return scores(loc)[1]; }, 1, 1.3836465598);
}

TEST(NumericPitfalls, TheTruncatedMassDoesNotUnderflow) {
  expectAt([](T loc) { return TruncatedNormal(loc, 0.01, -20, -1).logProb(-15); }, 1.35,
           -1308989.935226193, {}, 1e-14);
}

TEST(NumericPitfalls, AnInfiniteBoundLeavesTheSlopeFinite) {
  expectAt([](T scale) { return TruncatedNormal(0, scale, 0, inf).logProb(1); }, 2, -1.0439385332,
           -0.375);
}

TEST(NumericPitfalls, TailDrawsStayInTheSupport) {
  for (T x : drawsAt([](T loc) { return TruncatedNormal(loc, 0.001, -1, 1); }, 1.1)) {
    EXPECT_LE(max(x).item(), 1);
    EXPECT_NEAR(mean(x).item(), 0.999990, 4e-7);
  }
}

TEST(NumericPitfalls, GammaDrawsDoNotUnderflowBeforeTheyAreNormalised) {
  for (T x : drawsAt([](T a) { return Beta(a, a); }, 1e-5)) {
    EXPECT_LE(sum(x > 0.01 && x < 0.99).item(), 8);
    EXPECT_NEAR(mean(x).item(), 0.5, 0.02);
  }
}

TEST(NumericPitfalls, LgammaTermsDoNotCancel) {
  expectAt([](T a) { return GammaPoisson(a, 1.25e14).logProb(100); }, 1e15, -163.7952213876,
           9.2e-14);
  expectAt([](T df) { return StudentT(df, 0, 1).logProb(1); }, 1e15, -1.4189385332);
}

TEST(NumericPitfalls, TheBesselFunctionIsAccurate) {
  expectAt([](T kappa) { return VonMises(0, kappa).logProb(0.02); }, 1000, 2.3348207103,
           3.00131792e-4);
}

TEST(NumericPitfalls, GumbelHasADensityOfItsOwn) {
  expectAt([](T x) { return Gumbel(0, 1).logProb(x); }, -5, -143.4131591026);
}

TEST(NumericPitfalls, ADifferenceOfCdfsDoesNotRoundToZero) {
  expectAt([](T eta) { return OrderedLogistic(eta, tensor({-1.0, 0.5, 2.0})).logProb(1); }, -40,
           -39.2524824589, 1);
}

TEST(NumericPitfalls, TheNormalCdfKeepsItsTail) {
  expectAt([](T x) { return log(Normal(0, 1).cdf(x)); }, -10, -53.2312851505);
  expectAt([](T x) { return Normal(0, 1).logCdf(x); }, -40, -804.6084420138);
}

TEST(NumericPitfalls, AMixtureWeightOfZeroKeepsItsSlope) {
  auto score = [](T w) {
    return MixtureSameFamily(Categorical(stack({w, 0.5, 0.5})), Normal(arange(3), 1)).logProb(0.3);
  };
  expectAt(score, 0, -1.5938032464, 0.8773565806);
}

TEST(NumericPitfalls, ACorrelationFactorKeepsItsTinyDiagonal) {
  expectAt([](T x) { return bijectTo(corrCholesky).forward(unsqueeze(x, 0))[1][1]; }, 30,
           1 / std::cosh(30.0));
}

TEST(NumericPitfalls, GateLogitsAreLogOdds) {
  for (T x : drawsAt([](T l) { return ZeroInflatedPoisson(100, logits(l)); }, std::log(3.0 / 7)))
    EXPECT_NEAR(mean(x == 0).item(), 0.3, 0.016);
}

} // namespace
} // namespace ppl::test
