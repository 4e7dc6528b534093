// ppl-bench times the gradients of the benchmark models, and prints their IR.

#include "Gradient.h"
#include "ppl/JIT/Program.h"

#include <CLI/CLI.hpp>

#include <iostream>

using namespace ppl;
using namespace ppl::bench;

int main(int argc, char **argv) {
  std::string model, dataPath, pointsPath;
  double seconds = 0;

  CLI::App app("Benchmarks of pplc's compiled models.", "ppl-bench");
  app.require_subcommand(1);
  CLI::App *gradient = app.add_subcommand("gradient", "Time the log density with its gradient");
  CLI::App *ir = app.add_subcommand("ir", "Print a model in the ppl dialect");
  for (CLI::App *command : {gradient, ir}) {
    command->add_option("MODEL", model)->required()->check(CLI::IsMember(&models()));
    command->add_option("DATA", dataPath, "A JSON object of numbers and arrays")->required();
  }
  gradient->add_option("POINTS", pointsPath, R"({"points": [{"unconstrained": {...}}, ...]})")
      ->required()
      ->check(CLI::ExistingFile);
  gradient->add_option("SECONDS", seconds, "How long to time it for")
      ->required()
      ->check(CLI::PositiveNumber);

  try {
    app.parse(argc, argv);
    Data data = Data::load(dataPath);
    if (ir->parsed())
      std::cout << toMlir(models().at(model), data);
    else
      std::cout << benchmarkGradient(models().at(model), data, loadPoints(pointsPath), seconds)
                << '\n';
  } catch (const CLI::ParseError &error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const Error &error) {
    std::cerr << "ppl-bench: error: " << error.what() << '\n';
    return 1;
  }
}
