// whileLoop, withGradient, and the branches of cond that compiled code skips. An eager whileLoop is
// a plain C++ loop, so it is an oracle for the node.

#include "JIT/ExportClient.h"

#include <fstream>
#include <numbers>

namespace ppl::test {
namespace {

using T = const Tensor &;
using List = const std::vector<Tensor> &;

/// The w with w exp(w) = z, by Newton's method.
Tensor lambertW(T z, int64_t limit = 50) {
  return whileLoop(
      limit, log1p(z), [&](T w) { return abs(w * exp(w) - z) > 1e-12 * z; },
      [&](T w) { return w - (w - z * exp(-w)) / (1 + w); });
}

/// The same, with the slope that follows from the equation.
Tensor implicitW(T z) {
  return withGradient(
      {z}, [](List x) { return lambertW(x[0]); },
      [](List x, T w, T g) { return std::vector<Tensor>{g * w / (x[0] * (1 + w))}; });
}

using Solver = std::function<Tensor(T)>;
const Solver solvers[] = {[](T z) { return lambertW(z); }, implicitW};

Model doses(const Solver &solve) {
  return [solve](const Data &data) {
    Tensor rate = sample("rate", LogNormal(0, 1));
    auto rows = with(plate("rows", data["x"].size(0)), mask(!isNan(data["x"])));
    observe("y", Normal(solve(rate * data["x"]), 0.3), data["y"]);
  };
}

Data doseData(int64_t rows) {
  const Tensor x = exp(3 * sin(1.3 * arange(rows)));
  return {{"x", x}, {"y", lambertW(2 * x) + 0.3 * sin(7.0 * arange(rows))}};
}

bool holds(const Model &model, const Data &data, const std::string &op) {
  return lower(model, data).str().find(op) != std::string::npos;
}

TEST(WhileLoop, HasProductsWithTheHessian) {
  Data data = doseData(12);
  data.set("x", where(arange(12) == 4, NAN, data["x"]));
  for (const Solver &solve : solvers)
    EXPECT_TRUE(hasTrueHessian(compile(doses(solve), data)));
}

TEST(WhileLoop, SolvesEachElementWithItsOwnSteps) {
  const Tensor z = variable(tensor({1e-9, std::numbers::e, 1e3}));
  for (const Solver &solve : solvers) {
    const Tensor w = solve(z), slope = w / (z * (1 + w));
    EXPECT_TRUE(near(w * exp(w) / z, ones(3)));
    EXPECT_NEAR(w[1].item(), 1, 1e-12);
    EXPECT_TRUE(near(grad(sum(w), {z})[0], slope, 1e-8));
    EXPECT_TRUE(near(jvp(w, {z}, {2.0}), 2 * slope, 1e-8));
    EXPECT_TRUE(near(jvp(grad(w[1], {z})[0], {z}, {1.0})[1], -3.0 / 8 * std::exp(-2.0), 1e-8));
  }
}

TEST(WhileLoop, InAPlateGivesThePosteriorOfAQuadrature) {
  const Data data = doseData(20);
  const Tensor logRate = unsqueeze(0.004 * (arange(1000) - 400), -1);
  const Tensor residuals = (data["y"] - lambertW(exp(logRate) * data["x"])) / 0.3;
  const Tensor weights = softmax(-0.5 * (sum(square(residuals), -1) + square(flatten(logRate))));
  const Tensor rate = exp(flatten(logRate));
  for (const Solver &solve : solvers) {
    const Draws draws = nuts(compile(doses(solve), data));
    for (const int power : {1, 2}) {
      const Tensor drawn = pow(draws["rate"], power);
      EXPECT_NEAR(mean(drawn).item(), sum(weights * pow(rate, power)).item(),
                  4 * mcseMean(drawn).item());
    }
  }
}

TEST(WhileLoop, StaysALoopInCodeAndInFiles) {
  const Data data = doseData(70);
  for (const Solver &solve : solvers) {
    const Model model = doses(solve);
    EXPECT_TRUE(holds(model, data, "ppl.while at most 50"));
    EXPECT_TRUE(compilesFaithfully(model, data));
    EXPECT_TRUE(compilesFaithfully(model, data, {.fuse = false, .vectorWidth = 1}));
    const Program program = Program::parse(lower(model, data).str());
    EXPECT_TRUE(matchesEager(compile(program, doseData(5)), model, doseData(5)));
  }
}

TEST(WhileLoop, IsExportedForAnyLength) {
  for (const Solver &solve : solvers) {
    // The loop on the data alone runs at bind.
    const Model model = [&](const Data &data) {
      doses(solve)({{"x", solve(data["x"])}, {"y", data["y"]}});
    };
    const CompiledModel compiled = compile(model, doseData(9));
    const Client client(exportAndLoad(compiled), doseData(75));
    Numbers expected(2);
    expected[1] =
        compiled.bind(doseData(75)).logDensity(Numbers{0.3}, std::span(expected).first(1));
    EXPECT_TRUE(near(tensor(client.evaluate({0.3})), tensor(expected)));
  }
}

TEST(WhileLoop, LeavesOutAMaskedRowOfNaN) {
  Data data = doseData(6);
  const Data rest{{"x", slice(data["x"], 0, 1)}, {"y", slice(data["y"], 0, 1)}};
  data.set("x", where(arange(6) == 0, NAN, data["x"]));
  for (const Solver &solve : solvers)
    EXPECT_TRUE(matchesEager(compile(doses(solve), data), doses(solve), rest));
}

TEST(WhileLoop, RunsInScansAndUnderEnumeration) {
  for (const Solver &solve : solvers) {
    const Model inCycle = [&](const Data &data) {
      Tensor rate = sample("rate", LogNormal(0, 1));
      scan(data["x"].size(0), 1.0, [&](T before, T t) {
        observe("y", Normal(solve(rate * data["x"][t]) + before, 1), data["y"][t]);
        return solve(before + rate * data["x"][t]);
      });
    };
    EXPECT_TRUE(compilesFaithfully(inCycle, doseData(40)));
    const Model mixture = [&](const Data &data) {
      Tensor rates = sample("rates", LogNormal(zeros(2), 1).toEvent());
      auto rows = with(plate("rows", data["x"].size(0)));
      Tensor kind = sample("kind", Categorical(tensor({0.3, 0.7})), summed);
      observe("y", Normal(solve(rates[kind] * data["x"]), 1), data["y"]);
    };
    EXPECT_TRUE(compilesFaithfully(mixture, doseData(4)));
  }
}

TEST(WhileLoop, InEachStepOfALoopThatIsWrittenOut) {
  for (const Solver &solve : solvers) {
    const Model model = [&](const Data &data) {
      Tensor rate = sample("rate", LogNormal(0, 1)), level = 1.0, hidden = 1.0;
      for (int t = 0; t < 20; ++t) {
        level = solve(level * rate + data["x"][t]);
        hidden = solve(hidden + rate * data["x"][t]);
        observe("y" + std::to_string(t), Normal(level, 1), data["y"][t]);
      }
      factor("f", hidden);
    };
    EXPECT_TRUE(compilesFaithfully(model, doseData(20)));
  }
}

TEST(WhileLoop, ACapturedResultFollowsTheData) {
  auto modelFor = [](const Data &data) -> Model {
    const Tensor passed =
        whileLoop(50, 0.0, [](T x) { return x < 20; }, [&](T x) { return x + data["step"]; });
    return [=](const Data &) { factor("f", passed * sample("x", Normal(0, 1))); };
  };
  const Data first{{"step", 7.0}}, second{{"step", 1.5}};
  EXPECT_TRUE(matchesEager(compile(modelFor(first), first).bind(second), modelFor(second), second));
}

TEST(WhileLoop, HoldsScansLoopsAndMatrices) {
  const Model model = [](const Data &data) {
    Tensor root = sample("root", Normal(zeros({8, 8}), 1).toEvent());
    List last = whileLoop(
        20, {eye(8), 0}, [](List carry) { return sum(diagonal(carry[0])) < 30; },
        [&](List carry) {
          Tensor gain = scan(data["x"].size(0), carry[0][0][0],
                             [&](T level, T t) { return tanh(level) + data["x"][t]; });
          Tensor lower = cholesky(carry[0] + matmul(root, transpose(root)) / 8);
          return std::vector<Tensor>{matmul(lower, transpose(lower)) + lambertW(gain) * eye(8),
                                     carry[1] + 1};
        });
    factor("f", sum(sin(last[0])) / last[1]);
  };
  EXPECT_TRUE(compilesFaithfully(model, doseData(3)));
}

TEST(WhileLoop, ASearchMayEndAtTheEndOfItsTable) {
  const Model model = [](const Data &data) {
    Tensor level = sample("level", Normal(0, 1)) + 5 * arange(3);
    List last = whileLoop(
        4, {0, 0.0}, [&](List c) { return c[0] < 4 && c[1] < level; },
        [&](List c) {
          return std::vector<Tensor>{c[0] + 1, c[1] + data["sizes"][c[0]] * sin(level)};
        });
    factor("f", sum(last[1] * last[0]));
  };
  EXPECT_TRUE(compilesFaithfully(model, {{"sizes", tensor({1, 2, 3, 4})}}));
  const CompiledModel tooShort = compile(model, {{"sizes", tensor({1, 2})}});
  EXPECT_EQ(tooShort.logDensity(somePoint(tooShort)), -INFINITY);
}

TEST(WhileLoop, TheLimitIsAnErrorOrAnImpossiblePoint) {
  EXPECT_FAILS(lambertW(100.0, 2), TooLarge, "whileLoop", "limit of 2 steps");
  const Model model = [](const Data &data) {
    factor("f", lambertW(data["z"], 3) + lambertW(sample("z", LogNormal(0, 1)), 3));
  };
  const CompiledModel compiled = compile(model, {{"z", 0.01}});
  EXPECT_TRUE(std::isfinite(compiled.logDensity(Numbers{-5})));
  EXPECT_EQ(compiled.logDensity(Numbers{9}), -INFINITY);
  EXPECT_FAILS(compiled.bind({{"z", 1e4}}), TooLarge, "limit of 3 steps");
  const CompiledFunction function =
      compileFunction([](const Data &in) { return Data{{"w", lambertW(in["z"], 3)}}; },
                      {{"z", 0.01}}, {.wrt = {"z"}});
  EXPECT_FAILS(function({{"z", 1e4}}), TooLarge, "limit of 3 steps");
}

TEST(WhileLoop, HasSecondDerivativesWhenCompiled) {
  for (const Solver &solve : solvers) {
    auto curvatures = [&](const Data &in) {
      const Tensor z = in["z"], slope = grad(sum(square(solve(z))), {z})[0];
      return Data{{"reverse", sum(square(slope))}, {"forward", jvp(slope, {z}, {1.0})}};
    };
    const Tensor z = variable(tensor({0.1, 2, 30}));
    const Data expected = curvatures({{"z", z}});
    const FunctionResult result =
        compileFunction(curvatures, {{"z", z}}, {.wrt = {"z"}})({{"z", z}});
    EXPECT_TRUE(near(result.values["forward"], expected["forward"]));
    EXPECT_TRUE(near(result.gradients["z"], grad(expected["reverse"], {z})[0]));
  }
}

TEST(WhileLoop, RefusesWhatWouldNotRepeat) {
  auto always = [](T) { return true; };
  EXPECT_FAILS(whileLoop(5, 0.0, always, [](T x) { return sample("x", Normal(x, 1)); }),
               Unsupported, "whileLoop", "hold a site");
  EXPECT_FAILS(whileLoop(5, 0.0, always, [](T x) { return Normal(x, 1).sample(); }), Unsupported,
               "draw random numbers");
  EXPECT_FAILS(whileLoop(-1, 0.0, always, [](T x) { return x; }), BadUsage, "negative");
  EXPECT_FAILS(
      whileLoop(
          5, {0.0, 1.0}, [](List) { return true; }, [](List x) { return std::vector{x[0]}; }),
      BadUsage, "returns 1 tensors, but its carry has 2");
  EXPECT_FAILS(compile([&](const Data &) {
                 factor("f", whileLoop(5, 0.0, always, [](T x) { return unsqueeze(x, 0); }));
               }),
               ShapeMismatch, "grows with every step");
}

TEST(WithGradient, UsesThePullbackAndSumsWhatWasBroadcast) {
  // Rounding has no slope, so only the pullback can give these.
  auto rounded = [](T x, T step) {
    return withGradient(
        {x, step}, [](List a) { return a[1] * floor(a[0] / a[1]); },
        [](List a, T, T g) { return std::vector<Tensor>{g, g * a[0]}; });
  };
  const Tensor x = variable(tensor({1.2, 2.9, NAN})), step = variable(0.5);
  const std::vector<Tensor> slopes = grad(sum(where(isNan(x), 0, 3 * rounded(x, step))), {x, step});
  EXPECT_TRUE(near(slopes[0], tensor({3, 3, 0})));
  EXPECT_TRUE(near(slopes[1], 3 * (1.2 + 2.9)));
}

TEST(WithGradient, RefusesAGradientThatWouldBeLost) {
  auto scaled = [](T x, T hidden) {
    return withGradient(
        {x}, [&](List a) { return hidden * a[0]; },
        [&](List, T, T g) { return std::vector<Tensor>{hidden * g}; });
  };
  EXPECT_FAILS(scaled(variable(1.0), variable(2.0)), BadUsage, "not among its arguments");
  EXPECT_FAILS(compile([&](const Data &) { factor("f", scaled(1.0, sample("a", Normal(0, 1)))); }),
               BadUsage, "not among its arguments");
  EXPECT_TRUE(compilesFaithfully(
      [&](const Data &data) { factor("f", sum(scaled(sample("a", Normal(0, 1)), data["x"]))); },
      doseData(3)));
  EXPECT_FAILS(
      withGradient(
          {1.0}, [](List a) { return a[0]; }, [](List, T, T) { return std::vector<Tensor>(); }),
      BadUsage, "each of its 1 arguments");
}

TEST(Cond, SkipsACostlyBranchThatIsNotTaken) {
  // The first branch would never end where it is not taken.
  auto halved = [](T x) {
    return cond(
        x > 0,
        [&] {
          return whileLoop(60, x, [](T y) { return y > 0.1 || y < 0; }, [](T y) { return y / 2; });
        },
        [&] { return sin(x); });
  };
  const Model model = [&](const Data &) { factor("f", halved(sample("x", Normal(0, 1)))); };
  EXPECT_TRUE(holds(model, {}, "ppl.while at most 1 "));
  const CompiledModel compiled = compile(model);
  const Evaluation taken = evaluate(compiled, {{"x", 0.6}}),
                   other = evaluate(compiled, {{"x", -0.6}});
  EXPECT_NEAR(taken.logDensity - other.logDensity, 0.6 / 8 + std::sin(0.6), 1e-12);
  EXPECT_TRUE(near(taken.gradient["x"], 1.0 / 8 - 0.6));
  EXPECT_TRUE(near(other.gradient["x"], std::cos(0.6) + 0.6));

  const Model cheap = [](const Data &) {
    Tensor x = sample("x", Normal(0, 1));
    factor("f", cond(x > 0, [&] { return exp(x); }, [&] { return sin(x); }));
  };
  EXPECT_FALSE(holds(cheap, {}, "ppl.while"));
}

TEST(Cond, WithACostlyBranchIsBatched) {
  const Model model = [](const Data &data) {
    Tensor rate = sample("rate", LogNormal(0, 1));
    scan(data["x"].size(0), [&](T t) {
      Tensor kind = sample("kind", Bernoulli(0.4), summed);
      Tensor level =
          cond(kind, [&] { return lambertW(rate * data["x"][t]); }, [&] { return rate; });
      observe("y", Normal(level, 1), data["y"][t]);
    });
  };
  EXPECT_TRUE(compilesFaithfully(model, doseData(4)));
}

TEST(Regions, StatisticsThatDifferOnlyInABodyAreKeptApart) {
  auto passed = [](T level, double step) {
    return whileLoop(99, 0.0, [&](T x) { return x < level; }, [&](T x) { return x + step; });
  };
  const Model model = [&](const Data &data) {
    const Tensor level = mean(data["x"]), offset = passed(level, 3) - passed(level, 7);
    Tensor slope = sample("slope", Normal(0, 1));
    auto rows = with(plate("rows", data["x"].size(0)));
    observe("y", Normal(slope * deterministic("shifted", data["x"] + offset), 1), data["y"]);
  };
  const Data data{{"x", tensor({9, 10, 11})}, {"y", tensor({1, 2, 3})}};
  const Draws draws = nuts(compile(model, data), {.chains = 1, .draws = 5});
  EXPECT_TRUE(
      near(predict(model, draws, {{"x", tensor({20, 30})}})["shifted"][0][0], tensor({18, 28})));
}

TEST(Regions, WorkInAWholeJob) {
  const std::vector<std::string> wards{"north", "south", "east"};
  std::string table = "ward,x,y\n";
  const Data rows = doseData(30);
  for (int64_t i = 0; i < 30; ++i)
    table += wards[i % 3] + "," + std::to_string(rows["x"][i].item()) + "," +
             std::to_string(rows["y"][i].item()) + "\n";
  const std::filesystem::path path = freshPath(".csv");
  std::ofstream(path) << table;
  const Data data = loadTable(path);
  std::filesystem::remove(path);
  for (const Solver &solve : solvers) {
    const Model model = [&](const Data &data) {
      Tensor rate = sample("rate", LogNormal(zeros(3), 1).toEvent());
      auto all = with(plate("rows", data["x"].size(0)));
      observe("y", Normal(deterministic("mean", solve(rate[data["ward"]] * data["x"])), 0.3),
              data["y"]);
    };
    const Draws draws = nuts(compile(model, data), {.chains = 2, .draws = 300});
    const Draws predicted = predict(model, draws, data);
    EXPECT_TRUE(near(predicted["mean"], draws["mean"]));
    EXPECT_TRUE(near(mean(predicted["y"], {0, 1}), lambertW(2 * data["x"]), 0.15));
    const AutoNormal guide(model, data);
    ParamStore store;
    svi(model, guide, data, store);
    EXPECT_TRUE(near(guide.median(store)["rate"], mean(draws["rate"], {0, 1}), 0.1));
  }
}

} // namespace
} // namespace ppl::test
