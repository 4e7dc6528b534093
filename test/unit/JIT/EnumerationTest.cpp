// Enumerated sites in plates, against sums by brute force.

#include "Support.h"

#include <random>

namespace ppl::test {
namespace {

/// Discrete sites in a tree of plates, each of whose terms depends on some of those in scope.
class RandomPlatedModel {
public:
  explicit RandomPlatedModel(uint64_t seed) : seed_(seed) {}

  void operator()() {
    random_.seed(seed_);
    assignments_ = 1;
    sites_ = 0;
    weights_ = sample("weights", Normal(zeros(12), 1).toEvent());
    body({}, {});
  }

private:
  static constexpr int64_t mostAssignments = 300;

  int64_t below(int64_t bound) { return static_cast<int64_t>(random_() % bound); }
  std::string fresh() { return "s" + std::to_string(sites_++); }

  Tensor numbers(const Shape &shape) {
    return reshape(sin(arange(shape.numel()) * 1.3 + below(100)), shape);
  }

  /// A real that depends on up to two of the states.
  Tensor function(const std::vector<Tensor> &states) {
    Tensor x = weights_[below(12)];
    for (int64_t count = states.empty() ? 0 : below(3); count > 0; --count) {
      const Tensor &state = states[below(std::ssize(states))];
      x = below(2) ? x * weights_[state + below(9)]
                   : x + where(state == 1, weights_[below(12)], 0.3);
    }
    return x;
  }

  void discrete(const Shape &batch, std::vector<Tensor> &states) {
    int64_t count = 2 + below(2);
    auto more = static_cast<int64_t>(std::pow(count, batch.numel().peek()));
    if (assignments_ * more > mostAssignments)
      return;
    assignments_ *= more;
    Tensor x = function(states);
    Tensor scores = unsqueeze(x, -1) * numbers({count});
    Distribution categorical =
        below(2) ? Categorical(logits(scores)) : Categorical(0.1 + square(scores));
    Distribution counts =
        count == 2 ? Distribution(Bernoulli(0.1 + 0.8 * sigmoid(x))) : Binomial(2, logits(x));
    states.push_back(sample(fresh(), below(2) ? categorical : counts, summed));
  }

  void body(const Shape &batch, std::vector<Tensor> states) {
    for (int64_t count = 2 + below(3); count > 0; --count) {
      auto masked = with(mask(below(3) ? Tensor(true) : numbers(batch) > -0.5));
      int64_t kind = below(batch.rank() < 2 ? 7 : 5);
      if (kind < 2) {
        discrete(batch, states);
      } else if (kind == 2 && below(2)) {
        Tensor scores = unsqueeze(function(states), -1) * numbers({3});
        observe(fresh(), Categorical(exp(scores)), cast(numbers(batch) > 0, DType::Int));
      } else if (kind == 2) {
        factor(fresh(), function(states));
      } else if (kind < 5) {
        Tensor loc = function(states);
        Tensor spread = exp(0.3 * function(states));
        sample(fresh(), Normal(loc, spread), {.obs = kind == 3 ? numbers(batch) : Tensor()});
      } else {
        int64_t size = 1 + below(3);
        auto scope = with(plate(fresh(), size));
        body(Shape{size} + batch, states);
      }
    }
  }

