// Faults of compilation, structure and messages that users of other libraries have run into.

#include "JIT/Support.h"

#include <algorithm>
#include <latch>
#include <thread>

namespace ppl::test {
namespace {

void rows(const Data &data) {
  Tensor mu = sample("mu", Normal(0, 1));
  auto scope = with(plate("rows", data["y"].size(0)));
  observe("y", Normal(mu, 1), data["y"]);
}

auto lines(const Program &program) { return std::ranges::count(program.str(), '\n'); }

TEST(Pitfalls, TracingDoesNotKeepOneSideOfABranch) {
  const uint32_t branch = __LINE__ + 3;
  auto branching = [] {
    Tensor z = sample("z", Normal(0, 1));
    if ((z > 0).item<bool>())
      factor("bonus", z);
  };
  EXPECT_FAILS(compile(branching), LatentBranch, line(branch));

  auto merged = [] {
    Tensor z = sample("z", Normal(0, 1));
    cond(z > 0, [&] { factor("bonus", z); }, [] {});
  };
  EXPECT_NEAR(evaluate(compile(merged), {{"z", 2.0}}).logDensity, -0.9189385332, 1e-10);
}

TEST(Pitfalls, DataIsNotFrozenIntoTheCode) {
  int runs = 0;
  auto counted = [&](const Data &data) {
    ++runs;
    rows(data);
  };
  Data other{{"y", tensor({5.0, 6.0})}};
  EXPECT_TRUE(matchesEager(compile(counted, {{"y", tensor({1.0, 2.0})}}).bind(other), rows, other));
  EXPECT_EQ(runs, 1);
}

TEST(Pitfalls, MoreDataMakesNoLongerProgram) {
  Data few{{"y", sin(arange(3))}}, many{{"y", sin(arange(30000))}};
  EXPECT_EQ(toMlir(rows, few), toMlir(rows, many));
  EXPECT_TRUE(matchesEager(compile(rows, few).bind(many), rows, many));
}

TEST(Pitfalls, ANewObservationNeedsNoNewCode) {
  const CompiledModel first = compile(rows, {{"y", sin(arange(300))}});
  for (int count = 301; count < 304; ++count) {
    const Data more{{"y", sin(arange(count))}};
    const CompiledModel refit = first.bind(more);
    EXPECT_EQ(refit.report().code, CodeOrigin::Shared);
    EXPECT_TRUE(matchesEager(refit, rows, more));
  }
}

TEST(Pitfalls, AHostLoopOfScalarsBecomesOneLoop) {
  auto model = [](int steps) {
    return [steps] {
      Tensor mu = sample("mu", Normal(0, 1));
      for (int t = 0; t < steps; ++t)
        observe("y" + std::to_string(t), Normal(mu * (t + 2), 1), std::sin(t));
    };
  };
  EXPECT_EQ(lines(lower(model(500)).run("ppl-roll")), lines(lower(model(50)).run("ppl-roll")));
  const CompiledModel compiled = compile(model(500));
  EXPECT_TRUE(matchesEager(compiled, model(500)));
  EXPECT_GT(compiled.report().passSeconds, 0);
}

TEST(Pitfalls, ACorrectModelCompilesInSilence) {
  int warnings = 0;
  setWarningHandler([&](const Warning &) { ++warnings; });
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  EXPECT_TRUE(compilesFaithfully(rows, {{"y", tensor({1.0, 2.0})}}));
  EXPECT_EQ(testing::internal::GetCapturedStderr() + testing::internal::GetCapturedStdout(), "");
  EXPECT_EQ(warnings, 0);
  setWarningHandler({});
}

TEST(Pitfalls, ThreadsDoNotShareAStack) {
  std::latch installed(2), sampled(2);
  auto run = [&](const char *name, Trace *result) {
    auto scope = with(trace());
    installed.arrive_and_wait();
    sample(name, Normal(0, 1));
    sampled.arrive_and_wait();
    *result = scope->getTrace();
  };
  Trace a, b;
  std::thread other(run, "a", &a);
  run("b", &b);
  other.join();
  EXPECT_EQ(a.stochasticNodes(), std::vector<std::string>{"a"});
  EXPECT_EQ(b.stochasticNodes(), std::vector<std::string>{"b"});
}

TEST(Pitfalls, AModelIsServedWithoutTheThreadThatMadeIt) {
  std::optional<CompiledModel> compiled;
  std::thread([&] {
    auto model = [](const Data &data) {
      observe("y", Normal(sample("mu", Normal(param("m", 1.0), 1)), 1), data["y"]);
    };
    compiled = compile(model, {{"y", 3.0}});
  }).join();
  std::vector<double> answers(4);
  {
    std::vector<std::jthread> requests;
    for (int i = 0; i < 4; ++i)
      requests.emplace_back([&, i] { answers[i] = evaluate(*compiled, {{"mu", i}}).logDensity; });
  }
  EXPECT_TRUE(
      near(tensor(answers), Normal(1, 1).logProb(arange(4)) + Normal(3, 1).logProb(arange(4))));
}

TEST(Pitfalls, PredictionsAreServedFromManyThreads) {
  const Draws fitted(Data{{"mu", 100 * arange(3)}});
  auto serve = [&] { return predict(rows, fitted, {{"y", zeros(2)}}, {.seed = 4}).pooled("y"); };
  Tensor elsewhere;
  std::thread other([&] { elsewhere = serve(); });
  const Tensor here = serve();
  other.join();
  EXPECT_EQ(here.toVector(), elsewhere.toVector());
  EXPECT_LT(max(abs(here - unsqueeze(fitted.pooled("mu"), 1))).item(), 6);
}

TEST(Pitfalls, AFailedStartGivesItsReason) {
  auto model = [] { observe("y", Uniform(sample("low", Normal(0, 1)), 9), tensor({5, -50})); };
  EXPECT_FAILS(nuts(compile(model)), BadStart, "site 'y'", "value is at fault", "element [1]");
}

TEST(Pitfalls, AStartCanFollowThePrior) {
  const CompiledModel far = compile([] { sample("x", Normal(55, 0.1)); });
  auto firstDraw = [&](const Init &init) {
    return nuts(far, {.chains = 1, .draws = 1, .init = init, .warmup = 0})["x"].item();
  };
  EXPECT_LT(std::abs(far.startingPoint({}, 0)[0]), 2);
  EXPECT_NEAR(firstDraw({.from = Start::Prior}), 55, 1);
  EXPECT_NEAR(firstDraw({.values = {{"x", 55.1}}}), 55, 1);
}

TEST(Pitfalls, ABatchAxisWithoutAPlateIsRefused) {
  auto model = [] {
    auto scope = with(plate("rows", 3));
    Tensor z = sample("z", Bernoulli(0.5), summed);
    observe("y", Normal(z, 1), zeros({4, 3}));
  };
  EXPECT_FAILS(logMarginal(trace(enumerate(model, -3)).getTrace()), ShapeMismatch, "site 'y'",
               "dim -2", "rows (dim -1)");
  EXPECT_FAILS(compile(model), ShapeMismatch, "site 'y'", "dim -2 belongs to no plate",
               "'rows' at dim -1");
}

TEST(Pitfalls, APlateNameUsedTwiceShowsBothUses) {
  const uint32_t first = __LINE__ + 2;
  auto model = [](int size, int dim) {
    Plate one = plate("n", 3, {.dim = -1});
    Plate other = plate("n", size, {.dim = dim});
  };
  EXPECT_FAILS(trace(model).getTrace(3, -2), DuplicateSite, "dim -1", "dim -2", line(first),
               line(first + 1));
  EXPECT_FAILS(compile([&] { model(4, -1); }), DuplicateSite, "size 3", "size 4", line(first),
               line(first + 1));
}

TEST(Pitfalls, AMaskDoesNotBroadcastTheSite) {
  auto site = [] { observe("y", Normal(0, 1), zeros(3)); };
  auto masked = mask(site, ones({3, 1}) > 0);
  EXPECT_FAILS(compile(masked), ShapeMismatch, "site 'y'", "mask");
  EXPECT_FAILS(compile([&] { masked(); }), ShapeMismatch, "site 'y'", "mask");
}

TEST(Pitfalls, AnExceptionLeavesACleanStack) {
  auto model = [](int size) {
    auto scope = with(scale(2.0), plate("rows", 3), mask(true));
    observe("y", Normal(zeros(size), 1), 0.0);
  };
  auto nested = trace(seed(enumerate(model, -2), 1));
  EXPECT_FAILS(nested.getTrace(4), ShapeMismatch, "site 'y'", "plate 'rows'");
  EXPECT_TRUE(near(nested.getTrace(3).logProbSum(), 6 * Normal(0, 1).logProb(0.0)));
}

TEST(Pitfalls, AnErrorNamesWhatTheUserWrote) {
  auto model = [] { sample("p", Beta(0, 1)); };
  EXPECT_FAILS(model(), BadParameter, "site 'p'", "Beta", "concentration1", "is 0");
  EXPECT_FAILS(compile(model), BadParameter, "site 'p'", "Beta", "concentration1", "is 0");
}

} // namespace
} // namespace ppl::test
