#include "Support.h"
#include "Tensor/Graph/Node.h"

#include <functional>

using namespace ppl;
using namespace ppl::test;

namespace {

using T = const Tensor &;
using Function = std::function<Tensor(T, T)>;

/// Holds the gradient of a scalar function to central differences, element by element.
void checkGradient(const Function &f, T a, T b) {
  constexpr double step = 1e-6, tolerance = 1e-6;
  std::vector<Tensor> at{variable(a), variable(b)};
  std::vector<Tensor> gradients = grad(f(at[0], at[1]), at);
  for (size_t k = 0; k < 2; ++k) {
    Numbers slopes;
    for (int64_t i = 0; i < at[k].numel(); ++i) {
      auto moved = [&](double by) {
        std::vector<Tensor> to = at;
        to[k] = variable(at[k] + by * reshape(arange(at[k].numel()) == i, at[k].shape()));
        return f(to[0], to[1]).item();
      };
      slopes.push_back((moved(step) - moved(-step)) / (2 * step));
    }
    EXPECT_TRUE(near(gradients[k], tensor(slopes, at[k].shape()), tolerance)) << "operand " << k;
  }
}

/// Checks the first and second derivatives of a nonlinear mixture of the results of f, with all
/// of them live and with some masked.
void checkDerivatives(const char *name, const Function &f, const Shape &first,
                      const Shape &second) {
  std::mt19937 random(7);
  Tensor a = randomTensor(first, random), b = randomTensor(second, random);
  Tensor weights = randomTensor(f(a, b).shape(), random);
  Tensor u = randomTensor(first, random), v = randomTensor(second, random);
  for (bool masked : {false, true}) {
    SCOPED_TRACE(std::string(name) + (masked ? ", masked" : ""));
    auto scalar = [&](T x, T y) {
      Tensor terms = weights * sin(0.1 * f(x, y) + 1);
      return sum(masked ? where(weights > 0.55, terms, 0) : terms);
    };
    checkGradient(scalar, a, b);
    SCOPED_TRACE("second derivative");
    checkGradient(
        [&](T x, T y) {
          std::vector<Tensor> g = grad(scalar(x, y), {x, y});
          return sum(g[0] * u) + sum(g[1] * v);
        },
        a, b);
  }
}

/// CHECK(expression in a and b, shape of a, shape of b)
#define CHECK(expression, ...)                                                                     \
  checkDerivatives(#expression, [](T a, [[maybe_unused]] T b) { return (expression); }, __VA_ARGS__)

TEST(Derivatives, OfUnaryFunctions) {
  using Unary = Tensor (*)(const Operand &);
  const Unary functions[] = {ppl::abs,   sign,       ppl::floor, ppl::ceil,  square,      ppl::sqrt,
                             ppl::exp,   ppl::expm1, ppl::log,   ppl::log1p, sigmoid,     softplus,
                             logSigmoid, logit,      ppl::tanh,  ppl::sin,   ppl::cos,    ppl::tan,
                             ppl::erf,   ppl::erfc,  ndtr,       logNdtr,    ppl::lgamma, digamma};
  for (size_t i = 0; i < std::size(functions); ++i)
    checkDerivatives(std::to_string(i).c_str(), [&](T a, T b) { return functions[i](a * b); }, {3},
                     {});
  CHECK(polygamma(2, a + 1), {3}, {});
  CHECK(abs(-a), {3}, {});
}

TEST(Derivatives, OfBinaryFunctions) {
  using Binary = Tensor (*)(const Operand &, const Operand &);
  const Binary functions[] = {ppl::operator+, ppl::operator-, ppl::operator*, ppl::operator/,
                              ppl::pow,       maximum,        minimum,        logaddexp,
                              mulOrZero,      xlogy,          xlog1py};
  for (size_t i = 0; i < std::size(functions); ++i)
    checkDerivatives(std::to_string(i).c_str(), functions[i], {2, 1, 2}, {3, 1});
  CHECK(where(a > b, a * a, b), {2, 3}, {3});
  CHECK(clamp(a, b - 0.1, b + 0.1), {2, 3}, {});
}

TEST(Derivatives, OfReductions) {
  CHECK(sum(a * b, {0, 2}), {2, 3, 2}, {3, 1});
  CHECK(mean(a, 1, {.keepDims = true}), {2, 3}, {});
  CHECK(prod(a * b, 1), {4, 3}, {3});
  CHECK(max(a, 0) * min(a * b, 0), {2, 3}, {3});
  CHECK(logsumexp(a * b, 0), {2, 3}, {3});
  CHECK(softmax(a) + logSoftmax(a * b, 0), {2, 3}, {3});
  CHECK(cumsum(a, 0) * cumsum(a * b), {2, 3}, {3});
}

TEST(Derivatives, OfShaping) {
  CHECK(expand(a, {2, 2, 3}) * reshape(b, {2, 1, -1}), {2, 1}, {6});
  CHECK(permute(a, {1, 2, 0}) * flip(b, 0), {2, 3, 2}, {2});
  CHECK(slice(a, 1, 1, {}, 2) * slice(a, 1, 0, 2) * b[1], {2, 4}, {3, 2});
  CHECK(cat({a, b, a}, 1) * stack({b[0], b[1]}), {2, 2}, {2, 1});
  CHECK(index(a, {tensor({{1}, {1}}), integers({2, 0, 2})}), {2, 3, 2}, {});
  CHECK(gather(a, 1, tensor({{2, 2}, {0, 2}})), {1, 3}, {});
  CHECK(scatterAdd(a, 1, integers({2, 0, 2}), b * b), {2, 4}, {2, 3});
}

TEST(Derivatives, OfLinearAlgebra) {
  CHECK(matmul(a, b), {2, 1, 2, 3}, {2, 3, 2});
  CHECK(matmul(a, b) * matmul(b, b), {2, 2, 3}, {3});
  CHECK(outer(a, b) + diag(a), {2, 3}, {3});
  CHECK(diagonal(matmul(tril(a), triu(b))), {2, 3, 3}, {3, 3});
  CHECK(cholesky(matmul(a, transpose(a)) + diag(b)), {2, 3, 3}, {3});
  CHECK(solveTriangular(a, b), {2, 3, 3}, {3});
  CHECK(solveTriangular(a, b), {3, 3}, {2, 3, 2});
  CHECK(solveTriangular(a, b, {.transpose = true}), {2, 3, 3}, {3, 2});
  CHECK(solveTriangular(a, b, {.upper = true}), {3, 3}, {3, 3});
  CHECK(choleskySolve(a + eye(3), b), {2, 3, 3}, {3});
  CHECK(logDet(matmul(a, transpose(a)) + diag(b)), {2, 3, 3}, {3});
}

TEST(Derivatives, InClosedForm) {
  using detail::Op;
  static constexpr auto closed = [](Op op, T root, T columns) {
    Tensor matrix = matmul(root, transpose(root)) + eye(3);
    if (op == Op::LogDet)
      return detail::apply(op, {reshape(detach(logDet(matrix)), {2, 1, 1}), matrix}, {true});
    Tensor value = sum(columns * choleskySolve(cholesky(matrix), columns), -2, {.keepDims = true});
    return detail::apply(op, {detach(value), matrix, columns}, {true});
  };
  CHECK(closed(Op::LogDet, a, b), {2, 3, 3}, {});
  CHECK(closed(Op::InverseForm, a, b), {2, 3, 3}, {2, 3, 2});
  CHECK(detail::apply(Op::CholeskyInverse, {a + eye(3)}), {2, 3, 3}, {});
}

/// The gradient of the sum of f.
Tensor slope(const std::function<Tensor(T)> &f, T at) {
  Tensor x = variable(at);
  return grad(sum(f(x)), {x})[0];
}
#define SLOPE(expression, ...) slope([&](T x) { return (expression); }, __VA_ARGS__)

TEST(Derivatives, AtKinksZerosAndTails) {
  EXPECT_SHOWS(SLOPE(abs(x), 0), "0");
  EXPECT_SHOWS(SLOPE(maximum(x, 1), 1), "1");
  EXPECT_SHOWS(SLOPE(max(x), tensor({2, 1, 2})), "[0.5, 0, 0.5]");
  EXPECT_SHOWS(SLOPE(prod(x, 1), tensor({{2, 0, 3}, {0, 0, 3}})), "[[0, 6, 0], [0, 0, 0]]");
  EXPECT_SHOWS(SLOPE(pow(x, 0) + pow(x, 2) + pow(0, x + 1), 0), "0");
  EXPECT_SHOWS(SLOPE(xlogy(0, x), 0), "0");
  EXPECT_SHOWS(SLOPE(logsumexp(x), tensor({-inf, -inf})), "[0, 0]");
  EXPECT_SHOWS(SLOPE(logaddexp(x, 0), 0), "0.5");
  EXPECT_SHOWS(SLOPE(x * detach(x) + constant(x), 3), "3");
  EXPECT_SHOWS(SLOPE(x * 2, zeros(0)), "[]");
  EXPECT_TRUE(near(SLOPE(sigmoid(x), 50) * std::exp(50), 1.0));
  EXPECT_TRUE(near(SLOPE(tanh(x), 30) * std::exp(60), 4.0));
  EXPECT_TRUE(near(SLOPE(1e200 / x, 1e200) * 1e200, -1.0));
}

// In each of these the last element of `poison` reaches only results that are not used.
TEST(Masking, UnusedElementsContributeExactlyZero) {
  Tensor poison = tensor({1, 2, notANumber});
  Tensor keep = isFinite(poison);
  auto masked = [&](T y) { return where(keep, y, 0); };
  EXPECT_SHOWS(SLOPE(masked(square(x * poison)), 1), "10");
  EXPECT_SHOWS(SLOPE(where(x > 0, sqrt(x), x), tensor({4, 0, -1})), "[0.25, 1, 1]");
  EXPECT_SHOWS(SLOPE(masked(matmul(outer(poison, ones(2)), x)), ones(2)), "[3, 3]");
  EXPECT_SHOWS(SLOPE(masked(matmul(x, outer(ones(2), poison))), ones(2)), "[3, 3]");
  EXPECT_SHOWS(SLOPE((x * poison)[integers({1, 1, 0})], 1), "5");
  EXPECT_SHOWS(SLOPE(masked((x * poison)[arange(3)]), 1), "3");
  EXPECT_SHOWS(SLOPE(slice(x * poison, 0, 0, 2), 1), "3");
  EXPECT_SHOWS(SLOPE(cat({x * poison, x * poison})[4], 1), "2");
  EXPECT_SHOWS(SLOPE(masked(scatterAdd(zeros(3), 0, arange(3), x * poison)), 1), "3");
  EXPECT_SHOWS(SLOPE(masked(cumsum(x * poison)), 1), "4");
  EXPECT_SHOWS(SLOPE(masked(sum(transpose(outer(x * poison, ones(2))), 0)), 1), "6");
  EXPECT_SHOWS(SLOPE(masked(prod(outer(x * poison, ones(2)), 1)), 1), "10");
  EXPECT_SHOWS(SLOPE(masked(max(outer(x * poison, arange(2)), 1)), 1), "3");
}

TEST(Masking, HoldsThroughSolvesAndFactorisations) {
  Tensor poison = tensor({1, 4, notANumber});
  auto masked = [&](T y) { return where(isFinite(poison), y, 0); };
  Tensor batch = reshape(poison, {3, 1, 1}) * eye(2);
  EXPECT_SHOWS(SLOPE(masked(sum(cholesky(x * batch), {1, 2})), 1), "3");
  EXPECT_SHOWS(SLOPE(masked(sum(solveTriangular(batch, x * ones(2)), 1)), 1), "2.5");
  EXPECT_SHOWS(SLOPE(masked(solveTriangular(x * eye(2), x * x * outer(ones(2), poison))), 1), "10");
  // Substitution reaches the masked row last, in the right-hand side or in the triangle.
  EXPECT_SHOWS(SLOPE(masked(solveTriangular(x * eye(3), x * x * poison)), 1), "5");
  EXPECT_SHOWS(SLOPE(masked(solveTriangular(x * diag(poison), ones(3))), 1), "-1.25");
  EXPECT_SHOWS(
      SLOPE(
          masked(flip(solveTriangular(x * diag(flip(poison, 0)), ones(3), {.transpose = true}), 0)),
          1),
      "-1.25");
}

TEST(Masking, HoldsForSecondDerivatives) {
  Tensor poison = tensor({1, 2, notANumber});
  auto loss = [&](T x) { return sum(where(isFinite(poison), square(x * poison), 0)); };
  EXPECT_SHOWS(SLOPE(grad(loss(x), {x})[0], 1), "10");
}

TEST(Grad, TakesIntermediatesAndUnusedVariables) {
  Tensor x = variable(3), unused = variable(ones(2));
  Tensor y = x * x;
  std::vector<Tensor> gradients = grad(y * x, {y, x, unused});
  EXPECT_SHOWS(gradients[0], "3");
  EXPECT_SHOWS(gradients[1], "27");
  EXPECT_SHOWS(gradients[2], "[0, 0]");
}

TEST(Grad, DifferentiatesAndDestroysAChainOfAMillionOperations) {
  Tensor x = variable(1);
  Tensor y = x;
  for (int i = 0; i < 1000000; ++i)
    y += x;
  EXPECT_SHOWS(grad(y, {x})[0], "1000001");
}

} // namespace
