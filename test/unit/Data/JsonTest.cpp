#include "Data/Throws.h"
#include "ppl/Data/Data.h"

#include <bit>
#include <cmath>
#include <fstream>
#include <random>
#include <unistd.h>

namespace ppl::test {
namespace {

Tensor parse(const std::string &value) { return Data::parseJson("{\"x\": " + value + "}")["x"]; }

TEST(Json, InfersShapes) {
  EXPECT_EQ(parse("3").shape().str(), "[]");
  EXPECT_EQ(parse("[]").shape().str(), "[0]");
  EXPECT_EQ(parse("[[], []]").shape().str(), "[2, 0]");
  EXPECT_EQ(parse("[[1, 2, 3], [4, 5, 6]]").shape().str(), "[2, 3]");
  EXPECT_EQ(parse("[[1, 2, 3], [4, 5, 6]]").toVector(), (Numbers{1, 2, 3, 4, 5, 6}));
  EXPECT_TRUE(Data::parseJson("{}").empty());
}

TEST(Json, TakesTheWidestDtype) {
  EXPECT_EQ(parse("[true, false]").dtype(), DType::Bool);
  EXPECT_EQ(parse("[true, -2]").dtype(), DType::Int);
  EXPECT_EQ(parse("1e2").dtype(), DType::Real);
  EXPECT_EQ(parse("[true, -2, 0.5, 3]").toVector(), (Numbers{1, -2, 0.5, 3}));
  EXPECT_EQ(parse("9007199254740993").item<int64_t>(), 9007199254740993);
  EXPECT_EQ(parse("[100000000000000000000, 0.5]").toVector(), (Numbers{1e20, 0.5}));
}

TEST(Json, ReadsNonFiniteAndTinyNumbers) {
  EXPECT_EQ(parse(R"([Infinity, -Infinity, Inf, "inf", "-INF", "+Infinity"])").toVector(),
            (Numbers{INFINITY, -INFINITY, INFINITY, INFINITY, -INFINITY, INFINITY}));
  EXPECT_EQ(parse(R"([+Inf,+Infinity, -Inf, "+Inf", "-Infinity", 1e+1])").toVector(),
            (Numbers{INFINITY, INFINITY, -INFINITY, INFINITY, -INFINITY, 10}));
  EXPECT_TRUE(Data::parseJson(R"({"a\" +Inf": +Inf})").contains("a\" +Inf"));
  EXPECT_ERROR(parse("[1, +-2]"), BadData, "malformed JSON");
  EXPECT_TRUE(std::isnan(parse("NaN").item()));
  EXPECT_TRUE(std::isnan(parse(R"("nAn")").item()));
  EXPECT_EQ(parse("[5e-324, 1e-400]").toVector(), (Numbers{5e-324, 0}));
}

TEST(Json, RoundTripsExactly) {
  std::mt19937_64 random(1);
  Numbers numbers = {0.0, -0.0, 2.0, 1e22, 1.7976931348623157e308, INFINITY, -INFINITY};
  while (numbers.size() < 5000)
    if (auto number = std::bit_cast<double>(random()); !std::isnan(number))
      numbers.push_back(number);
  Data data = {{"x", tensor(numbers, Shape{50, 100})}, {"a\"\n", INT64_MIN}, {"b", true}};
  Data read = Data::parseJson(data.toJson());
  ASSERT_EQ(read.keys(), data.keys());
  EXPECT_EQ(read["x"].shape().str(), "[50, 100]");
  Numbers back = read["x"].toVector();
  for (size_t i = 0; i < numbers.size(); ++i)
    ASSERT_EQ(std::bit_cast<uint64_t>(back[i]), std::bit_cast<uint64_t>(numbers[i])) << numbers[i];
  EXPECT_EQ(read["a\"\n"].item<int64_t>(), INT64_MIN);
  EXPECT_EQ(read["b"].dtype(), DType::Bool);
  EXPECT_EQ((Data{{"x", tensor({1, NAN})}}).toJson(), R"({"x": [1.0, NaN]})");
}

