// C++ that reads as one thing and would compute another.

#include "Support.h"

using namespace ppl;
using namespace ppl::test;

namespace {

// The parentheses keep the compiler's own diagnostic away, and change nothing else.
template <class I, class J>
concept TakesComma = requires(Tensor x, I i, J j) { x[(i, j)]; };
template <class I, class J, class K>
concept TakesCommas = requires(Tensor x, I i, J j, K k) { x[(i, j, k)]; };

TEST(Traps, ACommaMakesNoIndex) {
  static_assert(!TakesComma<Tensor, Tensor> && !TakesComma<Tensor, int> &&
                !TakesComma<size_t, Tensor> && !TakesComma<Size, int> && !TakesComma<int, Size>);
  static_assert(!TakesCommas<Tensor, int, int> && !TakesCommas<int, Tensor, int> &&
                !TakesCommas<int, int, Tensor>);

  // Elsewhere a comma is what it was.
  Tensor a = 0, b = 1;
  for (int i = 0; i < 5; ++i, a = a + b, b = a - b)
    ;
  EXPECT_SHOWS((b = 2 * b, a + b), "int 11");
  const int last = (a = 7, 3);
  EXPECT_SHOWS(a + last, "int 10");
}

TEST(Traps, AnUnsignedNumberDoesNotWrapRound) {
  const Tensor x = ones({2, 3});
  const size_t i = 0;
  EXPECT_ERROR_HERE(x[i - 1], BadUsage, "it may be -1, wrapped round");
  EXPECT_ERROR_HERE(select(x, 1, i - 2), BadUsage, "it may be -2, wrapped round");
  EXPECT_ERROR_HERE(slice(x, 1, i - 1), BadUsage, "wrapped round");
  EXPECT_ERROR_HERE(x * (i - 1), BadUsage, "wrapped round");
  EXPECT_ERROR(slice(x, 1, 0, i - 1), BadUsage, "wrapped round");
  EXPECT_ERROR(index(x, {0, i - 1}), BadUsage, "wrapped round");
  EXPECT_ERROR(reshape(x, {i - 1}), BadUsage, "wrapped round");
  EXPECT_ERROR(x.size(i - 1), BadUsage, "wrapped round");
  EXPECT_ERROR(x.shape()[i - 1], BadUsage, "wrapped round");
  EXPECT_ERROR(sum(x, i - 1), BadUsage, "wrapped round");
  EXPECT_ERROR(cumsum(x, i - 1), BadUsage, "wrapped round");
  EXPECT_ERROR_HERE(x[static_cast<unsigned>(i) - 1], BadIndex, "4294967295");
  EXPECT_SHOWS(x[i + 1][-1] + x.size(i + 1), "4");
}

TEST(Traps, MaxOfAVectorAndZeroIsRefused) {
  const Tensor x = tensor({-1, 2});
  EXPECT_ERROR_HERE(max(x, 0), BadUsage, "maximum(x, 0)");
  EXPECT_ERROR_HERE(min(x, 0), BadUsage, "minimum(x, 0)");
  const int axis = 0;
  EXPECT_SHOWS(max(x, axis) + max(x, {0}) + max(x, 0, {.keepDims = true}), "[6]");
  EXPECT_SHOWS(max(stack({x, -x}), 0), "[1, 2]");
  EXPECT_SHOWS(any(x > 0, 0) && !all(x > 0, 0), "bool true");
}

TEST(Traps, AbsOfARealIsReal) { EXPECT_EQ(abs(-3.5), 3.5); }

TEST(Traps, IntegersBecomeRealsRatherThanWrapRound) {
  const Tensor x = integers({INT64_MAX, 1});
  EXPECT_SHOWS(x - 1, "int [9223372036854775806, 0]");
  EXPECT_TRUE(near(x + 1, tensor({0x1p63, 2})));
  EXPECT_TRUE(near(-2 - x, tensor({-0x1p63, -3})));
  EXPECT_TRUE(near(square(x), tensor({0x1p126, 1})));
  EXPECT_TRUE(near(sum(x), 0x1p63));
  EXPECT_TRUE(near(cumsum(x), tensor({0x1p63, 0x1p63})));
  EXPECT_TRUE(near(prod(integers({INT64_MAX, 4})), 0x1p65));
  EXPECT_TRUE(near(scatterAdd(integers({0}), 0, integers({0, 0}), x), tensor({0x1p63})));
  EXPECT_TRUE(near(abs(Tensor(INT64_MIN)), 0x1p63));
}

TEST(Traps, IndicesThatCountFromOneGetAHint) {
  EXPECT_ERROR(ones(3)[integers({1, 3, 2})], BadIndex, "count from 1, as in R and Stan");
  for (const Tensor &index : {integers({0, 3}), integers({1, 4}), integers({2, 3})})
    try {
      ones(3)[index];
      ADD_FAILURE() << index;
    } catch (const Error &error) {
      EXPECT_EQ(error.cause().find("Stan"), std::string::npos) << index;
    }
}

} // namespace
