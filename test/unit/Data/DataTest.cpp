#include "ppl/Data/Data.h"
#include "Data/Throws.h"
#include "Tensor/Graph/Recording.h"
#include "ppl/Data/Names.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::test {
namespace {

using Strings = std::vector<std::string>;

// `data["y"] = t` must not compile.
static_assert(!std::is_assignable_v<decltype(Data()["y"]), Tensor>);

bool same(const Tensor &a, const Tensor &b) { return &detail::nodeOf(a) == &detail::nodeOf(b); }

TEST(Data, KeepsOrderAndCopiesAreIndependent) {
  Data data = {{"b", 1}, {"a", tensor({2, 3})}};
  Data copy = data;
  copy.set("b", 5).set("c", true);
  EXPECT_EQ(data.keys(), (Strings{"b", "a"}));
  EXPECT_EQ(copy.keys(), (Strings{"b", "a", "c"}));
  EXPECT_EQ(data["b"].item(), 1);
  EXPECT_EQ(copy["b"].item(), 5);
  EXPECT_TRUE(Data().empty());
}

TEST(Data, RefusesBadEntries) {
  EXPECT_ERROR((Data{{"a", 1}, {"a", 2}}), BadData, "'a'", "twice");
  EXPECT_ERROR(Data().set("a", Tensor()), BadUsage, "'a'", "undefined");
}

TEST(Data, MissingKeyNamesTheNearestAndTheLine) {
  Data data = {{"y", 1}, {"sigma", 2}};
  EXPECT_ERROR(data["sigam"], MissingKey, "DataTest.cpp:", "'sigam'", "'sigma'");
}

TEST(Data, AnEntryRemembersItsKey) {
  Tensor plain = tensor({1, 2});
  Data data = {{"x", plain}};
  EXPECT_EQ(detail::nodeOf(data["x"]).key, "x");
  EXPECT_TRUE(same(data["x"], data["x"]));
  EXPECT_TRUE(data["x"].size(0).isSymbolic());
  EXPECT_TRUE(same(data.given("x"), plain));

  Data table = {{"site", data["x"]}};
  EXPECT_TRUE(same(table["site"], data["x"]));

  Data loaded = Data::parseJson(R"({"x": [1, 2]})");
  EXPECT_EQ(detail::nodeOf(loaded.given("x")).key, "x");
}

TEST(Data, UnderARecordingOnlyItsOwnDataIsKeyed) {
  Data data = {{"x", tensor({1, 2})}};
  Data other = {{"x", tensor({1, 2})}};
  detail::Recording recording({{"x", data["x"]}}, detail::Recording::Captured::MustAgree);
  EXPECT_TRUE(same(data.given("x"), recording.entries().at("x")));
  EXPECT_FALSE(other.given("x").isTracked());
  Data inner = {{"x", tensor({3, 4})}};
  EXPECT_FALSE(inner["x"].isTracked());
}

TEST(Data, AMergeReplacesEntriesAndKeepsUnreadableOnesSo) {
  Data data = Data::parseJson(R"({"a": 1, "b": 2, "c": null})");
  const Data before = data;
  data.merge(Data::parseJson(R"({"a": 3, "b": null, "c": 4, "d": 5})"));
  EXPECT_EQ(data.toJson(), R"({"a": 3, "c": 4, "d": 5})");
  EXPECT_ERROR(data["b"], BadData, "null");
  EXPECT_EQ(before.toJson(), R"({"a": 1, "b": 2})");
}

TEST(Names, TakesEveryBracedForm) {
  struct Options {
    Names hide;
  };
  auto read = [](const Options &options) {
    return Strings(options.hide.begin(), options.hide.end());
  };
  std::string b = "b";
  EXPECT_EQ(read({.hide = {}}), Strings());
  EXPECT_EQ(read({.hide = {"a"}}), Strings{"a"});
  EXPECT_EQ(read({.hide = {{"a"}}}), Strings{"a"});
  EXPECT_EQ(read({.hide = {b}}), Strings{"b"});
  EXPECT_EQ(read({.hide = {"a", "b"}}), (Strings{"a", "b"}));
  EXPECT_EQ(read({.hide = {{"a", "b"}}}), (Strings{"a", "b"}));
  EXPECT_EQ(read({.hide = {"a", b}}), (Strings{"a", "b"}));
  EXPECT_EQ(read({.hide = Strings{"a", "b"}}), (Strings{"a", "b"}));
}

} // namespace
} // namespace ppl::test
