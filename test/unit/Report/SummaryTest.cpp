#include "Report/Fixtures.h"
#include "ppl/Inference/Diagnostics.h"

#include <cmath>

namespace ppl::test {
namespace {

using Kind = Summary::Warning::Kind;

std::vector<Kind> kindsOf(const Summary &found) {
  std::vector<Kind> kinds;
  for (const Summary::Warning &warning : found.warnings)
    kinds.push_back(warning.kind);
  return kinds;
}

TEST(Summary, HasTheMomentsAndQuantilesOfNumPy) {
  const Summary found = summary(Draws(Data{{"x", tensor({4, 1, 10, 2, 3})}}));
  EXPECT_DOUBLE_EQ(found["x"].mean, 4);
  EXPECT_DOUBLE_EQ(found["x"].sd, std::sqrt(12.5));
  EXPECT_DOUBLE_EQ(found["x"].quantiles[0], 1.2);
  EXPECT_DOUBLE_EQ(found["x"].quantiles[1], 3);
  EXPECT_DOUBLE_EQ(found["x"].quantiles[2], 8.8);
  EXPECT_TRUE(found.warnings.empty());
  EXPECT_FALSE(holds(found.str(), "r_hat"));
}

TEST(Summary, HasTheDiagnosticsOfEachElementUnderItsName) {
  Draws draws = healthy(
      [](Draws::Chain &chain, int i) { chain.values.set("b", noise({500, 2, 3}, 10 + i)); });
  draws.setLabels("b", 0, {"Oslo", "Bergen"});
  const Summary found = summary(draws);
  ASSERT_EQ(found.rows.size(), 7);
  const Summary::Row &row = found["b[Bergen,1]"];
  EXPECT_EQ(row.element, 4);
  EXPECT_NEAR(row.mean, mean(draws.pooled("b"), 0)[1][1].item(), 1e-12);
  EXPECT_EQ(row.rHat, rHat(draws["b"])[1][1].item());
  EXPECT_EQ(row.essBulk, essBulk(draws["b"])[1][1].item());
  EXPECT_EQ(row.essTail, essTail(draws["b"])[1][1].item());
  EXPECT_EQ(row.mcse, mcseMean(draws["b"])[1][1].item());
  EXPECT_TRUE(found.warnings.empty());
  EXPECT_ERROR(found["b[1,1]"], MissingKey, "'b[Oslo,0]'");
}

TEST(Summary, TakesSitesAndProbabilities) {
  const Draws draws(Data{{"x", tensor({1, 2, 3})}, {"y", tensor({6, 5, 4})}});
  const Summary found = summary(draws, {.probabilities = {0, 1}, .sites = {"y"}});
  ASSERT_EQ(found.rows.size(), 1);
  EXPECT_EQ(found["y"].quantiles, (Numbers{4, 6}));
  EXPECT_ERROR(summary(draws, {.probabilities = {95}}), BadUsage, "95");
  EXPECT_ERROR(summary(draws, {.sites = {"z"}}), MissingKey, "'z'");
}

TEST(Summary, WarnsOfEachFault) {
  auto withStatistic = [](const std::string &name, const Tensor &values) {
    return summary(healthy([&](Draws::Chain &chain, int i) {
      if (i == 2)
        chain.statistics.set(name, values);
    }));
  };
  const Summary diverged = withStatistic("divergent__", where(arange(500) < 3, 1, 0));
  EXPECT_EQ(kindsOf(diverged), std::vector{Kind::Divergences});
  EXPECT_TRUE(holds(diverged.str(), "3 of 2000 draws (0.15%) diverged"));
  EXPECT_EQ(kindsOf(withStatistic("treedepth__", arange(500) * 0 + 10)),
            std::vector{Kind::TreeDepth});
  const Summary sluggish = withStatistic("energy__", arange(500) * 1.0);
  EXPECT_EQ(kindsOf(sluggish), std::vector{Kind::LowEBfmi});
  EXPECT_TRUE(holds(sluggish.str(), "in chain 3 "));

  const Summary apart = summary(healthy(
      [](Draws::Chain &chain, int i) { chain.values.set("far", noise({500}, 20 + i) + 5 * i); }));
  EXPECT_EQ(kindsOf(apart), (std::vector{Kind::RHat, Kind::LowEss}));
  EXPECT_TRUE(holds(apart.warnings[0].message, "for far ("));
  EXPECT_TRUE(summary(healthy({}, 1)).has(Kind::Unchecked));
  EXPECT_TRUE(summary(healthy({}, 4, 1)).has(Kind::Unchecked));
}

TEST(Summary, AllowsForChanceAmongManyElements) {
  const Draws draws = healthy([](Draws::Chain &chain, int i) {
    chain.values.set("x", noise({500}, i) + (i % 2) * 0.33);
    chain.values.set("many", zeros({500, 100}));
  });
  EXPECT_TRUE(holds(summary(draws).warnings.at(0).message, "may be chance"));
  const Draws alone = healthy(
      [](Draws::Chain &chain, int i) { chain.values.set("x", noise({500}, i) + (i % 2) * 0.33); });
  EXPECT_TRUE(holds(summary(alone).warnings.at(0).message, "do not rely"));
}

TEST(Summary, WarnsOfSitesThatHaveNoRows) {
  const Draws draws = healthy([](Draws::Chain &chain, int i) {
    chain.values.set("far", noise({500}, 20 + i) + 5 * i);
    chain.values.set("gap", noise({500}, i) * NAN);
  });
  const Summary chosen = summary(draws, {.sites = {"x", "lp__"}});
  EXPECT_EQ(chosen.rows.size(), 2);
  EXPECT_EQ(kindsOf(chosen), (std::vector{Kind::RHat, Kind::LowEss, Kind::NotFinite}));
  EXPECT_TRUE(
      holds(reportHtml(draws, {.summary = {.sites = {"x"}}}), "R-hat is above 1.01 for far"));
}

TEST(Summary, WarnsOfChainsThatAreEachStuck) {
  EXPECT_TRUE(summary(healthy([](Draws::Chain &chain, int i) {
                chain.values.set("x", ones(500) * i);
              })).has(Kind::RHat));
}

TEST(Summary, UsesTheLongChainsOfAStoppedRun) {
  std::vector<Draws::Chain> chains = healthy({}, 2).chains();
  const double expected = rHat(Draws(chains)["x"]).item();
  chains.push_back(healthy({}, 1, 2).chains().front());
  chains.emplace_back();
  const Draws draws(chains, true);
  const Summary found = summary(draws);
  EXPECT_EQ(found["x"].rHat, expected);
  EXPECT_NEAR(found["x"].mean, mean(draws.pooled("x")).item(), 1e-12);
  EXPECT_EQ(kindsOf(found), std::vector{Kind::Stopped});
  EXPECT_TRUE(holds(found.str(), "4 chains of 0 to 500 draws"));
  EXPECT_TRUE(
      holds(summary(Draws(std::vector<Draws::Chain>(2), true)).str(), "before it made any"));
  EXPECT_EQ(summary(Draws()).str(), "0 draws\n");
}

TEST(Summary, TellsConstantsFromFaults) {
  const Summary found = summary(healthy([](Draws::Chain &chain, int i) {
    chain.values.set("one", ones(500) * 0.1);
    chain.values.set("none", zeros({500, 0}));
    chain.values.set("huge", noise({500}, i) * 1e200);
    chain.values.set("gap", where(arange(500) == 7, NAN, noise({500}, i)));
    chain.values.set("top", where(arange(500) == 7, INFINITY, noise({500}, i)));
  }));
  EXPECT_EQ(found["one"].mean, 0.1);
  EXPECT_EQ(found["one"].sd, 0);
  EXPECT_TRUE(std::isnan(found["one"].essBulk));
  EXPECT_NEAR(found["huge"].sd / 1e200, found["x"].sd, 1e-12);
  EXPECT_TRUE(std::isnan(found["gap"].quantiles[1]));
  EXPECT_NEAR(found["top"].quantiles[1], 0, 0.1);
  EXPECT_EQ(kindsOf(found), std::vector{Kind::NotFinite});
  EXPECT_TRUE(holds(found.str(), "for gap and 1 other element."));
}

TEST(Summary, PrintsEnoughDigitsToShowTheSpread) {
  const std::string text = summary(Draws(Data{{"x\n", tensor({1000.001, 1000.003})}})).str();
  EXPECT_TRUE(holds(text, "x\\n  1000.00200  0.00141")) << text;
}

TEST(Summary, PrintsEachSiteAndTheWorstOfManyElements) {
  const Summary found = summary(healthy(
      [](Draws::Chain &chain, int i) {
        chain.values.set("z", noise({50, 2000}, 30 + i) + where(arange(2000) == 1234, 9 * i, 0));
        chain.values.set("last", noise({50}, 40 + i));
      },
      2, 50));
  const std::string text = (std::ostringstream() << found).str();
  EXPECT_LT(std::ranges::count(text, '\n'), 60);
  for (const char *part : {"\nx ", "\nz[1234] ", "\nlast ", "40 of 2002 rows"})
    EXPECT_TRUE(holds(text, part)) << part;
}

} // namespace
} // namespace ppl::test
