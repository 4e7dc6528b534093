// Random tensor programs and models give the same value and gradient eagerly and under every back
// end.

#include "JIT/RandomModel.h"
#include "JIT/RandomProgram.h"
#include "JIT/Support.h"

#include <algorithm>

namespace ppl::test {
namespace {

struct BackEnd {
  bool asModel;
  bool fuse;
  int width;
};

/// The value, then the gradient by each variable.
using Results = std::vector<Tensor>;

Results runEagerly(const RandomProgram &program) {
  Data inputs = program.inputs();
  std::vector<Tensor> variables;
  for (const std::string &name : program.variables())
    inputs.set(name, variables.emplace_back(variable(inputs[name])));
  Tensor value = program(inputs);
  Results results = grad(value, variables);
  results.insert(results.begin(), value);
  return results;
}

/// What the code is compiled for, so that none of the numbers that it runs on can be built in.
Data zerosLike(const Data &data) {
  Data zeroed;
  for (const std::string &key : data.keys())
    zeroed.set(key, cast(zeros(data.given(key).shape()), data[key].dtype()));
  return zeroed;
}

Results runAsFunction(const RandomProgram &program, BackEnd backEnd) {
  FunctionResult result = compileFunction(program, zerosLike(program.inputs()),
                                          {.fuse = backEnd.fuse,
                                           .vectorWidth = backEnd.width,
                                           .wrt = program.variables()})(program.inputs());
  Results results{result.value};
  for (const std::string &name : program.variables())
    results.push_back(result.gradients[name]);
  return results;
}

Results runAsModel(const RandomProgram &program, BackEnd backEnd) {
  auto model = [&](const Data &data) {
    Data inputs = data;
    for (const std::string &name : program.variables())
      inputs.set(name, sample(name, flat(program.inputs().given(name).shape())));
    factor("program", program(inputs));
  };
  Data data;
  for (const std::string &name : program.inputs().keys())
    if (!std::ranges::count(program.variables(), name))
      data.set(name, program.inputs().given(name));
  CompiledModel compiled = compile(Program::parse(toMlir(model, zerosLike(data))), zerosLike(data),
                                   {.fuse = backEnd.fuse, .vectorWidth = backEnd.width})
                               .bind(data);
  Evaluation at = evaluate(compiled, program.inputs());
  Results results{at.logDensity};
  for (const std::string &name : program.variables())
    results.push_back(at.gradient[name]);
  return results;
}

/// Empty if the back end agrees with the eager library.
std::string disagreement(const RandomProgram &program, BackEnd backEnd) {
  Results expected = runEagerly(program);
  try {
    Results actual = (backEnd.asModel ? runAsModel : runAsFunction)(program, backEnd);
    for (size_t i = 0; i < expected.size(); ++i)
      if (testing::AssertionResult same = near(actual[i], expected[i], 1e-7); !same)
        return (i ? "gradient by " + program.variables()[i - 1] : "value") + ": " + same.message();
  } catch (const Error &error) {
    return error.what();
  }
  return "";
}

RandomProgram minimise(const RandomProgram &program, BackEnd backEnd) {
  for (const RandomProgram &simpler : program.simpler())
    if (!disagreement(simpler, backEnd).empty())
      return minimise(simpler, backEnd);
  return program;
}

TEST(BackEnd, AgreesWithEagerOnRandomPrograms) {
  for (uint64_t seed : seeds(80)) {
    RandomProgram program(seed);
    bool even = seed % 2 == 0;
    for (BackEnd backEnd : {BackEnd{even, false, 1}, {even, true, 4}, {!even, true, 8}}) {
      if (disagreement(program, backEnd).empty())
        continue;
      RandomProgram least = minimise(program, backEnd);
      ADD_FAILURE() << "seed " << seed << (backEnd.asModel ? ", as a model" : ", as a function")
                    << (backEnd.fuse ? ", fused" : ", unfused") << ", width " << backEnd.width
                    << "\n"
                    << least.str() << disagreement(least, backEnd);
      break;
    }
  }
}

/// Whether the gradient gives the slope of the density along a random direction. A long step may
/// cross a kink and a short one loses digits, so one of three must agree.
testing::AssertionResult matchesDifferences(const CompiledModel &compiled, uint64_t seed) {
  std::vector<double> gradient(compiled.dimension());
  const double density = compiled.logDensity(somePoint(compiled), gradient);
  if (!std::isfinite(density))
    return testing::AssertionFailure() << "the log density is " << density;
  const Tensor q = tensor(somePoint(compiled));
  const Tensor direction = cos(square(arange(q.size(0)) + seed % 1000));
  const Tensor terms = direction * tensor(gradient);
  const double slope = sum(terms).item(), tolerance = 1e-6 * (1 + sum(abs(terms)).item());
  auto failure = testing::AssertionFailure()
                 << "the slope is " << slope << ", but differences give";
  for (double step : {1e-4, 1e-6, 1e-8}) {
    auto at = [&](double t) { return compiled.logDensity((q + t * step * direction).toVector()); };
    const double difference = (8 * (at(1) - at(-1)) - (at(2) - at(-2))) / (12 * step);
    if (std::abs(difference - slope) <= tolerance)
      return testing::AssertionSuccess();
    failure << " " << difference;
  }
  return failure;
}

TEST(BackEnd, AgreesWithEagerAndWithDifferencesOnRandomModels) {
  auto check = [](uint64_t seed) {
    const RandomModel model{seed};
    const Data data = model.data(0);
    const CompiledModel plain = compile(model, data, {.fuse = false, .vectorWidth = 1});
    EXPECT_TRUE(matchesEager(plain, model.byHand(), data)) << "at width 1, without fusion";
    const CompiledModel tuned = compile(model, data, {.vectorWidth = seed % 3 == 0 ? 4 : 0});
    EXPECT_TRUE(matchesEager(tuned, model.byHand(), data)) << "optimised";
    EXPECT_TRUE(matchesDifferences(tuned, seed));
    if (seed % 4 == 0) {
      const Data other = model.data(1 + seed / 4 % 2);
      EXPECT_TRUE(matchesEager(tuned.bind(other), model.byHand(), other)) << "on other data";
    }
  };
  for (uint64_t seed : seeds(16)) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    EXPECT_NO_THROW(check(seed));
  }
}

// The lengths leave every kind of tail, in short loops and in long ones.
TEST(BackEnd, AgreesWithEagerWhateverIsLeftAfterTheWholeVectors) {
  for (int64_t rows : {3, 12, 21, 40, 63, 64, 77, 259}) {
    auto model = [&](const Data &data) {
      const Tensor table = sample("table", flat({rows, 3})), effect = sample("effect", flat({5}));
      const Tensor mean = matmul(data["X"] * table, slice(effect, 0, 0, 3)) + effect[data["group"]];
      factor("rows", sum(log1p(square(mean))) + max(mean) + sum(square(sum(table * data["X"], 0))));
    };
    const Data data{{"X", reshape(sin(arange(3 * rows)), {rows, 3})}, {"group", arange(rows) % 5}};
    EXPECT_TRUE(compilesFaithfully(model, data, {.vectorWidth = rows % 3 == 0 ? 8 : 4})) << rows;
  }
}

TEST(BackEnd, AgreesWithEagerAtTiesZerosAndInfinities) {
  using Function = Tensor (*)(const Tensor &);
#define CASE(expression)                                                                           \
  {                                                                                                \
    #expression, [](const Tensor &x) { return expression; }                                        \
  }
  const std::pair<std::string, Function> cases[] = {
      CASE(max(x, 1)),
      CASE(min(x * 0.3 + 0.1, 0)),
      CASE(max(expand(x * x + x, Shape{3} + x.shape()), {0, 2})),
      CASE(prod(x, 1)),
      CASE(prod(x, 0)),
      CASE(maximum(x, flip(x, 1)) + minimum(0, x) + abs(x)),
      CASE(argmax(x, 1) + argmin(transpose(x), 0) * select(x, 1, 0)),
      CASE(logsumexp(where(x > 0, x, -INFINITY), 1)),
      CASE(softmax(where(x >= 0, x, -INFINITY), 0)),
      CASE(logaddexp(where(x > 0, x, -INFINITY), where(x > 1, x, -INFINITY))),
      CASE(logsumexp(800 * x, 1) + sum(softplus(800 * x) * sigmoid(-800 * x), 1)),
      CASE(xlogy(x, abs(x)) + mulOrZero(x, 1 / x) + pow(abs(x), 2.5)),
      CASE(where(x > 0, sqrt(x), 0) + where(x != 0, 1 / x, 0)),
      CASE(where(x > 0, cumsum(log(x), 1), 0)),
      CASE(max(log(x), 1)),
      CASE(sum(log(abs(x) * 1e-200), 1)),
      CASE(log(x) * 0),
      CASE(log(x) - log(x)),
      CASE(exp(log(x))),
      CASE(square(sqrt(x))),
      CASE(x / x),
      CASE(cholesky(diag(x))),
  };
#undef CASE
  // Rows without zeros, with one, with several, and with nothing positive.
  Tensor rows = tensor({{1, 2, 2}, {0, 1, 3}, {0, 0, 2}, {-1, -2, -1}});
  Tensor table = cat({rows, 1 + 0 * rows, rows * rows * rows}, 1);
  Data inputs{{"x", table}};
  for (const auto &[text, function] : cases) {
    auto both = [&](const Data &in) {
      Tensor y = function(in["x"]);
      return Data{{"total", sum(where(isFinite(y), y, 0))}, {"y", y}};
    };
    Tensor x = variable(table);
    Data expected = both({{"x", x}});
    Tensor slope = grad(expected["total"], {x})[0];
    for (int width : {1, 8}) {
      FunctionResult actual =
          compileFunction(both, inputs, {.vectorWidth = width, .wrt = {"x"}})(inputs);
      auto marked = [](const Tensor &t) { return where(isNan(t), -12.345, t); };
      EXPECT_TRUE(near(marked(actual.values["y"]), marked(expected["y"])))
          << text << ", width " << width;
      EXPECT_TRUE(near(where(isFinite(slope), actual.gradients["x"] - slope, 0), zeros(x.shape())))
          << "the gradient of " << text << ", width " << width;
    }
  }
}

} // namespace
} // namespace ppl::test
