#include "Inference/Support.h"

#include <numbers>
#include <random>

namespace ppl::test {
namespace {

/// Autoregressive chains of a mean.
struct Recipe {
  int chains;
  int draws;
  double memory;
};

/// The mean, and the log likelihoods of six observations that range from harmless to dominant.
Draws make(const Recipe &recipe) {
  std::minstd_rand random(12345);
  std::vector<Draws::Chain> chains;
  for (int chain = 0; chain < recipe.chains; ++chain) {
    Numbers means;
    for (double x = 0; std::ssize(means) < recipe.draws; means.push_back(x)) {
      double sum = 0;
      for (int i = 0; i < 4; ++i)
        sum += static_cast<double>(random()) / std::minstd_rand::modulus;
      x = recipe.memory * x + 0.3 * (sum - 2);
    }
    const Tensor gaps = tensor({0, -1, 3, 0.5, 2, 8}) - tensor(means, {recipe.draws, 1});
    chains.push_back(
        {.values = {{"mu", tensor(means)},
                    {"y_log_lik", -0.5 * square(gaps) * tensor({1, 2, 1, 20, 15, 9})}}});
  }
  return Draws(chains);
}

/// The draws with other sites, which are computed from each chain's.
Draws withSites(const Draws &draws, const std::function<Data(const Data &)> &sites) {
  std::vector<Draws::Chain> chains = draws.chains();
  for (Draws::Chain &chain : chains)
    chain.values = sites(chain.values);
  return Draws(chains);
}

TEST(Loo, AgreesWithArviZ) {
  // From ArviZ 1.3.0, whose `reff` is that of the draws of mu unless one is given.
  struct Case {
    Recipe recipe;
    std::optional<double> given;
    double reff, elpd, se, pLoo;
    Numbers paretoK;
  };
  const std::vector<Case> cases = {
      {{4, 1000, 0},
       {},
       1.010455200,
       -370.841224505,
       311.207729672,
       80.680218491,
       {-0.274001113, -0.220691031, -0.144893535, 0.630692359, 1.609134710, 3.992308148}},
      {{4, 500, 0.8},
       {},
       0.126188950,
       -431.223507303,
       341.325720587,
       170.239915755,
       {0.052105964, 0.205520783, 0.375186202, 2.544995439, 5.076561087, 9.236237372}},
      {{1, 701, 0.5},
       {},
       1.000000000,
       -388.005474378,
       320.292023521,
       107.632206602,
       {0.136499911, 0.035150277, 0.207548440, 1.434213773, 3.041039588, 5.697791389}},
      {{2, 15, 0},
       {},
       0.712934487,
       -342.951587399,
       292.483313508,
       53.492948035,
       {0.686684289, 0.521062566, 0.338824011, 0.642149242, 1.148999155, 2.339915766}},
      {{3, 333, 0.3},
       0.2,
       0.200000000,
       -375.492300602,
       313.258483295,
       91.330192510,
       {0.047784614, 0.030621541, 0.191449415, 1.354908009, 2.952851588, 5.961173653}},
  };
  for (const Case &expected : cases) {
    const Draws draws = make(expected.recipe);
    const Draws posterior = withSites(draws, [](const Data &d) { return Data{{"mu", d["mu"]}}; });
    const LooOptions options{.reff = expected.given.value_or(relativeEfficiency(posterior))};
    for (const Loo &found : {loo(draws, options), loo(draws["y_log_lik"], options)}) {
      EXPECT_NEAR(found.reff, expected.reff, 1e-8);
      EXPECT_NEAR(found.elpd, expected.elpd, 1e-8);
      EXPECT_NEAR(found.se, expected.se, 1e-8);
      EXPECT_NEAR(found.pLoo, expected.pLoo, 1e-8);
      EXPECT_LT(largest(tensor(found.paretoK) - tensor(expected.paretoK)), 1e-8);
    }
  }
}

TEST(Loo, AgreesWithRefittingANormalMean) {
  constexpr int count = 30, draws = 4000;
  auto logNormal = [](const Tensor &gap, double variance) {
    return -0.5 * (square(gap) / variance + std::log(2 * std::numbers::pi * variance));
  };
  // With a flat prior, the mean of the others predicts an observation.
  const Tensor y = 1.4 * sin(arange(count)), others = (sum(y) - y) / (count - 1);
  std::mt19937 random(1);
  Numbers noise(draws);
  for (double &value : noise)
    value = std::normal_distribution()(random);
  const Tensor mu = mean(y) + tensor(noise, {4, draws / 4, 1}) / std::sqrt(count);

  const Loo found = loo(logNormal(y - mu, 1));
  EXPECT_LT(largest(tensor(found.pointwise) - logNormal(y - others, 1 + 1.0 / (count - 1))), 0.02);
  EXPECT_NEAR(found.pLoo, 1, 0.15);
  EXPECT_NEAR(found.reff, 1, 0.15);
  EXPECT_TRUE(found.warnings.empty());
  EXPECT_NE(found.str().find("No Pareto k is above 0.70"), std::string::npos);
  EXPECT_EQ(loo(logNormal(y - mu, 1), {.threads = 1}).pointwise, found.pointwise);
}

TEST(Loo, TakesSitesInOrderAndNamesTheWorstObservations) {
  const Draws one = make({4, 1000, 0});
  const Draws two = withSites(one, [](const Data &d) {
    return Data{{"a_log_lik", slice(d["y_log_lik"], 1, 0, 2)},
                {"none_log_lik", slice(d["y_log_lik"], 1, 0, 0)},
                {"b_log_lik", reshape(slice(d["y_log_lik"], 1, 2, 6), {1000, 2, 2})}};
  });
  const Loo found = loo(two);
  EXPECT_EQ(found.pointwise, loo(one).pointwise);
  EXPECT_EQ(found.unreliable, (std::vector<size_t>{4, 5}));
  ASSERT_EQ(found.warnings.size(), 1);
  EXPECT_NE(found.str().find("2 of 6 observations: b[1,1] (k = "), std::string::npos) << found;
  auto nameOf = [](size_t i) { return "row " + std::to_string(i + 1); };
  EXPECT_NE(loo(two, {.nameOf = nameOf}).str().find("row 6 (k = "), std::string::npos);

  EXPECT_EQ(loo(two, {.sites = {"a"}}).pointwise.size(), 2);
  EXPECT_EQ(loo(two, {.sites = {"b_log_lik", "a", "a"}}).pointwise, found.pointwise);
  EXPECT_ERROR(loo(two, {.sites = {"c"}}), MissingKey, "'c'", "a_log_lik");
  EXPECT_ERROR(loo(two, {.sites = {"none"}}), BadUsage, "no observations");
}

TEST(Loo, UsesEveryDrawOfChainsThatDifferInLength) {
  const Draws draws({make({1, 300, 0}).chains()[0], make({2, 100, 0.5}).chains()[1], {}});
  const Loo found = loo(draws);
  EXPECT_EQ(found.draws, 400);
  EXPECT_EQ(found.pointwise,
            loo(reshape(draws.pooled("y_log_lik"), {1, 400, 6}), {.reff = found.reff}).pointwise);
}

TEST(Loo, JudgesWeightsThatHaveNoTail) {
  // A constant, two values, and one draw that outweighs all others beyond the range of a double.
  const Tensor draw = arange(1000);
  const Tensor columns =
      stack({-2 * ones(1000), where(draw < 500, -1.0, -2.0), where(draw == 7, -2000.0, -1.0)}, 1);
  const Loo found = loo(reshape(columns, {2, 500, 3}));
  EXPECT_NEAR(found.pointwise[0], -2, 1e-12);
  EXPECT_NEAR(found.pointwise[1], -std::log((std::exp(1) + std::exp(2)) / 2), 1e-12);
  EXPECT_TRUE(all(isNan(tensor(found.paretoK))).item<bool>());
  EXPECT_EQ(found.unreliable, std::vector<size_t>{2});
  EXPECT_TRUE(std::isfinite(found.elpd + found.se + found.pLoo + found.reff));
}

TEST(Loo, RefusesWhatItCannotScore) {
  EXPECT_ERROR(loo(make({2, 12, 0})), BadUsage, "at least 25 draws", "24");
  EXPECT_ERROR(loo(Draws(Data{{"mu", zeros(100)}})), MissingKey, "logLikelihood");
  EXPECT_ERROR(loo(zeros({100, 3})), ShapeMismatch, "[100, 3]");
  EXPECT_ERROR(loo(zeros({1, 100, 3}), {.reff = 0}), BadUsage, "reff");
  EXPECT_ERROR(loo(zeros({1, 100, 3}), {.sites = {"y"}}), BadUsage, "sites");
  EXPECT_ERROR(loo(reshape(log(abs(arange(300) - 14.0)), {1, 100, 3})), BadData, "observation 2",
               "-inf in draw 4");
  EXPECT_NE(loo(zeros({1, 100, 1})).str().find("There is one observation"), std::string::npos);
}

Loo fitOf(const Tensor &pointwise, const std::string &observations = "") {
  Loo fit = loo(expand(pointwise, Shape{1, 25} + pointwise.shape()));
  fit.observations = observations;
  return fit;
}

TEST(Compare, RanksFitsAndPairsTheirObservations) {
  const Tensor base = tensor({-1, -20, -3, -9});
  const Comparison table = compare({{"worse", fitOf(base - tensor({1, 2, 3, 6}))},
                                    {"best", fitOf(base)},
                                    {"shifted", fitOf(base - 1)}});
  ASSERT_EQ(table.rows.size(), 3);
  EXPECT_EQ(table.rows[0].name + table.rows[1].name + table.rows[2].name, "bestshiftedworse");
  EXPECT_NEAR(table["worse"].difference, -12, 1e-12);
  EXPECT_NEAR(table["worse"].differenceSe, std::sqrt(4 * 14.0 / 3), 1e-12);
  EXPECT_NEAR(table["shifted"].differenceSe, 0, 1e-12);
  EXPECT_NEAR(table["best"].weight, 1, 1e-12);
  EXPECT_NE(table.str().find("worse       -12.00     4.32     -45.00"), std::string::npos) << table;
  EXPECT_ERROR(table["other"], MissingKey, "'other'");
}

TEST(Compare, StacksFitsThatExplainDifferentObservations) {
  // Each observation is all but impossible under every fit but one, so the weights are shares.
  const Tensor owner = tensor({0, 0, 0, 0, 0, 1, 1, 1, 2, 2});
  auto fit = [&](int which) { return fitOf(where(owner == which, -900.0, -2000.0)); };
  const Comparison table = compare({{"c", fit(2)}, {"a", fit(0)}, {"none", fit(3)}, {"b", fit(1)}});
  EXPECT_NEAR(table["a"].weight, 0.5, 1e-7);
  EXPECT_NEAR(table["b"].weight, 0.3, 1e-7);
  EXPECT_NEAR(table["c"].weight, 0.2, 1e-7);
  EXPECT_EQ(table["none"].weight, 0);
}

TEST(Compare, RefusesFitsOfOtherObservationsAndPassesWarningsOn) {
  const Loo plain = fitOf(zeros(6)), first = fitOf(zeros(6), "1"), second = fitOf(zeros(6), "2");
  EXPECT_ERROR(compare({}), BadUsage, "no fits");
  EXPECT_ERROR(compare({{"a", Loo()}}), BadUsage, "no observations");
  EXPECT_ERROR(compare({{"a", plain}, {"a", plain}}), BadUsage, "named 'a'");
  EXPECT_ERROR(compare({{"a", plain}, {"b", fitOf(zeros(4))}}), BadUsage, "6 observations",
               "has 4");
  EXPECT_ERROR(compare({{"a", plain}, {"b", first}, {"c", second}}), BadUsage, "'b' and 'c'");
  const Comparison table = compare({{"a", first}, {"b", loo(make({1, 701, 0.5}))}});
  ASSERT_EQ(table.warnings.size(), 1);
  EXPECT_TRUE(table.warnings[0].starts_with("In 'b': Pareto k is above 0.65"));
}

} // namespace
} // namespace ppl::test
