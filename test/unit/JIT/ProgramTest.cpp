#include "JIT/Support.h"

#include <fstream>

namespace ppl::test {
namespace {

TEST(Program, RoundTripsOddNames) {
  const std::vector<std::string> names{"say \"hi\"", "two\nlines", "σ²", "a,b=c", "back\\slash",
                                       "1st",        "x",          "x ", "%0",    {"a\0b", 3}};
  auto model = [&](const Data &data) {
    for (const std::string &name : names) {
      auto scope = with(plate("plate " + name, data[name].size(0)));
      sample(name, Gamma(data[name], 1));
    }
  };
  Data data;
  for (const std::string &name : names)
    data.set(name, tensor({2, 1.0 / 3}));
  std::string text = toMlir(model, data);
  EXPECT_EQ(Program::parse(text).str(), text);
  CompiledModel compiled =
      compile(Program::parse(lower(model, data).str({.locations = true})), data);
  for (const std::string &name : names)
    EXPECT_TRUE(compiled.layout().contains(name)) << name;
  EXPECT_TRUE(matchesEager(compiled, model, data));
}

TEST(Program, KeepsEveryBitOfAConstant) {
  Tensor numbers = tensor({0.1, 1.0 / 3, 5e-324, -INFINITY, 1e308});
  Program program = Program::parse(toMlir([&] { deterministic("numbers", numbers); }));
  EXPECT_EQ(compile(program).constrain({})["numbers"].toVector(), numbers.toVector());
}

TEST(Program, FitsOtherLengthsAndKeepsTheUsersLines) {
  auto model = [](const Data &data) {
    Tensor steps = slice(data["y"], 0, 1) - slice(data["y"], 0, 0, -1);
    auto scope = with(plate("steps", data["y"].size(0) - 1));
    observe("step", Exponential(sample("rate", HalfNormal(1))), steps);
  };
  std::string site = line(__LINE__ - 2);
  Program program = lower(model, {{"y", tensor({1, 2, 4})}});
  for (const Tensor &y : {tensor({0.5, 1}), tensor({1, 2.5, 3, 7, 9})})
    EXPECT_TRUE(matchesEager(compile(program, {{"y", y}}), model, {{"y", y}}));
  EXPECT_FAILS(compile(program, {{"y", tensor({2, 1})}}), BadObservation, "'step'", site);
  EXPECT_FAILS(compile(program, {{"y", eye(2)}}), ShapeMismatch, "'y'", "[?]");
  EXPECT_FAILS(compile(program), MissingKey, "'y'");
}

TEST(Program, TakesRealsForIntegersUnlessItComputesWithThem) {
  Data whole{{"y", tensor(std::vector{1, 2})}};
  Data fractions{{"y", tensor({1, 2.5})}};
  auto plain = [](const Data &data) { observe("y", Normal(0, 1), data["y"]); };
  EXPECT_TRUE(matchesEager(compile(lower(plain, whole), fractions), plain, fractions));
  auto shifted = [](const Data &data) { observe("y", Normal(0, 1), data["y"] - 1); };
  EXPECT_FAILS(compile(lower(shifted, whole), fractions), BadData, "'y'", "whole numbers", "2.5");
}

TEST(Program, LoadsAFile) {
  auto model = [](const Data &data) {
    for (int64_t i = 0; i < data["y"].size(0); ++i)
      sample("x" + std::to_string(i), Normal(data["y"][i], 1));
  };
  Data data{{"y", tensor({1, 2})}};
  std::filesystem::path path = std::filesystem::path(testing::TempDir()) /
                               ("pplc-program-" + std::to_string(getpid()) + ".mlir");
  std::ofstream(path) << lower(model, data);
  CompiledModel compiled = compileFile(path, data);
  std::filesystem::remove(path);
  EXPECT_TRUE(matchesEager(compiled, model, data));
  EXPECT_FAILS(compiled.bind({{"y", ones(3)}}), StaleProgram, path.string());
  EXPECT_FAILS(compileFile(path, data), BadProgram, "cannot read", path.string());
}

TEST(Program, MustHoldNothingButItsModel) {
  std::string text = toMlir([] { sample("x", Normal(0, 1)); });
  text.insert(text.rfind('}'), "func.func private @ppl_eval()\n");
  EXPECT_FAILS(compile(Program::parse(text, "two.mlir")), BadProgram, "func.func", "two.mlir:");
}

TEST(Program, RefusesBadTextAndPipelinesQuietly) {
  Program program = lower([] { sample("x", Normal(0, 1)); });
  testing::internal::CaptureStderr();
  EXPECT_FAILS(Program::parse("\n\nppl.nonsense", "mine.mlir"), BadProgram, "mine.mlir:3");
  EXPECT_FAILS(compile(Program::parse("")), BadProgram, "ppl.model");
  EXPECT_FAILS(program.run("--ppl-nonsense"), BadProgram, "ppl-nonsense");
  EXPECT_FAILS(program.run("ppl-scale{"), BadProgram, "pipeline");
  EXPECT_FAILS(program.run("--ppl-scale=bye=2"), BadProgram, "bye");
  EXPECT_FAILS(program.run("--ppl-scale=by=-1"), BadProgram, "positive");
  EXPECT_FAILS(program.run("--ppl-condition=sites=y"), UnknownSite, "'y'");
  EXPECT_FAILS(compile(program.run("--ppl-compile")), BadProgram);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  // LLVM's parser of numbers also reports this one on standard error, and takes no other stream.
  EXPECT_FAILS(program.run("--ppl-scale=by=much"), BadProgram, "much");
  EXPECT_EQ(program.run("").str(), program.str());
}

} // namespace
} // namespace ppl::test
