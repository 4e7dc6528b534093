// The value of each operation, with NumPy as the reference.

#include "Support.h"

#include <numbers>

using namespace ppl;
using namespace ppl::test;

namespace {

Tensor grid() { return tensor({{1, 2, 3}, {4, 5, 6}}); }
Tensor flags() { return tensor(std::vector<bool>{true, false, true}); }

TEST(Elementwise, ArithmeticBroadcastsAndPromotes) {
  EXPECT_SHOWS(grid() + tensor({10, 20, 30}), "[[11, 22, 33], [14, 25, 36]]");
  EXPECT_SHOWS(tensor({{1}, {2}}) * tensor({3, 4}) - 1, "[[2, 3], [5, 7]]");
  EXPECT_SHOWS(arange(3) / 2, "[0, 0.5, 1]");
  EXPECT_SHOWS(flags() + flags(), "int [2, 0, 2]");
  EXPECT_SHOWS(+flags() * -flags(), "int [-1, 0, -1]");
  EXPECT_SHOWS(Tensor(INT64_MAX) + 1, "9.223372036854776e+18");
  EXPECT_SHOWS(1 / Tensor(-0.0), "-inf");
  Tensor x = 1;
  (((x += 3) *= 2) -= 1) /= 2;
  EXPECT_SHOWS(x, "3.5");
}

TEST(Elementwise, ComparisonsAndLogic) {
  Tensor x = tensor({1, 2, notANumber});
  EXPECT_SHOWS(stack({x == 2, x != 2, x < 2, x <= 2, x > 1, x >= 1}) + 0,
               "int [[0, 1, 0], [1, 0, 1], [1, 0, 0], [1, 1, 0], [0, 1, 0], [1, 1, 0]]");
  EXPECT_SHOWS(Tensor(INT64_MAX) > INT64_MAX - 1, "bool true");
  EXPECT_SHOWS(arange(3) && flags(), "bool [false, false, true]");
  EXPECT_SHOWS(arange(3) & 2, "bool [false, true, true]");
  EXPECT_SHOWS((!flags() || false) | ~arange(3), "bool [true, true, false]");
  EXPECT_SHOWS(isNan(x), "bool [false, false, true]");
  EXPECT_SHOWS(isFinite(tensor({1, -inf, notANumber})), "bool [true, false, false]");
}

TEST(Elementwise, Selection) {
  EXPECT_SHOWS(where(flags(), 1, 0.5), "[1, 0.5, 1]");
  EXPECT_SHOWS(where(arange(3), true, 7), "int [7, 1, 1]");
  EXPECT_SHOWS(maximum(tensor({1, notANumber, 3}), tensor({2, 2, notANumber})), "[2, nan, nan]");
  EXPECT_SHOWS(minimum(tensor({1, notANumber, 3}), tensor({2, 2, notANumber})), "[1, nan, nan]");
  EXPECT_SHOWS(clamp(arange(5), 1, 3), "int [1, 1, 2, 3, 3]");
  EXPECT_SHOWS(sign(tensor({-2, 0, 3, notANumber})), "[-1, 0, 1, nan]");
  EXPECT_SHOWS(abs(integers({-2, 3})), "int [2, 3]");
  EXPECT_SHOWS(cast(tensor({-1.7, 1e30}), DType::Int), "int [-1, -9223372036854775808]");
  EXPECT_SHOWS(cast(tensor({0, 0.5}), DType::Bool), "bool [false, true]");
}

TEST(Elementwise, FunctionsAgreeWithTheCLibrary) {
  using namespace std::numbers;
  const double v = 0.3;
  const Tensor x = v;
  const std::pair<Tensor, double> cases[] = {{abs(-x), v},
                                             {floor(-x), -1},
                                             {ceil(x), 1},
                                             {square(x), v * v},
                                             {sqrt(x), std::sqrt(v)},
                                             {pow(x, 3), v * v * v},
                                             {exp(x), std::exp(v)},
                                             {expm1(x), std::expm1(v)},
                                             {log(x), std::log(v)},
                                             {log1p(x), std::log1p(v)},
                                             {sigmoid(x), 1 / (1 + std::exp(-v))},
                                             {softplus(x), std::log1p(std::exp(v))},
                                             {logSigmoid(x), -std::log1p(std::exp(-v))},
                                             {logit(x), std::log(v / (1 - v))},
                                             {logaddexp(x, 1), std::log(std::exp(v) + e)},
                                             {tanh(x), std::tanh(v)},
                                             {sin(x), std::sin(v)},
                                             {cos(x), std::cos(v)},
                                             {tan(x), std::tan(v)},
                                             {erf(x), std::erf(v)},
                                             {erfc(x), std::erfc(v)},
                                             {ndtr(x), (1 + std::erf(v / sqrt2)) / 2},
                                             {logNdtr(x), std::log((1 + std::erf(v / sqrt2)) / 2)},
                                             {lgamma(x), std::lgamma(v)},
                                             {digamma(1), -egamma},
                                             {polygamma(1, 1), pi * pi / 6},
                                             {xlogy(2, x), 2 * std::log(v)},
                                             {xlog1py(2, x), 2 * std::log1p(v)},
                                             {mulOrZero(0, inf), 0},
                                             {xlogy(0, 0), 0}};
  for (const auto &[actual, expected] : cases)
    EXPECT_TRUE(near(actual, expected));
}

TEST(Elementwise, Tails) {
  EXPECT_SHOWS(logSigmoid(tensor({-1000, inf})), "[-1000, -0]");
  EXPECT_SHOWS(logaddexp(tensor({-inf, inf, 1000}), tensor({-inf, inf, -1000})),
               "[-inf, inf, 1000]");
  EXPECT_TRUE(near(ndtr(-10) / 7.619853024160526e-24, 1.0));
  EXPECT_SHOWS(softmax(tensor({1000, 1000, -inf})), "[0.5, 0.5, 0]");
  EXPECT_SHOWS(logSoftmax(tensor({1000, 0})), "[0, -1000]");
  EXPECT_SHOWS(logsumexp(tensor({{-inf, -inf}, {1000, -inf}, {inf, 0}}), 1), "[-inf, 1000, inf]");
}

TEST(Elementwise, IntegersDoNotWrapOnTheWayToAReal) {
  EXPECT_TRUE(near(ceil(Tensor(INT64_MIN)), -0x1p63));
  EXPECT_TRUE(near(logSigmoid(INT64_MIN), -0x1p63));
  EXPECT_TRUE(near(logaddexp(INT64_MAX, -9), 0x1p63));
  EXPECT_TRUE(near(mean(integers({INT64_MAX, INT64_MAX})), 0x1p63));
}

TEST(Reductions, AxesAndDtypes) {
  EXPECT_SHOWS(sum(grid()), "21");
  EXPECT_SHOWS(sum(grid(), 0), "[5, 7, 9]");
  EXPECT_SHOWS(sum(grid(), -1, {.keepDims = true}), "[[6], [15]]");
  EXPECT_SHOWS(sum(grid(), std::vector<int64_t>()), show(grid()));
  EXPECT_SHOWS(mean(grid(), Axes::last(1)), "[2, 5]");
  EXPECT_SHOWS(variance(grid(), 0, {.keepDims = true}), "[[2.25, 2.25, 2.25]]");
  EXPECT_SHOWS(stddev(1e9 + grid(), 1, {.ddof = 1}), "[1, 1]");
  EXPECT_FALSE(isFinite(variance(grid(), 0, {.ddof = 3})[0]).item<bool>());
  EXPECT_SHOWS(prod(grid(), 0), "[4, 10, 18]");
  EXPECT_SHOWS(prod(arange(1, 5)), "int 24");
  EXPECT_SHOWS(sum(flags()), "int 2");
  EXPECT_SHOWS(stack({max(flags()), min(flags()), any(flags()), all(flags())}),
               "bool [true, false, true, false]");
  EXPECT_SHOWS(cumsum(grid(), 0), "[[1, 2, 3], [5, 7, 9]]");
  EXPECT_SHOWS(cumsum(flags()), "int [1, 1, 2]");
  EXPECT_SHOWS(sum(Tensor(2.5)), "2.5");
}

TEST(Reductions, Extremes) {
  EXPECT_SHOWS(max(grid(), 1), "[3, 6]");
  EXPECT_SHOWS(min(grid(), 0), "[1, 2, 3]");
  EXPECT_SHOWS(max(tensor({1, notANumber, 3})), "nan");
  EXPECT_SHOWS(argmax(tensor({{1, 3, 3}, {9, notANumber, notANumber}})), "int [1, 1]");
  EXPECT_SHOWS(argmin(tensor({{2, 1}, {1, 1}}), 0), "int [1, 0]");
  EXPECT_SHOWS(min(integers({3, INT64_MIN})), "int -9223372036854775808");
  EXPECT_SHOWS(argmin(integers({3, INT64_MIN})), "int 1");
  EXPECT_SHOWS(argmin(flags()), "int 1");
}

TEST(Reductions, RealSumsMatchIntegerSumsOverAnyAxes) {
  Tensor x = reshape(square(arange(2 * 131 * 3 * 2)), {2, 131, 3, 2});
  for (int set = 0; set < 16; ++set) {
    std::vector<int64_t> axes;
    for (int axis = 0; axis < 4; ++axis)
      if (set >> axis & 1)
        axes.push_back(axis);
    EXPECT_TRUE(near(sum(x * 1.0, axes), sum(x, axes), 0)) << set;
  }
}

TEST(Reductions, LongSumsKeepTheirDigits) {
  Tensor x = expand(0.1, {500000, 2});
  EXPECT_TRUE(near(sum(x), 100000.0, 1e-14));
  EXPECT_TRUE(near(sum(x, 0), tensor({50000, 50000}), 1e-14));
}

TEST(Shaping, MakesAndMoves) {
  EXPECT_SHOWS(zeros({1, 2}) + ones(2), "[[1, 1]]");
  EXPECT_SHOWS(arange(-1, 2), "int [-1, 0, 1]");
  EXPECT_SHOWS(eye(2), "[[1, 0], [0, 1]]");
  EXPECT_SHOWS(expand(tensor({{1}, {2}}), {2, 2}), "[[1, 1], [2, 2]]");
  EXPECT_SHOWS(reshape(grid(), {-1, 2}), "[[1, 2], [3, 4], [5, 6]]");
  EXPECT_SHOWS(flatten(transpose(grid())), "[1, 4, 2, 5, 3, 6]");
  EXPECT_SHOWS(squeeze(permute(unsqueeze(grid(), 1), {2, 0, 1}), -1), "[[1, 4], [2, 5], [3, 6]]");
  EXPECT_SHOWS(flip(grid(), -1), "[[3, 2, 1], [6, 5, 4]]");
  EXPECT_SHOWS(cat({arange(2), tensor({0.5})}), "[0, 1, 0.5]");
  EXPECT_SHOWS(stack({arange(2), arange(2, 4)}, -1), "int [[0, 2], [1, 3]]");
}

TEST(Shaping, Slices) {
  EXPECT_SHOWS(slice(grid(), 1, 1), "[[2, 3], [5, 6]]");
  EXPECT_SHOWS(slice(arange(7), 0, 1, -1, 2), "int [1, 3, 5]");
  EXPECT_SHOWS(slice(arange(7), 0, 2, {}, INT64_MAX), "int [2]");
  EXPECT_SHOWS(select(grid(), 1, -1), "[3, 6]");
  // A slice may share the storage of a tensor that it outlives.
  Tensor inner = slice(slice(arange(9), 0, 2), 0, 3, 6);
  EXPECT_SHOWS(reshape(inner, {1, 3}), "int [[5, 6, 7]]");
}

TEST(Shaping, Indexing) {
  EXPECT_SHOWS(grid()[-1][size_t{1}], "5");
  EXPECT_SHOWS(grid()[true], "[4, 5, 6]");
  EXPECT_SHOWS(grid()[0][tensor({{2, 0}, {1, 1}})], "[[3, 1], [2, 2]]");
  EXPECT_SHOWS(index(grid(), {tensor({{0}, {1}}), integers({2, 0})}), "[[3, 1], [6, 4]]");
  EXPECT_SHOWS(gather(grid(), 1, tensor({{2}, {0}})), "[[3], [4]]");
  EXPECT_SHOWS(scatterAdd(ones(3), 0, integers({2, 0, 2}), tensor({1, 2, 4})), "[3, 1, 6]");
  EXPECT_SHOWS(scatterAdd(grid(), 1, integers({0, 0}), true), "[[3, 2, 3], [6, 5, 6]]");
}

TEST(Shaping, EmptyTensors) {
  Tensor none = zeros({0, 2});
  EXPECT_SHOWS(sum(none, 0), "[0, 0]");
  EXPECT_SHOWS(stack({prod(none), max(none), min(none), logsumexp(none)}), "[1, -inf, inf, -inf]");
  EXPECT_SHOWS(stack({any(none), all(none)}), "bool [false, true]");
  EXPECT_SHOWS(matmul(transpose(none), none), "[[0, 0], [0, 0]]");
  EXPECT_SHOWS(cat({none, ones({1, 2})}), "[[1, 1]]");
  EXPECT_SHOWS(slice(grid(), 1, 3), "[[], []]");
  for (const Tensor &x :
       {exp(none) + ones(2), cumsum(none, 0), flip(none, 0), softmax(none, 0), slice(none, 1, 0),
        slice(none, 0, 0, {}, 2), ones({3, 2})[arange(0)], solveTriangular(cholesky(eye(0)), none)})
    EXPECT_EQ(x.shape().str(), "[0, 2]");
}

TEST(LinearAlgebra, Products) {
  EXPECT_SHOWS(matmul(grid(), transpose(grid())), "[[14, 32], [32, 77]]");
  EXPECT_SHOWS(matmul(grid(), ones(3)), "[6, 15]");
  EXPECT_SHOWS(matmul(ones(2), stack({grid(), -grid()})), "[[5, 7, 9], [-5, -7, -9]]");
  EXPECT_SHOWS(matmul(arange(3), arange(3)), "5");
  EXPECT_SHOWS(outer(arange(1, 3), arange(3)), "int [[0, 1, 2], [0, 2, 4]]");
}

TEST(LinearAlgebra, Triangles) {
  EXPECT_SHOWS(diag(arange(1, 3)), "int [[1, 0], [0, 2]]");
  EXPECT_SHOWS(diagonal(diag(grid())), show(grid()));
  EXPECT_SHOWS(tril(grid()), "[[1, 0, 0], [4, 5, 0]]");
  EXPECT_SHOWS(triu(grid(), 1), "[[0, 2, 3], [0, 0, 6]]");
  EXPECT_TRUE(near(logDet(tensor({{4, notANumber}, {2, 10}})), std::log(36.0)));
  EXPECT_SHOWS(logDet(stack({eye(2), -eye(2)})), "[0, nan]");
  EXPECT_SHOWS(choleskySolve(tensor({{2, notANumber}, {1, 3}}), tensor({8, 22})), "[1, 2]");
  EXPECT_SHOWS(cholesky(stack({tensor({{4, notANumber}, {2, 10}}), -eye(2)})),
               "[[[2, 0], [1, 3]], [[nan, nan], [nan, nan]]]");
}

TEST(LinearAlgebra, SolvesReadOneTriangle) {
  std::mt19937 random(1);
  for (const Shape &shape : {Shape{3, 3}, Shape{2, 1, 3, 3}})
    for (bool upper : {false, true})
      for (bool flipped : {false, true}) {
        Tensor a = randomTensor(shape, random), b = randomTensor({4, 3, 2}, random);
        Tensor x = solveTriangular(a, b, {.transpose = flipped, .upper = upper});
        Tensor triangle = upper ? triu(a) : tril(a);
        EXPECT_TRUE(
            near(matmul(flipped ? transpose(triangle) : triangle, x), expand(b, x.shape())));
      }
}

} // namespace
