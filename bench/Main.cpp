// ppl-bench times the gradients of the benchmark models and NUTS on them, and prints their IR.

#include "Gradient.h"
#include "Sample.h"
#include "ppl/JIT/Program.h"

#include <CLI/CLI.hpp>

#include <fstream>
#include <iostream>

using namespace ppl;
using namespace ppl::bench;

static void save(const std::string &path, const std::string &text) {
  std::ofstream file(path);
  if (!(file << text << std::endl))
    throw Error(ErrorKind::BadOutput, "cannot write " + path);
}

int main(int argc, char **argv) {
  std::string model, dataPath, pointsPath, outputPath;
  double seconds = 0;
  uint64_t seed = 0;
  bool keepRows = false;

  CLI::App app("Benchmarks of pplc's compiled models.", "ppl-bench");
  app.require_subcommand(1);
  CLI::App *gradient = app.add_subcommand("gradient", "Time the log density with its gradient");
  CLI::App *sample = app.add_subcommand("sample", "Time four chains of NUTS on one thread");
  CLI::App *ir = app.add_subcommand("ir", "Print a model in the ppl dialect");
  for (CLI::App *command : {gradient, sample, ir}) {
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
  sample->add_option("SEED", seed)->required();
  sample->add_option("OUT", outputPath, "The JSON file for the times and the draws")->required();

  try {
    app.parse(argc, argv);
    Data data = Data::load(dataPath);
    const CompileOptions options{.cacheFolder = "", .reduceData = !keepRows};
    if (ir->parsed())
      std::cout << toMlir(models().at(model), data);
    else if (sample->parsed())
      save(outputPath, benchmarkSampler(models().at(model), data, seed, options));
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
