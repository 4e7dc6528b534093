#include "Tensor/Numerics/SpecialFunctions.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <numbers>

namespace ppl::special {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();

// The long literals are from mpmath. EXPECT_DOUBLE_EQ allows 4 ulp.

TEST(SpecialFunctions, SigmoidAndSoftplusKeepTheirTails) {
  EXPECT_DOUBLE_EQ(sigmoid(-720), 2.0322308024e-313);
  EXPECT_DOUBLE_EQ(sigmoid(-40), 4.248354255291589e-18);
  EXPECT_DOUBLE_EQ(sigmoid(0.5), 0.6224593312018546);
  EXPECT_DOUBLE_EQ(sigmoid(800), 1.0);
  EXPECT_DOUBLE_EQ(softplus(-720), 2.0322308024e-313);
  EXPECT_DOUBLE_EQ(softplus(-40), 4.248354255291589e-18);
  EXPECT_DOUBLE_EQ(softplus(0.5), 0.9740769841801067);
  EXPECT_DOUBLE_EQ(softplus(800), 800.0);
}

TEST(SpecialFunctions, LgammaIsOfTheMagnitude) {
  EXPECT_DOUBLE_EQ(special::lgamma(-0.5), 1.2655121234846454);
  EXPECT_DOUBLE_EQ(special::lgamma(1e-300), 690.7755278982137);
  EXPECT_DOUBLE_EQ(special::lgamma(3.5), 1.2009736023470743);
  EXPECT_DOUBLE_EQ(special::lgamma(1000000000000000.0), 3.3538776394910668e+16);
  EXPECT_EQ(special::lgamma(-3), infinity);
}

TEST(SpecialFunctions, DigammaOnBothSidesOfZero) {
  EXPECT_DOUBLE_EQ(digamma(1), -std::numbers::egamma);
  EXPECT_DOUBLE_EQ(digamma(-170.25), 8.281794581147627);
  EXPECT_DOUBLE_EQ(digamma(-2.999999999), -999999916.0035182);
  EXPECT_DOUBLE_EQ(digamma(-1e-20), 1e+20);
  EXPECT_DOUBLE_EQ(digamma(1e-20), -1e+20);
  EXPECT_DOUBLE_EQ(digamma(1.5), 0.03648997397857652);
  EXPECT_DOUBLE_EQ(digamma(9.99), 2.250700372831201);
  EXPECT_DOUBLE_EQ(digamma(10), 2.251752589066721);
  EXPECT_DOUBLE_EQ(digamma(1e+300), 690.7755278982137);
}

TEST(SpecialFunctions, PolygammaOnBothSidesOfZero) {
  EXPECT_DOUBLE_EQ(polygamma(1, -7.3), 14.951383181433922);
  EXPECT_DOUBLE_EQ(polygamma(1, -1e-09), 9.999999999999999e+17);
  EXPECT_DOUBLE_EQ(polygamma(1, 1), 1.6449340668482264);
  EXPECT_DOUBLE_EQ(polygamma(1, 10000000000.0), 1.00000000005e-10);
  EXPECT_DOUBLE_EQ(polygamma(2, -0.5), -0.82879664423432);
  EXPECT_DOUBLE_EQ(polygamma(2, 12.5), -0.006932436585788241);
  EXPECT_DOUBLE_EQ(polygamma(5, -3.25), 492231.2373357213);
  EXPECT_DOUBLE_EQ(polygamma(200, 150), -4.3209480046542493e-63);
}

TEST(SpecialFunctions, LogNdtrKeepsBothTails) {
  EXPECT_DOUBLE_EQ(logNdtr(-100000000.0), -5000000000000019.0);
  EXPECT_DOUBLE_EQ(logNdtr(-40), -804.6084420137538);
  EXPECT_DOUBLE_EQ(logNdtr(-20.5), -214.0667289632638);
  EXPECT_DOUBLE_EQ(logNdtr(-20), -203.91715537109727);
  EXPECT_DOUBLE_EQ(logNdtr(0), -0.6931471805599453);
  EXPECT_DOUBLE_EQ(logNdtr(10), -7.619853024160525e-24);
  EXPECT_DOUBLE_EQ(logNdtrSlope(-100000000.0), 100000000.00000001);
  EXPECT_DOUBLE_EQ(logNdtrSlope(-20.5), 20.548551052435847);
  EXPECT_DOUBLE_EQ(logNdtrSlope(-20), 20.04975306852785);
  EXPECT_DOUBLE_EQ(logNdtrSlope(0), 0.7978845608028654);
  EXPECT_DOUBLE_EQ(logNdtrSlope(30), 1.4736461348785476e-196);
}

TEST(SpecialFunctions, PolesHaveASignOnlyWhereASideIsKnown) {
  EXPECT_EQ(digamma(0.0), -infinity);
  EXPECT_EQ(digamma(-0.0), infinity);
  EXPECT_TRUE(std::isnan(digamma(-2)));
  EXPECT_EQ(polygamma(1, -2), infinity);
  EXPECT_EQ(polygamma(2, 0.0), -infinity);
  EXPECT_EQ(polygamma(2, -0.0), infinity);
  EXPECT_TRUE(std::isnan(polygamma(2, -2)));
}

TEST(SpecialFunctions, InfinitiesGiveTheLimits) {
  EXPECT_EQ(sigmoid(-infinity), 0);
  EXPECT_EQ(softplus(infinity), infinity);
  EXPECT_EQ(digamma(infinity), infinity);
  EXPECT_TRUE(std::isnan(digamma(-infinity)));
  EXPECT_EQ(polygamma(1, infinity), 0);
  EXPECT_EQ(logNdtr(-infinity), -infinity);
  EXPECT_EQ(logNdtr(infinity), 0);
  EXPECT_EQ(logNdtrSlope(-infinity), infinity);
  EXPECT_EQ(logNdtrSlope(infinity), 0);
}

TEST(SpecialFunctions, NanPropagates) {
  for (auto function : {sigmoid, softplus, special::lgamma, digamma, logNdtr, logNdtrSlope})
    EXPECT_TRUE(std::isnan(function(notANumber)));
  EXPECT_TRUE(std::isnan(polygamma(1, notANumber)));
}

} // namespace
} // namespace ppl::special
