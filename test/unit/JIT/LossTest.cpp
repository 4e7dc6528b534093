#include "JIT/Support.h"

#include <set>
#include <thread>

namespace ppl::test {
namespace {

const Data rows{{"y", tensor({0.5, -1.0, 2.0, 0.3, 1.1, -0.4})}};

void model(const Data &data) {
  Tensor rate = sample("rate", Gamma(2, 1));
  Tensor mu = sample("mu", Normal(0, 2));
  auto scope = with(plate("row", data["y"].size(0), {.subsampleSize = 3}));
  observe("y", Normal(mu, 1 / rate), subsample(data["y"], 0));
}

void guide(const Data &data) {
  sample("rate", Gamma(param("shape", 3.0, {.constraint = positive}), 2));
  Tensor loc = param("loc", 0.2);
  sample("mu", Normal(loc, param("scale", 0.7, {.constraint = positive})));
  static_cast<void>(plate("row", data["y"].size(0), {.subsampleSize = 3}));
}

Tensor negativeElbo(const Data &data) {
  Trace q = trace(guide).getTrace(data);
  Trace p = trace(replay(model, q)).getTrace(data);
  return q.logProbSum() - p.logProbSum();
}

TEST(CompiledLoss, DrawsWhatAnEagerRunDrawsAndHasItsGradient) {
  ParamStore store;
  const CompiledLoss loss = compileLoss(negativeElbo, rows, store);
  ASSERT_EQ(store.names(), (std::vector<std::string>{"shape", "loc", "scale"}));
  std::set<double> values;
  for (uint64_t rngSeed : {1, 2, 3}) {
    store.set("loc", 0.1 * static_cast<double>(rngSeed));
    auto scope = with(store, seed(rngSeed));
    const Tensor eager = negativeElbo(rows);
    const LossResult result = loss(store, rngSeed);
    EXPECT_NEAR(result.value, eager.item(), 1e-11);
    for (const std::string &name : store.names())
      EXPECT_NEAR(result.gradients[name].item(), grad(eager, {store.unconstrained(name)})[0].item(),
                  1e-9);
    values.insert(result.value);
  }
  EXPECT_EQ(values.size(), 3);
}

TEST(CompiledLoss, LeavesTheThreadsRandomStateAlone) {
  const RngState before = getRngState();
  ParamStore store;
  compileLoss(negativeElbo, rows, store)(store, 5);
  EXPECT_EQ(getRngState(), before);
}

TEST(CompiledLoss, FollowsAParamThatIsReadFromTheStoreOrHidden) {
  ParamStore store;
  store.set("a", 2.0, positive);
  store.set("unused", 1.0);
  auto function = [&](const Data &) {
    auto scope = with(block());
    return Data{{"loss", store["a"] * param("b", 3.0)}, {"twice", 2 * store["a"]}};
  };
  const CompiledLoss loss = compileLoss(function, {}, store);
  EXPECT_FALSE(loss.params().contains("unused"));
  store.set("a", 5.0);
  const LossResult result = loss(store, 0);
  EXPECT_NEAR(result.value, 15, 1e-12);
  EXPECT_NEAR(result.values["twice"].item(), 10, 1e-12);
  EXPECT_NEAR(result.gradients["a"].item(), 15, 1e-12);
  EXPECT_NEAR(result.gradients["b"].item(), 5, 1e-12);
}

TEST(CompiledLoss, ServesManyThreads) {
  ParamStore store;
  const CompiledLoss loss = compileLoss(negativeElbo, rows, store);
  std::vector<double> values(4);
  {
    std::vector<std::jthread> threads;
    for (size_t i = 0; i < values.size(); ++i)
      threads.emplace_back([&, i] { values[i] = loss(store, i).value; });
  }
  for (size_t i = 0; i < values.size(); ++i)
    EXPECT_EQ(values[i], loss(store, i).value);
}

TEST(CompiledLoss, NamesTheSiteWhoseParameterHasBecomeInvalid) {
  std::optional<CompiledLoss> loss;
  ParamStore later;
  {
    ParamStore store;
    auto wide = [] { sample("x", Normal(0, param("width", 1.0))); };
    loss =
        compileLoss([=](const Data &) { return trace(wide).getTrace().logProbSum(); }, {}, store);
  }
  later.set("width", -1.0);
  EXPECT_FAILS((*loss)(later, 0), BadParameter, "site 'x'");
}

TEST(CompiledLoss, RefusesABranchAVectorAndSpansOfTheWrongSize) {
  ParamStore store;
  auto branch = [](const Data &) { return Tensor(param("p", 1.0).item() > 0 ? 1.0 : 2.0); };
  EXPECT_FAILS(compileLoss(branch, {}, store), LatentBranch, "");
  auto vector = [](const Data &data) { return data["y"] * param("p"); };
  EXPECT_FAILS(compileLoss(vector, rows, store), ShapeMismatch, "a scalar");
  const CompiledLoss loss = compileLoss(negativeElbo, rows, store);
  std::vector<double> tooShort(2);
  EXPECT_FAILS(loss(loss.read(store), 0, tooShort), ShapeMismatch, "gradient");
}

} // namespace
} // namespace ppl::test
