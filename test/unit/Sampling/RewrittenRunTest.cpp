// Whole runs on models that are rewritten.

#include "Sampling/RewrittenModels.h"

#include <filesystem>

namespace ppl::test {
namespace {

const RewrittenModel &named(const std::string &name) {
  return *std::ranges::find(allModels(), name, &RewrittenModel::name);
}

CompiledModel fitted(const std::string &name, uint64_t seed = 1) {
  return named(name).compiled(named(name).simulate(seed));
}

std::string bytes(const Draws &draws) {
  return draws.pooled().toJson() + Data{{"lp", draws.pooled("lp__")}}.toJson();
}

const Data schoolsData{{"y", tensor({28.0, 8.0, -3.0, 7.0, -1.0, 1.0, 18.0, 12.0})},
                       {"sigma", tensor({15.0, 10.0, 16.0, 11.0, 9.0, 11.0, 10.0, 18.0})}};

/// The centred eight schools, with an error law that may have heavy tails.
Model schools(bool isNormal) {
  return [=](const Data &data) {
    const Tensor mu = sample("mu", Normal(0, 5)), tau = sample("tau", HalfCauchy(5));
    auto rows = with(plate("schools", data["y"].size(0)));
    const Tensor theta = sample("theta", Normal(mu, tau));
    observe("y",
            isNormal ? Distribution(Normal(theta, data["sigma"]))
                     : StudentT(1e6, theta, data["sigma"]),
            data["y"]);
  };
}

TEST(RewrittenRun, GivesTheCentredSchoolsTheirPosterior) {
  // By quadrature over tau, with mu and theta integrated in closed form.
  const Tensor tau = exp(arange(4000) / 200.0 - 14), y = schoolsData["y"];
  const Tensor covariances = diag(square(unsqueeze(tau, -1)) + square(schoolsData["sigma"])) + 25;
  const Tensor weights = softmax(MultivariateNormal(0, covariance(covariances)).logProb(y) +
                                 HalfCauchy(5).logProb(tau) + log(tau));
  for (bool isNormal : {true, false}) {
    const Draws draws = nuts(compile(schools(isNormal), schoolsData), {.seed = 2});
    const Summary found = summary(draws);
    EXPECT_TRUE(found.warnings.empty()) << found;
    EXPECT_NEAR(mean(log(draws["tau"])).item(), sum(weights * log(tau)).item(), 0.12);
    EXPECT_GT(found["tau"].essBulk, 1000);
    EXPECT_NE(
        found.str().find(isNormal ? "Note: 'theta' is integrated" : "Note: 'theta' is sampled"),
        std::string::npos);
    EXPECT_NE(reportHtml(draws).find("theta&#39; is"), std::string::npos);
  }
}

TEST(RewrittenRun, FollowsAScaleBelowTheRoundingOfItsLocation) {
  // The data says nothing of so small a scale, so its posterior is its prior.
  using Effects = Tensor (*)(const Tensor &, const Tensor &);
  const Effects kinds[] = {
      [](const Tensor &mu, const Tensor &tau) {
        return sample("x", StudentT(4, mu, tau).expand({3, 2}).toEvent());
      },
      [](const Tensor &mu, const Tensor &tau) {
        return log(sample("x", LogNormal(mu, tau).expand({3, 2}).toEvent()));
      },
      [](const Tensor &mu, const Tensor &tau) {
        return sample("x", MultivariateNormal(mu, scaleTril(tau * tensor({{1.0, 0.0}, {0.5, 1.0}})))
                               .expand({3})
                               .toEvent(1));
      },
      // These are integrated out.
      [](const Tensor &mu, const Tensor &tau) {
        return sample("x", Normal(mu, tau).expand({3, 2}).toEvent());
      }};
  for (const Effects &effects : kinds) {
    auto model = [&] {
      const Tensor mu = sample("mu", Normal(zeros(2), 5).toEvent());
      const Tensor x = effects(mu, sample("tau", LogNormal(-40, 10)));
      observe("y",
              (&effects == kinds + 3 ? Distribution(Normal(x, 20)) : Poisson(exp(x))).toEvent(),
              tensor({{18, 25}, {21, 17}, {20, 23}}));
    };
    const Draws draws = nuts(compile(model), {.seed = 1});
    const Summary found = summary(draws);
    EXPECT_TRUE(found.warnings.empty()) << found;
    EXPECT_NEAR(mean(log(draws["tau"])).item(), -40, 1) << found;
    EXPECT_NEAR(mean(square(log(draws["tau"]) + 40)).item(), 100, 15) << found;
  }
}

TEST(RewrittenRun, APlainRunRewritesNothing) {
  const Draws draws = nuts(compile(schools(true), schoolsData), {.plain = true, .seed = 2});
  const Summary found = summary(draws);
  EXPECT_TRUE(found.notes.empty());
  EXPECT_EQ(draws.chains()[0].adaptation->inverseMetric.shape(), Shape{10});
  ASSERT_TRUE(found.has(Summary::Warning::Kind::Divergences));
  EXPECT_NE(found.warnings[0].message.find("gather where tau is low"), std::string::npos) << found;
}

TEST(RewrittenRun, ReportsTheModelsOwnDensity) {
  for (const char *name : {"nested", "trendIntegrated"}) {
    const CompiledModel model = fitted(name);
    const Draws draws = nuts(model, {.chains = 1, .draws = 10});
    for (int i = 0; i < 10; ++i)
      EXPECT_TRUE(
          near(draws["lp__"][0][i], model.logDensity(model.unconstrain(draws.draw(i))), 1e-9));
  }
}

TEST(RewrittenRun, ResumingEqualsAnUnbrokenRun) {
  const auto folder = std::filesystem::path(testing::TempDir()) / "ppl-rewritten-run";
  for (const char *name : {"crossedSlopes", "series", "regressionIntegrated"}) {
    const CompiledModel model = fitted(name);
    const Draws whole = nuts(model, {.chains = 2, .draws = 60, .thin = 2, .warmup = 200});
    const Draws part = nuts(model, {.chains = 2, .draws = 25, .thin = 2, .warmup = 200});
    EXPECT_EQ(bytes(resume(model, part, {.draws = 60})), bytes(whole)) << name;
    saveDraws(part, folder, {.overwrite = true});
    const Draws loaded = loadDraws(folder);
    EXPECT_EQ(summary(loaded).notes, summary(part).notes);
    EXPECT_EQ(bytes(resume(fitted(name), loaded, {.draws = 60})), bytes(whole)) << name;
  }
  std::filesystem::remove_all(folder);
}

TEST(RewrittenRun, AnAdaptationIsReusedWithItsCoordinates) {
  const CompiledModel model = fitted("centred");
  const Draws first = nuts(model, {.draws = 10});
  const Draws again = nuts(model, {.adaptFrom = first, .seed = 1, .warmup = 0});
  EXPECT_EQ(again.chains()[0].adaptation->coefficients, first.chains()[0].adaptation->coefficients);
  EXPECT_TRUE(summary(again).warnings.empty()) << summary(again);
  const Draws other = nuts(fitted("centred", 2), {.adaptFrom = first, .warmup = 150});
  EXPECT_TRUE(summary(other).warnings.empty()) << summary(other);
  EXPECT_FAILS(nuts(fitted("nonCentred"), {.adaptFrom = first, .warmup = 0}), ShapeMismatch,
               "cannot be reused", "'a' is sampled");
  EXPECT_FAILS(nuts(model, {.adaptFrom = first, .plain = true}), BadUsage, "plain run");
}

TEST(RewrittenRun, AnImproperPosteriorIsNamed) {
  const Model confounded = [](const Data &) {
    const Tensor a = sample("a", flat()), b = sample("b", flat());
    observe("y", Normal(a + b + sample("c", Normal(0, 1)), 1), 0.5);
  };
  const Model separated = [](const Data &) {
    sample("c", Normal(0, 1));
    observe("y", Bernoulli(logits(sample("a", flat()) * tensor({-1.0, 1.0}))).toEvent(1),
            tensor({0, 1}));
  };
  for (const auto &[model, sites] : {std::pair(confounded, "in a, b."), {separated, "in a."}}) {
    const Summary found = summary(nuts(compile(model), {.draws = 300}));
    ASSERT_TRUE(found.has(Summary::Warning::Kind::Improper)) << found;
    EXPECT_NE(found.warnings.back().message.find(sites), std::string::npos) << found;
  }
}

TEST(RewrittenRun, PathfinderWorksInTheSameCoordinates) {
  const CompiledModel model = fitted("unknownNoise");
  const Summary exact = summary(nuts(model));
  const PathfinderResult result = pathfinder(model);
  const Summary found = summary(result.draws);
  for (const Summary::Row &row : exact.rows)
    EXPECT_NEAR(found[row.name].mean, row.mean, 0.4 * row.sd) << row.name;
  EXPECT_GT(std::ranges::max(result.elbos),
            std::ranges::max(pathfinder(model, {.plain = true}).elbos));
  EXPECT_EQ(predict(named("unknownNoise").model, result.draws)["y"].size(1).peek(), 1000);
}

TEST(RewrittenRun, AutomaticGuidesFollowThePriors) {
  const Model model = schools(true);
  const Summary exact = summary(nuts(compile(model, schoolsData)));
  auto check = [&]<class Guide>() {
    ParamStore fixedStore, store;
    const SviResult fixed =
        svi(model, Guide(model, schoolsData, {.followPriors = false}), schoolsData, fixedStore);
    const Guide guide(model, schoolsData);
    const SviResult result = svi(model, guide, schoolsData, store);
    EXPECT_TRUE(result.converged);
    EXPECT_LT(result.loss, fixed.loss - 1);
    const Summary found = summary(drawFromGuide(model, guide, schoolsData, store, {.draws = 8000}));
    EXPECT_NEAR(found["mu"].sd, exact["mu"].sd, 0.15 * exact["mu"].sd);
    EXPECT_NEAR(guide.quantiles(store, {0.95})["theta"][0][0].item(),
                found["theta[0]"].quantiles[2], 0.8);
  };
  check.operator()<AutoNormal>();
  ParamStore store;
  for (const AutoGuide &guide :
       std::vector<AutoGuide>{AutoMultivariateNormal(model, schoolsData, {.prefix = "dense"}),
                              AutoLowRankMultivariateNormal(model, schoolsData, {.prefix = "low"})})
    // The log evidence is -31.3, and no normal in the centred coordinates gets above -33.
    EXPECT_LT(svi(model, guide, schoolsData, store).loss, 32);
}

} // namespace
} // namespace ppl::test
