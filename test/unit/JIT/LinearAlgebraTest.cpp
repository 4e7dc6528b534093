// Unrolled matrices, kernel calls and closed forms, against eager tensors.

#include "JIT/Support.h"

namespace ppl::test {
namespace {

using T = const Tensor &;
using Function = std::function<Tensor(T, T)>;

/// On each side of where unrolling ends, and large enough for whole tiles.
constexpr int64_t sizes[] = {1, 2, 6, 7, 19};

Tensor numbers(const Shape &shape, double phase = 0) {
  return reshape(sin(1.7 * square(arange(shape.numel())) + phase), shape);
}

Tensor covariances(const Shape &batch, int64_t size) {
  Tensor root = numbers(batch + Shape{size, size}, 1);
  return matmul(root, transpose(root)) / size + eye(size);
}

Tensor aboveDiagonal(int64_t size) { return triu(ones({size, size}), 1) > 0; }

/// Of a weighted sum of the elements of f(a, b). The gradients must be finite.
void expectEagerGradients(const Function &f, T a, T b) {
  auto scalar = [&](T x, T y) {
    Tensor result = f(x, y);
    return sum(result * cos(reshape(arange(result.numel()), result.shape())));
  };
  Data inputs{{"a", a}, {"b", b}};
  FunctionResult compiled =
      compileFunction([&](const Data &in) { return scalar(in["a"], in["b"]); }, inputs,
                      {.wrt = {"a", "b"}})(inputs);
  Tensor x = variable(a), y = variable(b), value = scalar(x, y);
  std::vector<Tensor> gradients = grad(value, {x, y});
  EXPECT_TRUE(isFinite(value + sum(gradients[0]) + sum(gradients[1])).item<bool>());
  EXPECT_TRUE(near(compiled.value, value));
  EXPECT_TRUE(near(compiled.gradients["a"], gradients[0]));
  EXPECT_TRUE(near(compiled.gradients["b"], gradients[1]));
}

Tensor normalDensity(T matrix, T x) {
  return MultivariateNormal(0, scaleTril(cholesky(matrix))).logProb(x);
}

TEST(LinearAlgebra, Products) {
  auto product = [](T a, T b) { return matmul(a, b); };
  expectEagerGradients(product, numbers({7, 9}), numbers({9, 11}, 1));
  expectEagerGradients(product, numbers({2, 1, 9, 8}), numbers({3, 8, 21}, 1));
  expectEagerGradients(
      [](T a, T b) { return where(unsqueeze(arange(9) != 4, -1), matmul(a, b), 0); },
      where(unsqueeze(arange(9) == 4, -1), NAN, numbers({9, 10})), numbers({10, 11}, 1));
}

TEST(LinearAlgebra, FactorsAndSolvesReadOneTriangle) {
  for (int64_t size : sizes) {
    SCOPED_TRACE(size);
    expectEagerGradients(
        [&](T a, T b) {
          Tensor lower = cholesky(where(aboveDiagonal(size), NAN, a));
          return choleskySolve(where(aboveDiagonal(size), NAN, lower), b);
        },
        covariances({9}, size), numbers({9, size, 2}));
  }
}

TEST(LinearAlgebra, TheGradientOfAFactorIsThatOfItsValue) {
  using Function = Tensor (*)(T);
  const Function functions[] = {
      [](T a) { return sum(square(cholesky(a)) * numbers(a.shape())); },
      [](T a) { return logDet(a); },
      [](T a) {
        return normalDensity(a + transpose(tril(a, -1)) - triu(a, 1), numbers({a.size(0)}));
      },
      [](T a) {
        return MultivariateNormal(0, scaleTril(cholesky(a))).logProb(numbers({a.size(0)}));
      },
      // The triangle that is not read has no slope, and not even a number.
      [](T a) {
        return sum(solveTriangular(sqrt(where(aboveDiagonal(a.size(0)), -1, 1) * square(a)),
                                   ones(a.size(0))));
      }};
  for (int64_t size : {2, 5, 9})
    for (Function function : functions) {
      SCOPED_TRACE(size);
      const Tensor a = covariances({}, size), direction = numbers({size, size}, 1);
      const Tensor rise = function(a + 1e-6 * direction) - function(a - 1e-6 * direction);
      const Data inputs{{"a", a}};
      const Tensor x = variable(a);
      for (const Tensor &gradient :
           {grad(function(x), {x})[0],
            compileFunction([&](const Data &in) { return function(in["a"]); }, inputs,
                            {.wrt = {"a"}})(inputs)
                .gradients["a"]}) {
        EXPECT_TRUE(near(sum(gradient * direction), rise / 2e-6, 1e-6));
        EXPECT_TRUE(near(triu(gradient, 1), zeros(a.shape())));
      }
    }
}

TEST(LinearAlgebra, AMatrixWithNoFactorGivesNanThroughout) {
  for (int64_t size : sizes)
    for (int64_t bad : {int64_t{0}, size - 1}) {
      Data inputs{{"x", stack({eye(size), diag(cast(arange(size) != bad, DType::Real))})}};
      Tensor lower =
          compileFunction([](const Data &in) { return cholesky(in["x"]); }, inputs)(inputs).value;
      EXPECT_TRUE(near(lower[0], eye(size)));
      EXPECT_TRUE(all(isNan(lower[1])).item<bool>());
    }
}

TEST(LinearAlgebra, NormalDensitiesAndLogDeterminants) {
  for (int64_t size : {3, 19}) {
    SCOPED_TRACE(size);
    expectEagerGradients([](T a, T b) { return logDet(a * b); }, covariances({2}, size), 1.5);
    expectEagerGradients(normalDensity, covariances({}, size), numbers({size}));
    expectEagerGradients(normalDensity, covariances({}, size), numbers({10, size}));
    expectEagerGradients(normalDensity, covariances({}, size), numbers({2, 3, size}));
    expectEagerGradients(normalDensity, covariances({3}, size), numbers({size}));
  }
}

TEST(LinearAlgebra, AClosedFormKeepsMasks) {
  Tensor kept = arange(3) != 1, keptRows = unsqueeze(kept, -1);
  auto masked = [&](T a, T b) {
    return MultivariateNormal(0, scaleTril(cholesky(a))).mask(kept).logProb(b);
  };
  expectEagerGradients(masked, covariances({}, 9), where(keptRows, numbers({3, 9}), NAN));
  expectEagerGradients(masked, where(unsqueeze(keptRows, -1), covariances({3}, 9), -1),
                       numbers({3, 9}));
}

TEST(LinearAlgebra, AClosedFormKeepsWhatIsDetached) {
  expectEagerGradients([](T a, T b) { return normalDensity(detach(a), b); }, covariances({}, 9),
                       numbers({9}));
  expectEagerGradients([](T a, T b) { return normalDensity(a, detach(b)); }, covariances({}, 9),
                       numbers({9}));
}

TEST(LinearAlgebra, TheGradientByAFactorCanBeTakenAndDifferentiated) {
  expectEagerGradients(
      [](T a, T b) {
        Tensor lower = cholesky(a);
        Tensor density = MultivariateNormal(0, scaleTril(lower)).logProb(b);
        return density + grad(density, {lower})[0];
      },
      covariances({}, 9), numbers({9}));
}

TEST(LinearAlgebra, AGaussianProcess) {
  auto process = [](const Data &data) {
    Tensor length = sample("length", LogNormal(0, 1));
    Tensor mean = sample("mean", Normal(0, 1));
    Tensor x = data["x"];
    Tensor matrix = exp(-square((unsqueeze(x, -1) - x) / length)) + 0.1 * eye(x.size(0));
    observe("y", MultivariateNormal(mean, covariance(matrix)), data["y"]);
  };
  for (int64_t size : {2, 37})
    EXPECT_TRUE(compilesFaithfully(process, {{"x", numbers({size})}, {"y", numbers({size}, 1)}}));
}

} // namespace
} // namespace ppl::test
