#include "JIT/Support.h"

namespace ppl::test {
namespace {

TEST(CompileFunction, GivesSeveralResultsAndTheGradientsOfOne) {
  auto function = [](const Data &in) {
    Tensor x = in["x"];
    return Data{{"positive", x > 0},
                {"best", argmax(x)},
                {"same", x},
                {"again", x},
                {"fixed", eye(2)},
                {"next", in["n"] + 1},
                {"dot", sum(x * x) * in["n"]}};
  };
  Data inputs{{"n", 3}, {"unused", tensor(std::vector{1, 2})}, {"x", tensor({-1, 2})}};
  FunctionResult result =
      compileFunction(function, inputs, {.of = "dot", .wrt = {"x", "unused"}})(inputs);
  Data expected = function(inputs);
  ASSERT_EQ(result.values.keys(), expected.keys());
  for (const std::string &name : expected.keys()) {
    EXPECT_TRUE(near(result.values[name], expected[name])) << name;
    EXPECT_EQ(result.values[name].dtype(), expected[name].dtype()) << name;
  }
  EXPECT_EQ(result.value.item(), 15);
  EXPECT_TRUE(near(result.gradients["x"], tensor({-6, 12})));
  EXPECT_TRUE(near(result.gradients["unused"], zeros(2)));
}

TEST(CompileFunction, DifferentiatesAGradient) {
  auto slope = [](const Data &in) { return sum(grad(sum(pow(in["x"], 3)), {in["x"]})[0]); };
  Data inputs{{"x", tensor({1, 2})}};
  FunctionResult result = compileFunction(slope, inputs, {.wrt = {"x"}})(inputs);
  EXPECT_TRUE(near(result.value, 15.0));
  EXPECT_TRUE(near(result.gradients["x"], tensor({6, 12})));
  EXPECT_TRUE(near(compileFunction(slope, inputs)({{"x", tensor({3, 0})}}).value, 27.0));
}

TEST(CompileFunction, FollowsItsInputsThroughAVariable) {
  auto slope = [](const Data &in) {
    Tensor x = variable(in["x"]);
    return grad(x * x, {x})[0];
  };
  EXPECT_EQ(compileFunction(slope, {{"x", 1.0}})({{"x", 4.0}}).value.item(), 8);
}

TEST(CompileFunction, TracesAModelInside) {
  auto joint = [](const Data &in) {
    auto model = [&] { sample("y", Poisson(sample("rate", Exponential(in["prior"])))); };
    return trace(condition(model, in)).getTrace().logProbSum();
  };
  Data inputs{{"prior", 1.0}, {"rate", 1.0}, {"y", 1}};
  CompiledFunction compiled = compileFunction(joint, inputs, {.wrt = {"rate"}});
  inputs = {{"prior", 2.0}, {"rate", 3.0}, {"y", 4}};
  EXPECT_TRUE(near(compiled(inputs).value, joint(inputs)));
  EXPECT_TRUE(near(compiled(inputs).gradients["rate"], 4.0 / 3 - 3));
  EXPECT_EQ(compiled(Data(inputs).set("rate", -1.0)).value.item(), -INFINITY);
  EXPECT_FAILS(compiled(Data(inputs).set("prior", -1.0)), BadParameter, "'rate'");
  EXPECT_FAILS(compiled(Data(inputs).set("y", -1)), BadObservation, "'y'");
}

TEST(CompileFunction, RepeatsTheChecksOfHandlers) {
  auto joint = [](const Data &in) {
    auto rows = [&] {
      auto scope = with(plate("rows", 4, {.subsample = in["batch"]}));
      factor("f", 1.0);
    };
    return trace(mask(scale(rows, in["w"]), in["seen"])).getTrace().logProbSum();
  };
  const Data inputs{{"batch", tensor({0, 1})}, {"seen", 1}, {"w", 2.0}};
  CompiledFunction compiled = compileFunction(joint, inputs);
  EXPECT_EQ(compiled(Data(inputs).set("w", 3.0)).value.item(), 12);
  EXPECT_FAILS(compiled(Data(inputs).set("w", -1.0)), BadScale, "-1");
  EXPECT_FAILS(compiled(Data(inputs).set("seen", 2)), BadUsage, "mask");
  EXPECT_FAILS(compiled(Data(inputs).set("batch", tensor({0, 4}))), BadIndex, "subsample");
}

TEST(CompileFunction, CompilesAgainOnlyWhenItMust) {
  int runs = 0;
  auto function = [&](const Data &in) {
    ++runs;
    Tensor total = sum(in["x"]) + sum(arange(in["n"])) + (in.contains("extra") ? 100 : 0);
    return in["negate"].item<bool>() ? -total : total;
  };
  Data inputs{{"n", 0}, {"negate", false}, {"x", tensor({1, 2})}};
  CompiledFunction compiled = compileFunction(function, inputs);
  EXPECT_EQ(compiled(inputs.set("x", tensor({3, 4}))).value.item(), 7);
  EXPECT_EQ(runs, 1);
  EXPECT_EQ(compiled(inputs.set("x", tensor({3, 4, 5}))).value.item(), 12);
  EXPECT_EQ(compiled(inputs.set("negate", true)).value.item(), -12);
  EXPECT_EQ(compiled(inputs.set("n", 3)).value.item(), -15);
  EXPECT_EQ(compiled(inputs.set("extra", 0)).value.item(), -115);
  EXPECT_EQ(runs, 5);
}

TEST(CompileFunction, NamesABadIndex) {
  auto pick = [](const Data &in) { return in["x"][in["i"]]; };
  std::string where = line(__LINE__ - 1);
  Data inputs{{"i", 0}, {"x", tensor({5, 6})}};
  CompiledFunction compiled = compileFunction(pick, inputs, {.wrt = {"x"}});
  EXPECT_TRUE(near(compiled(inputs.set("i", 1)).gradients["x"], tensor({0, 1})));
  for (int i : {2, -1, 1 << 30})
    EXPECT_FAILS(compiled(inputs.set("i", i)), BadIndex, std::to_string(i), where);
}

TEST(CompileFunction, RefusesWhatItCannotDo) {
  auto same = [](const Data &in) { return in["x"]; };
  Data inputs{{"x", tensor({1, 2})}};
  EXPECT_FAILS(compileFunction(same, inputs, {.wrt = {"x"}}), ShapeMismatch, "scalar", "[2]");
  EXPECT_FAILS(compileFunction(same, inputs, {.wrt = {"y"}}), MissingKey, "'y'");
  EXPECT_FAILS(compileFunction(same, inputs, {.of = "loss"}), MissingKey, "'loss'");
  EXPECT_FAILS(compileFunction(same, inputs)({}), MissingKey, "'x'");
  EXPECT_FAILS(compileFunction([](const Data &) { return Data(); }, {}), BadUsage, "no tensor");
  auto draws = [](const Data &) { return sample("z", Normal(0, 1)); };
  EXPECT_FAILS(compileFunction(draws, {}), UnrecordedDraw, "'z'");
  auto looks = [](const Data &in) { return Tensor(sum(in["x"]).item()); };
  EXPECT_FAILS(compileFunction(looks, inputs, {.wrt = {"x"}}), LatentBranch, line(__LINE__ - 1));
}

/// Both signs of every magnitude, the range where functions bend, and the edges.
Tensor sweep() {
  using Limits = std::numeric_limits<double>;
  Tensor magnitudes = cat({exp((arange(1401) - 700) * 1.0003), arange(2000) * 0.0251, arange(80),
                           700 + arange(100) * 0.5,
                           tensor({Limits::denorm_min(), Limits::min(), Limits::max(), INFINITY,
                                   NAN, 1 - Limits::epsilon(), 1 + Limits::epsilon()})});
  return cat({magnitudes, -magnitudes});
}

TEST(CompileFunction, HasTheEagerSpecialFunctions) {
  auto functions = [](const Data &in) {
    Data results;
    Tensor x = in["x"];
#define ADD(expression) results.set(#expression, expression)
    ADD(exp(x)), ADD(expm1(x)), ADD(log(x)), ADD(log1p(x)), ADD(sqrt(x)), ADD(sigmoid(x));
    ADD(softplus(x)), ADD(logSigmoid(x)), ADD(logit(x)), ADD(tanh(x)), ADD(sin(x)), ADD(cos(x));
    ADD(tan(x)), ADD(erf(x)), ADD(erfc(x)), ADD(ndtr(x)), ADD(logNdtr(x)), ADD(lgamma(x));
    ADD(digamma(x)), ADD(polygamma(1, x)), ADD(pow(x, 3)), ADD(pow(x, 0.5)), ADD(pow(1.5, x));
    ADD(pow(x, flip(x, 0))), ADD(logaddexp(x, 1)), ADD(xlogy(x, x)), ADD(floor(x)), ADD(sign(x));
    ADD(maximum(x, 1)), ADD(minimum(1, x)), ADD(cast(x, DType::Int)), ADD(isFinite(x));
#undef ADD
    return results;
  };
  Data inputs{{"x", sweep()}};
  Data expected = functions(inputs);
  for (int width : {1, 4, 8}) {
    Data actual = compileFunction(functions, inputs, {.vectorWidth = width})(inputs).values;
    for (const std::string &name : expected.keys()) {
      Tensor got = actual[name];
      Tensor wanted = expected[name];
      // These pass through zero, where only the absolute error can be small.
      bool crosses = name == "lgamma(x)" || name == "digamma(x)" || name == "logaddexp(x, 1)";
      Tensor allowed = 1e-12 * abs(wanted * 1.0) + (crosses ? 1e-13 : 1e-307);
      Tensor agrees = got == wanted || (isNan(got) && isNan(wanted)) ||
                      (isFinite(wanted) && abs(got * 1.0 - wanted) <= allowed);
      Tensor first = argmin(cast(agrees, DType::Int));
      EXPECT_TRUE(all(agrees).item<bool>())
          << name << " at width " << width << " is " << got[first] << ", not " << wanted[first]
          << ", for x = " << inputs["x"][first];
    }
  }
}

} // namespace
} // namespace ppl::test
