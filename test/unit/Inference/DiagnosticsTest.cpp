#include "Inference/Support.h"

#include <random>

namespace ppl::test {
namespace {

/// Autoregressive chains. Each is wider and further up than the last by `shift`, and is rounded
/// down to multiples of 1 / `grid` unless that is 0.
struct Recipe {
  int chains;
  int draws;
  double memory;
  double shift;
  double grid;
};

Tensor make(const Recipe &recipe) {
  std::minstd_rand random(12345);
  Numbers values;
  for (int chain = 0; chain < recipe.chains; ++chain) {
    double x = 0;
    for (int draw = 0; draw < recipe.draws; ++draw) {
      x = recipe.memory * x + (static_cast<double>(random()) / std::minstd_rand::modulus - 0.5);
      const double value = x * (1 + recipe.shift * chain) + recipe.shift * chain;
      values.push_back(recipe.grid > 0 ? std::floor(value * recipe.grid) : value);
    }
  }
  return tensor(values, {recipe.chains, recipe.draws});
}

Numbers allFive(const Tensor &draws) {
  const Diagnostics all = diagnose(draws);
  return stack({all.essBulk, all.essTail, all.mcseMean, all.mcseSd, all.rHat}).toVector();
}

TEST(Diagnostics, AgreeWithArviZ) {
  // From ArviZ 1.3: bulk ESS, tail ESS at 5% and 95%, the MCSEs of the mean and of the standard
  // deviation, R-hat, and the first chain's E-BFMI.
  const std::vector<std::pair<Recipe, Numbers>> cases{
      {{4, 1000, 0.5, 0, 0},
       {1217.126635, 1798.263167, 0.009364201908, 0.004110634422, 1.000870331, 1.02486251}},
      {{4, 1001, 0.9, 0.1, 0},
       {234.0222551, 265.7340844, 0.05035235615, 0.02985270606, 1.023928694, 0.2220187721}},
      {{3, 333, -0.7, 0, 0},
       {2986.266301, 747.3440445, 0.007796510594, 0.01368453692, 1.001660719, 3.547679947}},
      {{4, 200, 0.6, 0, 2},
       {275.9164299, 443.8377034, 0.04477711838, 0.02178132293, 1.017721481, 1.057309942}},
      {{2, 101, 0.2, 0, 1},
       {196.3861685, 196.3861685, 0.0357397372, 0.001413035827, 0.9915384987, 1.830575256}},
      {{2, 3000, 0.999, 2, 0},
       {3.740641064, 22.83763468, 5.213427148, 2.464989595, 1.591716197, 0.01241917411}},
      {{4, 500, 0, 0.5, 0},
       {7.357714126, 28.45635044, 0.2804721203, 0.09262657733, 1.521608909, 2.127648552}},
      {{1, 100, 0.3, 0, 0},
       {41.73499302, 37.55498014, 0.04468994662, 0.0197674673, NAN, 1.365255779}},
      {{2, 4, 0, 0, 0},
       {7.224719896, 7.224719896, 0.08588068799, 0.03449967451, 0.9012144387, 1.128139307}},
      {{3, 5, 0.5, 0, 0},
       {12.95017495, 12.95017495, 0.08458339714, 0.0495546318, 1.513903273, 1.142609165}},
      {{2, 9, 0.5, 0, 0},
       {19.26591972, 19.26591972, 0.08601408912, 0.04254120567, 1.614994046, 1.138387033}},
      {{2, 14, 0.9, 1, 0},
       {6.7080778, 16.66396761, 0.2551585541, 0.09187903249, 1.392330429, 0.6241495913}},
  };
  for (const auto &[recipe, expected] : cases) {
    const Tensor draws = make(recipe);
    Numbers actual = allFive(draws);
    actual.push_back(eBfmi(draws)[0].item());
    for (size_t i = 0; i < expected.size(); ++i) {
      SCOPED_TRACE(testing::Message() << "statistic " << i << " of " << draws.shape());
      if (std::isnan(expected[i]))
        EXPECT_TRUE(std::isnan(actual[i]));
      else
        EXPECT_NEAR(actual[i], expected[i], 1e-8 * expected[i]);
    }
  }
}

TEST(Diagnostics, TakeEachElementApart) {
  const Tensor a = make({4, 50, 0.5, 0, 0}), b = make({4, 50, 0.9, 1, 0});
  const Tensor both = reshape(stack({a, b}, -1), {4, 50, 1, 2});
  size_t i = 0;
  for (auto *function : {essBulk, essTail, mcseMean, mcseSd, rHat}) {
    EXPECT_EQ(function(both).shape(), (Shape{1, 2}));
    EXPECT_EQ(function(both).toVector(), (Numbers{allFive(a)[i], allFive(b)[i]}));
    ++i;
  }
}

TEST(Diagnostics, DoNotDependOnTheUnits) {
  const Tensor draws = make({4, 100, 0.8, 0, 0});
  EXPECT_NEAR(mcseMean(draws * 1e-20).item() * 1e20, mcseMean(draws).item(), 1e-12);
  EXPECT_NEAR(mcseSd(draws * 1e-20).item() * 1e20, mcseSd(draws).item(), 1e-12);
}

TEST(Diagnostics, OfAConstant) {
  const Diagnostics all = diagnose(0.1 * ones({4, 100}));
  EXPECT_EQ(all.essBulk.item(), 400);
  EXPECT_EQ(all.essTail.item(), 400);
  EXPECT_EQ(all.mcseMean.item(), 0);
  EXPECT_TRUE(std::isnan(all.rHat.item()));
  EXPECT_GT(rHat(expand(tensor({{1}, {2}}), {2, 100})).item(), 1e6);
}

TEST(Diagnostics, AreNaNWithoutEnoughNumbers) {
  const Tensor gap = tensor({{1, 2, 3, 4}, {5, NAN, 7, 8}});
  for (const Tensor &draws : {gap, make({4, 3, 0, 0, 0}), zeros({0, 10}), zeros({4, 0})})
    for (double value : allFive(draws))
      EXPECT_TRUE(std::isnan(value)) << draws;
  EXPECT_TRUE(std::isnan(eBfmi(ones({1, 1})).item()));
  EXPECT_ERROR(rHat(ones(10)), ShapeMismatch, "[chain, draw, ...]", "[10]");
  EXPECT_ERROR(eBfmi(ones(10)), ShapeMismatch, "[chain, draw]");
}

TEST(Diagnostics, RankInfinitiesLikeAnyExtreme) {
  auto with = [](double last) { return tensor({{1, 4, 2, 6, 9, 0}, {5, 3, 7, 8, 2, last}}); };
  EXPECT_EQ(rHat(with(INFINITY)).item(), rHat(with(100)).item());
  EXPECT_TRUE(std::isnan(mcseMean(with(INFINITY)).item()));
}

TEST(Diagnostics, CountTroubleInChainsOfAnyLength) {
  auto chain = [](const Tensor &divergent, const Tensor &depth) {
    return Draws::Chain{.maxTreeDepth = 3,
                        .statistics = {{"treedepth__", depth}, {"divergent__", divergent}}};
  };
  const Draws draws(
      {chain(tensor({0, 1, 1}), tensor({3, 2, 1})), chain(tensor({1}), tensor({3})), {}});
  EXPECT_EQ(countDivergences(draws), 3);
  EXPECT_EQ(countSaturatedTrees(draws), 2);
  EXPECT_EQ(countDivergences(Draws(Data{{"x", ones(3)}})), 0);
}

} // namespace
} // namespace ppl::test
