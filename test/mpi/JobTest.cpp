#include "Models.h"

#include <cmath>
#include <fstream>

namespace ppl::test {
namespace {

using mpi::Job;
using mpi::WholeModel;

/// A case, on all ranks.
struct Sharded {
  explicit Sharded(const Case &example, int groups = 1)
      : job(MPI_COMM_WORLD, example.program(), {.groups = groups, .plate = "rows"}),
        own(example.share(job.share(), job.shares())) {}
  explicit Sharded(std::string_view name) : Sharded(caseNamed(name)) {}

  Job job;
  Data own;
};

/// A short fit in one process, which is the same on every rank.
Draws fitAlone(const Case &example) {
  return nuts(compile(example.program(), example.whole()),
              {.chains = 2, .draws = 200, .threads = 1, .warmup = 200});
}

double gap(const Tensor &a, const Tensor &b) { return max(abs(a - b)).item(); }

void expectSameMeans(const Draws &found, const Draws &wanted, const Names &sites, double allowed) {
  for (const std::string &site : sites) {
    const Tensor spread = stddev(wanted.pooled(site), 0);
    EXPECT_LT(gap(mean(found.pooled(site), 0) / spread, mean(wanted.pooled(site), 0) / spread),
              allowed)
        << site;
    EXPECT_LT(gap(stddev(found.pooled(site), 0) / spread, 1), allowed) << site;
  }
}

class Densities : public testing::TestWithParam<size_t> {};

TEST_P(Densities, AreThoseOfOneProcess) {
  const Case &example = allCases()[GetParam()];
  Sharded sharded(example);
  sharded.job.lead(sharded.own, [&](const WholeModel &whole) {
    const CompiledModel alone = compile(example.program(), example.whole());
    const std::unique_ptr<Density> spread = whole.density();
    ASSERT_EQ(spread->dimension(), alone.dimension());
    EXPECT_EQ(spread->labels(), alone.labels());
    EXPECT_EQ(spread->record().toJson(), alone.record().toJson());
    std::vector<double> wanted(alone.dimension()), found(wanted);
    for (uint64_t seed = 0; seed < 3; ++seed) {
      const std::vector<double> q = alone.startingPoint({.radius = 1}, seed);
      const double value = alone.logDensity(q, wanted);
      EXPECT_NEAR(spread->logDensity(q, found), value, 1e-12 * std::abs(value));
      EXPECT_LT(gap(tensor(found), tensor(wanted)), 1e-12 * max(abs(tensor(wanted))).item());
    }
  });
}

INSTANTIATE_TEST_SUITE_P(Sharded, Densities, testing::Range<size_t>(0, allCases().size()),
                         [](const auto &test) { return allCases()[test.param].name; });

TEST(Shares, MayHaveWeightsOfOpenRank) {
  const Case &example = caseNamed("hierarchy");
  const Program program = example.program().run("ppl-mask{input=kept}");
  Job job(MPI_COMM_WORLD, program, {.plate = "rows"});
  job.lead(example.share(job.share(), job.shares()).set("kept", true),
           [&](const WholeModel &whole) {
             const CompiledModel alone = compile(program, example.whole().set("kept", true));
             std::vector<double> q(alone.dimension(), 0.1), gradient(q);
             EXPECT_NEAR(whole.density()->logDensity(q, gradient), alone.logDensity(q), 1e-9);
           });
}

TEST(Faults, AtTheStartNameTheSiteAndTheRank) {
  auto bounded = [](const Data &data) {
    const Tensor top = sample("top", Uniform(0, 1));
    auto rows = with(plate("rows", data["y"].size(0)));
    observe("y", Uniform(0, top), data["y"]);
  };
  const Data own{{"y", tensor({0.0, worldRank() == 1 ? 5.0 : 0.0})}};
  Job job(MPI_COMM_WORLD, lower(bounded, own), {.plate = "rows"});
  const std::string error =
      errorOf([&] { job.lead(own, [](const WholeModel &whole) { nuts(*whole.density()); }); });
  EXPECT_NE(error.find("site 'y'"), std::string::npos) << error;
  EXPECT_NE(error.find("rank 1"), std::string::npos) << error;
}

TEST(Files, AreCutBetweenSubjects) {
  const Case &example = caseNamed("dosing");
  // Without its first row, the table has a subject where an even cut would fall.
  const size_t header = example.table.find('\n') + 1;
  const std::string table =
      example.table.substr(0, header) + example.table.substr(example.table.find('\n', header) + 1);
  const Data whole = parseTable(table);
  Job job(MPI_COMM_WORLD, example.program(), {.plate = "rows"});
  for (const auto &[path, text] : {std::pair("cut.csv", table), {"cut.json", whole.toJson()}}) {
    job.together([&] {
      if (worldRank() == 0)
        std::ofstream(path) << text;
    });
    const Data own = job.load({path});
    EXPECT_NEAR(static_cast<double>(own["y"].size(0).peek()), 119.0 / worldSize(), 4);
    job.lead(own, [&](const WholeModel &all) {
      EXPECT_EQ(all.density()->dimension(), 31U);
      std::filesystem::remove(path);
    });
  }
}

TEST(Inference, SamplesThePosteriorInRewrittenCoordinates) {
  const Case &example = caseNamed("hierarchy");
  Sharded sharded(example);
  sharded.job.lead(sharded.own, [&](const WholeModel &whole) {
    const Draws draws = nuts(*whole.density(), {.chains = 2, .warmup = 400});
    const Draws wanted = nuts(compile(example.program(), example.whole()), {.seed = 1});
    expectSameMeans(draws, wanted, {"centre", "spread", "slope", "level"}, 0.15);
    EXPECT_EQ(draws.sites(), wanted.sites());
    EXPECT_EQ(draws.labels("level", 0), wanted.labels("level", 0));
    EXPECT_FALSE(draws.chains()[0].adaptation.value().rewrites.empty());
  });
}

TEST(Inference, FindsTheModeAndFitsAGuide) {
  const Case &example = caseNamed("regression");
  Sharded sharded(example);
  sharded.job.lead(sharded.own, [&](const WholeModel &whole) {
    const CompiledModel alone = compile(example.program(), example.whole());
    const Optimum mode = optimize(*whole.density());
    EXPECT_LT(gap(tensor(mode.point), tensor(optimize(alone).point)), 1e-5);
    const Draws wanted = laplace(alone, mode).draws;
    expectSameMeans(laplace(*whole.density(), mode).draws, wanted, {"slopes"}, 1e-3);

    const AutoGuide guide = AutoNormal(whole.program(), whole.data());
    ParamStore params;
    EXPECT_TRUE(svi(whole.program(), guide, whole.data(), params).converged);
    const Draws drawn =
        whole.described(drawFromGuide(whole.program(), guide, whole.data(), params));
    expectSameMeans(drawn, wanted, {"level", "slopes"}, 0.3);
    EXPECT_EQ(drawn.record().toJson(), alone.record().toJson());
  });
}

TEST(Inference, CountsTheSolvesThatFailOnAnyRank) {
  Sharded sharded("dosing");
  sharded.job.lead(sharded.own, [](const WholeModel &whole) {
    EXPECT_TRUE(nuts(*whole.density(), {.chains = 1, .draws = 2, .maxTreeDepth = 2, .warmup = 0})
                    .contains("failed_solves__"));
  });
}

TEST(Chains, OnOtherRanksAreThoseOfOneProcess) {
  const Case &example = caseNamed("hierarchy");
  Job job(MPI_COMM_WORLD, example.program());
  job.lead(example.whole(), [&](const WholeModel &whole) {
    std::array<int64_t, 3> sunk{};
    NutsOptions options{.chains = 3, .draws = 100, .warmup = 100};
    const Draws wanted = nuts(compile(example.program(), example.whole()), options);
    options.draws = 70;
    options.sink.drawn = [&](int chain, const Draws::Chain &batch) { sunk[chain] += batch.size(); };
    const Draws begun = nuts(*whole.density(), options);
    EXPECT_EQ(sunk, (std::array<int64_t, 3>{70, 70, 70}));
    const Draws draws = resume(*whole.density(), begun, {.draws = 100});
    EXPECT_EQ(draws["level"].toVector(), wanted["level"].toVector());
    EXPECT_EQ(draws["lp__"].toVector(), wanted["lp__"].toVector());
  });
}

TEST(Chains, StopOnEveryRank) {
  Sharded sharded(caseNamed("mixture"), worldSize());
  sharded.job.lead(sharded.own, [](const WholeModel &whole) {
    const std::stop_source stop;
    NutsOptions options{
        .chains = 2, .draws = 1'000'000, .stopToken = stop.get_token(), .warmup = 50};
    options.sink.drawn = [&](int chain, const Draws::Chain &) {
      if (chain == 1)
        std::stop_source(stop).request_stop();
    };
    const Draws draws = nuts(*whole.density(), options);
    EXPECT_TRUE(draws.stopped());
    EXPECT_GT(draws.chains()[1].size(), 0);
    EXPECT_LT(draws.chains()[1].size(), 1'000'000);
  });
}

TEST(Predictions, ScoreAsOneProcessDoes) {
  for (const char *name : {"regression", "mixture", "decay", "panel"}) {
    SCOPED_TRACE(name);
    const Case &example = caseNamed(name);
    const Draws fit = fitAlone(example);
    Sharded sharded(example);
    const Loo found = sharded.job.loo(fit, sharded.own);
    const Draws predicted = sharded.job.predict(fit, sharded.own, {.logLikelihood = true});
    if (worldRank() > 0)
      continue;
    const Loo wanted = loo(example.program(), fit, example.whole());
    EXPECT_EQ(found.str(), wanted.str());
    EXPECT_EQ(found.observations, wanted.observations);
    EXPECT_LT(gap(tensor(found.pointwise), tensor(wanted.pointwise)), 1e-10);
    const Draws alone = predict(example.program(), fit, example.whole(), {.logLikelihood = true});
    EXPECT_EQ(predicted.sites(), alone.sites());
    for (const std::string &site : alone.sites())
      if (site.ends_with("_log_lik"))
        EXPECT_LT(gap(predicted[site], alone[site]), 1e-10);
      else
        EXPECT_EQ(predicted[site].shape(), alone[site].shape());
  }
}

TEST(Predictions, ShareANewGroupButNotTheNoiseOfRows) {
  Case asked = caseNamed("hierarchy");
  const Draws fit = fitAlone(asked);
  Job job(MPI_COMM_WORLD, asked.program(), {.plate = "rows"});
  const Data own = parseTable("x,group\n0,new\n0,g1\n");
  for (const Draws &draws : {fit, Draws()}) {
    const Draws predicted = job.predict(draws, own);
    if (worldRank() > 0)
      continue;
    const Tensor y = transpose(predicted.pooled("y"));
    const Tensor level = transpose(predicted.pooled("level"))[-1];
    EXPECT_EQ(predicted.labels("level", 0).back(), "new");
    EXPECT_NEAR(stddev(y[-2] - level).item(), 0.5, 0.06);
    EXPECT_NEAR(stddev(y[-2] - y[0]).item(), 0.5 * std::sqrt(2), 0.08);
  }
}

TEST(Faults, OfOneRankAreThrownOnAll) {
  const Case &example = caseNamed("hierarchy");
  Job job(MPI_COMM_WORLD, example.program(), {.plate = "rows"});
  auto errorIf = [&](const std::string &rowOfLast) {
    const bool isLast = worldRank() == worldSize() - 1;
    const Data own = parseTable("x,y,group\n" + (isLast ? rowOfLast : "1,2,a\n"));
    return errorOf([&] { job.lead(own, [](const WholeModel &whole) { whole.density(); }); });
  };
  auto mentions = [](const std::string &text, const std::string &part) {
    return text.find(part) != std::string::npos;
  };
  const std::string last = "rank " + std::to_string(worldSize() - 1);
  EXPECT_EQ(errorIf("1,2,b\n"), "");
  EXPECT_PRED2(mentions, errorIf("1,2,b\n1,inf,b\n"),
               "element [1] is inf\nThat is in the share of " + last);
  EXPECT_PRED2(mentions, errorIf("1,2,A\n"), "differ only in case");
  EXPECT_PRED2(mentions, errorIf("1,2,7\n"), "only numbers on " + last);
  EXPECT_EQ(errorOf([&] {
              job.lead(example.whole(),
                       [](const WholeModel &) { throw Error(ErrorKind::BadUsage, "enough"); });
            }),
            "enough");

  Sharded decay("decay");
  decay.own.set("times", tensor({1.0, 2.0 + worldRank()}));
  EXPECT_PRED2(mentions, errorOf([&] { decay.job.lead(decay.own, [](const WholeModel &) {}); }),
               "'times' is not that of rank");

  Case torn = caseNamed("dosing");
  Job dosing(MPI_COMM_WORLD, torn.program(), {.plate = "rows"});
  EXPECT_PRED2(mentions, errorOf([&] { dosing.lead(torn.whole(), [](const WholeModel &) {}); }),
               "the subject \"s0\" of odeint has rows on rank 0 and on rank 1");
}

} // namespace
} // namespace ppl::test
