// Whole jobs, from a table as people save it to a fit, a prediction and a comparison. The models
// are conjugate, so every answer has a closed form.

#include "Algorithms/Fits.h"

#include <cmath>

namespace ppl::test {
namespace {

/// A title, empty rows, semicolons, decimal commas, a gap and a column of notes.
const char *const harvest =
    "\xEF\xBB\xBFHarvest of 2019\r\n\r\nFarm;Yield;Note\r\n"
    "\"Nord\";4,5;wet\r\nS\u00fcd;1,0;\r\nNord;5,5;ok\r\n;;\r\nWest;NA;lost\r\n"
    "Su\u0308d;2,0;ok\r\nNord;5,0;ok\r\nS\u00fcd;1,5;dry\r\nNord;4,0;ok\r\n";
const std::vector<std::vector<double>> yields{{4.5, 5.5, 5.0, 4.0}, {1.0, 2.0, 1.5}};

void byFarm(const Data &data) {
  Tensor level;
  {
    auto farms = with(plate("farms", data["farm_count"]));
    level = sample("level", Normal(3, 2));
  }
  auto rows = with(plate("rows", data["yield"].size(0)));
  observe("yield", Normal(level[data["farm"]], 1), data["yield"], {.missing = Missing::Skip});
}

void pooled(const Data &data) {
  Tensor level = sample("level", Normal(3, 2));
  auto rows = with(plate("rows", data["yield"].size(0)));
  observe("yield", Normal(level, 1), data["yield"], {.missing = Missing::Skip});
}

/// The mean and the standard deviation of a new yield, after `count` yields with this total.
std::pair<double, double> nextYield(double total, double count) {
  const double variance = 1 / (0.25 + count);
  return {variance * (0.75 + total), std::sqrt(variance + 1)};
}

double exactLoo(const std::vector<std::vector<double>> &groups) {
  double elpd = 0;
  for (const std::vector<double> &group : groups)
    for (double y : group) {
      const auto [mean, sd] =
          nextYield(sum(tensor(group)).item() - y, static_cast<double>(group.size()) - 1);
      elpd += Normal(mean, sd).logProb(y).item();
    }
  return elpd;
}

/// Each patient's level falls from their dose at their own rate.
void washout(const Data &data) {
  Tensor rate;
  {
    auto patients = with(plate("patients", data["patient_count"]));
    rate = sample("rate", LogNormal(-1, 1));
  }
  const Tensor level = odeint([&](const Tensor &, const Tensor &x) { return -rate * square(x); },
                              1.0, data["hours"], {.subject = data["patient"]});
  auto rows = with(plate("rows", level.size(0)));
  observe("level", Normal(level, 1e-3), data["level"]);
}

TEST(Jobs, AnEquationForecastsKnownAndNewSubjects) {
  const Data study = parseTable("patient,hours,level\nB,1,0.5\nC,1,0.8\nB,3,0.25\nC,4,0.5\n");
  const Draws draws = saved(nuts(compile(washout, study), {.seed = 1}));
  EXPECT_EQ(draws.labels("rate", 0), (std::vector<std::string>{"B", "C"}));
  const Data later = parseTable("patient,hours\nC,12\nA,9\nC,16\nC,36\nB,99\n");
  const Tensor level = predict(washout, draws, later).pooled("level");
  EXPECT_TRUE(within(mean(level, 0)[tensor({0, 2, 3, 4})], tensor({0.25, 0.2, 0.1, 0.01}), 2e-3));
  EXPECT_GT(stddev(level, 0)[1].item(), 0.1);
  EXPECT_ERROR(predict(washout, draws, parseTable("patient,hours\nC,2\nB,1\nC,1\n")), BadData,
               "row 2");
}

TEST(Jobs, GroupsFromAMessyTable) {
  const Data train = parseTable(harvest);
  const Draws draws = saved(nuts(compile(byFarm, train), {.draws = 4000}));
  const Tensor made =
      predict(byFarm, draws, parseTable("farm\nS\u00fcd\nOst\nNord\nWest\n")).pooled("yield");
  for (int64_t row = 0;
       auto [mean, sd] : {nextYield(4.5, 3), nextYield(0, 0), nextYield(19, 4), nextYield(0, 0)}) {
    EXPECT_NEAR(ppl::mean(made, 0)[row].item(), mean, 0.07);
    EXPECT_NEAR(stddev(made, 0)[row++].item(), sd, 0.05);
  }

  const Loo apart = loo(byFarm, draws, train);
  const Loo together = loo(pooled, nuts(compile(pooled, train), {.draws = 4000}), train);
  const double exactTogether = exactLoo({{4.5, 5.5, 5.0, 4.0, 1.0, 2.0, 1.5}});
  EXPECT_EQ(apart.pointwise.size(), 7);
  EXPECT_NEAR(apart.elpd, exactLoo(yields), 0.05);
  EXPECT_NEAR(together.elpd, exactTogether, 0.15);
  const Comparison table = compare({{"together", together}, {"apart", apart}});
  EXPECT_EQ(table.rows.front().name, "apart");
  EXPECT_NEAR(table["together"].difference, exactTogether - exactLoo(yields), 0.15);

  const Data other =
      parseTable("farm,yield\nNord,1\nNord,2\nNord,3\nNord,4\nNord,5\nNord,6\nNord,7\n");
  EXPECT_ERROR(loo(byFarm, draws, other), BadData, "data of the fit");
  EXPECT_ERROR(compare({{"a", apart}, {"b", loo(pooled, nuts(compile(pooled, other)), other)}}),
               BadUsage, "observations");
}

void lifetimes(const Data &data) {
  Tensor rate = sample("rate", Gamma(6, 10)), hours = data["hours"];
  factor("prior", 0 * rate - 1);
  auto rows = with(plate("rows", hours.size(0)));
  observe("hours", Exponential(rate).mask(data["failed"]), hours);
  factor("survived", where(data["failed"], 0.0, Exponential(rate).logSurvival(hours)));
}

TEST(Jobs, CensoredLifetimes) {
  const Data train =
      parseTable("Hours\tFailed\n1.5\tTRUE\n3\tFALSE\n0.5\tTRUE\n2\tTRUE\n3\tFALSE\n");
  const Draws draws = nuts(compile(lifetimes, train), {.draws = 4000});
  // The rate is Gamma(9, 20), so a new lifetime is Lomax, with the mean 20 / 8.
  EXPECT_NEAR(mean(predict(lifetimes, draws, parseTable("failed\ntrue\n"))["hours"]).item(), 2.5,
              0.1);
  const Loo fit = loo(lifetimes, draws, train);
  ASSERT_EQ(fit.pointwise.size(), 5);
  for (int64_t row = 0; row < 5; ++row) {
    const double t = train["hours"][row].item(), failed = train["failed"][row].item(),
                 shape = 9 - failed;
    EXPECT_NEAR(fit.pointwise[row], failed * std::log(shape / 20) + shape * std::log((20 - t) / 20),
                0.02);
  }
  EXPECT_EQ(loo(lifetimes, draws, train, {.sites = {"hours"}}).pointwise.size(), 3);
  EXPECT_ERROR(loo(lifetimes, draws, train, {.sites = {"hour"}}), UnknownSite, "'hours'?");
}

TEST(Jobs, MinibatchesWithALatentInEachRow) {
  auto model = [](const Data &data) {
    Tensor level = sample("level", Normal(zeros({data["shop_count"]}), 100).toEvent(1));
    auto rows = with(plate("rows", data["shop"].size(0), {.subsampleSize = 20}));
    Tensor mean = level[subsample(data["shop"], 0)] + sample("luck", Normal(0, 0.1));
    observe("sales", Normal(mean, 1), subsample(data["sales"], 0));
  };
  std::string text = "shop,sales\n";
  for (int row = 0; row < 120; ++row)
    text += (row % 2 ? "b," : "a,") + std::to_string(50 + 20 * (row % 2) + row / 2 % 3 - 1) + "\n";
  const Data train = parseTable(text);
  const AutoNormal guide(model, train);
  ParamStore store;
  svi(model, guide, train, store);
  const Draws draws = saved(drawFromGuide(model, guide, train, store, {.draws = 4000}));
  EXPECT_EQ(draws["luck"].shape(), Shape({1, 4000, 120}));
  const Draws made = predict(model, draws, parseTable("shop\nb\na\nb\n"));
  EXPECT_TRUE(within(meanOf(made, "sales"), tensor({70, 50, 70}), 0.15));
  EXPECT_EQ(loo(model, draws, train).pointwise.size(), 120);
}

} // namespace
} // namespace ppl::test
