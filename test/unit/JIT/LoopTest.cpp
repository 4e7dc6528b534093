// Scans and conds, and C++ loops that are rolled back up.

#include "Support.h"

namespace ppl::test {
namespace {

Tensor wave(const Shape &shape) { return reshape(sin(1.9 * arange(shape.numel())), shape); }
std::string numbered(const std::string &name, int64_t step) { return name + std::to_string(step); }

void volatility(const Data &data) {
  Tensor phi = sample("phi", Uniform(-1, 1));
  auto [last, levels] = scan(data["y"].size(0), 0.0, [&](const Tensor &before, const Tensor &) {
    Tensor h = sample("h", Normal(phi * before, 1));
    Tensor level = deterministic("level", 0.5 * before + h);
    sample("y", Normal(0, exp(level)));
    return std::pair(level, h);
  });
  observe("end", Normal(last + sum(levels), 1), 0.2);
}

TEST(Scans, HoldSitesAndFollowTheirData) {
  Data first{{"y", wave({7})}};
  Data second{{"y", wave({12})}};
  auto model = condition(volatility, {{"y", first["y"]}});
  CompiledModel compiled = compile(model, first);
  EXPECT_EQ(compiled.layout()["h"].shape, Shape{7});
  EXPECT_TRUE(matchesEager(compiled, model, first));
  auto longer = condition(volatility, {{"y", second["y"]}});
  EXPECT_TRUE(matchesEager(compiled.bind(second), longer, second));
  Program file = Program::parse(lower(volatility, first).run("ppl-condition{sites=y}").str());
  EXPECT_TRUE(matchesEager(compile(file, second), longer, second));
  EXPECT_EQ(compiled.constrain(somePoint(compiled))["level"].shape(), Shape{7});
}

TEST(Scans, ASupportMayDependOnTheCarry) {
  auto model = [] {
    auto rows = with(plate("rows", 2));
    scan(5, ones(2),
         [](const Tensor &top, const Tensor &) { return sample("x", Uniform(0, top)); });
  };
  CompiledModel compiled = compile(model);
  EXPECT_TRUE(matchesEager(compiled, model));
  std::vector<double> q = somePoint(compiled);
  EXPECT_TRUE(near(tensor(compiled.unconstrain(compiled.constrain(q))), tensor(q)));
}

TEST(Scans, NestAndTakeParamsScalesAndMasks) {
  auto model = [] {
    Tensor y = wave({3, 4});
    scan(3, 0.1, [&](const Tensor &start, const Tensor &i) {
      auto weighted = with(scale(1.0 + i));
      return scan(4, start, [&](const Tensor &x, const Tensor &t) {
        auto seen = with(mask(t != i));
        Tensor next = tanh(x * param("gain", 0.7) + sample("e", Normal(0, 1)));
        observe("y", Normal(next, 1), where(t != i, y[i][t], NAN));
        return next;
      });
    });
  };
  auto store = with(ParamStore());
  EXPECT_TRUE(compilesFaithfully(model));
}

TEST(Scans, SayWhatIsWrong) {
  auto negative = [](const Data &data) {
    scan(3, [&](const Tensor &t) { observe("y", Exponential(1), data["y"][t]); });
  };
  EXPECT_FAILS(compile(negative, {{"y", tensor({1, 2, -3})}}), BadObservation, "site 'y'",
               "element [2] is -3");
  EXPECT_FAILS(compile(negative, {{"y", tensor({1, 2})}}), BadIndex, "size 2");
  auto peeks = [] {
    scan(3, [](const Tensor &t) { sample(numbered("x", t.item<int>()), Normal(0, 1)); });
  };
  EXPECT_FAILS(compile(peeks), LatentBranch, "step of a scan");
  auto leaks = [] {
    Tensor kept;
    scan(3, [&](const Tensor &) { kept = sample("x", Normal(0, 1)); });
    observe("y", Normal(kept, 1), 0.0);
  };
  EXPECT_FAILS(compile(leaks), BadUsage, "site 'y'", "used after the scan");
}

TEST(Conds, CompileOnLatentsStatesAndSteps) {
  auto model = [] {
    Tensor x = sample("x", Normal(0, 1));
    scan(4, [&](const Tensor &t) {
      Tensor z = sample("z", Bernoulli(0.4), summed);
      Tensor size = cond(
          x > 0.5 * t - 1, [] { return sample("size", Gamma(2, 1)); },
          [] { return sample("size", LogNormal(0, 1)); });
      cond(
          z, [&] { observe("y", Normal(x, size), 0.3); },
          [&] { observe("y", Laplace(t, size), 0.3); });
    });
  };
  EXPECT_TRUE(compilesFaithfully(model));
}

/// Whether a model is faithful, and no longer once it is rolled with twice the steps.
testing::AssertionResult rolls(const std::function<void(int64_t, const Data &)> &model) {
  std::vector<int64_t> lines;
  for (int64_t steps : {40, 80}) {
    Model sized = [&model, steps](const Data &data) { model(steps, data); };
    Data data{{"y", wave({steps})}};
    if (testing::AssertionResult same = compilesFaithfully(sized, data); !same)
      return same;
    Model fixed = [&](const Data &) { model(steps, Data{{"y", wave({steps})}}); };
    std::string text = lower(fixed).run("ppl-unconstrain,ppl-roll").str();
    lines.push_back(std::ranges::count(text, '\n'));
  }
  if (lines[1] > lines[0] + 10)
    return testing::AssertionFailure() << lines[0] << " lines grow to " << lines[1];
  return testing::AssertionSuccess();
}

TEST(Rolling, ASequentialPlate) {
  EXPECT_TRUE(rolls([](int64_t steps, const Data &data) {
    Tensor mu = sample("mu", Normal(0, 1));
    for (int64_t i : plate("rows", steps)) {
      Tensor noise = sample(numbered("noise", i), Gamma(2, 1));
      Tensor pair = sample(numbered("pair", i), Dirichlet(ones(3)));
      observe(numbered("y", i), Normal(mu * pair[i % 3], noise + 0.1 * static_cast<double>(i)),
              data["y"][i]);
    }
  }));
}

TEST(Rolling, AContinuousCarryThatIsUsedAfterwards) {
  EXPECT_TRUE(rolls([](int64_t steps, const Data &data) {
    Tensor beta = sample("beta", Beta(2, 2));
    Tensor s = 0.5;
    for (int64_t t : markov(steps)) {
      observe(numbered("y", t), Normal(0, s), data["y"][t]);
      s = sqrt(0.1 + square(data["y"][t]) + beta * square(s));
    }
    observe("next", Normal(0, s), 0.3);
  }));
}

TEST(Rolling, LatentsThatLookTwoStepsBack) {
  EXPECT_TRUE(rolls([](int64_t steps, const Data &data) {
    std::vector<Tensor> x{0.0, 0.0};
    for (int64_t t = 0; t < steps; ++t)
      x.push_back(sample(numbered("x", t), Normal(0.3 * x[t], 1)));
    observe("y", Normal(slice(stack(x), 0, 2), 1).toEvent(), data["y"]);
  }));
}

TEST(Rolling, GroupsThatCppPicks) {
  EXPECT_TRUE(rolls([](int64_t steps, const Data &data) {
    std::vector<Tensor> means;
    for (int64_t k = 0; k < 3; ++k)
      means.push_back(sample(numbered("mean", k), Normal(0, 1)));
    for (int64_t i = 0; i < steps; ++i)
      observe(numbered("y", i), Normal(means[i * i % 7 % 3], 1), data["y"][i]);
  }));
}

TEST(Rolling, ArithmeticWithoutSites) {
  EXPECT_TRUE(rolls([](int64_t steps, const Data &data) {
    Tensor w = sample("w", Normal(zeros({2, 2}), 1).toEvent());
    Tensor h = ones(2);
    std::vector<Tensor> outputs;
    for (int64_t t = 0; t < steps; ++t)
      outputs.push_back(h = tanh(matmul(w, h) + data["y"][t]));
    observe("y", Normal(stack(outputs, 1), 1).toEvent(), wave({2, steps}));
  }));
  EXPECT_TRUE(rolls([](int64_t steps, const Data &data) {
    Tensor a = sample("a", Normal(0, 1));
    Tensor level = 0.0;
    Tensor total = 0.0;
    for (int64_t t = 0; t < steps; ++t) {
      level = sigmoid(a) * level + data["y"][t];
      total = total - square(level - a);
    }
    factor("fit", total);
  }));
}

TEST(Rolling, AnErrorNamesTheSiteOfItsStep) {
  auto model = [](const Data &data) {
    Tensor rate = sample("rate", Gamma(2, 1));
    for (int64_t i = 0; i < 12; ++i)
      for (int64_t t = 0; t < 12; ++t)
        observe(numbered("y", 100 * i + t), Exponential(rate * (t > 0 ? 1.0 : 2.0 + rate)),
                data["y"][i][t]);
  };
  Tensor y = where(reshape(arange(144), {12, 12}) == 7 * 12 + 5, -2.0, 1.0);
  EXPECT_FAILS(compile(model, {{"y", y}}), BadObservation, "site 'y705'", "it is -2");
}

} // namespace
} // namespace ppl::test
