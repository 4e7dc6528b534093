// Compiled products with the Hessian, and forward derivatives in compiled code.

#include "JIT/RandomModel.h"
#include "JIT/RandomProgram.h"
#include "JIT/Support.h"

#include <thread>

namespace ppl::test {
namespace {

void regression(const Data &data) {
  const Tensor slope = sample("slope", Normal(0, 2));
  const Tensor noise = sample("noise", HalfNormal(1));
  auto rows = with(plate("rows", data["x"].size(0)), mask(data["seen"]));
  observe("y", StudentT(4, slope * sqrt(data["x"]), noise), data["y"]);
}

/// The rows that are not seen hold NaN.
Data table(int64_t rows, double shareSeen) {
  const Tensor i = arange(rows), seen = abs(sin(i)) <= shareSeen;
  return {{"x", where(seen, 1 + cos(i), NAN)}, {"y", where(seen, sin(3 * i), NAN)}, {"seen", seen}};
}

void hiddenChain(const Data &data) {
  const Tensor mean = sample("mean", Normal(tensor({-1, 1}), 1).toEvent(1));
  const Tensor moves = tensor({{0.9, 0.1}, {0.2, 0.8}});
  scan(data["y"].size(0), 0, [&](const Tensor &before, const Tensor &t) {
    Tensor z = sample("z", Categorical(moves[before]), summed);
    observe("y", Normal(mean[z], 1), data["y"][t]);
    return z;
  });
}

TEST(Hessian, AgreesWithDifferencesOnRandomModels) {
  for (uint64_t seed : seeds(8)) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const RandomModel model{seed};
    try {
      const CompiledModel compiled = compile(model, model.data(0));
      EXPECT_TRUE(hasTrueHessian(compiled));
      if (seed % 4 == 0) {
        EXPECT_TRUE(hasTrueHessian(compiled.bind(model.data(1 + seed / 4 % 2))));
      }
    } catch (const Error &error) {
      EXPECT_EQ(error.kind(), ErrorKind::Unsupported) << error.what();
      EXPECT_TRUE(std::string(error.what()).find("chain") != std::string::npos) << error.what();
    }
  }
}

TEST(Hessian, AgreesWithDifferencesOnRandomPrograms) {
  for (uint64_t seed : seeds(6)) {
    const RandomProgram program(seed);
    const CompiledModel compiled = compile(
        [&] {
          Data inputs = program.inputs();
          for (const std::string &name : program.variables())
            inputs.set(name, sample(name, flat(program.inputs().given(name).shape())));
          factor("program", program(inputs));
        },
        program.inputs(), {.strict = false});
    EXPECT_TRUE(hasTrueHessian(compiled, compiled.layout().pack(program.inputs())))
        << "seed " << seed << "\n"
        << program.str();
  }
}

TEST(Hessian, LeavesOutMaskedRowsOfAnyData) {
  const CompiledModel compiled = compile(regression, table(200, 1));
  EXPECT_TRUE(hasTrueHessian(compiled));
  EXPECT_TRUE(hasTrueHessian(compiled.bind(table(200, 0.7))));
  EXPECT_TRUE(hasTrueHessian(compiled.bind(table(9, 0.7))));
  EXPECT_TRUE(hasTrueHessian(compiled));
  EXPECT_TRUE(hasTrueHessian(compile(regression, table(200, 0.7), {.fuse = false})));
  EXPECT_TRUE(hasTrueHessian(compile(scale(regression, 7.5), table(200, 0.7))));
}

TEST(Hessian, SeesThroughAGradientThatIsWrittenWithDetach) {
  auto cube = [](const Tensor &x) {
    return detach(x * x * x) + (x - detach(x)) * detach(3 * x * x);
  };
  EXPECT_TRUE(hasTrueHessian(compile([&] { factor("f", cube(sample("x", flat()))); })));
  EXPECT_TRUE(hasTrueHessian(compile([&] {
    auto step = [&](const Tensor &before, const Tensor &) { return sin(1 + cube(before)); };
    factor("f", scan(10, sample("x", flat()), step));
  })));
}

TEST(Hessian, IsCompiledOnceForManyThreads) {
  const CompiledModel compiled = compile(regression, table(100, 0.8));
  const std::vector<double> q = somePoint(compiled);
  std::vector<std::vector<double>> products(4, {1, -2});
  {
    std::vector<std::jthread> threads;
    for (std::vector<double> &own : products)
      threads.emplace_back([&] { compiled.hessianProduct(q, own, own); });
  }
  std::vector<double> expected(2);
  compiled.hessianProduct(q, std::array{1.0, -2.0}, expected);
  for (const std::vector<double> &own : products)
    EXPECT_EQ(own, expected);
}

TEST(Hessian, ChecksItsArguments) {
  const CompiledModel compiled = compile(regression, table(5, 1), {.unconstrained = false});
  std::vector<double> two{1, -1}, three(3);
  EXPECT_FAILS(compiled.hessianProduct(three, two, two), ShapeMismatch, "the point has 3");
  EXPECT_FAILS(compiled.hessianProduct(two, three, two), ShapeMismatch, "the direction has 3");
  EXPECT_FAILS(compiled.hessianProduct(two, two, three), ShapeMismatch, "the product has 3");
  EXPECT_EQ(compiled.hessianProduct(two, two, two), -INFINITY);
  EXPECT_EQ(compile([] { factor("f", 1.5); }).hessianProduct({}, {}, {}), 1.5);
}

TEST(Hessian, MakesLaplaceExact) {
  // The log of a gamma variable has its mode at log(3 / 2), and a curvature of 3 there.
  const CompiledModel compiled = compile([] { sample("x", Gamma(3, 2)); });
  const Optimum mode = optimize(compiled);
  EXPECT_NEAR(1 / laplace(compiled, mode).covariance.item(), 2 * std::exp(mode.point[0]), 1e-14);
}

TEST(Hessian, OfAChainIsRefusedByNameAndLaplaceDoesWithout) {
  const CompiledModel compiled = compile(hiddenChain, {{"y", 2 * sin(arange(40) / 5.0)}});
  std::vector<double> q = somePoint(compiled), product(2);
  for (int call = 0; call < 2; ++call)
    EXPECT_FAILS(compiled.hessianProduct(q, q, product), Unsupported, "chain");
  const Optimum mode = optimize(compiled);
  const Tensor covariance = laplace(compiled, mode).covariance;
  std::vector<double> gradient(2);
  compiled.logDensity((tensor(mode.point) + 1e-5 * covariance[0]).toVector(), gradient);
  EXPECT_TRUE(near(tensor(gradient) / 1e-5, tensor({-1, 0}), 1e-3));
}

/// The derivative of sum(sin(x) y) by x, in the direction y.
Tensor slopeAlong(const Tensor &x, const Tensor &y) {
  const Tensor moving = variable(x);
  return jvp(sum(sin(moving) * y), {moving}, {y});
}

TEST(Jvp, WorksInACompiledFunction) {
  const Data inputs{{"x", tensor({0.3, -1.2})}, {"y", tensor({2.0, 0.5})}};
  const Tensor x = inputs["x"], y = inputs["y"];
  auto function = [](const Data &in) {
    return jvp(sum(sin(in["x"]) * in["y"]), {in["x"]}, {in["y"]});
  };
  const FunctionResult result = compileFunction(function, inputs, {.wrt = {"x"}})(inputs);
  EXPECT_TRUE(near(result.value, sum(cos(x) * y * y)));
  EXPECT_TRUE(near(result.gradients["x"], -sin(x) * y * y));
  auto detached = [](const Data &in) { return slopeAlong(in["x"], in["y"]); };
  EXPECT_TRUE(near(compileFunction(detached, inputs)(inputs).value, result.value));
}

TEST(Jvp, WorksInAModel) {
  auto model = [](const Data &data) {
    const Tensor rate = sample("rate", Normal(0, 1));
    const Tensor time = variable(data["time"]);
    const Tensor speed = jvp(exp(rate * time), {time}, {1.0});
    observe("speed", Normal(speed, 1).toEvent(1), data["speed"]);
  };
  auto byHand = [](const Data &data) {
    const Tensor rate = sample("rate", Normal(0, 1));
    observe("speed", Normal(rate * exp(rate * data["time"]), 1).toEvent(1), data["speed"]);
  };
  const Data data{{"time", tensor({0.1, 0.5, 2.0})}, {"speed", tensor({1.0, 1.5, 3.0})}};
  const CompiledModel compiled = compile(model, data);
  EXPECT_TRUE(matchesEager(compiled, byHand, data));
  EXPECT_TRUE(matchesEager(compiled, model, data));
  EXPECT_TRUE(hasTrueHessian(compiled));
}

} // namespace
} // namespace ppl::test
