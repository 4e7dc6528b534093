// The simplifier's tables of rules, and the interner under it.

#include "Dialect/PPL/Transforms/Simplify/Rule.h"
#include "JIT/Support.h"

#include <set>

namespace ppl::test {
namespace {

using namespace detail;

/// How often a rule applies to some choices of its variables. Each time its sides must agree.
int checkEquation(const ir::Rule &rule) {
  const Tensor u = makePlaceholder(DType::Real, {6}), v = makePlaceholder(DType::Real, {6});
  auto valueOf = [&](const Tensor &side) {
    auto leaf = [&](const Tensor &x) {
      return rawNode(x) == rawNode(u) ? tensor({-1.5, -0.25, 0.125, 0.5, 0.75, 2.0})
                                      : tensor({0.5, -1.0, 2.5, 0.25, -0.75, 1.5});
    };
    return cast(expand(detail::evaluate({&side, 1}, leaf)[0], {6}), DType::Real);
  };
  const Tensor viewOfLink = reshape(sigmoid(reshape(u, {2, 3})), {6});
  int applied = 0;
  for (const Tensor &x : {u, sigmoid(u), viewOfLink})
    for (auto [c, k, l] : {std::array{3.0, 1.0, 1.0}, {2.0, -1.0, 1.0}, {-0.3, 0.5, -2.0}}) {
      ir::Simplifier simplifier({.reciprocals = true, .sweeps = true});
      const Tensor y = simplifier(exp(v));
      Tensor left;
      ir::Match match{simplifier, left, simplifier(x), y, u < v, u, v, y, c, k, l};
      left = match.substitute(rule.from);
      // The first quotient by a divisor has no reciprocal to share.
      simplifier(v / y);
      const Tensor right = !rule.when || rule.when(match) ? rule.to(match) : Tensor();
      if (!right.defined())
        continue;
      const Tensor expected = valueOf(left), isDefined = isFinite(expected);
      EXPECT_TRUE(near(where(isDefined, valueOf(right), 0), where(isDefined, expected, 0)));
      applied += any(isDefined).item<bool>();
    }
  return applied;
}

TEST(Rules, OfArithmeticAreTrueEquations) {
  for (std::span<const ir::Rule> table : {ir::arithmeticRules(), ir::tailRules()})
    for (const ir::Rule &rule : table) {
      SCOPED_TRACE(rule.name);
      // That one needs a recurrence. See lit/simplify/loops.mlir.
      EXPECT_TRUE(checkEquation(rule) > 0 || rule.name == "square-of-carried-root");
    }
}

TEST(Rules, HaveNamesOfTheirOwn) {
  std::set<std::string_view> names;
  for (auto table : {ir::structureRules(), ir::arithmeticRules(), ir::tailRules()})
    for (const ir::Rule &rule : table)
      EXPECT_TRUE(names.insert(rule.name).second) << rule.name;
}

TEST(Interner, FindsWhatComputesTheSame) {
  const Tensor x = makePlaceholder(DType::Real, {2, 2}), y = makePlaceholder(DType::Real, {2, 2});
  EXPECT_TRUE(computeTheSame(exp(x + 3 * y), exp(y * 3 + x)));
  EXPECT_TRUE(computeTheSame(x * tensor({1.5, 2.5}), x * tensor({1.5, 2.5})));
  EXPECT_FALSE(computeTheSame(x * tensor({1.5, 2.5}), x * tensor({1.5, 3.5})));
  EXPECT_FALSE(computeTheSame(exp(x), exp(y)));
  EXPECT_FALSE(computeTheSame(x - y, y - x));
  EXPECT_FALSE(computeTheSame(sum(x, 0), sum(x, 1)));
  EXPECT_FALSE(computeTheSame(x * 0.0, x * -0.0));

  const Data one{{"n", 1.5}}, other{{"n", 2.5}};
  EXPECT_TRUE(computeTheSame(x * one["n"], x * one["n"]));
  EXPECT_FALSE(computeTheSame(x * one["n"], x * other["n"]));
}

TEST(Interner, LooksIntoTheBodiesOfLoops) {
  const Tensor x = makePlaceholder(DType::Real, {}), y = makePlaceholder(DType::Real, {});
  auto loop = [](const std::function<Tensor(const Tensor &)> &step) {
    return whileLoop(20, Tensor(0.0), [](const Tensor &s) { return s < 9; }, step);
  };
  auto growth = [&](const Tensor &a, const Tensor &b) {
    return loop([&](const Tensor &s) { return a * s + b; });
  };
  EXPECT_TRUE(computeTheSame(growth(x, y), growth(x, y)));
  EXPECT_FALSE(computeTheSame(growth(x, y), growth(y, x)));
  EXPECT_FALSE(computeTheSame(growth(x, y), loop([&](const Tensor &s) { return x * s - y; })));
}

} // namespace
} // namespace ppl::test