  uint64_t seed_;
  std::mt19937_64 random_;
  Tensor weights_;
  int64_t assignments_ = 1;
  int sites_ = 0;
};

TEST(Enumeration, RandomPlatedModelsEqualBruteForce) {
  for (uint64_t seed : seeds(40))
    EXPECT_TRUE(compilesFaithfully(RandomPlatedModel(seed))) << "seed " << seed;
}

void mixture(const Data &data) {
  Tensor weights = sample("weights", Dirichlet(ones(3)));
  Tensor mu = sample("mu", Normal(zeros(3), 2).toEvent());
  auto rows = with(plate("rows", data["y"].size(0)));
  Tensor z = sample("z", Categorical(weights), summed);
  deterministic("mean", mu[z]);
  observe("y", Normal(mu[z], 1), data["y"]);
}

TEST(Enumeration, AMixtureFollowsItsData) {
  Data first{{"y", tensor({-1.0, 0.2, 2.5})}};
  Data second{{"y", tensor({0.7, 1.0})}};
  CompiledModel compiled = compile(mixture, first);
  EXPECT_TRUE(matchesEager(compiled, mixture, first));
  EXPECT_TRUE(matchesEager(compiled.bind(second), mixture, second));
  EXPECT_EQ(compiled.constrain(somePoint(compiled)).keys(),
            (std::vector<std::string>{"weights", "mu"}));
  // The pass alone, while the sizes are open.
  EXPECT_TRUE(
      matchesEager(compile(lower(mixture, first).run("ppl-enumerate"), second), mixture, second));
}

TEST(Enumeration, AScaleMultipliesTheLogarithmOfTheSum) {
  Data data{{"y", tensor({-1.0, 0.2, 2.5})}};
  CompiledModel plain = compile(mixture, data, {.jacobian = false});
  CompiledModel scaled = compile(scale(mixture, 0.25), data, {.jacobian = false});
  EXPECT_TRUE(near(scaled.logDensity(somePoint(plain)), 0.25 * plain.logDensity(somePoint(plain))));
}

TEST(Enumeration, TheNumberOfStatesMayComeFromTheData) {
  auto model = [](const Data &data) {
    Tensor p = sample("p", Beta(2, 2));
    auto rows = with(plate("rows", 2));
    observe("y", Poisson(0.5 + sample("k", Binomial(data["n"], p), summed)), tensor({1.0, 4.0}));
  };
  CompiledModel compiled = compile(model, {{"n", tensor({1.0, 3.0})}});
  Data more{{"n", tensor({5.0, 2.0})}};
  EXPECT_TRUE(matchesEager(compiled.bind(more), model, more));
}

TEST(Enumeration, AWeightOfZeroKeepsItsGradient) {
  auto model = [] {
    Tensor z = sample("z", Categorical(sample("w", flat({3}))), summed);
    observe("y", Normal(tensor({0.0, 1.0, 2.0})[z], 1), 0.3);
  };
  Evaluation at = evaluate(compile(model), {{"w", tensor({0.0, 0.5, 0.5})}});
  EXPECT_TRUE(near(at.logDensity, -1.5938032464, 1e-10));
  EXPECT_TRUE(near(at.gradient["w"][0], 0.8773565806, 1e-10));
}

TEST(Enumeration, AWeightOfZeroKeepsItsGradientThroughOtherSums) {
  auto model = [] {
    Tensor p = sample("p", flat({2}));
    Tensor a = sample("a", Bernoulli(0.3), summed);
    auto rows = with(plate("rows", 1));
    // Given a = 0 the observation needs b = 1, which has the probability p[0].
    Tensor b = sample("b", Bernoulli(p[a]), summed);
    observe("y", Bernoulli(0.9 * b), 1.0);
  };
  Evaluation at = evaluate(compile(model), {{"p", tensor({0.0, 0.5})}});
  EXPECT_TRUE(near(at.logDensity, std::log(0.3 * 0.5 * 0.9)));
  EXPECT_TRUE(near(at.gradient["p"], tensor({0.7, 0.3}) / (0.3 * 0.5)));
}

TEST(Enumeration, TwoStatesMayBeFarApartEqualOrImpossible) {
  constexpr double inf = INFINITY;
  auto model = [](const Data &data) {
    Tensor a = sample("a", flat({2}));
    auto rows = with(plate("rows", data["w"].size(0)));
    Tensor z = sample("z", Bernoulli(logits(0.0)), summed);
    factor("w", where(z == 0, select(data["w"], 1, 0) + a[0], select(data["w"], 1, 1) + a[1]));
  };
  auto at = [&](const Tensor &w) {
    return evaluate(compile(model, {{"w", w}}), {{"a", zeros(2)}});
  };
  Evaluation some = at(tensor({{3.0, 3.0}, {-1e300, 1.0}, {2.0, -inf}, {-inf, -5.0}}));
  EXPECT_NEAR(some.logDensity, 1 - 3 * std::log(2), 1e-14);
  EXPECT_TRUE(near(some.gradient["a"], tensor({1.5, 2.5})));
  EXPECT_EQ(at(tensor({{0.0, 1.0}, {-inf, -inf}})).logDensity, -inf);
  EXPECT_TRUE(near(at(tensor({{0.0, 0.0}, {-inf, -inf}})).gradient["a"], tensor({0.5, 0.5})));
}

TEST(Enumeration, ProductsOfProbabilitiesMayUnderflowOrBeZero) {
  auto model = [] {
    Tensor prior = sample("prior", flat({3})), word = sample("word", flat({3, 2}));
    observe("y", Categorical(word[sample("z", Categorical(prior), summed)]), 0);
  };
  CompiledModel compiled = compile(model);
  for (double tiny : {0.5, 1e-70, 1e-75, 1e-200, 1e-290}) {
    // Only the second state can give the observation.
    Evaluation at = evaluate(compiled, {{"prior", tensor({1.0, tiny, 0.0})},
                                        {"word", tensor({{0.0, 1.0}, {tiny, 1.0}, {tiny, 1.0}})}});
    EXPECT_TRUE(near(at.logDensity, 2 * std::log(tiny / (1 + tiny)), 1e-15));
    EXPECT_TRUE(near(tiny * at.gradient["prior"], tensor({-tiny, 1.0, 1.0}) / (1 + tiny)));
  }
  Data never{{"prior", tensor({1.0, 0.0, 0.0})},
             {"word", tensor({{0.0, 1.0}, {1.0, 1.0}, {1.0, 1.0}})}};
  EXPECT_EQ(evaluate(compiled, never).logDensity, -INFINITY);
}

TEST(Enumeration, SumsOfProbabilitiesFeedOtherSums) {
  EXPECT_TRUE(compilesFaithfully([] {
    Tensor table = sample("table", Dirichlet(ones({2, 3, 3})).toEvent(2));
    Tensor kind = sample("kind", Bernoulli(0.3), summed);
    auto rows = with(plate("rows", 3));
    Tensor z = sample("z", Categorical(table[kind][0]), summed);
    auto some = with(mask(tensor({1, 0, 1}) == 1));
    observe("y", Categorical(table[1][z]), tensor({2, 7, 0}));
  }));
}

TEST(Enumeration, AValueOutsideTheSupportOfOneStateRulesOutThatState) {
  auto model = [] {
    Tensor p = sample("p", Beta(2, 2));
    observe("y", Uniform(0, 1 + sample("z", Bernoulli(p), summed)), 1.5);
  };
  CompiledModel compiled = compile(model, {}, {.unconstrained = false});
  EXPECT_TRUE(near(evaluate(compiled, {{"p", 0.4}}).logDensity, std::log(6 * 0.4 * 0.6 * 0.4 / 2)));
}

TEST(Enumeration, AGoodOrderKeepsATreeCheap) {
  // Summing the root or a branch first would need 2^40 elements.
  auto model = [] {
    Tensor root = sample("root", Bernoulli(0.5), summed);
    for (int i = 0; i < 4; ++i) {
      Tensor branch = sample("b" + std::to_string(i), Bernoulli(0.2 + 0.5 * root), summed);
      for (int k = 0; k < 40 + i; ++k)
        sample("l" + std::to_string(100 * i + k), Bernoulli(0.1 + 0.5 * branch), summed);
    }
  };
  EXPECT_TRUE(near(compile(model).logDensity({}), 0.0));
}

TEST(Enumeration, RefusesWhatCannotBeSummed) {
  auto crossed = [] {
    Plate rows = plate("rows", 2, {.dim = -1});
    Plate columns = plate("columns", 3, {.dim = -2});
    auto draw = [](const Plate &axis, const std::string &name) {
      auto scope = with(axis);
      return sample(name, Bernoulli(0.5), summed);
    };
    Tensor a = draw(rows, "a");
    Tensor b = draw(columns, "b");
    auto both = with(rows, columns);
    observe("y", Normal(a + b, 1), 0.0);
  };
  EXPECT_FAILS(compile(crossed), Intractable, line(__LINE__ - 2), "'a' in 'rows'",
               "'b' in 'columns'");

  auto mixed = [] {
    auto rows = with(plate("rows", 3));
    Tensor z = sample("z", Bernoulli(0.5), summed);
    observe("y", Normal(cumsum(z), 1), 0.0);
  };
  EXPECT_FAILS(compile(mixed), Intractable, line(__LINE__ - 2), "site 'z'", "cumsum",
               "plate 'rows'");

  auto noPlate = [] { observe("y", Normal(sample("z", Bernoulli(0.5), summed), 1), zeros(3)); };
  EXPECT_FAILS(compile(noPlate), ShapeMismatch, "site 'y'", "dim -1 belongs to no plate");

  auto infinite = [] { sample("k", Poisson(2), summed); };
  EXPECT_FAILS(compile(infinite), Unsupported, line(__LINE__ - 1), "site 'k'", "finite support");

  auto unmarked = [] { sample("z", Bernoulli(0.5)); };
  EXPECT_FAILS(compile(unmarked), DiscreteLatent, "Enumerate::Parallel", "configEnumerate");
  EXPECT_TRUE(near(compile(configEnumerate(unmarked)).logDensity({}), 0.0));

  auto movingSupport = [] { sample("x", Uniform(0, 1 + sample("z", Bernoulli(0.5), summed))); };
  EXPECT_FAILS(compile(movingSupport), Unsupported, "site 'x'", "support");

  auto twoScales = [](const Data &data) {
    Tensor z = sample("z", Bernoulli(0.5), summed);
    auto scope = with(scale(data["s"]));
    observe("y", Normal(z, 1), 0.0);
  };
  EXPECT_FAILS(compile(twoScales, {{"s", 1.0}}).bind({{"s", 2.0}}), EnumerationScale, "'y'", "'z'");

  auto everything = [] {
    Tensor total = 0.0;
    for (int i = 0; i < 40; ++i)
      total = total + sample("z" + std::to_string(i), Bernoulli(0.5), summed);
    observe("y", Normal(total, 1), 0.0);
  };
  EXPECT_FAILS(compile(everything), TooLarge, "'z0', 'z1'", "5.37e+08", "268435456");
}

TEST(Guides, LinkedProgramsGiveTheElbo) {
  auto model = [] {
    Tensor x = sample("x", Normal(param("shared", 0.5), 1));
    scan(3, [&](const Tensor &) { observe("y", Normal(sample("e", Normal(x, 1)), 1), 0.3); });
  };
  auto guide = [] {
    sample("x", Normal(param("shared", 0.5), 2));
    scan(3, [](const Tensor &t) { sample("e", Normal(t, 3)); });
  };
  auto store = with(ParamStore());
  Data point{{"x", 0.2}, {"e", tensor({0.1, -0.4, 1.5})}};
  Trace drawn = trace(replay(guide, point)).getTrace();
  Tensor elbo = trace(replay(model, drawn)).getTrace().logProbSum() - drawn.logProbSum();
  CompiledModel linked = compile(lower(model).replay(lower(guide)), {}, {.freeParams = true});
  Evaluation at = evaluate(linked, point.set("shared", 0.5));
  EXPECT_TRUE(near(at.logDensity, elbo));
  EXPECT_TRUE(near(at.gradient["shared"], (0.2 - 0.5) * (1 - 0.25)));
}

} // namespace
} // namespace ppl::test
