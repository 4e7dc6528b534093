// The values of the operations on matrices, series and positions, and of the rarer functions.
// References are NumPy's, or mpmath's at 60 digits. JIT/OperationsTest.cpp holds their derivatives
// to differences, and compiled code to them.

#include "Support.h"

#include <algorithm>
#include <numbers>

using namespace ppl;
using namespace ppl::test;

namespace {

/// Each element is right to a relative tolerance, however small it is.
testing::AssertionResult hasDigits(const Tensor &actual, const Tensor &expected,
                                   double tolerance = 1e-15) {
  if (actual.shape() == expected.shape() &&
      all(actual == expected || abs(actual - expected) <= tolerance * abs(expected)).item<bool>())
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << actual << " is not " << expected;
}

bool isAllNan(const Tensor &x) { return all(isNan(x)).item<bool>(); }

template <class Function>
Tensor slopeOfSum(Function function, const Tensor &at) {
  const Tensor x = variable(at);
  return grad(sum(function(x)), {x})[0];
}

TEST(Division, RoundsDownAsInNumPy) {
  const Tensor a = integers({7, -7, 7, -7, 6, 5, INT64_MAX, INT64_MIN});
  const Tensor b = integers({2, 2, -2, -2, -3, 0, 10, 3});
  EXPECT_SHOWS(a % b, "int [1, 1, -1, -1, 0, 0, 7, 1]");
  EXPECT_SHOWS(floorDivide(a, b),
               "int [3, -4, -4, 3, -2, 0, 922337203685477580, -3074457345618258603]");
  EXPECT_SHOWS(Tensor(INT64_MIN) % -1, "int 0");
  EXPECT_TRUE(near(floorDivide(INT64_MIN, -1), 0x1p63));

  const Tensor x = tensor({5.5, -5.5, 5.5, -5.5, 1, -1, 1e300, -1e-20, -1});
  const Tensor y = tensor({2, 2, -2, -2, 0.1, inf, 7, 1, 0.1});
  EXPECT_TRUE(hasDigits(
      x % y, tensor({1.5, 0.5, -0.5, -1.5, 0.09999999999999995, inf, 1, 1, 5.551115123125783e-17}),
      0));
  EXPECT_TRUE(hasDigits(floorDivide(x, y),
                        tensor({2, -3, -3, 2, 9, -1, 1.4285714285714286e+299, -1, -10}), 0));
  EXPECT_TRUE(isAllNan(tensor({1, inf}) % tensor({0, 2})));
  EXPECT_TRUE(near(floorDivide(-1.0, 0), -inf));
  EXPECT_SHOWS(slopeOfSum([](const Tensor &d) { return -5.5 % d; }, 2.0), "3");
  Tensor day = 9;
  EXPECT_SHOWS(day %= 7, "int 2");
}

TEST(Functions, HyperbolicAndInverseTrigonometric) {
  const Tensor x = tensor({1e-10, -0.35, 3, 710.4});
  EXPECT_TRUE(hasDigits(
      sinh(x), tensor({1e-10, -0.3571897294372719, 10.017874927409903, 1.6663642832806496e+308})));
  EXPECT_TRUE(hasDigits(
      cosh(x), tensor({1, 1.0618778191559852, 10.067661995777765, 1.6663642832806496e+308})));
  const Tensor u = tensor({1e-10, -0.6, 1 - 0x1p-53});
  EXPECT_TRUE(hasDigits(asin(u), tensor({1e-10, -0.6435011087932844, 1.5707963118937354})));
  EXPECT_TRUE(
      hasDigits(acos(u), tensor({1.5707963266948965, 2.214297435588181, 1.4901161193847656e-08})));
  EXPECT_TRUE(isAllNan(asin(tensor({1.5, -inf}))));
  EXPECT_TRUE(hasDigits(atan(tensor({1e-10, -0.6, 1e300})),
                        tensor({1e-10, -0.5404195002705842, 1.5707963267948966})));
  EXPECT_TRUE(
      hasDigits(atan2(tensor({1, 1, -3, 1e-300}), tensor({2, -2, -1e-3, 1e5})),
                tensor({0.4636476090008061, 2.677945044588987, -1.5711296601158842, 1e-305})));
}

TEST(Functions, SlopesAtTheEdges) {
  EXPECT_TRUE(
      hasDigits(slopeOfSum([](const Tensor &x) { return asin(x); }, tensor({1, 1 - 0x1p-53})),
                tensor({inf, 0x1p26})));
  // The squares of these overflow and underflow.
  for (double scale : {1e200, 1e-200})
    EXPECT_TRUE(hasDigits(
        slopeOfSum([](const Tensor &p) { return atan2(p[0], p[1]); }, tensor({3, 4}) * scale),
        tensor({0.16, -0.12}) / scale));
}

TEST(Functions, IncompleteGamma) {
  // a, x, the two tails, and the slopes of the lower by a and x.
  // clang-format off
  const Tensor table = transpose(tensor({
    {2.5, 1.5, 0.3000141641213725, 0.6999858358786275, -0.25217540042362785, 0.30836065960753856},
    {0.001, 1e-08, 0.9823139793538469, 0.017686020646153065, -17.529499859061197, 98231.39695405205},
    {0.5, 200, 1, 5.5072482372124675e-89, -4.0020018695101003e-88, 5.520948362159763e-89},
    {30, 2, 5.855318609378577e-25, 1, -1.5966483596201263e-24, 8.217544985768996e-24},
    {1000, 1010, 0.6276789447369947, 0.3723210552630053, -0.011945731337225441, 0.01188451503603511},
    {1e5, 99000, 0.0007574199211747679, 0.9992425800788253, -8.261000735968418e-06, 8.302639237262193e-06},
    {1, 40, 1, 4.248354255291589e-18, -1.822756067849321e-17, 4.248354255291589e-18},
    {0.5, 0, 0, 1, 0, inf}, {1, 0, 0, 1, 0, 1}, {2, 0, 0, 1, 0, 0}, {2, inf, 1, 0, 0, 0}}));
  // clang-format on
  const Tensor a = variable(table[0]), x = variable(table[1]);
  for (bool upper : {false, true}) {
    const Tensor tail = upper ? gammaincc(a, x) : gammainc(a, x);
    EXPECT_TRUE(hasDigits(tail, table[2 + upper], 1e-12));
    EXPECT_TRUE(
        hasDigits(stack(grad(sum(upper ? -tail : tail), {a, x})), slice(table, 0, 4), 1e-9));
  }
  EXPECT_TRUE(isAllNan(gammainc(tensor({0, -1, 1, notANumber}), tensor({1, 1, -1, 1}))));
  EXPECT_ERROR(grad(sum(grad(sum(gammainc(a, x)), {a})[0]), {a}), Unsupported, "gammainc");
}

TEST(Functions, IncompleteBeta) {
  // a, b, x, the two tails, and the slopes of the lower by a, b and x.
  // clang-format off
  const Tensor table = transpose(tensor({
    {2, 3, 0.3, 0.3483, 0.6517, -0.2460937277467235, 0.1295450609648719, 1.764},
    {2, 3, 0.9, 0.9963, 0.0036999999999999976, -0.0037206817498923414, 0.007619564844077965, 0.10799999999999996},
    {1e-05, 2, 0.1, 0.9999859742069327, 1.4025793067342134e-05, -1.4025735204392646, 5.47483001964064e-06, 8.999882767655163e-05},
    {0.001, 0.001, 0.5, 0.5, 0.5, -250.00041018403215, 250.00041018403215, 0.0019972326127213067},
    {0.5, 40, 1e-20, 7.114230301912578e-10, 0.999999999288577, -3.016382876660856e-08, 8.948363460798865e-12, 35571151509.56289},
    {300, 200, 0.6, 0.497571383680068, 0.502428616319932, -0.014577434606090345, 0.02187222709479697, 18.199532673567944},
    {300, 200, 0.1, 1.7106014558525867e-165, 1, -3.0699967598431853e-165, 1.390428120969919e-165, 4.755076144210817e-162},
    {5, 10000, 0.02, 1, 1.2406599543671905e-80, -4.711556706606032e-80, 2.457100488425242e-82, 1.2412916088210556e-76},
    {1, 5, 0.6, 0.98976, 0.010240000000000003, -0.019194769378626943, 0.00938281709439135, 0.12800000000000003},
    {1, 5, 0, 0, 1, 0, 0, 5}, {2, 5, 0, 0, 1, 0, 0, 0}, {2, 1, 1, 1, 0, 0, 0, 2}, {2, 0.5, 1, 1, 0, 0, 0, inf}}));
  // clang-format on
  const Tensor a = variable(table[0]), b = variable(table[1]), x = variable(table[2]);
  for (bool upper : {false, true}) {
    const Tensor tail = upper ? betaincc(a, b, x) : betainc(a, b, x);
    EXPECT_TRUE(hasDigits(tail, table[3 + upper], 1e-12));
    EXPECT_TRUE(
        hasDigits(stack(grad(sum(upper ? -tail : tail), {a, b, x})), slice(table, 0, 5), 1e-10));
  }
  EXPECT_TRUE(near(betainc(1e9, 1e9, 0.5), 0.5));
  EXPECT_TRUE(isAllNan(betainc(tensor({0, 1, 1, inf}), 1, tensor({0.5, -0.1, 1.1, 0.5}))));
  EXPECT_ERROR(grad(sum(grad(sum(betainc(a, b, x)), {b})[0]), {b}), Unsupported, "betainc");
}

TEST(Positions, ArraysBroadcastWithTheAxesBefore) {
  const Tensor x = reshape(arange(8), {2, 4}), starts = integers({2, 0});
  EXPECT_SHOWS(select(x, 1, starts), "int [2, 4]");
  EXPECT_SHOWS(slice(x, 1, starts, starts + 2), "int [[2, 3], [4, 5]]");
  EXPECT_SHOWS(slice(x[1], 0, arange(2), arange(2) + 3, 2), "int [[4, 6], [5, 7]]");
  EXPECT_SHOWS(withElement(x, 1, starts, tensor({0.5, inf})), "[[0, 1, 0.5, 3], [inf, 5, 6, 7]]");
  EXPECT_SHOWS(withSlice(x[0] > 9, 0, starts, starts + 2, true),
               "bool [[false, false, true, true], [true, true, false, false]]");
  EXPECT_ERROR_HERE(slice(x, 1, starts, starts + 3), BadIndex, "size 4");
  EXPECT_ERROR_HERE(withElement(x, 1, starts - 1, 0), BadIndex, "size 4");
  EXPECT_ERROR_HERE(slice(x, 1, starts, Tensor(3)), ShapeMismatch, "each stop in slice");
  EXPECT_ERROR_HERE(select(x, 1, arange(3)), ShapeMismatch, "[3] in select");
}

TEST(Positions, ScalarsCountFromTheEnd) {
  const Tensor x = reshape(arange(6), {2, 3});
  EXPECT_SHOWS(select(x, 1, Tensor(-1)), "int [2, 5]");
  EXPECT_SHOWS(slice(x[0], 0, Tensor(-2), Tensor(3.0)), "int [1, 2]");
  EXPECT_SHOWS(withElement(x, 1, -1, 0.5), "[[0, 1, 0.5], [3, 4, 0.5]]");
  EXPECT_SHOWS(withElement(x, {-1, 0}, 9), "int [[0, 1, 2], [9, 4, 5]]");
  EXPECT_SHOWS(withElement(x, {0}, x[1]), "int [[3, 4, 5], [3, 4, 5]]");
  EXPECT_SHOWS(withSlice(x, 1, 0, -1, integers({7, 8})), "int [[7, 8, 2], [7, 8, 5]]");
  EXPECT_SHOWS(withSlice(x[0], 0, 3, 3, 7), "int [0, 1, 2]");
  EXPECT_ERROR_HERE(withElement(x, {2}, 0), BadIndex, "index 2");
  EXPECT_ERROR_HERE(withElement(x, {0}, ones(2)), ShapeMismatch, "withElement cannot put");
  EXPECT_ERROR_HERE(withElement(x, {0, 0, 0}, 1), ShapeMismatch, "withElement cannot take 3");
  EXPECT_ERROR_HERE(withElement(x, {arange(2)}, 1), ShapeMismatch, "withElement must be a scalar");
  EXPECT_ERROR_HERE(withSlice(x, 1, 0, 2, ones(3)), ShapeMismatch, "withSlice cannot put");
}

TEST(Positions, WhatIsReplacedHasNoGradient) {
  for (const Tensor &position : {Tensor(0), integers({0})})
    EXPECT_SHOWS(
        slopeOfSum([&](const Tensor &x) { return withElement(sqrt(x), 0, position, x[1]); },
                   tensor({-1, 4})),
        "[0, 1.25]");
}

TEST(Matrices, SolvePivots) {
  const Tensor a = tensor({{0, 2, 1}, {3, -1, 4}, {1, 5, -2}});
  const Tensor expected = tensor({{-18, 9, 9}, {10, -1, 3}, {16, 2, -6}}) / 36;
  EXPECT_TRUE(near(solve(a, tensor({1, 2, 3})), tensor({27, 17, 2}) / 36));
  EXPECT_TRUE(near(inverse(stack({a, 2 * a})), stack({expected, expected / 2})));
  EXPECT_TRUE(near(solve(a, stack({eye(3), a})), stack({expected, eye(3)})));
  EXPECT_TRUE(near(solve(tensor({{1e-20, 1}, {1, 1}}), tensor({1, 2})), tensor({1, 1})));
}

TEST(Matrices, OneThatFailsSpoilsNoOther) {
  const Tensor singular = tensor({{1, 2}, {2, 4}});
  const Tensor inverses = inverse(stack({singular, eye(2)}));
  EXPECT_TRUE(isAllNan(inverses[0]));
  EXPECT_TRUE(near(inverses[1], eye(2)));
  for (double bad : {inf, notANumber}) {
    const Tensor x = stack({tensor({{1, 0}, {bad, 1}}), eye(2)});
    const EighResult e = eigh(x);
    const QrResult f = qr(x);
    for (const Tensor &y :
         {inverse(x), e.vectors, diag(e.values), f.q, f.r, matrixExp(x - eye(2))}) {
      EXPECT_TRUE(isAllNan(diagonal(y[0]))) << y;
      EXPECT_TRUE(near(y[1], eye(2)));
    }
  }
}

TEST(Matrices, EighReadsTheLowerTriangle) {
  const Tensor x = tensor({{4, notANumber, 9}, {1, 2, 9}, {-2, 0.5, 3}});
  for (double scale : {1.0, 1e300, 1e-300}) {
    const auto [values, vectors] = eigh(x * scale);
    EXPECT_TRUE(
        near(values / scale, tensor({0.6539237684613841, 2.716348465618261, 5.629727765920354})));
    EXPECT_TRUE(
        near(vectors, tensor({{0.5323243447980562, 0.27463393193367164, 0.8007540167654305},
                              {-0.6125169868955221, 0.7778893374994162, 0.1403962940007677},
                              {0.5843404253513105, 0.5652118028096822, -0.58230738039705}})));
  }
}

TEST(Matrices, EqualEigenvaluesSpoilOnlyTheSlopesOfTheirVectors) {
  const Tensor x = diag(tensor({2, 5, 2}));
  EXPECT_SHOWS(eigh(x).values, "[2, 2, 5]");
  EXPECT_TRUE(near(slopeOfSum([](const Tensor &a) { return square(eigh(a).values); }, x), 2 * x));
  EXPECT_TRUE(near(slopeOfSum([](const Tensor &a) { return select(eigh(a).vectors, 1, 2); }, x),
                   tensor({{0, 0, 0}, {1, 0, 0}, {0, 1, 0}}) / 3));
  EXPECT_TRUE(
      any(isNan(slopeOfSum([](const Tensor &a) { return eigh(a).vectors; }, x))).item<bool>());
}

TEST(Matrices, QrOfTallWideAndDependentColumns) {
  const Tensor x = tensor({{1, 2}, {-3, 4}, {5, 6}});
  for (double scale : {1.0, 1e300, 1e-300}) {
    const auto [q, r] = qr(x * scale);
    EXPECT_TRUE(near(q, tensor({{0.16903085094570325, 0.21398024625545645},
                                {-0.50709255283711, 0.8559209850218258},
                                {0.8451542547285166, 0.4707565417620042}})));
    EXPECT_TRUE(
        near(r / scale, tensor({{5.916079783099616, 3.380617018914066}, {0, 6.676183683170241}})));
  }
  const QrResult wide = qr(transpose(x));
  EXPECT_TRUE(near(wide.q * std::sqrt(5), tensor({{1, -2}, {2, 1}})));
  EXPECT_TRUE(near(wide.r * std::sqrt(5), tensor({{5, 5, 17}, {0, 10, -4}})));
  const QrResult dependent = qr(ones({3, 2}));
  EXPECT_TRUE(near(matmul(transpose(dependent.q), dependent.q), eye(2)));
  EXPECT_TRUE(near(dependent.r, std::sqrt(3) * tensor({{1, 1}, {0, 0}})));
}

TEST(Matrices, FactorsMultiplyBackAtAnySize) {
  std::mt19937 random(1);
  for (int n : {0, 1, 2, 3, 4, 9, 50}) {
    const Tensor a = randomTensor({2, n, n}, random) - 0.55,
                 tall = randomTensor({n + 3, n}, random);
    EXPECT_TRUE(
        near(matmul(a, solve(a, transpose(tall))), expand(transpose(tall), {2, n, n + 3}), 1e-10));
    const auto [values, vectors] = eigh(a + transpose(a));
    EXPECT_TRUE(
        near(matmul(vectors * unsqueeze(values, -2), transpose(vectors)), a + transpose(a)));
    EXPECT_TRUE(near(matmul(vectors * unsqueeze(exp(values), -2), transpose(vectors)),
                     matrixExp(a + transpose(a)), 1e-12));
    const auto [q, r] = qr(tall);
    EXPECT_TRUE(near(matmul(q, r), tall));
    EXPECT_TRUE(near(matmul(transpose(q), q), eye(n)));
  }
}

TEST(Matrices, ExponentialKeepsTheDigitsOfStiffMatrices) {
  EXPECT_TRUE(hasDigits(
      matrixExp(tensor({{0.1, -0.2}, {0.05, 0.3}})),
      tensor({{1.0992624823441528, -0.244280551632034}, {0.0610701379080085, 1.343543033976187}})));
  EXPECT_TRUE(hasDigits(matrixExp(tensor({{1, 1e8}, {0, -1}})),
                        tensor({{std::numbers::e, 117520119.36438015}, {0, 0.36787944117144233}}),
                        1e-14));
  EXPECT_TRUE(
      hasDigits(matrixExp(tensor({{-1e9, 0, 0}, {1e9, -1e-3, 0}, {0, 1e-3, -50}})),
                tensor({{0, 0, 0},
                        {0.999000499834374, 0.999000499833375, 0},
                        {1.9980409604879577e-05, 1.9980409604859598e-05, 1.9287498479639178e-22}}),
                1e-13));
  EXPECT_SHOWS(matrixExp(tensor({{0, 3}, {0, 0}})), "[[1, 3], [0, 1]]");

  const Tensor a = variable(tensor({{-49, 24}, {-64, 31}}));
  EXPECT_TRUE(near(matrixExp(a),
                   tensor({{-0.7357587581447531, 0.5518190996580977},
                           {-1.4715175990882605, 1.1036382407155725}}),
                   1e-12));
  for (double scale : {1.0, 1e200})
    EXPECT_TRUE(near(grad(sum(matrixExp(a) * tensor({{1, 2}, {3, 4}})) * scale, {a})[0] / scale,
                     tensor({{-0.942690547922145, -1.701441727153275},
                             {0.7242623820040559, 1.3105701546910962}}),
                     1e-12));
}

TEST(Matrices, SparseProduct) {
  const Tensor values = tensor({1, 2, 3, 4}), rows = integers({2, 0, 2, 2}),
               columns = integers({1, 0, 0, 1});
  const Tensor dense = tensor({{2, 0}, {0, 0}, {3, 5}});
  for (const Tensor &b :
       {tensor({1, 10}), reshape(arange(6), {2, 3}), reshape(arange(12), {2, 2, 3})})
    EXPECT_TRUE(near(sparseMatmul(values, rows, columns, {3, 2}, b), matmul(dense, b)));
  EXPECT_TRUE(near(sparseMatmul(stack({values, -values}), rows, columns, {3, 2}, ones(2)),
                   tensor({{2, 0, 8}, {-2, 0, -8}})));
  EXPECT_SHOWS(sparseMatmul(zeros(0), arange(0), arange(0), {2, 1}, tensor({inf})), "[0, 0]");
  EXPECT_ERROR_HERE(sparseMatmul(values, rows, columns, {2, 2}, ones(2)), BadIndex, "size 2");
  EXPECT_ERROR_HERE(sparseMatmul(values, rows, columns, {3, 2}, ones(3)), ShapeMismatch,
                    "sparseMatmul");
  EXPECT_ERROR_HERE(sparseMatmul(ones(3), rows, columns, {3, 2}, ones(2)), ShapeMismatch,
                    "sparseMatmul");
  EXPECT_ERROR_HERE(sparseMatmul(values, rows, columns, {2}, ones(2)), ShapeMismatch,
                    "sparseMatmul");
}

TEST(Series, SortKeepsTiesInOrderAndNanLast) {
  const Tensor x = tensor({2, notANumber, -inf, 2, 0, -0.0, notANumber, 1});
  EXPECT_SHOWS(argsort(x), "int [2, 4, 5, 7, 0, 3, 1, 6]");
  EXPECT_TRUE(near(argsort(arange(100) % 2), cat({2 * arange(50), 2 * arange(50) + 1})));
  EXPECT_SHOWS(sort(integers({INT64_MAX, INT64_MAX - 1})),
               "int [9223372036854775806, 9223372036854775807]");
  EXPECT_SHOWS(sort(arange(3) < 1), "bool [false, false, true]");
  EXPECT_SHOWS(sort(tensor({{3, 1}, {2, 4}, {1, 0}}), 0), "[[1, 0], [2, 1], [3, 4]]");
  EXPECT_SHOWS(sort(zeros(0)), "[]");
  EXPECT_SHOWS(slopeOfSum([](const Tensor &y) { return sort(y) * arange(3); }, tensor({5, 5, 1})),
               "[1, 2, 0]");
}

TEST(Series, CumprodIsExactAtZeros) {
  auto products = [](const Tensor &x) { return cumprod(x); };
  EXPECT_SHOWS(cumprod(integers({2, -3, 0, 5})), "[2, -6, 0, 0]");
  EXPECT_SHOWS(cumprod(tensor({{1, 2}, {3, 4}}), 0), "[[1, 2], [3, 8]]");
  EXPECT_SHOWS(cumprod(zeros({2, 0})), "[[], []]");
  EXPECT_SHOWS(slopeOfSum(products, tensor({2, 0, 3, 0, 5})), "[1, 8, 0, 0, 0]");
  EXPECT_SHOWS(slopeOfSum([&](const Tensor &x) { return grad(sum(cumprod(x)), {x})[0][1]; },
                          tensor({2, 0, 3, 0, 5})),
               "[4, 0, 2, 36, 0]");
}

TEST(Series, LogCumsumExpKeepsItsTails) {
  EXPECT_TRUE(hasDigits(logCumsumExp(tensor({0, -40, 3, -1, 1000, 999})),
                        tensor({0, 4.248354255291589e-18, 3.048587351573742, 3.0658839037574293,
                                1000, 1000.3132616875182})));
  const Tensor x = tensor({-inf, -inf, 1, -inf, 1});
  EXPECT_TRUE(near(logCumsumExp(x), tensor({-inf, -inf, 1, 1, 1 + std::numbers::ln2})));
  EXPECT_TRUE(near(slopeOfSum([](const Tensor &y) { return logCumsumExp(y); }, x),
                   tensor({0, 0, 2.5, 0, 0.5})));
  EXPECT_TRUE(near(logCumsumExp(tensor({0, inf, inf, 1})), tensor({0, inf, inf, inf})));
  EXPECT_SHOWS(isNan(logCumsumExp(tensor({-inf, notANumber, inf}))), "bool [false, true, true]");
}

TEST(Series, AMaskedEndSpoilsNoGradient) {
  const Tensor x = tensor({1, 2, notANumber, notANumber});
  auto check = [&](auto function) {
    const Tensor slope = slopeOfSum(
        [&](const Tensor &y) { return where(arange(4) < 2, function(log(y + 1)), 0); }, x);
    const Tensor expected =
        slopeOfSum([&](const Tensor &y) { return function(log(y + 1)); }, slice(x, 0, 0, 2));
    EXPECT_TRUE(near(slope, cat({expected, zeros(2)})));
  };
  check([](const Tensor &y) { return cumprod(y); });
  check([](const Tensor &y) { return logCumsumExp(y); });
  check([](const Tensor &y) { return sort(y); });
  check([](const Tensor &y) { return convolve(y, y, {.mode = ConvolveMode::Causal}); });
}

TEST(Series, ConvolveHasNumPysModes) {
  using enum ConvolveMode;
  const Tensor x = arange(1, 6), four = tensor({1, 10, 100, 1000}), two = tensor({1, 10});
  EXPECT_SHOWS(convolve(x, four), "[1, 12, 123, 1234, 2345, 3450, 4500, 5000]");
  EXPECT_SHOWS(convolve(x, four, {.mode = Same}), "[12, 123, 1234, 2345, 3450]");
  EXPECT_SHOWS(convolve(x, four, {.mode = Valid}), "[1234, 2345]");
  EXPECT_SHOWS(convolve(x, four, {.mode = Causal}), "[1, 12, 123, 1234, 2345]");
  EXPECT_SHOWS(convolve(two, x, {.mode = Same}), "[1, 12, 23, 34, 45]");
  EXPECT_SHOWS(convolve(two, x, {.mode = Valid}), "[12, 23, 34, 45]");
  EXPECT_SHOWS(convolve(two, stack({x, -x}), {.mode = Causal}), "[[1, 12], [-1, -12]]");
  EXPECT_TRUE(near(convolve(two, tensor({1, inf, 1})), tensor({1, inf, inf, 10})));
}

TEST(Series, FourierTransformsAreNumPys) {
  const Tensor x = tensor({0.5, -1, 2, 3, -0.25});
  const auto [real, imag] = rfft(x);
  EXPECT_TRUE(near(real, tensor({4.25, -3.9313562148434213, 3.0563562148434213})));
  EXPECT_TRUE(near(imag, tensor({0, 1.3010776395138381, -0.5102175770757986})));
  const Tensor a = tensor({1, 3, -2}), b = tensor({2, -1, 5});
  EXPECT_TRUE(near(irfft(a, b, 4), tensor({1.25, 1.25, -1.75, 0.25})));
  EXPECT_TRUE(near(irfft(a, b, 5), tensor({0.6, 0.42288609068301003, 1.1191931447574015,
                                           -3.1552611222571914, 2.01318188681678})));
  EXPECT_TRUE(near(ifft(a, b), tensor({2.0 / 3, 1.898717474235544, -1.5653841409022107})));
}

TEST(Series, FourierTransformsTakeAnyLength) {
  std::mt19937 random(2);
  for (int n : {1, 2, 3, 4, 6, 7, 8, 12, 16, 30, 49, 64, 97, 128, 129, 194, 257, 360}) {
    const Tensor x = randomTensor({2, n}, random) - 0.55;
    const Tensor angles = outer(arange(n), arange(n)) % n * (2 * std::numbers::pi / n);
    const FftResult all = fft(x), half = rfft(x);
    EXPECT_TRUE(near(all.real, matmul(x, cos(angles)))) << n;
    EXPECT_TRUE(near(all.imag, -matmul(x, sin(angles)))) << n;
    EXPECT_TRUE(near(ifft(all.real, all.imag), x)) << n;
    EXPECT_TRUE(near(irfft(half.real, half.imag, n), x)) << n;
  }
}

TEST(Series, InterpIsLevelBeyondItsKnots) {
  const Tensor knots = tensor({0, 1, 1, 3}), values = tensor({5, 7, 0, 1});
  const Tensor x = tensor({-inf, 0, 0.25, 1, 2, 3, 9});
  EXPECT_SHOWS(interp(x, knots, values), "[5, 5, 5.5, 0, 0.5, 1, 1]");
  EXPECT_SHOWS(slopeOfSum([&](const Tensor &y) { return interp(y, knots, values); }, x),
               "[0, 2, 2, 0.5, 0.5, 0, 0]");
  EXPECT_SHOWS(interp(tensor({0.5, 3}), stack({knots, knots + 1}), values), "[[6, 1], [5, 0.5]]");
  EXPECT_SHOWS(interp(tensor({{0.5}, {3}}), knots, stack({values, -values})), "[[6], [-1]]");
  EXPECT_SHOWS(interp(tensor({0, 5}), tensor({1}), tensor({2})), "[2, 2]");
  EXPECT_TRUE(isAllNan(interp(notANumber, knots, values)));
  EXPECT_TRUE(isAllNan(interp(0, tensor({notANumber}), ones(1))));
  EXPECT_SHOWS(isNan(interp(2, stack({knots, -knots}), values)), "bool [false, true]");
  EXPECT_ERROR_HERE(interp(2, -knots, values), BadUsage, "knots of interp must not decrease");
}

TEST(Operations, AWrongShapeNamesTheCall) {
  const Tensor wide = ones({2, 3}), one = 1.0;
  EXPECT_ERROR_HERE(solve(wide, ones(3)), ShapeMismatch, "solve needs square");
  EXPECT_ERROR_HERE(solve(eye(2), ones(3)), ShapeMismatch, "in solve");
  EXPECT_ERROR_HERE(solve(ones({3, 2, 2}), ones({4, 2, 1})), ShapeMismatch, "in solve");
  EXPECT_ERROR_HERE(inverse(wide), ShapeMismatch, "inverse needs square");
  EXPECT_ERROR_HERE(eigh(wide), ShapeMismatch, "eigh needs square");
  EXPECT_ERROR_HERE(matrixExp(wide), ShapeMismatch, "matrixExp needs square");
  EXPECT_ERROR_HERE(qr(ones(2)), ShapeMismatch, "qr needs");
  EXPECT_ERROR_HERE(sort(one), ShapeMismatch, "sort");
  EXPECT_ERROR_HERE(argsort(wide, 2), ShapeMismatch, "argsort");
  EXPECT_ERROR_HERE(cumprod(one), ShapeMismatch, "cumprod");
  EXPECT_ERROR_HERE(logCumsumExp(wide, -3), ShapeMismatch, "logCumsumExp");
  EXPECT_ERROR_HERE(select(wide, 2, arange(2)), ShapeMismatch, "select");
  EXPECT_ERROR_HERE(withElement(wide, 2, 0, 0), ShapeMismatch, "withElement");
  EXPECT_ERROR_HERE(convolve(wide, one), ShapeMismatch, "convolve");
  EXPECT_ERROR_HERE(convolve(wide, ones(0)), ShapeMismatch, "convolve");
  EXPECT_ERROR_HERE(convolve(wide, ones({3, 3})), ShapeMismatch, "convolve");
  EXPECT_ERROR_HERE(fft(one), ShapeMismatch, "fft");
  EXPECT_ERROR_HERE(rfft(ones(0)), ShapeMismatch, "rfft");
  EXPECT_ERROR_HERE(ifft(wide, ones(2)), ShapeMismatch, "ifft");
  EXPECT_ERROR_HERE(irfft(wide, wide, 6), ShapeMismatch, "irfft needs 4");
  EXPECT_ERROR_HERE(interp(one, ones(2), ones(3)), ShapeMismatch, "interp");
  EXPECT_ERROR_HERE(interp(ones({3, 1}), wide, wide), ShapeMismatch, "interp");
  EXPECT_ERROR_HERE(atan2(wide, ones(2)), ShapeMismatch, "atan2");
  EXPECT_ERROR_HERE(wide % ones(2), ShapeMismatch, "%");
  EXPECT_ERROR_HERE(floorDivide(wide, ones(2)), ShapeMismatch, "floorDivide");
  EXPECT_ERROR_HERE(gammainc(wide, ones(2)), ShapeMismatch, "gammainc");
  EXPECT_ERROR_HERE(betaincc(wide, one, ones(2)), ShapeMismatch, "betaincc");
}

} // namespace

// A program's own functions, beside pplc's of the same names.
namespace mine {
static int solve(const Tensor &, const Tensor &) { return 1; }
static int inverse(const Operand &) { return 2; }
} // namespace mine

TEST(Operations, YieldToTheFunctionsOfAProgram) {
  using namespace mine;
  EXPECT_EQ(solve(eye(2), ones(2)) + solve(2.0, 1.0), 2);
  EXPECT_EQ(inverse(eye(2)), 2);

  std::vector<int> numbers{2, 1};
  sort(numbers.begin(), numbers.end());
  EXPECT_EQ(numbers.front(), 1);
  const Size size = ones(5).size(0);
  static_assert(
      std::same_as<decltype(asin(0.5) + atan2(1, 2) + sinh(size) + atan2(size, 2.0)), double>);
  static_assert(std::same_as<decltype(size % 2 + 7 % size + size % size), int64_t>);
  EXPECT_EQ(size % 3, 2);
}
