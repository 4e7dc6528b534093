#include "Report/Fixtures.h"

#include <sys/resource.h>

#include <cmath>
#include <csignal>

namespace ppl::test {
namespace {

using StanCsv = WithFolder;
using Listing = std::vector<std::string>;

const fs::path inputs = fs::path(PPL_SOURCE_DIR) / "test/unit/Report/Inputs";
const fs::path version1 = fs::path(PPL_SOURCE_DIR) / "test/releases/1/Inputs/draws.csv";

void expectSame(const Draws &a, const Draws &b) {
  ASSERT_EQ(a.chains().size(), b.chains().size());
  EXPECT_EQ(a.stopped(), b.stopped());
  for (size_t i = 0; i < a.chains().size(); ++i) {
    EXPECT_EQ(a.chains()[i].values.toJson(), b.chains()[i].values.toJson());
    EXPECT_EQ(a.chains()[i].statistics.toJson(), b.chains()[i].statistics.toJson());
    EXPECT_EQ(a.chains()[i].maxTreeDepth, b.chains()[i].maxTreeDepth);
  }
}

class Gaussian : public Density {
public:
  size_t dimension() const override { return 2; }
  double logDensity(std::span<const double> q, std::span<double> gradient) const override {
    std::ranges::transform(q, gradient.begin(), std::negate());
    return -(q[0] * q[0] + q[1] * q[1]) / 2;
  }
};

/// While it lives, a write beyond some size fails as on a full disk.
class SizeLimit {
public:
  explicit SizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~SizeLimit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

private:
  rlimit before_{};
  void (*handler_)(int);
};

TEST_F(StanCsv, CountsFromOneWithTheLastIndexMajor) {
  saveDraws(Draws(Data{{"b", tensor({1, 2, 3, 4, 5, 0.1}, {1, 2, 3})}}), folder);
  EXPECT_TRUE(
      holds(readText(folder / "chain-1.csv"),
            "\nlp__,accept_stat__,b.1.1,b.2.1,b.1.2,b.2.2,b.1.3,b.2.3\n0,0,1,4,2,5,3,0.1\n"));
}

TEST_F(StanCsv, KeepsEveryNameShapeDtypeAndLabel) {
  const Listing names{"<b>&\"", "a.b",  "a,b", "z[3]", "x__",  "a.1",  "",     "%41",
                      "#",      "a\nb", " ",   "θ",    "\xff", "draw", "a = b"};
  Draws draws = healthy(
      [&](Draws::Chain &chain, int i) {
        for (const std::string &name : names)
          chain.values.set(name, noise({4, 2}, i));
        chain.values.set("cube", noise({4, 2, 1, 3}, i));
        chain.values.set("empty", zeros({4, 0, 3}));
        chain.values.set("count", tensor(std::vector<int64_t>{INT64_MAX, INT64_MIN, 0, 1}));
        chain.values.set("flag", noise({4}, i) > 0);
        chain.values.set("odd",
                         tensor({NAN, -NAN, INFINITY, -INFINITY, -0.0, 5e-324, 1e308, 3}, {4, 2}));
        chain.adaptation->inverseMetric = tensor({{1, 0.1}, {0.1, 2}});
      },
      11, 4);
  draws.setLabels("a,b", 0, {"St. Louis, MO", ""}).setLabels("cube", 2, {"a b", "%", "Tromsø"});
  saveDraws(draws, folder);
  const Draws read = loadDraws(folder);
  expectSame(read, draws);
  EXPECT_EQ(read["empty"].shape(), (Shape{11, 4, 0, 3}));
  EXPECT_EQ(read.labels("a,b", 0), draws.labels("a,b", 0));
  EXPECT_EQ(read.labels("cube", 2), draws.labels("cube", 2));
  const Adaptation &adaptation = read.chains()[0].adaptation.value();
  EXPECT_EQ(adaptation.stepSize, 0.3);
  EXPECT_EQ(adaptation.inverseMetric[1].toVector(), (Numbers{0.1, 2}));
}

TEST_F(StanCsv, IsWhatOtherReadersTakeRightly) {
  const Draws draws(Data{{"x[0]", tensor({4e9, -0x1p31, 0x1p31 - 1, 1e22})},
                         {"n", tensor(std::vector<int64_t>{4'000'000'000, INT64_MIN, 7, -7})}});
  saveDraws(draws, folder / "wide");
  const std::string text = readText(folder / "wide/chain-1.csv");
  EXPECT_TRUE(holds(text, ",x%5B0%5D,n\n0,0,4000000000.0,4000000000.0\n0,0,-2147483648.0,"));
  EXPECT_TRUE(holds(text, "\n0,0,2147483647,7\n0,0,1e+22,-7\n"));
  EXPECT_TRUE(holds(text, "num_warmup = 0\n"));
  expectSame(loadDraws(folder / "wide"), draws);

  const Draws run = nuts(Gaussian(), {.chains = 2, .draws = 5, .thin = 3, .warmup = 100});
  saveDraws(run, folder / "run");
  EXPECT_TRUE(holds(readText(folder / "run/chain-1.csv"),
                    "num_samples = 15\n# num_warmup = 100\n# save_warmup = 0\n# thin = 3\n"));
  saveDraws(loadDraws(folder / "run/chain-2.csv"), folder / "one");
  EXPECT_TRUE(holds(readText(folder / "one/chain-1.csv"), "num_samples = 5\n# num_warmup = 100\n"));
}

TEST_F(StanCsv, ReadsTheBracketsOfVersion1) {
  std::ofstream(folder / "a.csv") << "# pplc_version = 1\n# pplc_site = x[0] real 1\n"
                                     "lp__,accept_stat__,x[0].1\n0,0,5\n# pplc_end = whole 1\n";
  EXPECT_EQ(loadDraws(folder)["x[0]"].toVector(), Numbers{5});
}

TEST_F(StanCsv, RefusesToJoinRunsWithOtherLabels) {
  saveDraws(Draws(Data{{"a", noise({9, 2}, 1)}}).setLabels("a", 0, {"ash", "elm"}), folder / "a");
  saveDraws(Draws(Data{{"a", noise({9, 2}, 2)}}).setLabels("a", 0, {"elm", "oak"}), folder / "b");
  EXPECT_ERROR(loadDraws(std::vector{folder / "a", folder / "b"}), BadData, "different labels");
}

TEST_F(StanCsv, GivesIndependentDrawsNoStatistics) {
  const Draws draws(Data{{"lp__", tensor({1, 2})}});
  saveDraws(draws, folder);
  expectSame(loadDraws(folder), draws);
}

TEST_F(StanCsv, WritesDrawsAsTheyAreMade) {
  DrawWriter writer(folder);
  NutsOptions options{.chains = 2, .draws = 300, .warmup = 50};
  options.sink = writer.sink(options);
  const Draws draws = nuts(Gaussian(), options);
  EXPECT_ERROR(loadDraws(folder), BadData, "chain-1.csv is cut short after 300 draws");
  writer.finish(draws);
  expectSame(loadDraws(folder), draws);
  EXPECT_ERROR(writer.finish(draws), BadUsage, "once");
}

TEST_F(StanCsv, KeepsTheDrawsOfAStoppedRun) {
  DrawWriter writer(folder);
  std::stop_source stop;
  NutsOptions options{.stopToken = stop.get_token(), .threads = 1, .warmup = 50};
  options.progress = [&](const Progress &progress) {
    if (progress.done == 57)
      stop.request_stop();
  };
  options.sink = writer.sink(options);
  const Draws draws = nuts(Gaussian(), options);
  writer.finish(draws);
  const Draws read = loadDraws(folder);
  EXPECT_TRUE(read.stopped());
  EXPECT_EQ(read.chains().size(), 4);
  EXPECT_EQ(read.size(), 7);
  EXPECT_EQ(read.pooled().toJson(), draws.pooled().toJson());
}

TEST_F(StanCsv, ReplacesAnEarlierRunOnlyIfAskedAndWhole) {
  const Draws earlier = healthy({}, 3, 5), later = healthy({}, 1, 200);
  saveDraws(earlier, folder);
  std::ofstream(folder / "chain-notes.csv") << "mine\n";
  EXPECT_ERROR(DrawWriter{folder}, BadOutput, "chain-1.csv", "--overwrite");
  saveDraws(Draws(std::vector<Draws::Chain>(2), true), folder, {.overwrite = true});
  {
    const SizeLimit limit(4000);
    EXPECT_ERROR(saveDraws(later, folder, {.overwrite = true}), BadOutput, "File too large");
  }
  expectSame(loadDraws(folder), earlier);
  saveDraws(later, folder, {.overwrite = true});
  EXPECT_EQ(listing(), (Listing{"chain-1.csv", "chain-1_config.json", "chain-notes.csv"}));
  expectSame(loadDraws(folder), later);
}

TEST_F(StanCsv, LeavesNoWholeLookingFileOnAFullDisk) {
  {
    const SizeLimit limit(4000);
    EXPECT_ERROR(saveDraws(healthy({}, 1), folder), BadOutput, "cannot write", "chain-1.csv");
  }
  EXPECT_EQ(listing(), (Listing{"chain-1.csv.partial", "chain-1_config.json.partial"}));
  EXPECT_ERROR(loadDraws(folder), BadData, "did not end well", "--partial");
  const Draws saved = loadDraws(folder, {.partial = true});
  EXPECT_TRUE(saved.stopped());
  ASSERT_GT(saved.size(), 10);
  EXPECT_EQ(saved.pooled("x").toVector(), slice(noise({500}, 0), 0, 0, saved.size()).toVector());
}

TEST_F(StanCsv, TakesTheSalvagedDrawsOnceThereIsRoomAgain) {
  for (rlim_t bytes : {700, 4000}) {
    DrawWriter writer(folder, {.overwrite = true});
    NutsOptions options{.chains = 1, .warmup = 50};
    options.sink = writer.sink(options);
    {
      const SizeLimit limit(bytes);
      EXPECT_ERROR(nuts(Gaussian(), options), BadOutput, "File too large");
    }
    const Draws saved = salvageDraws();
    EXPECT_EQ(saved.size(), 64);
    writer.finish(saved);
    expectSame(loadDraws(folder), saved);
  }
}

TEST_F(StanCsv, LeavesAnotherWritersFilesAlone) {
  const Draws first = healthy({}, 1, 5);
  {
    DrawWriter slow(folder);
    saveDraws(first, folder);
    EXPECT_ERROR(slow.finish(healthy({}, 1, 9)), BadOutput, "exists");
  }
  expectSame(loadDraws(folder), first);
}

TEST_F(StanCsv, RecognisesAFileCutAnywhere) {
  saveDraws(healthy({}, 1, 3), folder);
  const fs::path file = folder / "chain-1.csv";
  for (auto size = fs::file_size(file); size-- > 0;) {
    fs::resize_file(file, size);
    EXPECT_ERROR(loadDraws(file), BadData, "cut short") << size;
    EXPECT_TRUE(loadDraws(file, {.partial = true}).stopped()) << size;
  }
}

TEST_F(StanCsv, NamesTheLineOfDamage) {
  const std::string whole = readText(version1);
  auto loadWith = [&](const std::string &from, const std::string &to) {
    std::ofstream(folder / "a.csv")
        << std::string(whole).replace(whole.find(from), from.size(), to);
    return loadDraws(folder / "a.csv");
  };
  EXPECT_ERROR(loadWith("version = 1", "version = 3"), BadData, "a.csv:1:", "version 3", "upgrade");
  EXPECT_ERROR(loadWith(",0.25,", ",x,"), BadData, "a.csv:25:", "a%2Eb.1.1 is 'x'");
  EXPECT_ERROR(loadWith(",0.25,", ","), BadData, "a.csv:25:", "8 cells", "9 columns");
  EXPECT_ERROR(loadWith("whole 2", "whole 3"), BadData, "with 3 draws, but now has 2");
  EXPECT_ERROR(loadWith("real 2 2", "real 4000000000 4000000000"), BadData, "columns of 'a.b'");
  EXPECT_ERROR(loadWith("real 2 2", "complex"), BadData, "a type");
  EXPECT_ERROR(loadWith(" Oslo", ""), BadData, "damaged labels");
}

TEST_F(StanCsv, RefusesWhatIsNotOneWholeRun) {
  EXPECT_ERROR(loadDraws(folder), BadData, "holds no draws");
  EXPECT_ERROR(loadDraws(folder / "absent"), BadData, "cannot read", "absent");
  std::ofstream(folder / "table.csv") << "x,y\n1,2\n";
  EXPECT_ERROR(loadDraws(folder), BadData, "table.csv:1:", "not a Stan CSV");
  saveDraws(healthy({}, 3, 5), folder);
  fs::remove(folder / "chain-2.csv");
  EXPECT_ERROR(loadDraws(folder), BadData, "only 2 of its run's 3 chains");
  EXPECT_ERROR(loadDraws(std::vector{folder / "chain-1.csv", version1}), BadData,
               "different columns");
}

// These two files are CmdStan 2.39's.
TEST_F(StanCsv, ReadsCmdStansSamplesWithoutTheirWarmUp) {
  const Draws draws = loadDraws(inputs / "cmdstan-sample.csv");
  EXPECT_EQ(draws.sites(), (Listing{"mu", "tau", "z"}));
  EXPECT_EQ(draws["mu"].toVector(), (Numbers{6.0576136, 6.0387223, 6.7477043}));
  EXPECT_EQ(draws["z"].shape(), (Shape{1, 3, 2}));
  EXPECT_EQ(draws["divergent__"].dtype(), DType::Int);
  EXPECT_EQ(draws.chains()[0].maxTreeDepth, 10);
  EXPECT_EQ(draws.chains()[0].adaptation.value().stepSize, 1.18521);

  const std::string whole = readText(inputs / "cmdstan-sample.csv");
  std::ofstream(folder / "cut.csv") << whole.substr(0, whole.find("-1.4438452"));
  EXPECT_ERROR(loadDraws(folder), BadData, "cut.csv is cut short after 2 draws");
}

TEST_F(StanCsv, ReadsCmdStansApproximationWithoutItsMean) {
  const Draws draws = loadDraws(inputs / "cmdstan-variational.csv");
  EXPECT_EQ(draws["mu"].toVector(), (Numbers{9.8419931, 0.29995409, 2.4425987}));
  EXPECT_TRUE(draws.statistics().empty());
}

TEST_F(StanCsv, TakesOnlyTheDrawsOfEachOfStansMethods) {
  auto drawsOf = [&](const std::string &text) {
    std::ofstream(folder / "a.csv") << text;
    return loadDraws(folder)["x"].toVector();
  };
  EXPECT_EQ(drawsOf("# method = optimize\nlp__,x\n-9,1\n-5,2\n-4,3\n"), Numbers{3});
  // RStan's spelling of the settings.
  EXPECT_EQ(
      drawsOf("# warmup=2\n# save_warmup=1\nlp__,x\n0,1\n0,2\n# Adaptation terminated\n0,3\n"),
      Numbers{3});
  const std::string warm = "# method = sample\n# num_warmup = 1\n# save_warmup = true\n"
                           "# algorithm = hmc\n";
  EXPECT_EQ(drawsOf(warm + "lp__,stepsize__,x\n0,1,1\n0,1,2\n"), Numbers{2});
  EXPECT_EQ(drawsOf(warm + "lp__,accept_stat__,x\n0,0,1\n0,0,2\n"), (Numbers{1, 2}));
  EXPECT_ERROR(drawsOf("# method = log_prob\nlp__,g_x\n0,1\n"), BadData, "gradients, not draws");
  EXPECT_ERROR(drawsOf("# method = laplace\n# draws = 2\nlog_p__,x\n0,1\n"), BadData, "cut short");
  EXPECT_ERROR(drawsOf("# method = variational\n# output_samples = 2\nlp__,x\n0,1\n0,2\n"), BadData,
               "cut short after 1 draw");
}

TEST_F(StanCsv, ReadsCountsThatStanHasRounded) {
  std::ofstream(folder / "a.csv") << "lp__,n_leapfrog__,x\n0,1.02e+03,1\n";
  EXPECT_EQ(loadDraws(folder)["n_leapfrog__"].toVector(), Numbers{1020});
  std::ofstream(folder / "a.csv") << "lp__,n_leapfrog__,x\n0,1.5,1\n";
  EXPECT_ERROR(loadDraws(folder), BadData, "not a whole number");
}

TEST_F(StanCsv, PutsNoCommentBeforeTheRowsOfFixedParam) {
  saveDraws(healthy([](Draws::Chain &chain, int) { chain.maxTreeDepth = 0; }, 1, 2), folder);
  const std::string text = readText(folder / "chain-1.csv");
  EXPECT_TRUE(holds(text, "algorithm = fixed_param"));
  EXPECT_FALSE(holds(text, ",x\n#"));
}

TEST_F(StanCsv, ReadsStansMatricesTuplesAndInfinities) {
  std::ofstream(folder / "a.csv") << "lp__,m.1.1,m.2.1,m.1.2,m.2.2,t:1,c.real\r\n"
                                     "0,1,2,3,4,+inf,NaN\r\n";
  EXPECT_EQ(loadDraws(folder).draw(0).toJson(),
            R"({"m": [[1.0, 3.0], [2.0, 4.0]], "t:1": Infinity, "c.real": NaN})");
}

} // namespace
} // namespace ppl::test
