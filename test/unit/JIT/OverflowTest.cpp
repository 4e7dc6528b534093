// Integers that pass 64 bits give what the same numbers give as reals, or an error.

#include "JIT/ExportClient.h"

#include <numbers>

namespace ppl::test {
namespace {

constexpr int64_t big = 4'000'000'000;

Tensor integers(const std::vector<int64_t> &elements) { return tensor(elements); }
Data asReals(const Data &data) { return {{"x", constant(cast(data["x"], DType::Real))}}; }

using Formula = Tensor (*)(const Tensor &);
const Formula formulas[] = {
    [](const Tensor &x) { return square(x); },
    [](const Tensor &x) { return x * x * x / 1e10; },
    [](const Tensor &x) { return prod(x); },
    [](const Tensor &x) { return sum(x * big / 2) + sum(2'000'000'000 * x); },
    [](const Tensor &x) { return cumsum(2'000'000'000 * x); },
    [](const Tensor &x) { return -2'000'000'000 * x - 2'000'000'000 * x; },
    [](const Tensor &x) { return where(square(x) > 100, 1e19, 2e19); },
    [](const Tensor &x) { return flip(cat({square(x), x}), 0); },
};

const Data small{{"x", integers({1, 2, 3})}}, large{{"x", integers({big, 2, big + 1})}};

TEST(Overflow, OfAColumnGivesTheDensityOfReals) {
  for (Formula formula : formulas) {
    auto model = [&](const Data &data) {
      factor("f", sample("b", flat()) * sum(formula(data["x"])) / 1e19);
    };
    const Numbers q{1.0};
    const double expected = sum(formula(asReals(large)["x"])).item() / 1e19;
    EXPECT_TRUE(near(compile(model, large).logDensity(q), expected));
    EXPECT_TRUE(near(compile(model, small).bind(large).logDensity(q), expected));
    EXPECT_TRUE(near(compile(lower(model, small), large).logDensity(q), expected));
  }
}

TEST(Overflow, OfATableDoesNotDependOnItsSpelling) {
  auto model = [](const Data &data) {
    const Tensor mean = sample("b", Normal(0, 1)) * square(data["x"]) / 1e19;
    observe("y", Normal(mean, 1).toEvent(1), tensor({1.6}));
  };
  const Numbers q{1.0};
  const double expected = -0.5 - std::log(2 * std::numbers::pi);
  EXPECT_TRUE(near(compile(model, parseTable("x\n4000000000\n")).logDensity(q), expected));
  EXPECT_TRUE(near(compile(model, parseTable("x\n4000000000.0\n")).logDensity(q), expected));
  const Client client(exportAndLoad(compile(model, parseTable("x\n4\n"))),
                      R"({"x": [4000000000]})");
  EXPECT_TRUE(near(client.evaluate(q).back(), expected));
}

TEST(Overflow, InCompiledCodeGivesReals) {
  for (Formula formula : formulas) {
    const CompiledFunction function =
        compileFunction([&](const Data &in) { return 1.0 * formula(in["x"]); }, small);
    EXPECT_TRUE(near(function(small).value, formula(asReals(small)["x"])));
    EXPECT_TRUE(near(function(large).value, formula(asReals(large)["x"])));
  }
}

TEST(Overflow, IsNotFearedWhereTheResultFits) {
  const int64_t nanoseconds = 1'700'000'000'000'000'001;
  auto elapsed = [](const Data &in) { return 1.0 * (in["x"][1] - in["x"][0]); };
  const Data times{{"x", integers({nanoseconds, nanoseconds + 3})}};
  EXPECT_EQ(compileFunction(elapsed, times)(times).value.item(), 3);
}

TEST(Overflow, OfWhatMustStayAnIntegerIsRefused) {
  const CompiledFunction squares =
      compileFunction([](const Data &in) { return square(in["x"]); }, small);
  EXPECT_TRUE(near(squares(small).value, tensor({1, 4, 9})));
  EXPECT_THROW(squares(large), Error);

  auto reports = [](const Data &data) {
    sample("b", Normal(0, 1));
    deterministic("squares", square(data["x"]));
  };
  EXPECT_FAILS(compile(reports, small).bind(large).constrain(Numbers{0.0}), TooLarge, "64 bits");
  EXPECT_FAILS(trace(lower(reports, small)).getTrace(large), TooLarge, "arith.muli", "64 bits");
}

TEST(Overflow, OfACarryIsRefused) {
  auto model = [](const Data &data) {
    const Tensor base = where(sample("b", flat()) > 0, 3, 1);
    const Tensor power =
        scan(data["steps"], 1, [&](const Tensor &before, const Tensor &) { return base * before; });
    factor("f", log(power));
  };
  EXPECT_TRUE(near(compile(model, {{"steps", 30}}).logDensity(Numbers{1.0}), 30 * std::log(3)));
  EXPECT_EQ(compile(model, {{"steps", 50}}).logDensity(Numbers{1.0}), -INFINITY);
}

} // namespace
} // namespace ppl::test
