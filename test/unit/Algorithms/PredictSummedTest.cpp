// Prediction with enumerated sites.

#include "Algorithms/Fits.h"
#include "JIT/Support.h"

namespace ppl::test {
namespace {

void changePoint(const Data &data) {
  Tensor level = sample("level", Normal(zeros(2), 10).toEvent(1));
  Tensor k = sample("k", Categorical(ones(20)), summed);
  auto rows = with(plate("rows", data["t"].size(0)));
  observe("y", Normal(where(data["t"] < k, level[0], level[1]), 0.5), data["y"]);
}

TEST(PredictSummed, EveryFitCarriesASiteThatAllRowsShare) {
  const Data train{{"t", arange(20)}, {"y", where(arange(20) < 5, 0.0, 10.0)}};
  const CompiledModel compiled = compile(changePoint, train);
  const Init init{.values = {{"level", tensor({0, 10})}}};
  const AutoNormal guide(changePoint, train, {.init = init});
  ParamStore store;
  svi(changePoint, guide, train, store, {.loss = traceEnumElbo()});
  for (const Draws &draws :
       {nuts(compiled, {.init = init}), laplace(compiled, optimize(compiled, {.init = init})).draws,
        drawFromGuide(changePoint, guide, train, store)}) {
    EXPECT_TRUE(within(draws.pooled("k"), 5, 0));
    EXPECT_TRUE(within(meanOf(predict(changePoint, saved(draws), {{"t", tensor({4, 5})}}), "y"),
                       tensor({0, 10}), 0.2));
  }
}

TEST(PredictSummed, InfersASharedSiteThatTheDrawsLackOrRefuses) {
  const Draws draws(Data{{"level", expand(tensor({0, 10}), {200, 2})}});
  const Data data{{"t", arange(8)}, {"y", where(arange(8) < 5, 0.0, 10.0)}};
  EXPECT_TRUE(within(predict(changePoint, draws, data).pooled("k"), 5, 0));
  EXPECT_ERROR(predict(changePoint, draws, {{"t", arange(8)}}), MissingKey, "site 'k'", "resample");
}

void mixture(const Data &data) {
  Tensor mu = sample("mu", Normal(tensor({-10, 10}), 0.01).toEvent(1));
  auto rows = with(plate("rows", data["y"].size(0)));
  observe("y", Normal(mu[sample("z", Categorical(tensor({0.25, 0.75})), summed)], 1), data["y"]);
}

TEST(PredictSummed, DrawsTheSiteOfEachNewRowAfreshAndSumsItOut) {
  const Data train{{"y", tensor({-10, -9, 11})}}, next{{"y", tensor({-10, -11, 0.5})}};
  for (bool drawsAll : {false, true}) {
    const Draws draws = saved(nuts(compile(mixture, train), {.drawSummedOut = drawsAll}));
    EXPECT_EQ(draws.contains("z"), drawsAll);
    for (const Model &model : {Model(mixture), Model(lower(mixture, train))}) {
      EXPECT_TRUE(within(meanOf(predict(model, draws, train), "y"), tensor({-10, -10, 10}), 0.1));
      const Draws made = predict(model, draws, next, {.logLikelihood = true});
      EXPECT_TRUE(within(meanOf(made, "y"), tensor({5, 5, 5}), 0.5));
      const Tensor each = Normal(draws.draw(7)["mu"], 1).logProb(unsqueeze(next["y"], -1));
      EXPECT_TRUE(within(made.pooled("y_log_lik")[7],
                         logsumexp(each + log(tensor({0.25, 0.75})), -1), 1e-10));
    }
  }
}

/// The log likelihood of the first rows of y, which compile() gives for the whole of them.
double marginal(const Model &model, const Tensor &y) {
  return compile(condition(model, {{"mu", 1.0}}), {{"y", y}}).logDensity({}) -
         Normal(0, 1).logProb(1).item();
}

void chain(const Data &data) {
  Tensor mu = sample("mu", Normal(0, 1)), moves = tensor({{0.9, 0.1}, {0, 1}});
  scan(data["y"].size(0), 0, [&](const Tensor &before, const Tensor &t) {
    Tensor z = sample("z", Categorical(moves[before]), summed);
    observe("y", Normal(mu * z, 0.5), data["y"][t], {.missing = Missing::Skip});
    return z;
  });
}

TEST(PredictSummed, ScoresEachStepOfAChainGivenTheEarlierOnes) {
  const Tensor y = Data::parseJson(R"({"y": [0.1, -0.3, NaN, 0.8, 1.2]})")["y"];
  const Tensor terms =
      predict(chain, Draws(Data{{"mu", ones(1)}}), {{"y", constant(y)}}, {.logLikelihood = true})
          .pooled("y_log_lik")[0];
  for (int64_t steps : {1, 3, 5})
    EXPECT_NEAR(sum(slice(terms, 0, 0, steps)).item(),
                marginal(chain, constant(slice(y, 0, 0, steps))), 1e-10);
}

TEST(PredictSummed, ForecastsAChainFromItsHistory) {
  const Draws draws(Data{{"mu", 10 * ones(4000)}});
  auto last = [&](const char *json) {
    return meanOf(predict(chain, draws, Data::parseJson(json)), "y")[2];
  };
  EXPECT_TRUE(within(last(R"({"y": [0, 10, NaN]})"), 10, 0.05));
  EXPECT_TRUE(within(last(R"({"y": [0, 0, NaN]})"), 1, 0.2));
}

TEST(PredictSummed, ScoresRowsThatShareAState) {
  auto nested = [](const Data &data) {
    Tensor mu = sample("mu", Normal(0, 1));
    auto people = with(plate("people", data["y"].size(1)));
    Tensor kind = sample("kind", Bernoulli(0.3), summed);
    auto visits = with(plate("visits", data["y"].size(0)));
    Tensor lapse = sample("lapse", Bernoulli(0.1 + 0.2 * kind), summed);
    observe("y", Normal(mu * kind, 1 + lapse), data["y"]);
  };
  const Tensor y = reshape(2 * sin(arange(6)), {3, 2});
  const Tensor terms =
      predict(nested, Draws(Data{{"mu", ones(1)}}), {{"y", y}}, {.logLikelihood = true})
          .pooled("y_log_lik")[0];
  ASSERT_EQ(terms.shape(), y.shape());
  for (int64_t visits : {2, 3})
    EXPECT_NEAR(sum(slice(terms, 0, 0, visits)).item(), marginal(nested, slice(y, 0, 0, visits)),
                1e-10);
}

TEST(PredictSummed, NeedsTheObservationsOfAGroupWhoseStateWasNotDrawn) {
  auto model = [](const Data &data) {
    Tensor mu = sample("mu", Normal(10, 0.01));
    auto people = with(plate("people", data["age"].size(0)));
    Tensor kind = sample("kind", Bernoulli(sigmoid(data["age"])), summed);
    auto visits = with(plate("visits", 3));
    observe("y", Normal(mu * kind, 1), data["y"]);
  };
  const Data ages{{"age", tensor({0.1, -0.1})}};
  const Data train = Data(ages).set("y", expand(tensor({0, 10}), {3, 2}));
  const CompiledModel compiled = compile(model, train);
  EXPECT_TRUE(within(meanOf(predict(model, nuts(compiled), train), "y"), train["y"], 0.1));
  EXPECT_ERROR(predict(model, nuts(compiled), ages), MissingKey, "site 'kind'", "drawSummedOut");
  EXPECT_TRUE(within(meanOf(predict(model, nuts(compiled, {.drawSummedOut = true}), ages), "y"),
                     train["y"], 0.1));
}

TEST(PredictSummed, SumsOutAChainThatIsALoop) {
  auto loop = [](const Data &data) {
    Tensor mu = sample("mu", Normal(0, 1)), z = 0;
    for (int64_t t = 0; t < 4; ++t) {
      z = sample("z" + std::to_string(t), Bernoulli(0.2 + 0.6 * z), summed);
      observe("y" + std::to_string(t), Normal(mu * z, 0.5), data["y"][t]);
    }
  };
  const Data data{{"y", tensor({0.1, 0.9, 1.3, -0.2})}};
  EXPECT_EQ(nuts(compile(loop, data), {.draws = 5, .warmup = 20}).sites(),
            std::vector<std::string>{"mu"});
  const Draws made = predict(loop, Draws(Data{{"mu", ones(1)}}), data, {.logLikelihood = true});
  double total = 0;
  for (int64_t t = 0; t < 4; ++t)
    total += made["y" + std::to_string(t) + "_log_lik"].item();
  EXPECT_NEAR(total, marginal(loop, constant(data["y"])), 1e-10);
}

} // namespace
} // namespace ppl::test
