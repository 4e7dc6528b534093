// A zero in the data must not spoil the gradient of a density that is smooth in its latents, and a
// link function must not saturate under a logarithm.

#include "JIT/ExportClient.h"

namespace ppl::test {
namespace {

/// Of two positive latents, and of a column that has zeros and equal rows.
using Formula = Tensor (*)(const Tensor &a, const Tensor &b, const Tensor &x);

Tensor differences(const Tensor &z) { return unsqueeze(z, 1) - z; }

/// The levels of a stock that gains `input` in each step, and is then changed by `step`.
Tensor stock(const Tensor &input, const std::function<Tensor(const Tensor &)> &step) {
  auto body = [&](const Tensor &before, const Tensor &t) {
    const Tensor level = step(before + input[t]);
    return std::pair(level, level);
  };
  return scan(input.size(0), 0.0, body).second;
}

/// A product too large to be written out as loops.
Tensor wide(const Tensor &a, const Tensor &x) {
  return matmul(unsqueeze(x, 1) * ones(9), a * ones({9, 9}) / 50);
}

#define CASE(expression)                                                                           \
  {#expression, []([[maybe_unused]] const Tensor &a, [[maybe_unused]] const Tensor &b,             \
                   const Tensor &x) { return expression; }}
// clang-format off
const std::pair<std::string, Formula> formulas[] = {
    CASE(sqrt(a * x)),
    CASE(pow(x / a, b)),
    CASE(pow(a * x, 0.3) + pow(x, b)),
    CASE(1 / (1 + pow(x / a, -b))),
    CASE(1 / (1 + pow(a / x, b))),
    CASE(b / (1 + a / x)),
    CASE(pow(1 + a / x, b * x)),
    CASE(exp(-a / (b * x))),
    CASE(pow(sigmoid(a), b / x)),
    CASE(exp(b * log(a * x))),
    CASE(sigmoid(b * (log(x) - log(a)))),
    CASE(1 / (1 + 2 * exp(-b * log(x / a)))),
    CASE(ndtr(log(x / a) / b) + tanh(a * log(x))),
    CASE(exp(logNdtr(a * log(x)))),
    CASE(exp(-lgamma(a * x))),
    CASE(logsumexp(log(a * x) * b)),
    CASE(logaddexp(log(a * x), b)),
    CASE(exp(b * log1p(-exp(-a * x)))),
    CASE(xlogy(a * x, b * x)),
    CASE(sqrt(sqrt(tanh(a * x) * b))),
    CASE(sqrt(1 - exp(-a * x))),
    CASE(sqrt(exp(-a * x) - exp(-(a + b) * x))),
    CASE(sqrt(a * exp(b * x) - a)),
    CASE(sqrt(a * maximum(x - 1, 0))),
    CASE(sqrt(0 * a) + sqrt(b - b) + a * x),
    CASE(exp(-sqrt(square(differences(x / a))))),
    CASE(pow(abs(differences(a * x)), b)),
    CASE(exp(-exp(b * log(abs(differences(a * (x + 1))))))),
    CASE(sqrt(square(log(unsqueeze(a + x, 1) / (a + x))))),
    CASE(sqrt(cumsum(a * x))),
    CASE(sqrt((a * x)[tensor({0, 1, 0})])),
    CASE(sqrt(scatterAdd(zeros(3), 0, tensor({0, 0}), stack({a, b}))) + sum(x)),
    CASE(sqrt(prod(stack({a * x, b + x}), 0))),
    CASE(exp(-prod(stack({a / x, b + x}), 0))),
    CASE(sqrt(matmul(stack({x, square(x)}, 1), stack({a, b})))),
    CASE(exp(matmul(log(stack({x, x + 1}, 1)), stack({a, b})))),
    CASE(sqrt(wide(a, x))),
    CASE(exp(wide(a, log(x)))),
    CASE(stddev(a * stack({x, 2 * x}), 0)),
    CASE(pow(stock(x, [&](const Tensor &level) { return sigmoid(a) * level; }), b)),
    CASE(stock(a * x, [&](const Tensor &level) { return b * sqrt(level); })),
    CASE(stock(x, [&](const Tensor &level) { return sigmoid(a * log(level) - b); })),
};
// clang-format on
#undef CASE

Data column(int64_t rows, bool hasZeros = true) {
  const Tensor pattern = tensor({0, 0, 0.5, 2, 0, 1.5, 2, 3});
  const Tensor i = arange(rows);
  return {{"x", pattern[i - 8 * floor(i / 8)] + (hasZeros ? 0.0 * i : 0.01 * i + 0.1)}};
}

Model modelOf(Formula formula) {
  return [formula](const Data &data) {
    const Tensor a = sample("a", flat()), b = sample("b", flat());
    factor("f", sum(formula(a, b, data["x"])));
  };
}

const Numbers point{1.3, 0.7};

/// By central differences.
Tensor expectedGradient(Formula formula, const Data &data) {
  auto at = [&](double da, double db) {
    return sum(formula(point[0] + da, point[1] + db, data["x"]));
  };
  constexpr double step = 1e-6;
  return stack({at(step, 0) - at(-step, 0), at(0, step) - at(0, -step)}) / (2 * step);
}

Tensor gradientOf(const CompiledModel &compiled) {
  Numbers slopes(point.size());
  compiled.logDensity(point, slopes);
  return tensor(slopes);
}

TEST(Zeros, LeaveEagerGradientsRight) {
  const Data data = column(8);
  for (const auto &[text, formula] : formulas) {
    const Tensor expected = expectedGradient(formula, data);
    ASSERT_TRUE(all(isFinite(expected)).item<bool>()) << text;
    const Tensor a = variable(point[0]), b = variable(point[1]);
    EXPECT_TRUE(near(stack(grad(sum(formula(a, b, data["x"])), {a, b})), expected, 1e-7)) << text;
  }
}

TEST(Zeros, LeaveCompiledGradientsRight) {
  for (const auto &[text, formula] : formulas) {
    const CompiledModel plain =
        compile(modelOf(formula), column(8), {.fuse = false, .vectorWidth = 1});
    EXPECT_TRUE(near(gradientOf(plain), expectedGradient(formula, column(8)), 1e-7)) << text;
    // The guards that the first data did not need must come back.
    const CompiledModel rebound = compile(modelOf(formula), column(80, false)).bind(column(80));
    EXPECT_TRUE(near(gradientOf(rebound), expectedGradient(formula, column(80)), 1e-7)) << text;
  }
}

/// All formulas at once.
Tensor everything(const Tensor &a, const Tensor &b, const Tensor &x) {
  Tensor total = 0.0;
  for (const auto &[text, formula] : formulas)
    total += sum(formula(a, b, x));
  return total;
}

TEST(Zeros, LeaveProductsWithTheHessianRight) {
  for (const auto &[text, formula] : formulas)
    EXPECT_TRUE(hasTrueHessian(compile(modelOf(formula), column(8)), point)) << text;
}

TEST(Zeros, LeaveTheGradientsOfFunctionsAndLossesRight) {
  Data inputs = column(8);
  const Tensor expected = expectedGradient(everything, inputs);
  inputs.merge({{"a", point[0]}, {"b", point[1]}});
  auto function = [](const Data &in) { return everything(in["a"], in["b"], in["x"]); };
  Data slopes = compileFunction(function, inputs, {.wrt = {"a", "b"}})(inputs).gradients;
  EXPECT_TRUE(near(stack({slopes["a"], slopes["b"]}), expected, 1e-7));

  ParamStore store;
  auto loss = [](const Data &data) {
    const Tensor a = param("a", point[0]), b = param("b", point[1]);
    return everything(a, b, data["x"]);
  };
  slopes = compileLoss(loss, column(8), store)(store, 0).gradients;
  EXPECT_TRUE(near(stack({slopes["a"], slopes["b"]}), expected, 1e-7));
}

TEST(Zeros, LeaveExportedGradientsRight) {
  const Formula formula = [](const Tensor &a, const Tensor &b, const Tensor &x) {
    return pow(x / a, b) + sigmoid(b * (log(x) - a)) + sqrt(cumsum(a * x));
  };
  const Client client(exportAndLoad(compile(modelOf(formula), column(70, false))), column(90));
  const Tensor slopes = slice(tensor(client.evaluate(point)), 0, 0, 2);
  EXPECT_TRUE(near(slopes, expectedGradient(formula, column(90)), 1e-7));
}

TEST(Zeros, MayComeAsTheirLogarithms) {
  const Formula formula = [](const Tensor &a, const Tensor &b, const Tensor &x) {
    return sigmoid(a * x - b);
  };
  for (int64_t rows : {8, 80}) {
    const Data logs{{"x", constant(log(column(rows)["x"]))}};
    const CompiledModel rebound = compile(modelOf(formula), column(rows)).bind(logs);
    EXPECT_TRUE(near(gradientOf(rebound), expectedGradient(formula, logs), 1e-7));
  }
}

TEST(Zeros, LeaveSecondDerivativesRight) {
  const Tensor a = variable(4.0), x = tensor({0, 1});
  const Tensor slope = grad(sum(sqrt(a * x)), {a})[0];
  EXPECT_TRUE(near(slope, 0.25));
  EXPECT_TRUE(near(grad(slope, {a})[0], -1.0 / 32));
}

TEST(Zeros, HideNoSlopeThatIsReallyInfinite) {
  const Tensor a = variable(0.0), b = variable(0.0);
  for (const Tensor &y :
       {sqrt(a), sqrt(a + b), pow(2 * a, 0.5), log(a), exp(log(a)), sum(sqrt(a * tensor({0, 1})))})
    EXPECT_FALSE(isFinite(grad(y, {a})[0]).item<bool>());
}

TEST(Zeros, InAHillCurveAndAKernel) {
  // The slopes by the first coordinate are from mpmath.
  const Tensor y = tensor({0.1, 0.4, 0.9});
  auto slope = [](const Model &model, const Data &at) {
    const CompiledModel compiled = compile(model, {}, {.unconstrained = false});
    Numbers slopes(compiled.dimension());
    compiled.logDensity(compiled.unconstrain(at), slopes);
    return slopes[0];
  };
  auto hill = [&] {
    const Tensor k = sample("k", LogNormal(0, 1));
    const Tensor r = pow(tensor({0, 1, 4}) / k, sample("h", LogNormal(0, 0.5)));
    observe("y", Normal(r / (1 + r), 0.1).toEvent(1), y);
  };
  EXPECT_NEAR(slope(hill, {{"k", 1.5}, {"h", 0.7}}), -3.03967976192, 1e-9);
  auto matern = [&] {
    const Tensor z =
        tensor({{0, 0}, {1, 0.5}, {2, 2}}) / sample("l", LogNormal(zeros(2), 1).toEvent(1));
    const Tensor r = sqrt(3 * sum(square(differences(z)), -1));
    observe("y", MultivariateNormal(0, covariance((1 + r) * exp(-r) + 0.1 * eye(3))), y);
  };
  EXPECT_NEAR(slope(matern, {{"l", tensor({1.2, 0.8})}}), -0.842146244126, 1e-9);
}

void expectSlopeOfValue(const CompiledModel &compiled, double q) {
  Numbers slope(1);
  compiled.logDensity(Numbers{q}, slope);
  const double rise =
      compiled.logDensity(Numbers{q + 1e-5}) - compiled.logDensity(Numbers{q - 1e-5});
  EXPECT_NEAR(slope[0], rise / 2e-5, 1e-4);
}

// The slope by the zero itself overflows, since the state that it forbids fits far better.
TEST(Zeros, OfAComputedProbabilityInASum) {
  auto chain = [](const Data &data) {
    const Tensor p = sample("p", Beta(1, 1));
    const Tensor moves = p * tensor({{0, 1}, {0, 1}}) + (1 - p) * eye(2);
    scan(data["y"].size(0), 0, [&](const Tensor &before, const Tensor &t) {
      Tensor z = sample("z", Categorical(moves[before]), summed);
      observe("y", Normal(10 * z, 1), data["y"][t]);
      return z;
    });
  };
  const Tensor t = arange(200);
  expectSlopeOfValue(compile(chain, {{"y", where(t >= 50 && t < 150, 10.0, 0.0)}}), -2);

  auto mixture = [](const Data &data) {
    const Tensor p = sample("p", Beta(1, 1));
    auto rows = with(plate("rows", data["y"].size(0)));
    const Tensor z = sample("z", Bernoulli(p * data["exposed"]), summed);
    observe("y", Normal(50 * z, 1), data["y"]);
  };
  expectSlopeOfValue(compile(mixture, {{"exposed", tensor({0, 1, 1})}, {"y", tensor({50, 50, 0})}}),
                     0.4);
}

using Link = Tensor (*)(const Tensor &);

/// The log probability of three trials that all fail or all succeed, and its slope, over 3.
Numbers ofUnanimous(Link link, double predictor, bool succeed) {
  auto model = [&](const Data &data) {
    const Tensor p = link(sample("a", flat({1})))[data["group"]];
    auto rows = with(plate("rows", 1));
    observe("one", Bernoulli(p), data["y"]);
    observe("two", Binomial(2, p), 2 * data["y"]);
  };
  const Data data{{"group", tensor({0})}, {"y", tensor({succeed ? 1.0 : 0.0})}};
  Numbers slope(1);
  const double value = compile(model, data).logDensity(Numbers{predictor}, slope);
  return {value / 3, slope[0] / 3};
}

#define EXPECT_TAIL(expression, predictor, succeed, value, slope)                                  \
  EXPECT_TRUE(                                                                                     \
      near(tensor(ofUnanimous([](const Tensor &x) { return expression; }, predictor, succeed)),    \
           tensor({value, slope}), 1e-12))

TEST(Links, DoNotSaturate) {
  // log Φ(-9) and log Φ(-50), with their slopes, from mpmath.
  const double nine = -43.628149113332115, nineSlope = 9.1085231050028688;
  const double fifty = -1254.8313611394199, fiftySlope = 50.01998403190564;
  EXPECT_TAIL(ndtr(x), 9, false, nine, -nineSlope);
  EXPECT_TAIL(ndtr(x), 50, false, fifty, -fiftySlope);
  EXPECT_TAIL(ndtr(x), -50, true, fifty, fiftySlope);
  EXPECT_TAIL(1 - ndtr(x), 9, true, nine, -nineSlope);
  EXPECT_TAIL(1 - ndtr(x), -9, false, nine, nineSlope);
  EXPECT_TAIL(0.5 * (1 + erf(x / std::sqrt(2.0))), -9, true, nine, nineSlope);
  EXPECT_TAIL(0.5 * (1 + erf(x / std::sqrt(2.0))), 9, false, nine, -nineSlope);

  EXPECT_TAIL(sigmoid(x), 40, false, -40.0, -1.0);
  EXPECT_TAIL(1 / (1 + exp(-x)), 40, false, -40.0, -1.0);
  EXPECT_TAIL(1 / (1 + exp(-x)), -800, true, -800.0, 1.0);
  EXPECT_TAIL(exp(x) / (1 + exp(x)), 800, false, -800.0, -1.0);

  EXPECT_TAIL(1 - exp(-exp(x)), 5, false, -std::exp(5), -std::exp(5));
  EXPECT_TAIL(1 - exp(-exp(x)), -50, true, -50.0, 1.0);
  EXPECT_TAIL(-expm1(-exp(x)), 5, false, -std::exp(5), -std::exp(5));
  EXPECT_TAIL(exp(-exp(-x)), 50, false, -50.0, -1.0);
  EXPECT_TAIL(exp(-exp(-x)), -8, true, -std::exp(8), std::exp(8));
}

} // namespace
} // namespace ppl::test