TEST(Json, FaultsNameTheSourceLineKeyAndCause) {
  EXPECT_ERROR(Data::parseJson("{\"a\": 1,\n\"m\": [[1, 2],\n[3]]}", "d.json"), BadData,
               "d.json:3: key 'm'", "ragged", "row [1] has length 1");
  EXPECT_ERROR(parse("[1, [2]]"), BadData, "ragged", "element [1] is an array");
  EXPECT_ERROR(parse("[[], 2]"), BadData, "ragged", "element [1] is a number");
  EXPECT_ERROR(parse("1, \"x\": 2"), BadData, "key 'x'", "twice");
  EXPECT_ERROR(parse("[1, 9223372036854775808]"), BadData, "9223372036854775808", "64 bits");
  EXPECT_ERROR(parse("9e308"), BadData, "key 'x'");
  EXPECT_ERROR(parse("[1,\n2 3]"), BadData, "JSON:2: key 'x'", "malformed");
  EXPECT_ERROR(parse(std::string(100000, '[') + std::string(100000, ']')), BadData, "nested");
  for (const char *text : {"[1]", "3", "\"a\"", "null"})
    EXPECT_ERROR(Data::parseJson(text), BadData, "must be a JSON object");
  for (const char *text : {"", "{", "{\"a\": 1} x", "{\"a\": Nope}"})
    EXPECT_ERROR(Data::parseJson(text), BadData, "malformed");
}

TEST(Json, AnEntryThatIsNotNumericFailsOnlyWhenRead) {
  Data data = Data::parseJson(R"({"note": "schools", "meta": {"y": [1, [2]]},
                                  "gaps": [1, null], "labels": [["a"], []], "y": 2})");
  EXPECT_EQ(data.keys(), std::vector<std::string>{"y"});
  EXPECT_EQ(data["y"].item(), 2);
  EXPECT_TRUE(data.contains("gaps"));
  EXPECT_ERROR(data["note"], BadData, "JSON:1: key 'note'", "text \"schools\"");
  EXPECT_ERROR(data["meta"], BadData, "an object");
  EXPECT_ERROR(data.given("gaps"), BadData, "JSON:2: key 'gaps'", "null");
  EXPECT_EQ(data.set("gaps", 3)["gaps"].item(), 3);
  EXPECT_EQ(data.size(), 2U);
}

TEST(Json, DamagedTextIsReadOrRefused) {
  const std::string clean = R"({"a": [[1, 2.5e3], [NaN, -4]], "b": {"c": [null]}, "d": "inf"})";
  const std::string alphabet = "[]{}\",:-+.eE019 NIn\\\xff";
  std::mt19937 random(2);
  int refused = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    std::string text = clean;
    for (int edit = 0; edit < 2; ++edit)
      text[random() % text.size()] = alphabet[random() % alphabet.size()];
    try {
      Data data = Data::parseJson(text);
      EXPECT_EQ(Data::parseJson(data.toJson()).keys(), data.keys()) << text;
    } catch (const Error &error) {
      EXPECT_EQ(error.kind(), ErrorKind::BadData) << text;
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
}

TEST(Json, LoadsFiles) {
  std::string path = testing::TempDir() + "pplc-data-" + std::to_string(getpid()) + ".json";
  std::ofstream(path) << "\xEF\xBB\xBF{\r\n\"y\": [1, 2]\r\n}\r\n";
  EXPECT_EQ(Data::load(path)["y"].toVector(), (Numbers{1, 2}));
  std::ofstream(path) << "{\n\"y\": [1,";
  EXPECT_ERROR(Data::load(path), BadData, path + ":2: key 'y'");
  std::filesystem::remove(path);
  EXPECT_ERROR(Data::load(path), BadData, "cannot read", path);
  EXPECT_ERROR(Data::load(testing::TempDir()), BadData, "cannot read", "directory");
  EXPECT_EQ(Data::parseJson("\xEF\xBB\xBF{\"y\": 1}")["y"].item(), 1);
}

} // namespace
} // namespace ppl::test
