// Chains of enumerated sites, as scans and as C++ loops, and the posterior of their states.

#include "Support.h"

namespace ppl::test {
namespace {

Tensor wave(const Shape &shape) { return reshape(sin(1.9 * arange(shape.numel())), shape); }

/// A loop in either form. The body gets what to append to the names of its sites.
struct Looper {
  using Carry = std::vector<Tensor>;
  using Body = std::function<Carry(const Carry &, const Tensor &, const std::string &)>;

  Carry operator()(int64_t steps, Carry carry, const Body &body) const {
    if (isScan)
      return scan(steps, carry,
                  [&](const Carry &last, const Tensor &t) { return body(last, t, ""); });
    for (int64_t t : markov(steps))
      carry = body(carry, t, "_" + std::to_string(t));
    return carry;
  }

  bool isScan;
};
using Carry = Looper::Carry;
using Suffix = const std::string &;

struct Parts {
  Tensor moves = sample("moves", Dirichlet(ones({2, 2})).toEvent());
  Tensor mu = sample("mu", Normal(zeros(2), 1).toEvent());
};

void plainChain(Looper loop, int64_t steps) {
  Parts p;
  Tensor y = wave({steps});
  loop(steps, {0}, [&](const Carry &last, const Tensor &t, Suffix s) -> Carry {
    Tensor z = sample("z" + s, Categorical(p.moves[last[0]]), summed);
    observe("y" + s, Normal(p.mu[z], 1), y[t]);
    return {z};
  });
}

void secondOrder(Looper loop, int64_t steps) {
  Parts p;
  Tensor y = wave({steps});
  loop(steps, {0.0, 1.0}, [&](const Carry &last, const Tensor &t, Suffix s) -> Carry {
    Tensor z = sample("z" + s, Bernoulli(logits(p.mu[last[0]] * y[t] - last[1])), summed);
    observe("y" + s, Normal(p.mu[z] + last[0], 1), y[t]);
    return {z, last[0]};
  });
}

/// A switch for the whole chain, which also picks its start and looks at its end.
void ring(Looper loop, int64_t steps) {
  Parts p;
  Tensor y = wave({steps});
  Tensor first = sample("first", Categorical(p.moves[0]), summed);
  Tensor other = sample("other", Bernoulli(0.3), summed);
  Carry end = loop(steps, {first}, [&](const Carry &last, const Tensor &t, Suffix s) -> Carry {
    Tensor z = sample("z" + s, Categorical(p.moves[last[0]]), summed);
    observe("y" + s, Normal(p.mu[z], 1 + other), y[t]);
    return {z};
  });
  factor("closed", where(end[0] == first, p.mu[0], 0.0));
}

/// The states move a continuous carry, and so does a switch from outside.
void withRecurrence(Looper loop, int64_t steps) {
  Parts p;
  Tensor y = wave({steps});
  Tensor regime = sample("regime", Bernoulli(0.4), summed);
  loop(steps, {0, 0.5, 0.1}, [&](const Carry &last, const Tensor &t, Suffix s) -> Carry {
    Tensor z = sample("z" + s, Categorical(p.moves[last[0]]), summed);
    Tensor drift = sample("drift" + s, Normal(last[2], 1));
    observe("y" + s, Normal(p.mu[z] * last[1] + drift, 1), y[t]);
    return {z, tanh(last[1] * p.mu[regime] + y[t]), drift};
  });
}

void factorial(Looper loop, int64_t steps) {
  Parts p;
  Tensor y = wave({steps});
  loop(steps, {0, 0.0}, [&](const Carry &last, const Tensor &t, Suffix s) -> Carry {
    Tensor a = sample("a" + s, Categorical(p.moves[last[0]]), summed);
    Tensor b = sample("b" + s, Bernoulli(0.2 + 0.5 * last[1]), summed);
    observe("y" + s, Normal(p.mu[a] + b, 1), y[t]);
    return {a, b};
  });
}

/// Sequences of unequal length, in a plate.
void ragged(Looper loop, int64_t steps) {
  Parts p;
  Tensor lengths = tensor({static_cast<double>(steps), 2.0});
  Tensor y = where(unsqueeze(arange(steps), -1) < lengths, wave({steps, 2}), NAN);
  auto sequences = with(plate("sequences", 2));
  loop(steps, {expand(0, {2})}, [&](const Carry &last, const Tensor &t, Suffix s) -> Carry {
    auto seen = with(mask(t < lengths));
    Tensor z = sample("z" + s, Categorical(p.moves[last[0]]), summed);
    observe("y" + s, Normal(p.mu[z], 1), y[t]);
    return {z};
  });
}

/// Each step has a mixture of its own, in a plate.
void mixtureInStep(Looper loop, int64_t steps) {
  Parts p;
  Tensor y = wave({steps, 2});
  Plate channels = plate("channels", 2);
  loop(steps, {0}, [&](const Carry &last, const Tensor &t, Suffix s) -> Carry {
    Tensor z = sample("z" + s, Categorical(p.moves[last[0]]), summed);
    auto scope = with(channels);
    observe("y" + s, Normal(p.mu[z] * sample("on" + s, Bernoulli(0.3 + 0.4 * z), summed), 1), y[t]);
    return {z};
  });
}

/// A loop over sequences, round the loop over their steps.
void nested(Looper loop, int64_t steps) {
  Parts p;
  Tensor y = wave({steps, steps});
  loop(steps, {}, [&](const Carry &, const Tensor &i, Suffix outer) -> Carry {
    loop(steps, {0}, [&](const Carry &last, const Tensor &t, Suffix s) -> Carry {
      Tensor z = sample("z" + outer + s, Categorical(p.moves[last[0]]), summed);
      observe("y" + outer + s, Normal(p.mu[z], 1), y[i][t]);
      return {z};
    });
    return {};
  });
}

struct Example {
  const char *name;
  void (*model)(Looper, int64_t);
  /// Few enough for brute force.
  int64_t steps;

