// Samplers, against the moments of the conformance cases, and as compiled code.

#include "Distributions/Averages.h"
#include "Distributions/Noise.h"
#include "Distributions/Registry.h"
#include "JIT/Support.h"

#include <fstream>

namespace ppl::test {
namespace {

struct Case {
  Distribution with(const Data &values) const {
    Description description{family, {}};
    for (const std::string &key : params.keys())
      description.arguments.push_back({key, key == "dim" ? constant(params[key]) : values[key]});
    return detail::makeDistribution(description);
  }

  std::string family;
  Data params;
  Data moments;
};

/// The text of a member that is a string, or an object with no other inside it.
std::string memberOf(const std::string &line, const std::string &key) {
  const size_t start = line.find_first_of("\"{", line.find('"' + key + "\":") + key.size() + 2);
  if (line[start] == '"')
    return line.substr(start + 1, line.find('"', start + 1) - start - 1);
  return line.substr(start, line.find('}', start) + 1 - start);
}

std::vector<Case> casesWithMoments() {
  std::vector<Case> cases;
  for (const std::string group : {"basic", "extended"}) {
    std::ifstream file(PPL_SOURCE_DIR "/test/conformance/cases/distributions/" + group + ".jsonl");
    for (std::string line; std::getline(file, line);)
      if (line.find("\"moments\":") != std::string::npos)
        cases.push_back({memberOf(line, "distribution"), Data::parseJson(memberOf(line, "params")),
                         Data::parseJson(memberOf(line, "moments"))});
  }
  return cases;
}

constexpr int64_t draws = 20000;

TEST(Draws, HaveTheMomentsOfTheirCases) {
  const std::vector<Case> cases = casesWithMoments();
  EXPECT_EQ(cases.size(), 39U);
  auto seeded = with(seed(3));
  for (const Case &c : cases) {
    SCOPED_TRACE(c.family);
    const Tensor x = c.with(c.params).sample({draws});
    if (c.moments.contains("quartiles")) {
      EXPECT_TRUE(averages(unsqueeze(x, -1) < c.moments["quartiles"], tensor({0.25, 0.5, 0.75})));
    } else if (c.moments.contains("circular_mean")) {
      const Tensor angle = x - c.moments["circular_mean"];
      EXPECT_TRUE(averages(sin(angle), 0.0));
      EXPECT_TRUE(averages(1 - cos(angle), c.moments["circular_variance"]));
    } else {
      EXPECT_TRUE(averages(x, c.moments["mean"]));
      EXPECT_TRUE(averages(square(x - c.moments["mean"]), c.moments["variance"]));
    }
  }
}

/// Hands out the entries "noise0", "noise1" and so on, and makes up those that are absent.
class NoiseInputs final : public detail::NoiseSource {
public:
  explicit NoiseInputs(Data inputs) : inputs_(std::move(inputs)) {}

  const Data &inputs() const { return inputs_; }

  Tensor uniform(const Shape &shape) override { return next(shape, 0.01, 0.99); }
  Tensor normal(const Shape &shape) override { return next(shape, -2, 2); }
  Tensor distinctIndices(int64_t size, int64_t count, const Shape &batch) override {
    return expand(size - 1 - arange(count), batch + Shape{count});
  }

private:
  Tensor next(const Shape &shape, double low, double high) {
    const std::string key = "noise" + std::to_string(count_++);
    if (!inputs_.contains(key)) {
      std::vector<double> numbers(zeros(shape).numel());
      std::ranges::generate(numbers,
                            [&] { return std::uniform_real_distribution(low, high)(engine_); });
      inputs_.set(key, tensor(numbers, shape));
    }
    return inputs_[key];
  }

  Data inputs_;
  int count_ = 0;
  std::mt19937_64 engine_{getRngState().seed};
};

/// Compiles a draw at some noise, and compares it with the eager one at other noise.
void checkCompiled(const std::function<Distribution(const Data &)> &family, const Data &params) {
  const bool hasRsample = family(params).hasRsample();
  auto draw = [&](const Data &inputs) {
    const Distribution d = family(inputs);
    return cast(hasRsample ? d.rsample({3}) : d.sample({3}), DType::Real);
  };
  auto withNoise = [&](uint64_t number) {
    auto seeded = with(seed(number));
    NoiseInputs source(params);
    draw(params);
    return source.inputs();
  };
  auto function = [&](const Data &inputs) {
    NoiseInputs source(inputs);
    const Tensor x = draw(inputs);
    return Data{{"total", sum(sin(x))}, {"x", x}};
  };

  std::vector<std::string> wrt;
  for (const std::string &key : params.keys())
    if (params[key].dtype() == DType::Real)
      wrt.push_back(key);
  Data inputs = withNoise(2);
  const FunctionResult compiled = compileFunction(function, withNoise(1), {.wrt = wrt})(inputs);

  for (const std::string &key : wrt)
    inputs.set(key, variable(inputs[key]));
  const Data eager = function(inputs);
  EXPECT_TRUE(near(compiled.values["x"], eager["x"]));
  for (const std::string &key : wrt)
    EXPECT_TRUE(near(compiled.gradients[key], grad(eager["total"], {inputs[key]})[0], 1e-9)) << key;
}

TEST(Draws, CompileWithNoiseAsAnInput) {
  for (const Case &c : casesWithMoments()) {
    SCOPED_TRACE(c.family);
    checkCompiled([&](const Data &inputs) { return c.with(inputs); }, c.params);
  }
  checkCompiled(
      [](const Data &p) { return MixtureSameFamily(Categorical(p["a"]), Gamma(p["a"], 2)); },
      {{"a", tensor({0.5, 2.0, 1.0})}});
}

TEST(Draws, ComeFromTheNewestSource) {
  const RngState before = getRngState();
  NoiseInputs outer({{"noise0", 0.25}});
  {
    NoiseInputs inner({{"noise0", 0.5}});
    EXPECT_EQ(Uniform(0, 2).sample().item(), 1);
    EXPECT_TRUE(near(detail::noise::distinctIndices(5, 2, {}), tensor({4, 3})));
  }
  EXPECT_EQ(Uniform(0, 2).sample().item(), 0.5);
  EXPECT_EQ(getRngState(), before);
}

TEST(Draws, ByRejectionFromANarrowedSupportAreRefused) {
  auto function = [](const Data &inputs) {
    NoiseInputs source(inputs);
    return Normal(inputs["loc"], 1).withSupport(positive).sample();
  };
  const Data inputs{{"loc", 1.0}, {"noise0", 0.5}};
  EXPECT_FAILS(compileFunction(function, inputs), Unsupported, "withSupport", "TruncatedNormal");
  EXPECT_FAILS(compileFunction(function, inputs, {.wrt = {"loc"}}), Unsupported, "withSupport");
}

} // namespace
} // namespace ppl::test
