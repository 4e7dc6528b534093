// Runs in folders: resumed after any end, and read back.

#include "Inference/Support.h"
#include "Report/Fixtures.h"

#include <map>

namespace ppl::test {
namespace {

using Files = std::map<std::string, std::string>;

Files filesIn(const fs::path &folder) {
  Files files;
  for (const fs::directory_entry &entry : fs::directory_iterator(folder))
    files[entry.path().filename()] = readText(entry.path());
  return files;
}

class Labelled : public Analytic {
public:
  explicit Labelled(double scale = 2) : Analytic(normal({1, scale}, 0.7)) {}

  Data constrainRows(const Tensor &points) const override {
    return {{"q", points}, {"sum[0]", sum(points, 1)}};
  }
  AxisLabels labels() const override { return {{{"q", 0}, {"Oslo", "St. Louis"}}}; }
};

class ResumeFiles : public WithFolder {
protected:
  Draws run(const fs::path &name, NutsOptions options) const {
    DrawWriter writer(folder / name, {.overwrite = true});
    options.sink = writer.sink(options);
    const Draws draws = nuts(density, options);
    writer.finish(draws);
    return draws;
  }

  fs::path restore(const Files &files) const {
    const fs::path copy = folder / "copy";
    fs::remove_all(copy);
    fs::create_directory(copy);
    for (const auto &[name, text] : files)
      std::ofstream(copy / name) << text;
    return copy;
  }

  /// Notes the folder now and then. A process that is killed leaves just what it has written.
  ProgressCallback watch(const fs::path &name, std::vector<Files> &moments) const {
    return [this, name, &moments](const Progress &now) {
      if (now.done % 37 == 1)
        moments.push_back(filesIn(folder / name));
    };
  }

