#include "ppl/Data/Table.h"

#include "Data/Throws.h"

#include <fmt/core.h>

#include <fstream>
#include <random>

namespace ppl::test {
namespace {

using Labels = std::vector<std::string>;

std::string json(std::string_view text, const TableOptions &options = {}) {
  try {
    return parseTable(text, options).toJson();
  } catch (const Error &error) {
    return error.what();
  }
}

TEST(Table, GivesEachColumnItsType) {
  EXPECT_EQ(
      json("n,x,ok,g\n1,0.5,TRUE,b\n+2,-1e3,false,a\n"),
      R"({"n": [1, 2], "x": [0.5, -1000.0], "ok": [true, false], "g": [1, 0], "g_count": 2})");
  EXPECT_EQ(json("n,x,ok\n,inf,True\nna,N/A,\n3,nan,False"),
            R"({"n": [NaN, NaN, 3.0], "x": [Infinity, NaN, NaN], "ok": [1.0, NaN, 0.0]})");
  EXPECT_EQ(json("x,y\n"), R"({"x": [], "y": []})");
  EXPECT_EQ(json("x\n-999\n.\n1\n", {.missing = {"-999", "."}}), R"({"x": [NaN, NaN, 1.0]})");
}

TEST(Table, ReadsFilesAsPeopleSaveThem) {
  const std::string clean = json("g,x,n\nb,1.5,10\na,-2.25,20\n");
  ASSERT_EQ(clean, R"({"g": [1, 0], "g_count": 2, "x": [1.5, -2.25], "n": [10, 20]})");
  for (const char *text : {
           "\ufeffg,x,n\r\nb,1.5,10\r\na,-2.25,20\r\n",
           "g,x,n\rb,1.5,10\ra,-2.25,20",
           "g\tx\tn\nb\t1.5\t10\na\t-2.25\t20\n",
           "g|x|n\nb|1.5|10\na|-2.25|20\n",
           "g;x;n\nb;1,5;10\na;-2,25;20\n",
           "g\tx\tn\nb\t1,5\t10\na\t\u22122,25\t20\n",
           "g,x,n\nb,\"1,5\",10\na,\"-2,25\",20\n",
           "\ufeffsep=;\r\ng;x;n\r\nb;1,5;10\r\na;-2,25;20\r\n",
           "\"sep=:\"\ng:x:n\nb:1.5:10\na:-2.25:20\n",
           "Radon survey\ng,x,n\nb,1.5,10\na,-2.25,20\n",
           "Radon survey,,\n,,\ng,x,n\nb,1.5,10\na,-2.25,20\n",
           "Radon, 1990\nBy the EPA\n\ng,x,n\nb,1.5,10\na,-2.25,20\n",
           "Radon, by county, 1990\ng,x,n\nb,1.5,10\na,-2.25,20\n",
           "Radon, 1990\ng;x;n\nb;1,5;10\na;-2,25;20\n",
           "Survey;;\nYear:;1990;\n;;\ng;x;n\nb;1,5;10\na;-2,25;20\n",
           "\n\ng,x,n\n\nb,1.5,10\n,,\n  \na,-2.25,20\n,,\n\n",
           "g,x,n,,\nb,1.5,10,,\na,-2.25,20,,\n",
           "g,x,n\nb,1.5,10,\na,-2.25,20,\n",
           "g,x,n,\nb,1.5,10\na,-2.25,20,a note\n",
           ",,,\n,g,x,n\n,b,1.5,10\n,a,-2.25,20\n",
           ",g,x,n\n0,b,1.5,10\n1,a,-2.25,20\n",
           "\"\",\"g\",\"x\",\"n\"\n\"1\",\"b\",1.5,10\n\"2\",\"a\",-2.25,20\n",
           " g , x , n \n b\u00a0, \" 1.5\" ,10\na ,\t-2.25, 20 \n",
           "g,\tx,\tn\nb,\t1.5,\t10\na,\t-2.25,\t20\n",
       })
    EXPECT_EQ(json(text), clean) << text;
}

TEST(Table, ReadsNarrowTables) {
  for (const char *text :
       {"x\n1.5\n2\n\n", "x\n1,5\n2\n", "Results\nx\n1.5\n2", ",x\n0,1.5\n1,2\n",
        "My results, 2020\n\nx\n1,5\n2,0\n", "x;\n1,5;\n2;\n", "Results,\n,x\n0,1.5\n1,2\n"})
    EXPECT_EQ(json(text), R"({"x": [1.5, 2.0]})") << text;
  for (const char *text : {"g,h\na,b\n", "Title\ng,h\na,b\n", "Title,\ng,h\na,b\n"})
    EXPECT_EQ(json(text), R"({"g": [0], "g_count": 1, "h": [0], "h_count": 1})") << text;
  EXPECT_EQ(json("g\na\nx;y\n"), R"({"g": [0, 1], "g_count": 2})");
  EXPECT_EQ(json("my g,h\n\na,b\na,c\n"), json("my g,h\na,b\na,c\n"));
  EXPECT_EQ(json("Survey, 2020\na,b\ntrue,false\n"), R"({"a": [true], "b": [false]})");
  EXPECT_EQ(json("x\n1\n\"\"\nNA\n"), R"({"x": [1.0, NaN, NaN]})");
  EXPECT_ERROR(parseTable("x\n1\n\n2\n")["x"], BadData, "row 3, column 'x'", "write NA");
}

TEST(Table, KeepsTextAsItIs) {
  Data data =
      parseTable("g,y\n\"Smith, \"\"J\"\"\",1\n\"two\nlines\",2\n5\" nail,3\nÅ<b>;|,oops\n");
  EXPECT_EQ(data.labels("g"), (Labels{"5\" nail", "Smith, \"J\"", "two\nlines", "Å<b>;|"}));
  EXPECT_ERROR(data["y"], BadData, "row 5");
}

TEST(Table, FindsColumnsInAnyCase) {
  Data data = parseTable("County,Y,ab,AB\nx,1,2,3\n");
  EXPECT_TRUE(data.contains("y"));
  EXPECT_EQ(data["y"].item(), 1);
  EXPECT_EQ(data.labels("county"), Labels{"x"});
  EXPECT_EQ(data["county_count"].item(), 1);
  EXPECT_EQ(data["AB"].item(), 3);
  EXPECT_ERROR(data["Ab"], MissingKey, "did you mean 'ab'");
  EXPECT_EQ(Data().merge(data)["y"].item(), 1);
  EXPECT_EQ(data.set("y", 5)["y"].item(), 5);
  EXPECT_FALSE(Data::parseJson(R"({"Y": 1})").contains("y"));
}

TEST(Table, SortsLabelsWhateverTheOrderOfRows) {
  const Labels sorted = {"apple", "Banana", "g2", "g10"};
  EXPECT_EQ(parseTable("g\ng10\nBanana\ng2\napple\ng2").labels("g"), sorted);
  Data data = parseTable("g\napple\ng2\ng10\nBanana");
  EXPECT_EQ(data.labels("g"), sorted);
  EXPECT_EQ(data["g"].toVector(), (Numbers{0, 2, 3, 1}));
  EXPECT_EQ(parseTable("id\n100\n007\n20\n", {.labelColumns = {"ID"}}).labels("id"),
            (Labels{"007", "20", "100"}));
  EXPECT_EQ(parseTable("g\nx\ny\n3\n").labels("g"), (Labels{"3", "x", "y"}));
  EXPECT_EQ(json("g,g_count\na,7\n"), R"({"g": [0], "g_count": [7]})");
  EXPECT_ERROR(parseTable("id\n1\n", {.labelColumns = {"idd"}}), MissingKey, "'idd'", "'id'");
}

TEST(Table, TakesTheLabelsOfEarlierData) {
  const Data earlier = parseTable("g,id\na,5\nb,7\nc,9\n", {.labelColumns = {"id"}});
  Data next = parseTable("g,id\nc,7\n", {.labelsFrom = earlier});
  EXPECT_EQ(next.toJson(), R"({"g": [2], "g_count": 3, "id": [1], "id_count": 3})");
  EXPECT_EQ(next.labels("g"), earlier.labels("g"));
  EXPECT_ERROR(parseTable("g\na\nd\n", {.labelsFrom = earlier})["g"], BadData,
               "row 3, column 'g': the label \"d\" is not among those of the earlier data");
}

TEST(Table, JoinsColumnsIntoMatrices) {
  const char *text = "a,b,ok,g\n1,0.5,true,u\n2,NA,false,v\n";
  Data data = parseTable(text, {.matrices = {{"X", {"b", "A"}}, {"N", {"a", "ok"}}}});
  EXPECT_EQ((Data{{"X", data["X"]}, {"N", data["N"]}}).toJson(),
            R"({"X": [[0.5, 1.0], [NaN, 2.0]], "N": [[1, 1], [2, 0]]})");
  auto join = [&](const Labels &columns) {
    return parseTable(text, {.matrices = {{"X", columns}}});
  };
  EXPECT_ERROR(join({"a", "g"}), BadData, "'X' needs numbers, but 'g' holds labels");
  EXPECT_ERROR(join({"a", "g_count"}), BadData, "columns of one length");
  EXPECT_ERROR(join({"a", "c"}), MissingKey, "'c'");
  EXPECT_ERROR(join({}), BadData, "at least one column");
}

TEST(Table, ReadsThousandsOnlyWhereTheyArePlain) {
  EXPECT_EQ(json("x\ty\n1,234.5\t1 234\n1,000\t12'000\n"),
            R"({"x": [1234.5, 1000.0], "y": [1234, 12000]})");
  EXPECT_EQ(json("x;y\n1.234.567;0,5\n1.000;1,250\n"),
            R"({"x": [1234567, 1000], "y": [0.5, 1.25]})");
  EXPECT_EQ(json("x;y\n1,234;0,5\n"), R"({"x": [1.234], "y": [0.5]})");
  EXPECT_EQ(json("x,y\n1.234,1\n"), R"({"x": [1.234], "y": [1]})");
  for (const char *text :
       {"x;y\n1;1\n1,234;2\n", "x;y\n1;1\n1.234;2\n", "x,y\n1,0.5\n\"1,234\",2\n", "x\n1\n1,234\n",
        "x;y\n0,5;1\n1.234;2\n", "x\ty\n1\t0,5\n1.234\t2\n"})
    EXPECT_ERROR(parseTable(text)["x"], BadData, "row 3, column 'x'", "is ambiguous") << text;
  EXPECT_EQ(json("x;y\n1,234;1.234\n", {.decimalMark = ','}), R"({"x": [1.234], "y": [1234]})");
  EXPECT_EQ(json("x;y\n1,234;1.234\n", {.decimalMark = '.'}), R"({"x": [1234], "y": [1.234]})");
}

TEST(Table, AFaultOfAColumnWaitsUntilItIsRead) {
  auto expectFault = [](std::array<const char *, 3> cells, const std::string &message) {
    Data data = parseTable(
        fmt::format("Title\r\nx;y\r\n{};1\r\n\r\n{};2\r\n{};3\r\n", cells[0], cells[1], cells[2]),
        {}, "d.csv");
    EXPECT_EQ(data.toJson(), R"({"y": [1, 2, 3]})") << message;
    EXPECT_TRUE(data.contains("x"));
    EXPECT_ERROR(data["x"], BadData, "d.csv: row 5, column 'x': " + message);
    EXPECT_ERROR(data["x_count"], BadData, message);
  };
  expectFault({"1", "2O", "3"}, "\"2O\" is not a number");
  expectFault({"1.5", "n.d.", "n.d."}, "\"n.d.\" is not a number");
  expectFault({"1", "true", "0"}, "\"true\" is not a number");
  expectFault({"true", "ture", "false"}, "\"ture\" is not true or false");
  expectFault({"1", "1e999", "2"}, "\"1e999\" is not a number");
  expectFault({"", "12 %", "$1,200"}, "\"12 %\" is a number with a sign of currency or per cent");
  expectFault({"0.5", "0,5", "1.5"}, "\"0,5\" has another decimal mark than \"0.5\"");
  expectFault({"1", "99999999999999999999", "2"}, "the integer \"99999999999999999999\" does not");
  expectFault({"a", "", "b"}, "the label is missing");
  expectFault({"a", "NA", "b"}, "the label is missing; if \"NA\" is a label");
  expectFault({"Aa", "AA", "b"}, "the labels \"AA\" and \"Aa\" differ only in case");

  EXPECT_EQ(parseTable("x\nAa\nAA\nNA\n", {.labelColumns = {"x"}, .missing = {}}).labels("x"),
            (Labels{"AA", "Aa", "NA"}));
  Data twins = parseTable("x,y,x\n1,2,3\n");
  EXPECT_EQ(twins.keys(), Labels{"y"});
  EXPECT_ERROR(twins["x"], BadData, "columns 1 and 3 have this name");
}

TEST(Table, AFaultOfTheLayoutNamesTheRow) {
  EXPECT_ERROR(parseTable("a,b,c\n1,2,3\n4,5\n6,7,8\n"), BadData, "row 3: the row has 2 cells",
               "header in row 1 has 3");
  EXPECT_ERROR(parseTable("a,b\n1,2\n3,4,5\n6,7\n"), BadData, "row 3: the row has 3 cells");
  EXPECT_ERROR(parseTable("a,b\n1,5,2,5\n3,5,4,5\n"), BadData, "row 2: the row has 4 cells");
  EXPECT_ERROR(parseTable("a\tb\nr1\t1\t2\nr2\t3\t4\n"), BadData, "row 2", "name every column");
  for (const char *text : {"1,2\n3,4\n", "a,1.5\nb,2\n", "1\n2\n", "1,5;2\n3;4\n"})
    EXPECT_ERROR(parseTable(text), BadData, "row 1: the table has no header") << text;
  EXPECT_ERROR(parseTable("a,b\n1,\"2\n3,4\n"), BadData, "row 2", "cell 2 is never closed");
  EXPECT_ERROR(parseTable("a,b\n\"Big\" Joe,1\n\"x\",2\n"), BadData, "row 2: cell 1 begins with");
  EXPECT_ERROR(parseTable(" \n\n"), BadData, "the table is empty");
  using namespace std::string_view_literals;
  for (std::string_view text : {"a,b\n1,caf\xe9\n"sv, "\xff\xfex\0\n\0"sv, "x\0,\0y\0\n\0"sv})
    EXPECT_ERROR(parseTable(text), BadData, "not UTF-8");
  EXPECT_ERROR(parseTable("Title\nx,y\n1,2\n")["z"], MissingKey, "row 2 of table was taken as its");
}

TEST(Table, OptionsSettleTheLayout) {
  EXPECT_EQ(json("Sales\n\n1990 1991\n1 2\n", {.headerRow = 3, .separator = ' '}),
            R"({"1990": [1], "1991": [2]})");
  EXPECT_ERROR(parseTable("x\n\n1\n", {.headerRow = 2}), BadData, "row 2: the row is empty");
  EXPECT_ERROR(parseTable("x\n1\n", {.decimalMark = ';'}), BadUsage, "decimal mark");
  EXPECT_ERROR(parseTable("x\n1\n", {.headerRow = -1}), BadUsage, "counted from 1");
  EXPECT_ERROR(parseTable("x\n1\n", {.separator = '"'}), BadUsage, "separator");
}

// The file is longer than the piece in which it is read.
TEST(Table, LoadsALongFileExactly) {
  std::mt19937_64 random(1);
  Numbers numbers(100'000);
  const std::string path = testing::TempDir() + "ppl-table.TSV";
  {
    std::ofstream file(path, std::ios::binary);
    file << "x,note\r\n";
    for (double &number : numbers) {
      number = std::normal_distribution()(random);
      file << fmt::format("{},\"naïve, and\r\nrather long\"\r\n", number);
    }
  }
  Data data = Data::load(path);
  EXPECT_EQ(data["x"].toVector(), numbers);
  EXPECT_EQ(data["note_count"].item(), 1);
  std::filesystem::remove(path);
  EXPECT_ERROR(loadTable(path), BadData, "cannot read");
}

} // namespace
} // namespace ppl::test
