// ppl-bench times the gradients of the benchmark models and NUTS on them, counts their work, and
// prints their IR.

#include "Gradient.h"
#include "JIT/Programs/Profile.h"
#include "Sample.h"
#include "ppl/JIT/Program.h"

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include <fstream>
#include <iostream>

using namespace ppl;
using namespace ppl::bench;

static void save(const std::string &path, const std::string &text) {
  std::ofstream file(path);
  if (!(file << text << std::endl))
    throw Error(ErrorKind::BadOutput, "cannot write " + path);
}

/// For AVX2, whatever this machine has.
static std::string countWork(ModelFunction model, const Data &data) {
  const auto profile = detail::Profile::of(lower(model, data), data, "x86-64-v3");
  return fmt::format(R"({{"instructions": {:.0f}, "traffic": {:.0f}, "memory": {:.0f}}})",
                     profile.instructions, profile.traffic, profile.memory);
}

int main(int argc, char **argv) {
  std::string model, dataPath, pointsPath, outputPath;
  double seconds = 0;
  uint64_t seed = 0;
  bool keepRows = false, plain = false;

  CLI::App app("Benchmarks of pplc's compiled models.", "ppl-bench");
  app.require_subcommand(1);
  CLI::App *gradient = app.add_subcommand("gradient", "Time the log density with its gradient");
  CLI::App *sample = app.add_subcommand("sample", "Time four chains of NUTS on one thread");
  CLI::App *count = app.add_subcommand("count", "Count the work of a gradient, with no clock");
  CLI::App *ir = app.add_subcommand("ir", "Print a model in the ppl dialect");
  for (CLI::App *command : {gradient, sample, count, ir}) {
    command->add_option("MODEL", model)->required()->check(CLI::IsMember(&models()));
    command->add_option("DATA", dataPath, "A JSON object of numbers and arrays")->required();
  }
  for (CLI::App *command : {gradient, sample})
    command->add_flag("--no-reduce", keepRows, "Turn off the rewrites that shrink the data")
        ->envname("PPL_BENCH_NO_REDUCE");
  gradient->add_option("POINTS", pointsPath, R"({"points": [{"unconstrained": {...}}, ...]})")
      ->required()
      ->check(CLI::ExistingFile);
  gradient->add_option("SECONDS", seconds, "How long to time it for")
      ->required()
      ->check(CLI::PositiveNumber);
  sample->add_flag("--plain", plain, "Plain NUTS, on the model as it is written");
  sample->add_option("SEED", seed)->required();
  sample->add_option("OUT", outputPath, "The JSON file for the times and the draws")->required();

  try {
    app.parse(argc, argv);
    Data data = Data::load(dataPath);
    const CompileOptions options{.cacheFolder = "", .reduceData = !keepRows};
    if (ir->parsed())
      std::cout << toMlir(models().at(model), data);
    else if (count->parsed())
      std::cout << countWork(models().at(model), data) << '\n';
    else if (sample->parsed())
      save(outputPath, benchmarkSampler(models().at(model), data, seed, plain, options));
    else
      std::cout << benchmarkGradient(models().at(model), data, loadPoints(pointsPath), seconds,
                                     options)
                << '\n';
  } catch (const CLI::ParseError &error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const Error &error) {
    std::cerr << "ppl-bench: error: " << error.what() << '\n';
    return 1;
  }
}