  Model with(bool isScan, int64_t count) const {
    return [*this, isScan, count] { model({isScan}, count); };
  }
};

const Example examples[] = {{"plain", plainChain, 6},
                            {"secondOrder", secondOrder, 6},
                            {"ring", ring, 4},
                            {"withRecurrence", withRecurrence, 5},
                            {"factorial", factorial, 4},
                            {"ragged", ragged, 4},
                            {"mixture", mixtureInStep, 3},
                            {"nested", nested, 3}};

TEST(Chains, ScansEqualBruteForce) {
  for (const Example &example : examples)
    for (int64_t steps : {int64_t{1}, int64_t{2}, example.steps})
      EXPECT_TRUE(compilesFaithfully(example.with(true, steps))) << example.name << ' ' << steps;
}

TEST(Chains, WrittenOutLoopsAreRolledAndEqualScans) {
  for (const Example &example : examples) {
    constexpr int64_t steps = 14;
    CompiledModel loop = compile(example.with(false, steps));
    CompiledModel scanned = compile(example.with(true, steps));
    std::vector<double> q = somePoint(loop), a(q.size()), b(q.size());
    EXPECT_TRUE(near(loop.logDensity(q, a), scanned.logDensity(q, b))) << example.name;
    EXPECT_TRUE(near(tensor(a), tensor(b))) << example.name;
    std::string text = lower(example.with(false, steps))
                           .run("ppl-specialize,ppl-unconstrain,ppl-roll,ppl-enumerate")
                           .str();
    EXPECT_NE(text.find("\"chain\""), std::string::npos) << example.name;
  }
}

/// The expectation of a function of the states, by brute force.
template <class Function>
Tensor expectation(const std::vector<Assignment> &all, Function function) {
  std::vector<Tensor> logs;
  for (const Assignment &assignment : all)
    logs.push_back(assignment.logDensity);
  Tensor weights = softmax(stack(logs));
  Tensor total = 0.0;
  for (size_t i = 0; i < all.size(); ++i)
    total += weights[i] * function(all[i].states);
  return total;
}

TEST(Chains, SmoothingAndViterbiEqualBruteForce) {
  for (const Example &example : examples) {
    Model model = example.with(true, example.steps);
    CompiledModel compiled = compile(model);
    std::vector<double> q = somePoint(compiled);
    std::vector<Assignment> all = allAssignments(model, {}, compiled.layout().unpack(q));
    const Assignment &best =
        *std::ranges::max_element(all, {}, [](const Assignment &a) { return a.logDensity.item(); });
    Data marginals = compiled.marginals(q);
    Data likeliest = compiled.inferDiscrete(q, {.temperature = 0});
    ASSERT_EQ(marginals.keys(), best.states.keys());
    for (const std::string &site : marginals.keys()) {
      EXPECT_TRUE(near(flatten(select(marginals[site], -1, 1)),
                       expectation(all, [&](const Data &states) { return states[site]; })))
          << example.name << ' ' << site;
      EXPECT_TRUE(near(flatten(likeliest[site]), best.states[site])) << example.name << ' ' << site;
    }
  }
}

TEST(Chains, DrawsAreJoint) {
  Model model = examples[2].with(true, 4);
  CompiledModel compiled = compile(model);
  std::vector<double> q = somePoint(compiled);
  auto products = [](const Data &states) {
    Tensor all = cat({flatten(states["first"]), flatten(states["other"]), states["z"]});
    return outer(all, all);
  };
  constexpr int draws = 3000;
  Tensor total = 0.0;
  for (uint64_t seed = 0; seed < draws; ++seed)
    total = constant(total + products(compiled.inferDiscrete(q, {.seed = seed})));
  Tensor exact = expectation(allAssignments(model, {}, compiled.layout().unpack(q)), products);
  EXPECT_TRUE(near(total / draws, exact, 4 * 0.5 / std::sqrt(draws)));
}

TEST(Chains, TheSitesOfARolledLoopKeepTheirNames) {
  CompiledModel loop = compile(examples[0].with(false, 20));
  CompiledModel scanned = compile(examples[0].with(true, 20));
  std::vector<double> q = somePoint(loop);
  Data byName = loop.marginals(q);
  Tensor stacked = scanned.marginals(q)["z"];
  ASSERT_EQ(byName.size(), 20U);
  for (int t = 0; t < 20; ++t)
    EXPECT_TRUE(near(byName["z_" + std::to_string(t)], stacked[t]));
}

TEST(Chains, ALongChainWithTinyEmissionsAgreesWithLogSpace) {
  constexpr int64_t steps = 100000;
  // Every third step has emissions near exp(-800), which differ by exp(40).
  Tensor y = 40.0 * (arange(steps) - 3 * floor(arange(steps) / 3) == 0) + wave({steps});
  auto model = [](const Data &data) {
    Tensor moves = sample("moves", flat({2, 2}));
    Tensor mu = sample("mu", flat({2}));
    scan(data["y"].size(0), 0, [&](const Tensor &last, const Tensor &t) {
      Tensor z = sample("z", Categorical(moves[last]), summed);
      observe("y", Normal(mu[z], 1), data["y"][t]);
      return z;
    });
  };
  const std::vector<double> ys = y.toVector();
  auto reference = [&](std::array<long double, 2> mu) {
    const long double moves[2][2] = {{0.9L, 0.1L}, {0.3L, 0.7L}};
    std::array<long double, 2> last{0, -INFINITY};
    auto add = [](long double a, long double b) {
      return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
    };
    long double total = 0;
    for (double value : ys) {
      std::array<long double, 2> now{};
      for (int k = 0; k < 2; ++k)
        now[k] = add(last[0] + std::log(moves[0][k]), last[1] + std::log(moves[1][k])) -
                 (value - mu[k]) * (value - mu[k]) / 2 -
                 std::log(2 * std::numbers::pi_v<long double>) / 2;
      long double norm = add(now[0], now[1]);
      total += norm;
      last = {now[0] - norm, now[1] - norm};
    }
    return total;
  };
  Evaluation at = evaluate(compile(model, {{"y", y}}), {{"moves", tensor({{0.9, 0.1}, {0.3, 0.7}})},
                                                        {"mu", tensor({-0.5, 0.5})}});
  EXPECT_TRUE(near(at.logDensity, reference({-0.5, 0.5}), 1e-12));
  constexpr long double h = 0x1p-15L;
  EXPECT_TRUE(near(at.gradient["mu"][1],
                   (reference({-0.5, 0.5 + h}) - reference({-0.5, 0.5 - h})) / (2 * h), 1e-9));
}

/// Capture and recapture: death is absorbing, and an animal counts only after it is marked.
void recapture(const Data &data) {
  Tensor survival = sample("survival", Normal(0, 1)), seen = sample("seen", Beta(2, 2));
  auto animals = with(plate("animals", data["first"].size(0)));
  scan(data["y"].size(0), ones(data["first"].shape()), [&](const Tensor &before, const Tensor &t) {
    Tensor marked = data["first"] <= t, stays = sigmoid(survival + data["mass"]);
    Tensor alive = sample("alive", Bernoulli(where(marked, stays * before, 1.0)), summed);
    auto watched = with(mask(marked));
    observe("y", Bernoulli(seen * alive), data["y"][t]);
    return alive;
  });
}

TEST(Chains, ABatchWithZerosEqualsTheRecursionInLinearSpace) {
  auto byHand = [](const Data &data) {
    Tensor survival = sample("survival", Normal(0, 1)), seen = sample("seen", Beta(2, 2));
    Tensor stays = sigmoid(survival + data["mass"]), alive = 1.0, dead = 0.0;
    for (int64_t t = 0; t < 6; ++t) {
      Tensor marked = data["first"] <= t, y = data["y"][t];
      dead = where(marked, (dead + alive * (1 - stays)) * (y == 0), dead);
      alive = where(marked, alive * stays * where(y == 1, seen, 1 - seen), alive);
    }
    factor("y", sum(log(alive + dead)));
  };
  for (int64_t count : {1, 3, 6, 75}) {
    Tensor first = cast(2 + 2 * wave({count}), DType::Int);
    Tensor y = where(first <= unsqueeze(arange(6), -1), wave({6, count}) > 0.6, NAN);
    const Data data{{"first", first}, {"y", y}, {"mass", cos(arange(count))}};
    EXPECT_TRUE(matchesEager(compile(recapture, data), byHand, data)) << count;
  }
}

/// A plate of chains with missing readings, enumerated or as the recursion in logarithms. `form`
/// picks how the transitions are written, and a high `sharpness` makes every path improbable.
Model shortChains(int64_t states, int form, double sharpness, bool byHand) {
  return [=](const Data &data) {
    const Tensor y = data["y"], mu = sample("mu", flat({states})), all = arange(states);
    const Tensor moves = sample("moves", flat({states, states}));
    auto next = [&](const Tensor &before, const Tensor &t) -> Distribution {
      const Tensor pull = moves[before] + unsqueeze(data["x"][t], -1) * mu;
      return form == 0   ? Categorical(logits(sharpness * pull))
             : form == 1 ? Categorical(where(unsqueeze(all, -1) <= all, exp(moves), 0.0)[before])
                         : Categorical(sigmoid(pull));
    };
    auto reading = [&](const Tensor &z) { return Normal(mu[z], 1 / std::sqrt(sharpness)); };
    if (byHand) {
      const Tensor from = reshape(all, {states, 1, 1}), to = unsqueeze(all, -1);
      Tensor paths = where(to == 0, 0.0, -INFINITY);
      for (int64_t t = 0; t < y.size(0); ++t)
        paths = logsumexp(unsqueeze(paths, 1) + next(from, t).logProb(to), 0) +
                where(isNan(y[t]), 0.0, reading(to).logProb(where(isNan(y[t]), 0.0, y[t])));
      return factor("y", sum(logsumexp(paths, 0)));
    }
    auto series = with(plate("series", y.size(1)));
    scan(y.size(0), expand(0, {y.size(1)}), [&](const Tensor &before, const Tensor &t) {
      const Tensor z = sample("z", next(before, t), summed);
      auto seen = with(mask(!isNan(y[t])));
      observe("y", reading(z), y[t]);
      return z;
    });
  };
}

TEST(Chains, ShortOnesInAPlateEqualTheRecursionInLogarithms) {
  const Tensor y = where(wave({30, 9}) > 0.95, NAN, 2 * cos(7 * wave({30, 9})));
  const Data data{{"y", y}, {"x", wave({30, 9})}};
  for (int form = 0; form < 3; ++form)
    for (auto [states, sharpness] : {std::pair(2, 1.0), {3, 1.0}, {4, 1.0}, {2, 300.0}})
      EXPECT_TRUE(matchesEager(compile(shortChains(states, form, sharpness, false), data),
                               shortChains(states, form, sharpness, true), data))
          << form << ' ' << states << ' ' << sharpness;
}

TEST(Chains, AMaskOfLengthsLeavesOneTableOfTransitions) {
  const std::string text = lower(examples[5].with(true, 9))
                               .run("ppl-specialize,ppl-unconstrain,ppl-enumerate,ppl-expand-"
                                    "densities,ppl-flatten-scans,ppl-sum-factors,ppl-simplify")
                               .str();
  EXPECT_NE(text.find("tensor<1x2x2x1xf64> -> tensor<2xf64>"), std::string::npos) << text;
}

TEST(Chains, InvalidTransitionsCountOnlyWhereTheyAreNotMasked) {
  auto model = [](const Data &data) {
    Tensor x = sample("x", flat());
    scan(4, 0, [&](const Tensor &before, const Tensor &t) {
      auto seen = with(mask(t < data["length"]));
      Tensor z = sample("z", Categorical(logits(stack({log(x - t), 1.0 * before}))), summed);
      observe("y", Normal(z, 1), 0.3);
      return z;
    });
  };
  EXPECT_TRUE(std::isfinite(evaluate(compile(model, {{"length", 2}}), {{"x", 1.5}}).logDensity));
  EXPECT_FALSE(std::isfinite(evaluate(compile(model, {{"length", 3}}), {{"x", 1.5}}).logDensity));
}

TEST(Chains, RefusesCarriesThatRememberTooMuch) {
  auto counting = [] {
    scan(5, 0.0, [](const Tensor &count, const Tensor &) {
      return count + sample("z", Bernoulli(1 / (2 + count)), summed);
    });
  };
  EXPECT_FAILS(compile(counting), Intractable, "ChainTest.cpp", "every earlier state");

  auto looksBack = [] {
    Tensor all = scan(5, [](const Tensor &) { return sample("z", Bernoulli(0.5), summed); });
    observe("y", Normal(all[2], 1), 0.0);
  };
  EXPECT_FAILS(compile(looksBack), Intractable, "only the last");
}

TEST(Chains, WhatCannotBeSummedAsALoopStaysWrittenOut) {
  auto model = [] {
    Tensor p = sample("p", Beta(2, 2));
    std::vector<Tensor> all;
    for (int t = 0; t < 10; ++t)
      all.push_back(sample("z" + std::to_string(t), Bernoulli(p), summed));
    observe("y", Normal(all[2] + all[5], 1), 0.3);
  };
  EXPECT_TRUE(compilesFaithfully(model));
}

} // namespace
} // namespace ppl::test
