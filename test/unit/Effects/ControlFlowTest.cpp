// scan and cond.

#include "Effects/Support.h"

#include "Effects/NameObserver.h"
#include "Effects/Stack.h"
#include "Tensor/Graph/Walks.h"

#include <cmath>

using namespace ppl;
using namespace ppl::test;

namespace {

const Tensor path = tensor({0.5, -0.25, 1});

Tensor walk() {
  return scan(3, 0.0, [](const Tensor &x, const Tensor &) { return sample("x", Normal(x, 1)); });
}

/// Runs each scan once, on an abstract step.
struct OneStep : detail::ModelRecorder {
  OneStep() { detail::Stack::current().recorder = this; }
  ~OneStep() override { detail::Stack::current().recorder = nullptr; }

  detail::ScanStep scan(const Size &, const std::vector<Tensor> &init,
                        const detail::ScanBody &body) override {
    return body(init, detail::makePlaceholder(DType::Int, {}, detail::OnStep));
  }
};

/// Runs a cond in a plate of two rows, of which the first takes `thenFn`.
template <class Then, class Else>
Trace merged(Then thenFn, Else elseFn) {
  return record([&] {
    auto scope = with(plate("row", 2));
    cond(tensor({1, 0}), thenFn, elseFn);
  });
}

} // namespace

TEST(Scan, CarriesAndStacks) {
  auto [last, totals] = scan(3, 0.0, [](const Tensor &total, const Tensor &t) {
    return std::pair(total + path[t], total);
  });
  EXPECT_EQ(last.item(), 1.25);
  EXPECT_EQ(totals.toVector(), (Numbers{0, 0.5, 0.25}));

  std::vector<Tensor> fibonacci = scan(5, std::vector<Tensor>{0, 1}, [](auto pair, auto) {
    return std::vector{pair[1], pair[0] + pair[1]};
  });
  EXPECT_EQ(fibonacci[1].item(), 8);
  EXPECT_EQ(scan(3, [](const Tensor &t) { return t * t; }).toVector(), (Numbers{0, 1, 4}));

  const Tensor widened = scan(1, zeros(2), [](const Tensor &, const Tensor &t) { return t; });
  EXPECT_EQ(widened.shape().str(), "[2]");
  EXPECT_EQ(widened.dtype(), DType::Real);
}

TEST(Scan, ATraceHoldsEachStep) {
  const Trace t = record([] {
    scan(2, [](const Tensor &i) {
      param("p", 1.0);
      scan(2, [&](const Tensor &j) { deterministic("d", 10 * i + j); });
    });
  });
  EXPECT_EQ(namesOf(t),
            (Strings{"_INPUT", "p", "d[0,0]", "d[0,1]", "d[1,0]", "d[1,1]", "_RETURN"}));
  EXPECT_EQ(distance(t.stacked("d"), tensor({{0, 1}, {10, 11}})), 0);
  EXPECT_ERROR(t.stacked("p"), UnknownSite, "'p' inside a scan");
}

TEST(Scan, HandlersIndexTheirValuesByTheStep) {
  const Trace conditioned = record(condition(walk, {{"x", path}}));
  EXPECT_NEAR(conditioned.logProbSum().item(),
              standardNormal(0.5) + standardNormal(0.75) + standardNormal(1.25), 1e-14);
  const Trace drawn = record(walk);
  EXPECT_EQ(distance(record(replay(walk, drawn)).stacked("x"), drawn.stacked("x")), 0);
  EXPECT_EQ(intervene(walk, {{"x", path}})().item(), 1);
  EXPECT_EQ(record(condition(walk, {{"x[1]", 2.0}})).observationNodes(), Strings{"x[1]"});
  EXPECT_ERROR(condition(walk, {{"x", zeros(4)}})(), ShapeMismatch, "'x'", "steps, [3]");
}

TEST(Scan, HandlersInsideSeeNoStep) {
  scan(2, [](const Tensor &t) {
    auto site = [] { return sample("x", Normal(0, 1)); };
    EXPECT_EQ(condition(site, {{"x", path[t]}})().item(), path[t].item());
    EXPECT_TRUE(record(site).contains("x"));
  });
}

TEST(Scan, ARecorderSeesOneAbstractStep) {
  const Trace drawn = record(walk);
  OneStep recorder;
  detail::NameObserver observer;
  const Trace t = record(condition(walk, {{"x[0]", 1.0}, {"x[1]", 2.0}, {"x[2]", 3.0}}));
  EXPECT_TRUE(observer.unmatched().empty());
  const Tensor value = t["x"].value;
  EXPECT_EQ(detail::evaluate({&value, 1}, [](const Tensor &) { return Tensor(1); })[0].item(), 2);
  EXPECT_TRUE(record(replay(walk, drawn))["x"].value.isAbstract());
  EXPECT_ERROR(condition(walk, {{"x[0]", 1.0}})(), MissingKey, "'x[1]'");
  auto paramInScan = [] { scan(2, [](const Tensor &) { param("p", 0.0); }); };
  EXPECT_ERROR(lift(paramInScan, Normal(0, 1))(), Unsupported, "'p'", "before the scan");
  EXPECT_ERROR(equalize(walk, {"x"})(), Unsupported, "site 'x'", "before the scan");
  EXPECT_EQ(enumerate([] { return sample("z", Bernoulli(0.5), marked); }, -1)().rank(), 0);
}

