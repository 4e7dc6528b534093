// What C++ makes of the overloads, what bad calls say, and how sizes follow the data.

#include "Support.h"
#include "Tensor/Graph/Recording.h"

#include <cstdlib>
#include <thread>
#include <utility>

using namespace ppl;
using namespace ppl::test;
using detail::Recording;

namespace {

template <class A, class B>
concept HasMax = requires(A a, B b) { max(a, b); };

TEST(Overloads, PlainNumbersStayPlain) {
  static_assert(std::same_as<decltype(exp(2.0)), double>);
  static_assert(std::same_as<decltype(pow(2, 3)), double>);
  static_assert(std::same_as<decltype(abs(-3)), int>);
  static_assert(!HasMax<Tensor, Tensor> && !HasMax<Tensor, double> && HasMax<Tensor, int>);
  static_assert(!std::is_assignable_v<Tensor, int>, "x[0] = 5 would do nothing");
  static_assert(!std::is_constructible_v<bool, Tensor>, "std::max(a, b) would branch");
  EXPECT_EQ(Tensor{ones(2)}.rank(), 1);
}

TEST(Overloads, SizesActAsIntegers) {
  Tensor x = ones({4, 2});
  Size n = x.size(0), m = x.size(1);
  EXPECT_EQ(n * 0.5, 2.0);
  EXPECT_EQ(n / m + n % 3 + -m, 1);
  EXPECT_TRUE(n == n + 0 && n != m && m < n && n >= m && n > 3);
  EXPECT_EQ(Numbers(n).size(), 4U);
  EXPECT_SHOWS(sqrt(n) + log(m - 1), "2");
  EXPECT_SHOWS(x[n - 1] / n, "[0.25, 0.25]");
  EXPECT_EQ(((n += 2) *= m) -= 1, 11);
}

TEST(Overloads, BracedLists) {
  EXPECT_SHOWS(tensor({{5}, {400}}), "[[5], [400]]");
  EXPECT_SHOWS(tensor({{0.5}, {1.5}}), "[[0.5], [1.5]]");
  EXPECT_SHOWS(tensor({{1, 2}}), "[[1, 2]]");
  EXPECT_SHOWS(tensor({0}), "[0]");
  EXPECT_EQ(tensor({}).shape().str(), "[0]");
  EXPECT_SHOWS(tensor({1.0, 2.0}, {2, 1}), "[[1], [2]]");
  EXPECT_SHOWS(tensor(std::vector<int>{1, 2}, {size_t{1}, 2}), "int [[1, 2]]");
  EXPECT_SHOWS(zeros({}) + zeros({1}) + zeros(2), "[0, 0]");
}

TEST(Overloads, OptionsTakeAnyInteger) {
  struct Options {
    Integer<int> threads = 0;
    Integer<uint64_t> seed = 0;
  };
  const size_t many = 3;
  int negative = -1;
  const Options options{.threads = many, .seed = negative};
  EXPECT_EQ(options.threads, 3);
  EXPECT_EQ(options.seed, UINT64_MAX);
  EXPECT_EQ(Options{.threads = ones(4).size(0)}.threads, 4);
  EXPECT_ERROR(Options{.threads = many << 32}, BadUsage, "12884901888");
  EXPECT_ERROR(Options{.threads = options.seed}, BadUsage, "too far from 0");
  static_assert(!std::is_convertible_v<double, Integer<int>>);
}

TEST(Errors, OfShapes) {
  Tensor x = ones({2, 3});
  EXPECT_ERROR_HERE(x + ones(2), ShapeMismatch, "[2, 3] and [2]");
  EXPECT_ERROR_HERE(maximum(x, ones(2)), ShapeMismatch, "do not broadcast");
  EXPECT_ERROR_HERE(x.size(2), ShapeMismatch, "no axis 2");
  EXPECT_ERROR_HERE(zeros({-1}), ShapeMismatch, "negative size");
  EXPECT_ERROR_HERE(arange(3, 1), ShapeMismatch, "from 3 to 1");
  EXPECT_ERROR_HERE(tensor({1, 2}, {3}), ShapeMismatch, "2 elements do not fill");
  EXPECT_ERROR_HERE(tensor({{1, 2}, {3}}), ShapeMismatch, "rows of 2 and of 1");
  EXPECT_ERROR_HERE(reshape(x, {4, -1}), ShapeMismatch, "cannot be reshaped");
  EXPECT_ERROR_HERE(reshape(x, {-1, -1}), ShapeMismatch, "only one size");
  EXPECT_ERROR_HERE(stack({x, x[0]}), ShapeMismatch, "tensor 1 has [3]");
  EXPECT_ERROR_HERE(cat({x, ones({1, 2})}), ShapeMismatch, "cannot be joined");
  EXPECT_ERROR_HERE(sum(x, {1, -1}), BadUsage, "twice");
  EXPECT_ERROR_HERE(argmax(ones(0)), ShapeMismatch, "size 0");
  EXPECT_ERROR_HERE(matmul(x, x), ShapeMismatch, "matmul");
  EXPECT_ERROR_HERE(cholesky(x), ShapeMismatch, "square");
  EXPECT_ERROR_HERE(logDet(x), ShapeMismatch, "logDet needs square");
  EXPECT_ERROR_HERE(choleskySolve(eye(7), x), ShapeMismatch, "choleskySolve");
}

TEST(Errors, OfHugeShapes) {
  constexpr int64_t big = int64_t{1} << 32;
  EXPECT_ERROR_HERE(zeros({big, 2}), TooLarge, "too large");
  EXPECT_ERROR_HERE(reshape(ones(0), {big, big}), TooLarge, "too large");
  EXPECT_ERROR_HERE(tensor(Numbers(), {big, big}), TooLarge, "too large");
  EXPECT_ERROR_HERE(zeros({INT64_MIN}), BadUsage, "too large");
  EXPECT_ERROR_HERE(ones(3)[INT64_MIN], BadUsage, "too large");
  EXPECT_ERROR(Size(big) * big, TooLarge, "too large");
}

TEST(Errors, OfIndices) {
  Tensor x = ones({2, 3});
  EXPECT_ERROR_HERE(x[2], BadIndex, "index 2 is out of range for an axis of size 2");
  EXPECT_ERROR_HERE(x[-3], BadIndex, "index -3");
  EXPECT_ERROR_HERE(x[INT64_MAX], BadIndex, "index 9223372036854775807");
  EXPECT_ERROR_HERE(x[0.5], BadIndex, "it is 0.5");
  EXPECT_ERROR_HERE(x[tensor({{0, 1}, {1, 2}})], BadIndex, "element [1, 1] is 2");
  EXPECT_ERROR_HERE(x[tensor({{0}, {-1}})], BadIndex, "element [1, 0] is -1");
  EXPECT_ERROR_HERE(x[integers({INT64_MAX})], BadIndex, "element [0] is 9223372036854775807");
  EXPECT_ERROR_HERE(gather(x, 1, tensor({{0, notANumber}})), BadIndex, "element [0, 1] is nan");
  EXPECT_ERROR_HERE(scatterAdd(x, 1, integers({0, 3}), 1), BadIndex, "element [1] is 3");
  EXPECT_ERROR_HERE(ones(0)[arange(1)], BadIndex, "takes no index");
  EXPECT_ERROR_HERE(x[x > 0], BadIndex, "boolean array");
  EXPECT_ERROR_HERE(Tensor(1)[0], ShapeMismatch, "cannot take 1 indices");
  EXPECT_ERROR_HERE(index(x, {arange(2), arange(3)}), ShapeMismatch, "[2] and [3]");
  EXPECT_ERROR_HERE(slice(x, 1, 1, 4), BadIndex, "from 1 to 4");
  EXPECT_ERROR_HERE(slice(x, 1, 2, 1), BadIndex, "ends before it starts");
}

TEST(Errors, OfUsage) {
  Tensor undefined;
  EXPECT_ERROR_HERE(-undefined, BadUsage, "before it has been given a value");
  EXPECT_ERROR_HERE(flatten(undefined), BadUsage, "before it has been given a value");
  EXPECT_ERROR_HERE(undefined.item(), BadUsage, "before it has been given a value");
  EXPECT_ERROR_HERE(ones(2).item(), ShapeMismatch, "one number");
  EXPECT_ERROR_HERE(Tensor(0.5).item<int>(), BadUsage, "whole number");
  EXPECT_ERROR_HERE(Tensor(INT64_MAX).item<int>(), BadUsage, "fits");
  EXPECT_ERROR_HERE(Tensor(-1).item<size_t>(), BadUsage, "fits");
  EXPECT_EQ(Tensor(INT64_MAX).item<int64_t>(), INT64_MAX);
  EXPECT_ERROR_HERE(grad(ones(2), {}), ShapeMismatch, "sum it first");
  EXPECT_ERROR_HERE(grad(1.0, {ones(2)}), BadUsage, "variable()");
  Tensor latent = detail::makePlaceholder(DType::Real, {});
  EXPECT_ERROR_HERE((latent + 1).item(), LatentBranch, "where()");
}

/// A tensor that was derived from the entry "x", as it is when the entry has another value.
Tensor rebound(const Tensor &derived, const Tensor &value) {
  Recording recording({{"x", value}}, Recording::Captured::Replaced);
  return constant(derived);
}

TEST(Rebinding, SizesFollowTheData) {
  Tensor x = detail::makeDataLeaf("x", tensor({1, 2}));
  Tensor next = tensor({1, 2, 4, 9});
  EXPECT_SHOWS(rebound(mean(x) + sqrt(x.size(0)), next), "6");
  EXPECT_SHOWS(rebound(x[-1], next), "9");
  EXPECT_SHOWS(rebound(detail::makeAlias(x), next), "[1, 2, 4, 9]");
  EXPECT_SHOWS(rebound(slice(x, 0, 1, {}, 2), next), "[2, 9]");
  EXPECT_SHOWS(rebound(reshape(flip(x, 0), {-1, 2}), next), "[[9, 4], [2, 1]]");
  EXPECT_SHOWS(rebound(cat({ones(x.size(0) - 1), x}), next), "[1, 1, 1, 1, 2, 4, 9]");
  EXPECT_SHOWS(rebound(grad(sum(x * x), {x})[0], next), "[2, 4, 8, 18]");
  EXPECT_ERROR_HERE(rebound(ones({3, 2})[x], tensor({0, 1, 3})), BadIndex, "element [2] is 3");
}

TEST(Rebinding, FollowsTheDtypeAndRefusesAnotherRank) {
  Tensor counts = detail::makeDataLeaf("x", arange(2));
  EXPECT_SHOWS(rebound(sum(counts * 2), tensor({0.25, 1})), "2.5");
  Tensor flags = detail::makeDataLeaf("x", arange(2) > 0);
  EXPECT_SHOWS(rebound(sum(flags), tensor({0.25, 1})), "1.25");
  EXPECT_ERROR_HERE(rebound(sum(counts), ones({2, 2})), ShapeMismatch, "rank 1");
  EXPECT_ERROR_HERE(rebound(sum(counts), 1), ShapeMismatch, "rank 1");
}

TEST(Rebinding, NotesOnlyWhatCppSees) {
  Recording recording({{"x", ones({2, 3})}}, Recording::Captured::Replaced);
  Tensor x = recording.entries().at("x");
  Tensor y = softmax(matmul(transpose(x), x + zeros(x.shape())))[-1] / x.numel();
  EXPECT_TRUE(y.size(0).isSymbolic());
  EXPECT_TRUE(recording.assumptions().empty());
  EXPECT_TRUE(x.size(0) < x.size(1));
  EXPECT_EQ(recording.assumptions().size(), 2U);
}

TEST(Graphs, ThreadsReleaseOneLongChainTogether) {
  Tensor chain = variable(1);
  for (int i = 0; i < 200000; ++i)
    chain = chain * chain;
  std::jthread other([copy = chain]() mutable { copy = {}; });
  EXPECT_SHOWS(std::exchange(chain, {}), "1");
}

} // namespace
