// ppl-run evaluates and shows models in the ppl dialect.

#include "Commands.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <iostream>

using namespace ppl::run;

namespace {

enum ExitStatus { Success = 0, Failure = 1, BadUsage = 2 };

int fail(ExitStatus status, const std::string &message) {
  std::cerr << "ppl-run: error: " << message << '\n';
  if (status == BadUsage)
    std::cerr << "Run with --help for the usage.\n";
  return status;
}

/// A subcommand with the arguments that all share.
CLI::App *addCommand(CLI::App &app, InputOptions &options, const std::string &name,
                     const std::string &summary, const std::string &example) {
  CLI::App *command = app.add_subcommand(name, summary);
  command->footer("Example:\n  ppl-run " + name + " " + example);
  command->add_option("MODEL", options.model, "A .mlir file, or - for standard input")
      ->type_name("FILE")
      ->required();
  auto addRepeated = [&](const char *flag, const char *type, auto &list, const char *help) {
    command->add_option(flag, list, help)->type_name(type)->allow_extra_args(false);
  };
  addRepeated("--data", "FILE", options.data, "A JSON object of numbers and arrays");
  addRepeated("--set", "KEY=VALUE", options.set, "Add an entry to the data, such as K=3");
  addRepeated("--observe", "SITE[=KEY]", options.observe, "Condition a site on the data");
  return command;
}

void requireOneStandardInput(const InputOptions &inputs, const DensityOptions &density) {
  if (std::ranges::count(inputs.data, "-") + (inputs.model == "-") + (density.at == "-") > 1)
    throw UsageError("only one file can be -, the standard input");
}

} // namespace

int main(int argc, char **argv) {
  InputOptions inputOptions;
  DensityOptions densityOptions;

  CLI::App app("Evaluates and shows models in the ppl dialect.", "ppl-run");
  app.set_version_flag("--version", "ppl-run " PPL_VERSION);
  app.require_subcommand(0, 1);
  app.footer("Examples:\n"
             "  ppl-run describe model.mlir\n"
             "  ppl-run density model.mlir --data data.json --observe y --at point.json\n"
             "  ppl-run density --help\n\n"
             "The exit status is 1 for a bad model or bad data, and 2 for bad usage.");

  CLI::App *densityCommand =
      addCommand(app, inputOptions, "density", "Print the log density and its gradient as JSON",
                 "model.mlir --data data.json --observe y --at point.json");
  densityCommand->add_option("--at", densityOptions.at, "A JSON object of values by site name")
      ->type_name("FILE");
  densityCommand->add_flag("--unconstrained", densityOptions.unconstrained,
                           "Take the point as unconstrained, and include the Jacobian");
  CLI::App *describeCommand =
      addCommand(app, inputOptions, "describe", "List the sites, the plates and the data read",
                 "model.mlir --data data.json --observe y");
  addCommand(app, inputOptions, "graph", "Print the sites and their dependencies for Graphviz",
             "model.mlir --observe y | dot -Tsvg -o model.svg");

  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty())
      throw UsageError("give a subcommand: density, describe or graph");
    requireOneStandardInput(inputOptions, densityOptions);

    const Inputs inputs = Inputs::load(inputOptions);
    if (densityCommand->parsed())
      std::cout << density(inputs, densityOptions);
    else if (describeCommand->parsed())
      std::cout << describe(inputs);
    else
      std::cout << graph(inputs);
    return std::cout.flush() ? Success : fail(Failure, "cannot write to standard output");
  } catch (const CLI::Success &request) {
    return app.exit(request);
  } catch (const CLI::ParseError &error) {
    return fail(BadUsage, error.what());
  } catch (const UsageError &error) {
    return fail(BadUsage, error.what());
  } catch (const std::exception &error) {
    return fail(Failure, error.what());
  }
}
