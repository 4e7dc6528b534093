// A C++ loop that updates a state after its sites becomes the loop that a scan would be.

#include "Support.h"

#include <random>
#include <regex>

namespace ppl::test {
namespace {

using State = std::vector<Tensor>;

Tensor wave(const Shape &shape) { return reshape(sin(1.9 * arange(shape.numel())), shape); }
std::string numbered(const std::string &name, int64_t step) { return name + std::to_string(step); }

/// The shapes that the rolled model's scan carries, and its number of observed sites.
std::string outline(const Model &model) {
  const std::string text = lower(model).run("--ppl-specialize --ppl-unconstrain --ppl-roll").str();
  std::smatch scan;
  std::regex_search(text, scan, std::regex(R"(< (\d+) carrying\((.*)\))"));
  std::string result =
      scan[1].str() + " steps of " + std::regex_replace(scan[2].str(), std::regex("%[^:]*: "), "");
  for (size_t at = 0; (at = text.find("observed(", at)) != std::string::npos; ++at)
    result += ", a site";
  return result;
}

TEST(RolledState, AFilterCarriesItsMomentsFromTheFirstStep) {
  auto model = [] {
    Tensor a = 0.3 * sample("a", Normal(0, 1).expand({3, 3}).toEvent());
    Tensor m = zeros(3), p = eye(3);
    for (int64_t t = 0; t < 20; ++t) {
      m = matmul(a, m);
      p = matmul(matmul(a, p), transpose(a)) + eye(3);
      Tensor cross = sum(p, 0), spread = sum(cross) + 1;
      observe(numbered("y", t), Normal(sum(m), sqrt(spread)), std::sin(t));
      m = m + cross * (std::sin(t) - sum(m)) / spread;
      p = p - outer(cross, cross) / spread;
    }
  };
  EXPECT_EQ(outline(model), "20 steps of tensor<3x1xf64>, tensor<3x3xf64>, a site");
  EXPECT_TRUE(compilesFaithfully(model));
}

TEST(RolledState, AWindowInAPlateIsOneCarry) {
  auto model = [] {
    Tensor theta = 0.3 * sample("theta", Normal(0, 1).expand({4}).toEvent());
    Tensor y = wave({12, 5}), errors = zeros({5, 4});
    auto series = with(plate("series", 5));
    for (int64_t t = 0; t < 12; ++t) {
      Tensor forecast = matmul(errors, theta);
      observe(numbered("y", t), Normal(forecast, 1), y[t]);
      errors = cat({unsqueeze(y[t] - forecast, -1), slice(errors, 1, 0, 3)}, 1);
    }
  };
  // Tracing has folded the first step's slice of zeros, so that step is not like the others.
  EXPECT_EQ(outline(model), "11 steps of tensor<5x4xf64>, a site, a site");
  EXPECT_TRUE(compilesFaithfully(model));
}

TEST(RolledState, TheUpdateAfterTheLastStepCannotSpoilTheAnswer) {
  auto model = [] {
    const int64_t steps = 12;
    // There is no shock for the last update, and the last level that it could read is negative.
    Tensor shocks = sample("shocks", Normal(0, 1).expand({steps - 1}).toEvent());
    Tensor levels = 10.5 - arange(steps), x = sample("start", Normal(0, 1));
    for (int64_t t = 0; t < steps; ++t) {
      observe(numbered("y", t), Normal(x, 1), levels[t]);
      if (t + 1 < steps)
        x = sin(x + shocks[t]) * sqrt(levels[t] * exp(x));
    }
  };
  EXPECT_EQ(outline(model), "12 steps of tensor<f64>, a site");
  EXPECT_TRUE(compilesFaithfully(model));
}

/// Each step makes the same random choices: some operations, sites, and some more operations.
void randomLoop(uint64_t seed) {
  std::mt19937_64 ofModel(seed);
  const auto steps = static_cast<int64_t>(9 + ofModel() % 16);
  const bool hasSites = ofModel() % 4 != 0, hasNoise = hasSites && ofModel() % 3 == 0;
  const Tensor gain = sample("gain", Normal(0, 1)), y = wave({steps, 3});
  const Tensor z = sample("z", Normal(0, 1).expand({steps, 3}).toEvent());
  State state, earlier{zeros(3), ones(3), z[0]}, outputs;
  for (uint64_t count = 1 + ofModel() % 3; count > 0; --count)
    state.push_back(State{zeros(3), gain * y[0], tanh(gain + z[1])}[ofModel() % 3]);

  for (int64_t t = 0; t < steps; ++t) {
    std::mt19937_64 random = ofModel;
    State values = state;
    auto pick = [&] {
      return values[values.size() - 1 - random() % std::min<size_t>(values.size(), 5)];
    };
    auto compute = [&] {
      for (uint64_t count = random() % 5; count > 0; --count) {
        const Tensor a = pick(), b = pick();
        const State choices{tanh(a + b),
                            a * cos(b),
                            0.5 * (a - y[t]),
                            sin(a + gain * z[t]),
                            0.1 * sum(a) + 0.5 * b,
                            0.5 * (a + earlier[earlier.size() - 1 - random() % 3]),
                            where(a > b, 0.5 * a, sin(b + t)),
                            cat({slice(a, 0, 0, 1), slice(b, 0, 0, 2)}, 0)};
        values.push_back(choices[random() % choices.size()]);
      }
    };
    compute();
    if (hasNoise)
      values.push_back(sample(numbered("x", t), Normal(pick(), 1).toEvent()));
    outputs.push_back(pick());
    if (hasSites)
      observe(numbered("y", t), Normal(outputs.back(), 1).toEvent(), y[t]);
    compute();
    earlier.push_back(pick());
    for (Tensor &own : state)
      own = pick();
  }
  if (!hasSites || ofModel() % 3 == 0)
    factor("all", -sum(square(stack(outputs) - y)));
  if (ofModel() % 2 == 0)
    factor("last", sum(sin(state[0] + earlier[steps / 2])));
}

TEST(RolledState, RandomLoopsAgreeWithTheEagerLibrary) {
  for (const uint64_t seed : seeds(12))
    EXPECT_TRUE(compilesFaithfully([seed] { randomLoop(seed); })) << "seed " << seed;
}

} // namespace
} // namespace ppl::test
