#include "Tensor/Extent.h"

#include <gtest/gtest.h>

#include <random>

namespace ppl::detail {
namespace {

int64_t valueAt(const Extent &extent, const std::array<int64_t, 3> &lengths) {
  return extent.at(int64_t{0}, [&](int symbol) { return lengths[symbol]; });
}

Extent randomExtent(std::mt19937 &random, int depth) {
  if (depth == 0)
    return random() % 2 ? Extent::symbol(static_cast<int>(random() % 3)) : Extent(random() % 5);
  const Extent a = randomExtent(random, depth - 1);
  const Extent b = randomExtent(random, depth - 1);
  const auto choice = random() % 3;
  return choice == 0 ? a + b : choice == 1 ? a - b : a * b;
}

TEST(Extent, NumbersAreThoseOfTheLanguage) {
  for (int a : {-7, 0, 6, 7})
    for (int b : {-2, 1, 3}) {
      EXPECT_EQ(Extent(a) / b, a / b);
      EXPECT_EQ(Extent(a) % b, a % b);
    }
}

TEST(Extent, IsEqualOnlyIfSoForAllLengths) {
  const Extent n = Extent::symbol(0);
  const Extent k = Extent::symbol(1);
  EXPECT_EQ((n - 1) * k + k, k * n);
  EXPECT_NE(n * n, n);
  EXPECT_TRUE((n - n).isStatic());
  EXPECT_TRUE((n * k + 1).isNeverNegative());
  EXPECT_FALSE((n - 1).isNeverNegative());
}

TEST(Extent, ArithmeticAgreesWithThatOfTheValues) {
  std::mt19937 random(1);
  const std::array<int64_t, 3> lengths{7, 0, 12};
  for (int round = 0; round < 300; ++round) {
    const Extent a = randomExtent(random, 2);
    const Extent b = randomExtent(random, 2);
    EXPECT_EQ(valueAt(a * b - a, lengths), valueAt(a, lengths) * (valueAt(b, lengths) - 1));
    EXPECT_EQ(Extent(a.size()), a);
    if (b != 0)
      EXPECT_EQ(a * b / b, a);
  }
}

TEST(Extent, RefusesOverflowAndOtherOpenSizes) {
  EXPECT_THROW(Extent::symbol(0) * INT64_MAX * 2, Error);
  EXPECT_THROW(Extent(Size(Size::unknown)), Error);
}

} // namespace
} // namespace ppl::detail
