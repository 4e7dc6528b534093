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
    return cast(expand(detail::evaluate({&side, 1}, leaf)[0], {6, 6}), DType::Real);
  };
  const Tensor viewOfLink = reshape(sigmoid(reshape(u, {2, 3})), {6});
  int applied = 0;
  for (const Tensor &x : {u, sigmoid(u), viewOfLink, unsqueeze(u, 1) * sigmoid(v)})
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
  for (auto table :
       {ir::structureRules(), ir::indexingRules(), ir::arithmeticRules(), ir::tailRules()})
    for (const ir::Rule &rule : table)
      EXPECT_TRUE(names.insert(rule.name).second) << rule.name;
}

Tensor normal(const std::string &name, const Shape &shape = {}) {
  return sample(name, Normal(0, 1).expand(shape).toEvent());
}

TEST(Rules, SeveralIndicesBecomeOneAndAreStillChecked) {
  auto model = [](const Data &data) {
    const Tensor x = normal("x", {3, 4, 5}), i = data["i"], j = data["j"];
    factor("pair", sum(sin(index(x, {i, j}))));
    factor("triple", sum(sin(index(x, {i, j, i + j}))));
    factor("crossed", sum(sin(index(x, {unsqueeze(i, 1), slice(j, 0, 0, 2)}))));
    factor("apart", sum(sin(gather(x[i], 2, reshape(j, {4, 1, 1})))));
    factor("reversed",
           sum(sin(gather(gather(x, 1, reshape(j, {1, 4, 1})), 0, reshape(i, {1, 4, 1})))));
  };
  const Data data{{"i", tensor({2, 0, 1, 1})}, {"j", tensor({0, 3, 3, 1})}};
  const CompiledModel compiled = compile(model, data);
  EXPECT_TRUE(matchesEager(compiled, model, data));
  // The joined index would be in range.
  EXPECT_FAILS(compiled.bind(Data(data).set("j", tensor({0, 4, 3, 1}))), BadIndex, "4");
}

TEST(Rules, APickFromEachShortRowIgnoresTheOthersAndIsStillChecked) {
  auto model = [](const Data &data) {
    const Tensor table = log(exp(normal("a")) * data["x"]);
    factor("f", sum(sin(gather(table, 1, data["k"]))));
  };
  const Tensor k = unsqueeze(arange(60) % 3, 1);
  const Data data{{"x", where(k == arange(3), 2.0 + k, NAN)}, {"k", k}};
  const CompiledModel compiled = compile(model, data);
  EXPECT_TRUE(matchesEager(compiled, model, data));
  EXPECT_FAILS(compiled.bind(Data(data).set("k", k + 1)), BadIndex, "3");
}

TEST(Rules, PartsOfAWindowAreJoinedAndCut) {
  auto model = [](const Data &) {
    const Tensor rate = normal("rate");
    scan(6, normal("start", {2, 5}), [&](const Tensor &w, const Tensor &) {
      const Tensor wide = cat({slice(w, 1, 0, 2), cat({sin(w), rate * slice(w, 1, 1, 4)}, 1)}, 1);
      factor("f", -sum(square(w)));
      return 0.5 * (slice(wide, 1, 1, 6) + cat({slice(wide, 1, 7), slice(wide, 1, 3, 5)}, 1));
    });
  };
  EXPECT_TRUE(compilesFaithfully(model));
}

TEST(Rules, APowerUnderAGradientKeepsItsSpecialCases) {
  auto model = [](const Data &data) {
    const Tensor a = exp(normal("a")), x = a * tensor({-1.5, -0.5, 0.0, 0.75, 2.0});
    factor("whole", sum(sin(pow(unsqueeze(x, 1), data["whole"]))));
    factor("hill", sum(1 / (1 + pow(abs(x), a * tensor({0.5, 1.0, 0.25, 2.0, -3.0})))));
  };
  const Data data{{"whole", tensor({0.0, 1.0, 2.0, 3.0})}};
  const CompiledModel compiled = compile(model, data);
  EXPECT_TRUE(matchesEager(compiled, model, data));
  EXPECT_TRUE(compiled.report().remarks.empty());
}

TEST(Rules, OddsFromTheirLogarithmKeepTheirSpecialCases) {
  auto model = [](const Data &data) {
    const Tensor odds = (2 + sin(normal("a"))) * data["x"];
    observe("y", NegativeBinomial(3, logits(log(odds))).toEvent(), data["y"]);
  };
  const Data data{{"x", tensor({0.0, 1e-300, 0.5, 1e300})}, {"y", tensor({0, 2, 0, 7})}};
  const CompiledModel compiled = compile(model, data);
  EXPECT_TRUE(matchesEager(compiled, model, data));
  auto densityAt = [&](double x) {
    return evaluate(compiled.bind(Data(data).set("x", tensor({x, 1.0, 1.0, 1.0}))), {{"a", 0.5}})
        .logDensity;
  };
  EXPECT_FALSE(std::isfinite(densityAt(-0.1)));
  EXPECT_EQ(densityAt(-0.0), densityAt(0.0));
}

TEST(Rules, ATrialTakesOnlyTheLogarithmOfItsOutcome) {
  auto scope = with(seed(1));
  const Data data{{"x", Normal(0, 1).sample({70})}, {"y", Bernoulli(0.5).sample({70})}};
  using Link = Tensor (*)(const Tensor &);
  const Link links[] = {[](const Tensor &x) { return sigmoid(x); },
                        [](const Tensor &x) { return ndtr(x); },
                        [](const Tensor &x) { return 0.2 + 0.7 * sigmoid(x); }};
  for (Link link : links) {
    auto model = [link](const Data &data) {
      const Tensor p = link(normal("b") * data["x"]), y = data["y"];
      factor("y", sum(xlogy(y, p) + xlog1py(1 - y, -p)));
    };
    const CompiledModel compiled = compile(model, data);
    EXPECT_TRUE(matchesEager(compiled, model, data));
    const Data shares = Data(data).set("y", 0.25 + 0.5 * data["y"]);
    EXPECT_TRUE(matchesEager(compiled.bind(shares), model, shares));
  }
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
