// Simulation-based calibration (Talts et al. 2018; Modrák et al. 2023): if data are simulated from
// a draw of the prior, that draw's rank among the posterior's is uniform. PPL_TEST_SEEDS sets the
// number of simulations.

#include "Sampling/RewrittenModels.h"

namespace ppl::test {
namespace {

constexpr int ranks = 10;
/// Draws this far apart are as good as independent.
constexpr int thinning = 20;
/// The 99.99th percentile of chi-squared with ranks - 1 degrees of freedom.
constexpr double critical = 33.72;

/// The numbers to rank, from sites that have an axis of draws, and the data.
using Quantities = std::function<Data(const Data &sites, const Tensor &y)>;

/// For each quantity, the chi-squared of its ranks. The data come from `truth`.
Data calibrate(const Model &truth, const Model &fitted, const Quantities &quantities,
               uint64_t count = 300) {
  const Model observed = [&](const Data &data) {
    auto scope = with(condition({{"y", data["y"]}}));
    fitted(data);
  };
  std::optional<CompiledModel> compiled;
  std::map<std::string, std::array<double, ranks>> counts;
  const std::vector<uint64_t> simulations = seeds(count);
  const Draws prior = predict(truth, {}, {.draws = simulations.back() + 1});
  for (uint64_t simulation : simulations) {
    auto seeded = with(seed(simulation));
    const Data simulated = prior.draw(static_cast<int64_t>(simulation));
    const Data data{{"y", simulated.given("y")}};
    compiled = compiled ? compiled->bind(data) : compile(observed, data);
    const Draws draws = nuts(*compiled, {.chains = 1,
                                         .draws = (ranks - 1) * thinning,
                                         .drawSummedOut = true,
                                         .seed = ~simulation,
                                         .warmup = 300});
    // The first row is the truth.
    Data sites;
    for (const std::string &site : draws.sites())
      sites.set(site, cat({unsqueeze(simulated.given(site), 0),
                           slice(draws.pooled(site), 0, thinning - 1, {}, thinning)}));
    const Data all = quantities(sites, data.given("y"));
    for (const std::string &name : all.keys()) {
      const Tensor tieBreaks = Uniform(0, 1e-9).sample({ranks});
      const Tensor values = all.given(name) + tieBreaks;
      ++counts[name][sum(values < values[0]).item<int>()];
    }
  }
  Data statistics;
  const double expected = static_cast<double>(simulations.size()) / ranks;
  for (const auto &[name, histogram] : counts)
    statistics.set(name, sum(pow(tensor(histogram) - expected, 2)) / expected);
  testing::Test::RecordProperty("chi_squared", statistics.toJson());
  return statistics;
}

void expectUniform(const Data &statistics) {
  ASSERT_GE(statistics.size(), 3);
  for (const std::string &name : statistics.keys())
    EXPECT_LT(statistics[name].item(), critical) << name;
}

Model hierarchy(double noiseFactor) {
  return [=](const Data &) {
    Tensor mu = sample("mu", Normal(0, 2));
    Tensor tau = sample("tau", HalfNormal(1));
    Tensor sigma = sample("sigma", LogNormal(0.5, 0.3));
    auto groups = with(plate("groups", 6));
    Tensor theta = deterministic("theta", mu + tau * sample("z", Normal(0, 1)));
    auto rows = with(plate("rows", 3));
    sample("y", Normal(theta, noiseFactor * sigma));
  };
}

Data ofHierarchy(const Data &sites, const Tensor &y) {
  const Distribution rows =
      Normal(unsqueeze(sites["theta"], 1), reshape(sites["sigma"], {-1, 1, 1}));
  return {{"mu", sites["mu"]},
          {"tau", sites["tau"]},
          {"sigma", sites["sigma"]},
          {"theta[0]", select(sites["theta"], 1, 0)},
          {"log likelihood", sum(sum(rows.logProb(y), 2), 1)}};
}

void mixture(const Data &) {
  Tensor weights = sample("weights", Dirichlet(3 * ones(2)));
  Tensor mu = sample("mu", Normal(tensor({-2, 2}), 0.7).toEvent(1));
  Tensor sigma = sample("sigma", LogNormal(0, 0.3));
  auto rows = with(plate("rows", 15));
  sample("y", Normal(mu[sample("z", Categorical(weights), summed)], sigma));
}

Data ofMixture(const Data &sites, const Tensor &y) {
  const Distribution rows =
      Normal(gather(sites["mu"], 1, sites["z"]), unsqueeze(sites["sigma"], 1));
  return {{"weights[0]", select(sites["weights"], 1, 0)},
          {"mu[0]", select(sites["mu"], 1, 0)},
          {"mu[1]", select(sites["mu"], 1, 1)},
          {"sigma", sites["sigma"]},
          {"sum of z", sum(sites["z"], 1)},
          {"log likelihood", sum(rows.logProb(y), 1)}};
}

TEST(Calibration, AHierarchicalModel) {
  expectUniform(calibrate(hierarchy(1), hierarchy(1), ofHierarchy));
}

TEST(Calibration, AMixtureWithEnumeratedAssignments) {
  expectUniform(calibrate(mixture, mixture, ofMixture));
}

class RewriteCalibration : public testing::TestWithParam<RewrittenModel> {};

TEST_P(RewriteCalibration, HasUniformRanks) {
  auto quantities = [&](const Data &sites, const Tensor &y) {
    Data all;
    for (const std::string &name : sites.keys())
      all.set(name, select(reshape(sites.given(name), {ranks, -1}), 1, -1));
    std::vector<Tensor> likelihoods;
    for (int draw = 0; draw < ranks; ++draw) {
      Data point{{"y", y}};
      for (const std::string &name : sites.keys())
        point.set(name, sites.given(name)[draw]);
      likelihoods.push_back(
          trace(condition(GetParam().model, point)).getTrace(Data{})["y"].logProbSum());
    }
    return all.set("log likelihood", stack(likelihoods));
  };
  expectUniform(calibrate(GetParam().model, GetParam().model, quantities, 200));
}

INSTANTIATE_TEST_SUITE_P(, RewriteCalibration, testing::ValuesIn(basicModels()),
                         testing::PrintToStringParamName());

TEST(Calibration, NoticesAWrongPosterior) {
  EXPECT_GT(calibrate(hierarchy(1), hierarchy(1.2), ofHierarchy)["sigma"].item(), critical);
}

} // namespace
} // namespace ppl::test