TEST(Scan, RefusesACarryThatChanges) {
  EXPECT_ERROR(scan(0, [](const Tensor &) {}), BadUsage, "at least one step");
  EXPECT_ERROR(scan(2, 0, [](const Tensor &x, const Tensor &) { return x + 0.5; }), BadUsage,
               "ControlFlowTest.cpp", "starts integer", "0.0");
  EXPECT_ERROR(scan(2, 0.0, [](const Tensor &, const Tensor &) { return path; }), ShapeMismatch,
               "starts with shape []", "[3]");
  EXPECT_ERROR(scan(2, std::vector<Tensor>{0}, [](auto, auto) { return std::vector<Tensor>(); }),
               BadUsage, "0 tensors as its carry");
}

TEST(Cond, AScalarTakesOneBranch) {
  const Trace t = record([] {
    cond(false, [] { return sample("a", Normal(0, 1)); }, [] { return sample("b", Poisson(1)); });
  });
  EXPECT_EQ(t.stochasticNodes(), Strings{"b"});
}

TEST(Cond, BranchesMergeByElement) {
  const Tensor loc = variable(tensor({1, NAN}));
  Tensor result;
  const Trace t = record(condition(
      [&] {
        auto scope = with(plate("row", 2));
        result = cond(
            tensor({1, 0}),
            [&] {
              Tensor x = sample("x", Normal(loc, 1));
              observe("only", Normal(x, 1), tensor({0, NAN}));
              observe("y", Normal(x, 1), 3.0);
              return x + 10;
            },
            [] {
              Tensor x = sample("x", Normal(0, 1));
              auto doubled = with(scale(2));
              observe("y", Normal(-x, 1), 4.0);
              return x - 10;
            });
      },
      {{"x", tensor({0.5, 2})}}));
  EXPECT_EQ(t.observationNodes(), (Strings{"x", "only", "y"}));
  EXPECT_EQ(result.toVector(), (Numbers{10.5, -8}));
  EXPECT_NEAR(t.logProbSum().item(),
              2 * standardNormal(0.5) + standardNormal(2.5) + standardNormal(2) +
                  2 * standardNormal(6),
              1e-12);
  EXPECT_EQ(grad(t.logProbSum(), {loc})[0].toVector(), (Numbers{-0.5, 0}));
}

TEST(Cond, FactorsAndNestedBranchesMerge) {
  const Trace t =
      merged([] { cond(tensor({0, 1}), [] { factor("f", 1.0); }, [] { factor("f", 2.0); }); },
             [] {
               factor("g", 5.0);
               factor("f", 3.0);
             });
  EXPECT_EQ(t.logProb("f").toVector(), (Numbers{2, 3}));
  EXPECT_EQ(t.logProb("g").toVector(), (Numbers{0, 5}));
}

TEST(Cond, AHiddenDrawIsTheSameInEachRun) {
  auto branch = [] {
    Tensor hidden = Normal(0, 1).sample();
    Tensor x = sample("x", Delta(hidden));
    deterministic("again", x - hidden);
  };
  const Trace t = merged(branch, branch);
  EXPECT_EQ(t["again"].value.toVector(), (Numbers{0, 0}));
  EXPECT_NE(t["x"].value[0].item(), t["x"].value[1].item());
}

TEST(Cond, RefusesBranchesThatDoNotMatch) {
  auto latent = [] { sample("x", Normal(0, 1)); };
  auto nothing = [] {};
  EXPECT_ERROR(merged(nothing, latent), Unsupported, "'x'", "ControlFlowTest.cpp", "only one");
  EXPECT_ERROR(merged(latent, [] { sample("x", Gamma(1, 1)); }), Unsupported, "'x'", "support");
  EXPECT_ERROR(merged(latent, [] { observe("x", Normal(0, 1), 0.0); }), Unsupported, "kind");
  EXPECT_ERROR(merged([] { walk(); }, nothing), Unsupported, "'x'", "scan");
  auto factors = [](const char *first, const char *second) {
    return [=] {
      factor(first, 0.0);
      factor(second, 0.0);
    };
  };
  EXPECT_ERROR(merged(factors("f", "g"), factors("g", "f")), Unsupported, "order");
  auto inPlate = [&] {
    auto scope = with(plate("column", 3));
    latent();
  };
  EXPECT_ERROR(merged(latent, inPlate), Unsupported, "'x'", "other plates");
  EXPECT_EQ(merged(inPlate, inPlate)["x"].value.shape().str(), "[3, 2]");
}
