#include "Data/Throws.h"
#include "ppl/ppl.h"

#include <gtest/gtest.h>

namespace ppl {
namespace {

void regression(const Data &data) {
  Tensor slope = sample("slope", Normal(0, 1));
  auto scope = with(plate("row", data["x"].size(0)));
  Tensor shift = sample("shift", Normal(0, 0.001));
  Tensor mean = deterministic("mean", slope * data["x"] + shift);
  sample("y", Normal(mean, 0.5));
  sample("count", Poisson(exp(mean)));
}

const Data old{{"x", tensor({1.0, 2})}, {"y", tensor({0.4, 1.5})}, {"count", tensor({1.0, 4})}};
const auto fitted = condition(regression, {{"y", old["y"]}, {"count", old["count"]}});

/// Two chains, in which the slope is 0.5 and 1.
Draws posterior(int64_t n) {
  std::vector<Draws::Chain> chains;
  for (double slope : {0.5, 1.0})
    chains.push_back({.values = {{"slope", slope * ones({n})}, {"shift", zeros({n, 2})}}});
  return Draws(chains);
}

TEST(Predict, DrawsTheObservedSitesOnNewData) {
  const Draws draws = predict(fitted, posterior(4000), {{"x", tensor({0.0, 1, 2})}},
                              {.resample = {"shift"}, .seed = 1});
  ASSERT_EQ(draws.sites(), (std::vector<std::string>{"shift", "mean", "y", "count"}));
  ASSERT_EQ(draws["y"].shape().peek(), (std::vector<int64_t>{2, 4000, 3}));
  const Tensor expected = tensor({{0, 0.5, 1}, {0, 1, 2}});
  EXPECT_LT(max(abs(mean(draws["y"], {1}) - expected)).item(), 0.03);
  EXPECT_NEAR(mean(pow(draws["y"] - draws["mean"], 2)).item(), 0.25, 0.01);
  EXPECT_LT(max(abs(mean(draws["count"], {1}) / exp(expected) - 1)).item(), 0.06);
}

TEST(Predict, GivesThePointwiseLogLikelihood) {
  const Draws draws = predict(scale(fitted, 3.0), posterior(2), old, {.logLikelihood = true});
  const Tensor expected = Normal(old["x"], 0.5).logProb(old["y"]);
  EXPECT_LT(max(abs(draws["y_log_lik"][1] - expected)).item(), 1e-12);
  EXPECT_TRUE(draws.contains("count_log_lik"));
  EXPECT_FALSE(draws.contains("slope"));
}

TEST(Predict, DrawsFromThePriorWhateverTheThreads) {
  const RngState before = getRngState();
  const Draws one = predict(fitted, old, {.draws = 4000, .seed = 2, .threads = 1});
  const Draws two = predict(fitted, old, {.draws = 4000, .seed = 2, .threads = 2});
  EXPECT_EQ(one.pooled("y").toVector(), two.pooled("y").toVector());
  EXPECT_NEAR(mean(pow(one.pooled("slope"), 2)).item(), 1, 0.08);
  EXPECT_EQ(getRngState(), before);
}

TEST(Predict, FeedsItsOwnDrawsToTheLaterStepsOfAScan) {
  auto series = [](const Data &data) {
    Tensor drift = sample("drift", Normal(0, 1));
    scan(data["y"].size(0), Tensor(0.0), [&](const Tensor &last, const Tensor &t) {
      return observe("y", Normal(last + drift, 1e-6), data["y"][t]);
    });
  };
  const Data data{{"y", zeros({20})}};
  const Draws given(Data{{"drift", tensor({2.0})}});
  for (const Model &model : {Model(series), Model(lower(series, data))})
    EXPECT_NEAR(predict(model, given, data).pooled("y")[0][19].item(), 40, 1e-3);
}

TEST(Predict, AStopKeepsTheFinishedDraws) {
  std::stop_source source;
  const Draws draws = predict(fitted, old,
                              {.progress = [&](const Progress &) { source.request_stop(); },
                               .stopToken = source.get_token(),
                               .threads = 1});
  EXPECT_TRUE(draws.stopped());
  EXPECT_GT(draws.size(), 0);
  EXPECT_LT(draws.size(), 1000);
}

TEST(Predict, RefusesWhatDoesNotFit) {
  const Data longer{{"x", tensor({0.0, 1, 2})}};
  EXPECT_ERROR(predict(fitted, posterior(1), longer), ShapeMismatch, "site 'shift'", "resample");
  EXPECT_ERROR(predict(fitted, posterior(1), old, {.resample = {"shfit"}}), UnknownSite,
               "'shift'?");
  EXPECT_ERROR(predict(fitted, posterior(1), {{"x", old["x"]}}, {.logLikelihood = true}),
               MissingKey, "'y'");
  EXPECT_ERROR(predict(fitted, Draws(Data{{"slope", ones({1})}}), old, {.logLikelihood = true}),
               MissingKey, "site 'shift'");
  EXPECT_ERROR(predict(fitted, Draws(Data{{"other", ones({1})}}), old), UnknownSite,
               "none of the model's");
  auto wide = [] { sample("y", Normal(0, sample("width", Normal(0, 1)))); };
  EXPECT_ERROR(predict(wide, Draws(Data{{"width", -ones({1})}})), BadParameter, "site 'y'");
}

} // namespace
} // namespace ppl
