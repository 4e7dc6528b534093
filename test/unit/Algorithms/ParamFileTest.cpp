#include "JIT/Support.h"

#include <unistd.h>

#include <fstream>

namespace ppl::test {
namespace {

class ParamFile : public testing::Test {
protected:
  void SetUp() override { std::filesystem::create_directories(folder); }
  void TearDown() override { std::filesystem::remove_all(folder); }

  ParamStore loadText(const std::string &text) const {
    std::ofstream(path) << text;
    return ParamStore::load(path);
  }

  std::filesystem::path folder = testing::TempDir() + "pplc-params-" + std::to_string(getpid());
  std::filesystem::path path = folder / "params.json";
};

TEST_F(ParamFile, KeepsEveryBit) {
  auto scope = with(seed(3));
  ParamStore store;
  store.set("a \"b\"\n", Normal(0, 1).sample({50, 3}) * exp(Normal(0, 100).sample({50, 3})));
  store.set("empty", zeros({0, 2}));
  store.set("weights", Dirichlet(ones(4)).sample(), simplex);
  store.set("factor", LKJCholesky(3).sample(), corrCholesky);
  store.set("box", tensor({0.1, 3}), independent(interval(0, tensor({1.0 / 3, 7})), 1));
  const Tensor inf = 1.0 / zeros(3), sides = tensor({1, 0, 0});
  store.set("rays", tensor({0.5, 9, -3}),
            interval(where(arange(3) < 2, 0, -inf), where(sides, 1, inf)));
  store.set("rounded", 0.5, unitInterval);
  store.setUnconstrained("rounded", 50.0);
  store.save(path);

  const ParamStore loaded = ParamStore::load(path);
  ASSERT_EQ(loaded.names(), store.names());
  for (const std::string &name : store.names()) {
    EXPECT_EQ(loaded.unconstrained(name).toVector(), store.unconstrained(name).toVector()) << name;
    EXPECT_EQ(loaded[name].toVector(), store[name].toVector()) << name;
    EXPECT_EQ(loaded[name].shape(), store[name].shape()) << name;
    EXPECT_EQ(loaded.constraint(name).phrase(), store.constraint(name).phrase());
  }
  ParamStore().save(path);
  EXPECT_TRUE(ParamStore::load(path).empty());
}

TEST(ParamVersions, AGuideOnAScanKeepsItsFit) {
  const Model walk = [](const Data &) {
    scan(3, 0.0,
         [](const Tensor &before, const Tensor &) { return sample("z", Normal(before, 1)); });
  };
  const AutoNormal guide(walk);
  for (const char *file : {"steps-1.json", "steps-2.json"}) {
    const ParamStore store =
        ParamStore::load(PPL_SOURCE_DIR "/test/releases/2/Inputs/" + std::string(file));
    EXPECT_TRUE(near(guide.median(store)["z"], tensor({1, 2, 3}))) << file;
    const Draws draws = drawFromGuide(walk, guide, {}, store, {.draws = 2000});
    EXPECT_TRUE(near(stddev(draws["z"], {0, 1}), tensor({0.25, 0.5, 0.75}), 0.05)) << file;
  }
}

TEST_F(ParamFile, RefusesWhatIsDamaged) {
  auto withValue = [&](const std::string &constraint, const std::string &value) {
    return loadText(R"({"format": "pplc-params", "version": 1, "params": [{"name": "x",
        "constraint": {"name": ")" +
                    constraint + R"("}, "unconstrained": )" + value + "}]}");
  };
  EXPECT_FAILS(ParamStore::load(path), BadData, "params.json", "No such file");
  EXPECT_FAILS(ParamStore::load(folder), BadData, "cannot load");
  EXPECT_FAILS(loadText(R"({"format": "pplc-params", "ver)"), BadData, "malformed");
  EXPECT_FAILS(loadText(std::string(100000, '[')), BadData, "nested more than 256 deep");
  EXPECT_FAILS(loadText(R"({"x": 1})"), BadData, "did not write");
  EXPECT_FAILS(loadText(R"({"format": "pplc-params", "version": 3})"), BadData, "version 3");
  EXPECT_FAILS(withValue("real", R"({"shape": [2], "values": [1]})"), BadData, "[2]");
  EXPECT_FAILS(withValue("real", R"({"shape": [], "values": ["1"]})"), BadData, "not a number");
  EXPECT_FAILS(withValue("real", R"({"shape": [], "values": [NaN]})"), BadData, "not finite");
  EXPECT_FAILS(withValue("rael", R"({"shape": [], "values": [1]})"), BadData, "rael");
}

TEST_F(ParamFile, AFailedSaveLeavesTheEarlierFile) {
  ParamStore store;
  store.set("x", 1.0);
  store.save(path);
  EXPECT_FAILS(store.save(folder / "absent" / "params.json"), BadOutput, "No such file");
  std::filesystem::create_directory(folder / "taken");
  EXPECT_FAILS(store.save(folder / "taken"), BadOutput, "directory");
  store.setUnconstrained("x", NAN);
  EXPECT_FAILS(store.save(path), BadParameter, "site 'x'");
  EXPECT_EQ(ParamStore::load(path)["x"].item(), 1);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 2);
}

} // namespace
} // namespace ppl::test
