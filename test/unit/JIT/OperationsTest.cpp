// The operations of Tensor/OperationsTest.cpp, crossed with derivatives, masks, plates, scans,
// enumeration, IR files and exports.

#include "JIT/ExportClient.h"

namespace ppl::test {
namespace {

using T = const Tensor &;

struct Case {
  const char *name;
  /// A function of each row of nine numbers. Its result has one more axis than the batch.
  Tensor (*function)(T);
};

Tensor part(T x, int start, int stop) { return slice(x, -1, start, stop); }
Tensor matrix(T x, int rows, int columns) {
  return reshape(part(x, 0, rows * columns), x.shape().dropLast(1) + Shape{rows, columns});
}
Tensor row(T a) { return reshape(a, a.shape().dropLast(2) + Shape{a.shape().last(2).numel()}); }
Tensor joined(const std::vector<Tensor> &parts) { return cat(parts, -1); }
Tensor unit(T x) { return sigmoid(x); }

// clang-format off
const Case cases[] = {
  {"remainder", [](T x) { return 5 * x % (1 + unit(flip(x, -1))) * floorDivide(x, 0.37); }},
  {"hyperbolic", [](T x) { return sinh(x) + cosh(2 * x); }},
  {"angles", [](T x) { return asin(unit(x)) * acos(-unit(x)) + atan(3 * x) * atan2(x, flip(x, -1) - 0.1); }},
  {"tails", [](T x) { return gammainc(2.5, exp(x)) * gammaincc(0.5, exp(x)) + betainc(2, 0.5, unit(x)) * betaincc(3, 4, unit(x)); }},
  {"positions", [](T x) {
    const Tensor at = argmax(part(x, 0, 5));
    return withSlice(withElement(x, -1, at + 3, exp(select(x, -1, at))), -1, at, at + 2, square(slice(x, -1, 2 * at - at, at + 2)));
  }},
  {"solve", [](T x) { return row(solve(matrix(x, 2, 2) + 3 * flip(eye(2), 0), matrix(part(x, 3, 9), 2, 3))); }},
  {"solveByConstant", [](T x) { return row(solve(tensor({{0, 2, 1}, {3, -1, 4}, {1, 5, -2}}), matrix(x, 3, 3))); }},
  {"inverse", [](T x) { return row(inverse(matrix(x, 3, 3) + 4 * flip(eye(3), 0))); }},
  {"eigh", [](T x) { const auto [values, vectors] = eigh(matrix(x, 3, 3)); return joined({values, row(vectors)}); }},
  {"tallQr", [](T x) { const auto [q, r] = qr(exp(matrix(x, 4, 2))); return joined({row(q), row(r)}); }},
  {"wideQr", [](T x) { const auto [q, r] = qr(exp(matrix(x, 2, 4))); return joined({row(q), row(r)}); }},
  {"matrixExp", [](T x) { return row(matrixExp(matrix(x, 3, 3))); }},
  {"sparse", [](T x) { return row(sparseMatmul(part(x, 6, 9), tensor({3, 0, 3}), tensor({1, 1, 2}), {4, 3}, matrix(x, 3, 2))); }},
  {"sort", [](T x) { return sort(x) * argsort(argsort(x) % 4); }},
  {"cumprod", [](T x) { return row(cumprod(matrix(x, 4, 2), -2)); }},
  {"logCumsumExp", [](T x) { return logCumsumExp(3 * x); }},
  {"convolve", [](T x) { return joined({convolve(x, part(x, 2, 5)), convolve(part(x, 0, 2), x, {.mode = ConvolveMode::Valid})}); }},
  {"fft", [](T x) { const auto [real, imag] = fft(x); return ifft(real * imag, real + imag) + real; }},
  {"rfft", [](T x) { const auto [real, imag] = rfft(part(x, 0, 8)); return irfft(real * imag, real + imag, 9); }},
  {"interp", [](T x) {
    const Tensor last = part(x, 7, 9);
    return joined({interp(1 + unit(last), cumsum(unit(part(x, 0, 4))), part(x, 4, 8)), interp(last, tensor({-2, 0.1, 2}), tensor({1, 3, 0}))});
  }},
};
// clang-format on

Tensor wave(const Shape &shape, double phase = 0) {
  return reshape(sin(square(arange(shape.numel()) + 1.3) + phase), shape);
}

/// A number for each row, to which every element of the result matters.
Tensor score(const Case &operation, T x) {
  const Tensor y = operation.function(x);
  return sum(sin(y + wave({y.size(-1)})), -1);
}

Tensor slopeOf(const std::function<Tensor(T)> &function, T at) {
  const Tensor x = at.isTracked() ? at : variable(at);
  return grad(function(x), {x})[0];
}

Tensor forward(const std::function<Tensor(T)> &function, T at, T direction) {
  const Tensor x = at.isTracked() ? at : variable(at);
  return jvp(function(x), {x}, {direction});
}

/// By central differences.
Tensor slopeAlong(const std::function<Tensor(T)> &function, T at, T direction) {
  constexpr double step = 1e-6;
  return (function(at + step * direction) - function(at - step * direction)) / (2 * step);
}

class Operation : public testing::TestWithParam<Case> {
protected:
  static Tensor total(T x) { return sum(score(GetParam(), x)); }
  static Tensor slope(T x) { return slopeOf(total, x); }
};

TEST_P(Operation, HasTwoDerivativesInBothModes) {
  const Tensor x = wave({2, 9}), direction = wave({2, 9}, 1);
  const Tensor along = sum(slope(x) * direction);
  EXPECT_TRUE(near(along, slopeAlong(total, x, direction), 1e-7));
  EXPECT_TRUE(near(forward(total, x, direction), along));
  const Tensor curvature = slopeOf([&](T y) { return sum(slope(y) * direction); }, x);
  EXPECT_TRUE(near(curvature, slopeAlong(slope, x, direction), 1e-6));
  EXPECT_TRUE(near(forward(slope, x, direction), curvature));
  EXPECT_TRUE(near(slopeOf([&](T y) { return forward(total, y, direction); }, x), curvature));
}

TEST_P(Operation, IsNotSpoiledByAMaskedMemberOfABatch) {
  const Tensor good = wave({9}), x = stack({good * NAN, good});
  const Tensor masked = slopeOf(
      [](T y) { return sum(where(arange(2) == 1, score(GetParam(), y * exp(0 * y)), 0)); }, x);
  EXPECT_TRUE(near(masked, stack({zeros(9), slope(good)})));
}

void inPlate(const Case &operation, const Data &data) {
  const Tensor x = sample("x", Normal(zeros(9), 1).toEvent());
  auto rows = with(plate("rows", data["shift"].size(0)));
  auto known = with(mask(isFinite(select(data["shift"], 1, 0))));
  const Tensor z = sample("z", Bernoulli(0.3), summed);
  factor("row", score(operation, x * (1 + 0.3 * unsqueeze(z, -1)) + data["shift"]));
}

void inScan(const Case &operation, const Data &data) {
  const Tensor start = sample("start", Normal(zeros(9), 1).toEvent());
  scan(data["shift"].size(0), start, [&](T carry, T t) {
    const Tensor pull = score(operation, carry);
    factor("step", pull + score(operation, start + 0.1 * t));
    return carry + 0.02 * pull * wave({9});
  });
}

Data shifts(int rows) { return {{"shift", withElement(0.2 * wave({rows, 9}), {1}, NAN)}}; }

TEST_P(Operation, CompilesFromAFileInAMaskedPlateWithEnumerationAndInAScan) {
  auto model = [](const Data &data) {
    inPlate(GetParam(), data);
    inScan(GetParam(), data);
  };
  const std::string text = toMlir(model, shifts(4));
  const Program program = Program::parse(text);
  EXPECT_EQ(program.str(), text);
  EXPECT_TRUE(matchesEager(compile(program, shifts(3)), model, shifts(3)));
}

INSTANTIATE_TEST_SUITE_P(All, Operation, testing::ValuesIn(cases),
                         [](const auto &info) { return info.param.name; });

TEST(Operations, AreExportedForOtherLengths) {
  auto density = [](T scale, const Data &data) {
    const Tensor y = data["y"] * scale, times = arange(y.size(-1));
    const Tensor a = exp(-abs(unsqueeze(y, -1) - unsqueeze(y, -2))) + diag(times);
    const auto [real, imag] = fft(y);
    const Tensor series = sort(y) + cumprod(y) + logCumsumExp(y) + ifft(square(real), imag) +
                          convolve(y, data["lags"], {.mode = ConvolveMode::Causal}) +
                          interp(3 + y, times, y) + eigh(a).values + argsort(y) % 3 + y % 0.3 +
                          gammainc(scale, 1.5) + betainc(2, scale, 0.4);
    return sum(square(series) * times) + sum(inverse(a) + matrixExp(-a) + qr(a).q);
  };
  auto model = [&](const Data &data) { factor("f", density(sample("scale", flat()), data)); };
  const Data first{{"y", wave({2, 6})}, {"lags", wave({3})}};
  const Data second{{"y", wave({3, 11})}, {"lags", wave({4})}};
  const Client client(exportAndLoad(compile(model, first)), second);
  const Tensor scale = variable(0.7), expected = density(scale, second);
  EXPECT_TRUE(near(tensor(client.evaluate({0.7})), stack({grad(expected, {scale})[0], expected})));
}

TEST(Operations, InlineFunctionsMatchTheCLibrary) {
  const Tensor edges =
      tensor({0, 1e-310, 1e-10, 0.35, 1 - 0x1p-53, 1, 20, 710.4, 711, 1e300, INFINITY, NAN});
  const Tensor numbers = cat({edges, -edges, wave({100}), 9 * wave({40}, 1)});
  const Data inputs{{"x", numbers}, {"y", unsqueeze(numbers, -1)}};
  auto functions = [](const Data &in) {
    const Tensor x = in["x"], y = in["y"];
    return Data{{"sinh", sinh(x)},    {"cosh", cosh(x)},
                {"asin", asin(x)},    {"acos", acos(x)},
                {"atan", atan(x)},    {"atan2", atan2(y, x)},
                {"remainder", y % x}, {"quotient", floorDivide(y, x)}};
  };
  const Data expected = functions(inputs);
  for (int width : {1, 4, 8}) {
    const Data actual = compileFunction(functions, inputs, {.vectorWidth = width})(inputs).values;
    for (const std::string &name : expected.keys()) {
      const Tensor a = actual[name], b = expected[name];
      const Tensor agrees = (a == b && 1 / a == 1 / b) || (isNan(a) && isNan(b)) ||
                            (isFinite(b) && abs(a - b) < 4 * 0x1p-52 * abs(b));
      EXPECT_TRUE(all(agrees).item<bool>())
          << name << " at " << argmin(flatten(agrees)) << ", width " << width;
    }
  }
}

TEST(Operations, IntegerDivisionNeverTraps) {
  const Tensor numbers =
      tensor(std::vector<int64_t>{0, 1, -1, 2, -3, 7, -7, 12, -(int64_t{1} << 53)});
  const Data inputs{{"a", unsqueeze(numbers, -1)}, {"b", numbers}, {"least", INT64_MIN}};
  auto divide = [](const Data &in) {
    const Tensor least = in["least"];
    return Data{{"quotient", floorDivide(in["a"], in["b"])},
                {"remainder", in["a"] % in["b"]},
                {"ofLeast", least % in["b"]},
                {"beyond", cast(floorDivide(least, in["b"]), DType::Real)}};
  };
  const Data expected = divide(inputs);
  for (int width : {1, 4, 8}) {
    const Data actual = compileFunction(divide, inputs, {.vectorWidth = width})(inputs).values;
    for (const std::string &name : expected.keys())
      EXPECT_TRUE(all(actual[name] == expected[name]).item<bool>()) << name << actual[name];
  }
}

TEST(Positions, FollowTheStepOfAScan) {
  auto model = [](const Data &data) {
    const Tensor y = data["y"], weights = sample("weights", Normal(zeros(3), 1).toEvent());
    const Tensor filled = scan(y.size(0) - 3, y, [&](T series, T t) {
      const Tensor next = tanh(sum(weights * slice(series, 0, t, t + data["lags"])));
      observe("y", Normal(next + sum(slice(y, 0, 1 + t, t + 4, 2)), 1), select(y, -1, t + 3));
      return withSlice(withElement(series, {t + 3}, next), 0, t, t + 2, weights[t % 3]);
    });
    factor("filled", sum(filled * arange(y.size(0))));
  };
  const Data data{{"y", wave({12})}, {"lags", 3}}, longer{{"y", wave({70})}, {"lags", 3}};
  EXPECT_TRUE(compilesFaithfully(model, data));
  EXPECT_TRUE(matchesEager(compile(Program::parse(toMlir(model, data)), longer), model, longer));
}

TEST(Positions, FollowAnEnumeratedLatent) {
  EXPECT_TRUE(compilesFaithfully([] {
    const Tensor x = sample("x", Normal(zeros(5), 1).toEvent());
    const Tensor start = sample("start", Categorical(ones(3) / 3), summed);
    factor("window", sum(slice(x, 0, start, start + 3) * wave({3})));
    factor("hole", sum(withElement(x, {start}, 0) * wave({5})));
  }));
}

TEST(Positions, AreCheckedInCompiledCode) {
  auto inSteps = [](Tensor (*body)(T x, T t)) {
    compile([=] {
      const Tensor x = sample("x", Normal(zeros(4), 1).toEvent());
      scan(4, [&](T t) { factor("f", sum(body(x, t))); });
    });
  };
  EXPECT_FAILS(inSteps([](T x, T t) { return slice(x, 0, t, t + 2); }), BadIndex, "size 4");
  EXPECT_FAILS(inSteps([](T x, T t) { return withElement(x, {t + 1}, 0); }), BadIndex, "size 4");
  EXPECT_FAILS(inSteps([](T x, T t) { return slice(x, 0, t, 2 * t); }), LatentBranch,
               "length in slice", "start + length");
  EXPECT_FAILS(inSteps([](T x, T t) { return withSlice(x, 0, t, t - 1, 0); }), BadIndex,
               "withSlice ends before");

  const CompiledModel compiled = compile([] {
    const Tensor x = sample("x", flat());
    factor("f", sum(withElement(ones(3), {floor(x)}, x)));
  });
  EXPECT_EQ(evaluate(compiled, {{"x", 2.5}}).logDensity, 4.5);
  EXPECT_EQ(evaluate(compiled, {{"x", 3.5}}).logDensity, -INFINITY);
}

} // namespace
} // namespace ppl::test
