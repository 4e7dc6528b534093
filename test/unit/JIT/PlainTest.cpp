// The fast code of a gradient keeps no masks, and the careful code stands in where that shows.

#include "JIT/Support.h"

#include <thread>

namespace ppl::test {
namespace {

/// The square root has no slope beyond a = 3, where no index picks it.
Tensor firstRoot(const Tensor &a) { return sqrt(tensor({9.0, 3.0}) - a)[0]; }

void rarelySpoiled(const Data &) { factor("f", firstRoot(sample("a", flat()))); }

std::pair<double, double> at(const CompiledModel &compiled, double a) {
  double slope = 0;
  const double value = compiled.logDensity({&a, 1}, {&slope, 1});
  return {value, slope};
}

TEST(Plain, GivesWayWhereAnUnusedElementHasNoSlope) {
  const CompiledModel compiled = compile(rarelySpoiled, {});
  const auto before = at(compiled, 0);
  EXPECT_EQ(before, std::pair(3.0, -0.5 / 3));
  {
    std::vector<std::jthread> threads;
    for (int i = 0; i < 4; ++i)
      threads.emplace_back([&] { EXPECT_EQ(at(compiled, 5), std::pair(2.0, -0.25)); });
  }
  EXPECT_EQ(at(compiled, 0), before);
}

TEST(Plain, GivesWayInALoss) {
  ParamStore store;
  const CompiledLoss loss =
      compileLoss([](const Data &) { return firstRoot(param("a", 0.0)); }, {}, store);
  for (auto [a, expected] : {std::pair(0.0, -0.5 / 3), {5.0, -0.25}}) {
    double slope = 0;
    EXPECT_EQ(loss({&a, 1}, 0, {&slope, 1}), std::sqrt(9 - a));
    EXPECT_DOUBLE_EQ(slope, expected);
  }
}

TEST(Plain, GivesWayIfTheLastStepHandsOnNoNumber) {
  auto model = [](const Data &data) {
    const Tensor rate = sample("rate", Normal(0, 1));
    scan(3, Tensor(0.5), [&](const Tensor &x, const Tensor &t) {
      factor("f", -square(x));
      return sin(x * rate + data["input"][t]);
    });
  };
  const Data clean{{"input", tensor({0.1, 0.2, 0.3})}}, ragged{{"input", tensor({0.1, 0.2, NAN})}};
  const CompiledModel compiled = compile(model, clean);
  EXPECT_TRUE(matchesEager(compiled, model, clean));
  // Such data spoils every point, so bind() takes the careful code at once, and keeps it.
  const CompiledModel spoiled = compiled.bind(ragged);
  EXPECT_GT(spoiled.report().passSeconds, 0);
  EXPECT_EQ(spoiled.report().remarks.size(), 1);
  EXPECT_EQ(compiled.bind(ragged).report().passSeconds, 0);
  EXPECT_TRUE(matchesEager(spoiled, model, ragged));
  EXPECT_EQ(at(spoiled.bind(clean), 0.7), at(compiled, 0.7));
}

TEST(Plain, ServesAFilterWithMissingReadings) {
  auto model = [](const Data &data) {
    const Tensor gain = sample("gain", Beta(2, 2));
    scan(4, Tensor(0.0), [&](const Tensor &level, const Tensor &t) {
      const Tensor y = data["y"][t], isSeen = !isNan(y);
      factor("y", where(isSeen, -square(y - level), 0.0));
      return where(isSeen, level + gain * tanh(y - level), level);
    });
  };
  const Data gaps{{"y", tensor({0.4, NAN, 0.9, NAN})}};
  const CompiledModel compiled = compile(model, {{"y", tensor({0.4, 0.1, 0.9, 0.3})}}).bind(gaps);
  EXPECT_EQ(compiled.report().passSeconds, 0);
  EXPECT_TRUE(matchesEager(compiled, model, gaps));
}

} // namespace
} // namespace ppl::test
