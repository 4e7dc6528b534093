// Threads inside one gradient.

#include "JIT/Support.h"

#include <thread>

namespace ppl::test {
namespace {

/// Large enough for chunks, with sums, a scatter, a result for each row and an array in each row.
void rowwise(const Data &data) {
  Tensor beta = sample("beta", Normal(0, 1).expand({11}).toEvent());
  Tensor effects = sample("effects", Normal(0, 1).expand({70}).toEvent());
  Tensor own = sample("own", Normal(0, 1).expand({data["y"].size(0)}).toEvent());
  Tensor hidden = tanh(unsqueeze(data["x"], -1) * beta);
  Tensor shift = where(beta[0] > 0, own, sin(own));
  observe("y", Bernoulli(logits(logsumexp(hidden, -1) + effects[data["g"]] + shift)), data["y"]);
}

/// Its rows are few and long, so some chunks are empty.
void grid(const Data &data) {
  Tensor a = sample("a", Normal(0, 1).expand({data["x"].size(0)}).toEvent());
  Tensor b = sample("b", Normal(0, 1).expand({300}).toEvent());
  factor("cells", -sum(softplus(unsqueeze(a * data["x"], -1) * b)));
}

Data table(int rows) {
  Tensor i = arange(rows);
  return {
      {"g", cast(floor(abs(cos(i + 1)) * 70), DType::Int)}, {"x", sin(3 * i)}, {"y", cos(i) > 0}};
}

/// The gradient, and then the log density.
std::vector<double> results(const CompiledModel &compiled) {
  std::vector<double> numbers(compiled.dimension());
  numbers.push_back(compiled.logDensity(somePoint(compiled), numbers));
  return numbers;
}

TEST(Threads, AnyNumberGivesTheSameBits) {
  for (auto [model, rows] : {std::pair{&rowwise, 20'011}, {rowwise, 20'480}, {grid, 1'027}})
    for (int width : {4, 8}) {
      Data data = table(rows);
      CompiledModel single = compile(model, data, {.vectorWidth = width});
      EXPECT_TRUE(matchesEager(single, model, data)) << rows << " rows, width " << width;
      for (int threads : {0, 2, 5})
        EXPECT_TRUE(results(compile(model, data, {.threads = threads, .vectorWidth = width})) ==
                    results(single))
            << rows << " rows, " << threads << " threads";
    }
}

TEST(Threads, ANegativeNumberIsRefused) {
  EXPECT_FAILS(compile(grid, table(3), {.threads = -1}), BadUsage, "threads must be 0 or more");
}

TEST(Threads, ManyCallersShareThem) {
  const CompiledModel compiled = compile(rowwise, table(20'011), {.threads = 2});
  const std::vector<double> expected = results(compiled);
  std::vector<std::jthread> callers;
  for (int i = 0; i < 5; ++i)
    callers.emplace_back([&] {
      for (int repeat = 0; repeat < 10; ++repeat)
        EXPECT_TRUE(results(compiled) == expected);
    });
}

TEST(Threads, ParallelChainsDrawTheSame) {
  auto draw = [](int threads) {
    return nuts(compile(grid, table(1'027), {.threads = threads}),
                {.chains = 3, .draws = 3, .maxTreeDepth = 3, .warmup = 5});
  };
  EXPECT_TRUE(near(draw(2)["b"], draw(1)["b"], 0));
}

} // namespace
} // namespace ppl::test