  const Labelled density{};
  const NutsOptions plain{.chains = 2,
                          .draws = 80,
                          .inits = {{.radius = 0.5}, {.values = {{"q", tensor({0.1, 7})}}}},
                          .metric = Metric::Dense,
                          .seed = UINT64_MAX,
                          .targetAccept = 0.85,
                          .threads = 1,
                          .warmup = 40};
};

TEST_F(ResumeFiles, BecomeThoseOfAnUnbrokenRun) {
  NutsOptions thinned = plain;
  thinned.adaptFrom = nuts(density, plain);
  thinned.inits = {};
  thinned.keep = {"sum[0]"};
  thinned.thin = 2;
  for (NutsOptions options : {plain, thinned}) {
    const Draws whole = run("whole", options);
    options.draws = 9;
    run("fit", options);
    EXPECT_EQ(resume(density, folder / "fit", {.draws = 30, .retain = false}).size(), 0);
    const Draws inMemory = resume(density, loadDraws(folder / "fit"), {.draws = 80});
    const Draws onDisk = resume(density, folder / "fit", {.draws = 80});
    EXPECT_EQ(filesIn(folder / "fit"), filesIn(folder / "whole"));
    EXPECT_EQ(onDisk.pooled().toJson(), whole.pooled().toJson());
    saveDraws(inMemory, folder / "saved", {.overwrite = true});
    EXPECT_EQ(filesIn(folder / "saved"), filesIn(folder / "whole"));
    EXPECT_EQ(loadDraws(folder / "fit").omitted(), whole.omitted());
  }
}

TEST_F(ResumeFiles, AfterAKillAtAnyMomentOfARunOrOfAResume) {
  std::vector<Files> moments;
  NutsOptions options = plain;
  options.progress = watch("whole", moments);
  run("whole", options);
  options = plain;
  options.draws = 5;
  run("fit", options);
  resume(density, folder / "fit", {.draws = 80, .progress = watch("fit", moments), .threads = 1});
  // And of a run that is to replace another.
  options.seed = 1;
  run("other", options);
  options = plain;
  options.progress = watch("other", moments);
  run("other", options);

  ASSERT_GT(moments.size(), 15);
  for (const Files &moment : moments) {
    resume(density, restore(moment));
    ASSERT_EQ(filesIn(folder / "copy"), filesIn(folder / "whole")) << &moment - moments.data();
  }
}

TEST_F(ResumeFiles, AfterAKillBeforeTheModelIsCompiled) {
  run("whole", plain);
  DrawWriter writer(folder / "fit");
  writer.sink(plain);
  resume(density, restore(filesIn(folder / "fit")));
  EXPECT_EQ(filesIn(folder / "copy"), filesIn(folder / "whole"));
}

TEST_F(ResumeFiles, WithAFileCutAnywhere) {
  NutsOptions options = plain;
  options.draws = 4;
  run("whole", options);
  const Files whole = filesIn(folder / "whole");
  for (size_t size = 0; size < whole.at("chain-1.csv").size(); size += 41) {
    Files cut = whole;
    cut["chain-1.csv"].resize(size);
    resume(density, restore(cut));
    ASSERT_EQ(filesIn(folder / "copy"), whole) << size;
  }
}

TEST_F(ResumeFiles, AfterAStopOrAnError) {
  run("whole", plain);
  for (int64_t iteration : {5, 41, 110})
    for (bool fails : {false, true}) {
      fs::remove_all(folder / "fit");
      std::stop_source stop;
      NutsOptions options = plain;
      options.stopToken = stop.get_token();
      options.progress = [&](const Progress &now) {
        if (now.chain == 1 && now.done == iteration && stop.request_stop() && fails)
          throw std::range_error("progress");
      };
      if (fails)
        EXPECT_THROW(run("fit", options), std::range_error);
      else
        run("fit", options);
      const Draws left = loadDraws(folder / "fit", {.partial = true});
      EXPECT_EQ(left.size(), 80 + std::max<int64_t>(iteration - 40, 0));
      EXPECT_EQ(left.labels("q", 0).size(), 2);
      resume(density, folder / "fit");
      EXPECT_EQ(filesIn(folder / "fit"), filesIn(folder / "whole"));
    }
}

TEST_F(ResumeFiles, StayAsTheyAreIfItIsRefused) {
  const fs::path fit = folder / "fit";
  run("fit", plain);
  const Files before = filesIn(fit);
  EXPECT_ERROR(resume(Labelled(2.001), fit, {.draws = 90}), BadUsage, "made with others");
  EXPECT_ERROR(resume(density, fit, {.draws = 79}), BadUsage, "has 80 already");
  {
    DrawWriter busy(fit, {.overwrite = true});
    busy.sink(plain);
    EXPECT_ERROR(resume(density, fit), BadOutput, "another run is writing");
  }
  EXPECT_EQ(filesIn(fit), before);

  EXPECT_ERROR(resume(density, folder / "absent"), BadData, "nothing to resume");
  EXPECT_FALSE(fs::exists(folder / "absent"));
  saveDraws(healthy(), folder / "other");
  EXPECT_ERROR(resume(density, folder / "other"), BadData, "cannot be resumed");

  NutsOptions options = plain;
  options.seed = 1;
  run("other", options);
  fs::copy(folder / "other/chain-2.csv", fit, fs::copy_options::overwrite_existing);
  EXPECT_ERROR(resume(density, fit), BadData, "chain-2.csv is not chain 2");
}

TEST_F(ResumeFiles, NameDamagedSettings) {
  run("fit", plain);
  for (auto [from, to] : {std::pair{" thin 1", " thin 0"},
                          {"chains 2", "chains 3"},
                          {"= uniform", "= sideways"},
                          {"pplc_bookmark = 1 80", "pplc_bookmark = 1 -80"}}) {
    Files files = filesIn(folder / "fit");
    std::string &text = files["chain-1.csv"];
    text.replace(text.find(from), std::string_view(from).size(), to);
    EXPECT_ERROR(resume(density, restore(files)), BadData, "chain-1.csv:", "is damaged");
  }
}

TEST_F(ResumeFiles, OfTwoRunsWithOneSeedAreNotCountedTwice) {
  const Draws a = run("a", plain);
  NutsOptions options = plain;
  for (auto [draws, thin] : {std::pair{80, 1}, {10, 1}, {20, 3}}) {
    options.draws = draws;
    options.thin = thin;
    run("b", options);
    EXPECT_ERROR(loadDraws(std::vector{folder / "a", folder / "b"}), BadData, "the same draws");
  }
  EXPECT_ERROR(summary(Draws({a.chains()[0], a.chains()[1], a.chains()[0]})), BadData,
               "chain 1 and chain 3");
  options.seed = 1;
  run("b", options);
  EXPECT_EQ(summary(loadDraws(std::vector{folder / "a", folder / "b"})).chainSizes.size(), 4);

  const Draws::Chain independent{.values = {{"x", noise({50}, 1)}}};
  EXPECT_ERROR(summary(Draws({independent, independent})), BadData, "the same draws");
  const Draws::Chain coins{.values = {{"x", noise({5}, 1) > 0}}};
  EXPECT_NO_THROW(summary(Draws({coins, coins})));
}

TEST_F(ResumeFiles, TellOfChainsThatDisagreeOnASiteThatWasNotKept) {
  struct Humps : Analytic {
    Humps()
        : Analytic(2, [](const double *q, double *gradient) {
            gradient[0] = 400 * *q * (1 - *q * *q);
            gradient[1] = -q[1];
            return 100 * *q * *q * (2 - *q * *q) - q[1] * q[1] / 2;
          }) {}
    Data constrainRows(const Tensor &points) const override {
      return {{"x", select(points, 1, 0)}, {"ok", select(points, 1, 1)}};
    }
  };
  auto at = [](double x) { return Init{.values = {{"q", tensor({x, 0})}}}; };
  for (double second : {1, -1}) {
    saveDraws(nuts(Humps(), {.chains = 2, .inits = {at(1), at(second)}, .keep = {"ok"}}), folder,
              {.overwrite = true});
    EXPECT_EQ(holds(summary(loadDraws(folder)).str(), "site that was not kept (x)"), second < 0);
  }
}

} // namespace
} // namespace ppl::test
