// ppl-run fits, evaluates and shows models in the ppl dialect.

#include "Clashes.h"
#include "Commands.h"
#include "Flags.h"
#include "Interrupt.h"
#include "Report/Csv/SavedRun.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <csignal>
#include <iostream>

using namespace ppl::run;

namespace {

/// After a signal the status is Signalled plus its number, as a shell would have it.
enum ExitStatus { Success = 0, Failure = 1, BadUsage = 2, Signalled = 128 };

int fail(ExitStatus status, const std::string &message) {
  std::cerr << "ppl-run: error: " << message << '\n';
  if (status == BadUsage)
    std::cerr << "Run with --help for the usage.\n";
  return status;
}

class CommandLine {
public:
  explicit CommandLine(Host &host) : host_(host) {
    app.name(host.name());
    app.set_version_flag("--version", host.name() + " " PPL_VERSION);
    app.require_subcommand(0, 1);
    app.footer("Examples:\n"
               "  ppl-run sample model.mlir --data data.json --observe y --output fit\n"
               "  ppl-run summary fit --report fit.html\n"
               "  ppl-run sample --help\n\n"
               "The exit status is 1 for a bad model or bad data, and 2 for bad usage.");
    addSample();
    addOptimize();
    addPathfinder();
    addVariational();
    addPredict();
    addLoo();
    addSummary();
    addInspection();
    addExport();
  }

  /// Runs the subcommand that has been parsed.
  void run() {
    if (app.get_subcommands().empty())
      throw UsageError("give a subcommand: sample, optimize, variational, predict, loo, compare, "
                       "summary, density, describe, graph or export");
    const std::string &name = app.get_subcommands().front()->get_name();
    std::unique_ptr<Output> output;
    host_.together([&] { output = prepare(name); });
    if (name == "summary" || name == "compare") {
      if (host_.isFirst() && name == "summary")
        summary(saved_, *output);
      else if (host_.isFirst())
        std::cout << compare(compared_);
      return;
    }

    std::optional<ppl::Draws> posterior;
    host_.together([&] {
      if (!predictive_.posterior.paths.empty())
        input_.fit = posterior.emplace(predictive_.posterior.load()).record();
    });
    input_.allowsGaps = name == "predict" || name == "loo";
    std::unique_ptr<Inputs> inputs;
    host_.together([&] {
      inputs = std::make_unique<Inputs>(Inputs::load(input_, host_));
      output->requireSites(inputs->outline, name == "predict");
    });
    host_.together([&] { dispatch(name, *inputs, posterior ? &*posterior : nullptr, *output); });
  }

  CLI::App app{"Fits, evaluates and shows models in the ppl dialect."};

private:
  /// Checks all that needs no model.
  std::unique_ptr<Output> prepare(const std::string &name) {
    if (std::ranges::count(input_.data, "-") + std::ranges::count(run_.init, "-") +
            std::ranges::count(sample_.chainInits, "-") + (input_.model == "-") +
            (density_.at == "-") >
        1)
      throw UsageError("only one file can be -, the standard input");
    for (const CLI::Option *option : app.get_subcommands().front()->parse_order())
      sample_.given.insert(option->get_name());
    if (sample_.given.contains("--resume") && host_.isFirst())
      planResume();
    const std::string folder = std::exchange(output_.folder, host_.ownPath(output_.folder));
    predictive_.joins = folder == output_.folder;
    if (!predictive_.joins && name != "predict")
      throw UsageError("--output " + folder + ": only predict writes a folder for each rank");
    InputOptions own = input_;
    for (std::string &path : own.data)
      path = host_.ownPath(path);
    refuseClashes(namedFiles(own));
    return std::make_unique<Output>(
        host_.isFirst() ? output_
                        : OutputOptions{.folder = predictive_.joins ? "" : output_.folder,
                                        .overwrite = output_.overwrite});
  }

  void dispatch(const std::string &name, const Inputs &inputs, const ppl::Draws *posterior,
                Output &output) {
    if (name == "predict")
      predict(inputs, posterior, run_, predictive_, output);
    else if (name == "loo" && posterior)
      std::cout << loo(inputs, *posterior, score_);
    else if (name != "export" && name != "describe" && name != "graph")
      host_.lead(inputs, [&](const Inputs &whole) { fit(name, whole, output); });
    else if (host_.isFirst() && name == "export")
      exportModel(inputs, library_);
    else if (host_.isFirst())
      std::cout << (name == "describe" ? describe(inputs) : graph(inputs));
  }

  /// The subcommands that need the log density of all the data.
  void fit(const std::string &name, const Inputs &inputs, Output &output) {
    if (name == "sample")
      sample(inputs, run_, sample_, output);
    else if (name == "optimize")
      optimize(inputs, run_, mode_, output);
    else if (name == "pathfinder")
      pathfinder(inputs, run_, pathfinder_, output);
    else if (name == "variational")
      variational(inputs, run_, variational_, output);
    else
      std::cout << density(inputs, density_);
  }

  /// The extended run goes to its own folder, unless it is given another.
  void planResume() {
    ppl::detail::savedSettings(sample_.resume);
    if (output_.folder.empty())
      output_.folder = sample_.resume;
    std::error_code ignored;
    output_.extends = std::filesystem::equivalent(output_.folder, sample_.resume, ignored);
  }

  /// Every flag that names a file must be here.
  NamedFiles namedFiles(const InputOptions &input) const {
    NamedFiles named{input, {density_.at}, {sample_.adaptFrom}, output_, {library_.path}};
    for (const auto *list : {&run_.init, &sample_.chainInits})
      named.files.insert(named.files.end(), list->begin(), list->end());
    for (const SavedDraws *saved : {&saved_, &predictive_.posterior})
      named.draws.insert(named.draws.end(), saved->paths.begin(), saved->paths.end());
    if (!output_.extends)
      named.draws.push_back(sample_.resume);
    for (auto *list : {&named.files, &named.draws, &named.written})
      std::erase(*list, "");
    return named;
  }

  CLI::App &addCommand(const std::string &name, const char *purpose, const char *example) {
    CLI::App &command = *app.add_subcommand(name, purpose);
    command.set_version_flag("--version", app.version());
    return *command.footer("Example:\n  " + host_.name() + " " + name + " " + example);
  }

  CLI::App &addModelCommand(const std::string &name, const char *purpose, const char *example) {
    CLI::App &command = addCommand(name, purpose, example);
    command.add_option("MODEL", input_.model, "A .mlir file, or - for standard input")
        ->type_name("FILE")
        ->required();
    for (const InputFlag &flag : inputFlags(input_))
      addRepeated(command, flag.name, flag.type, *flag.values, flag.help)->group("Data");
    for (const InputFlag &flag : host_.flags())
      addRepeated(command, flag.name, flag.type, *flag.values, flag.help)->group("Ranks");
    command
        .add_flag("--skip-missing", input_.skipMissing, "Leave out observations that are missing")
        ->group("Data");
    command.add_flag("!--no-strict", input_.strict,
                     "Accept undeclared axes in plates, and words as numbers");
    return command;
  }

  /// A subcommand that makes draws.
  CLI::App &addRunCommand(const std::string &name, const char *purpose, const char *example) {
    CLI::App &command = addModelCommand(name, purpose, example);
    addCount(command, "--draws", run_.draws, "The draws in each chain", 1);
    addNumber(command, "--seed", run_.seed, "The same seed gives the same draws", 0, UINT64_MAX,
              "a whole number of 0 or more");
    command.add_option("--output", output_.folder, "A folder for the draws, as Stan CSV")
        ->type_name("DIR")
        ->group("Output");
    addShowFlags(command);
    return command;
  }

  void addShowFlags(CLI::App &command) {
    for (CLI::Option *option :
         {command.add_option("--report", output_.report, "Write a page of plots")
              ->type_name("FILE.html"),
          command.add_flag("--overwrite", output_.overwrite, "Replace an earlier run's output"),
          addRepeated(command, "--site", "SITE", output_.sites, "Summarise only such sites"),
          addCount(command, "--rows", output_.maxRows, "The most rows of the summary", 0)})
      option->group("Output");
  }

  void addInit(CLI::App &command) {
    addRepeated(command, "--init", "START", run_.init,
                "uniform, prior, median, a radius, or a file of values");
  }

  static void addThreads(CLI::App &command, int &threads) {
    addCount(command, "--threads", threads, "0 for as many as there are cores", 0, 10'000);
  }

  static CLI::Option *addPartial(CLI::App &command, SavedDraws &saved) {
    return command.add_flag("--partial", saved.partial, "Read what a run that was killed has left");
  }

  void addSample() {
    CLI::App &command = addRunCommand("sample", "Draw from the posterior with NUTS",
                                      "model.mlir --data data.json --observe y --output fit");
    ppl::NutsOptions &nuts = sample_.nuts;
    addCount<int>(command, "--chains", nuts.chains, "The number of chains", 1, 10'000);
    addCount<int64_t>(command, "--warmup", nuts.warmup, "The iterations that tune each chain", 0);
    addThreads(command, run_.threads);
    addInit(command);
    addNumber(command, "--target-accept", nuts.targetAccept, "Nearer to 1, steps are smaller",
              std::nextafter(0.0, 1.0), std::nextafter(1.0, 0.0), "a number between 0 and 1");
    addCount<int>(command, "--max-depth", nuts.maxTreeDepth, "The maximum tree depth", 1, 30);
    addChoice(command, "--metric", sample_.metric, "auto adapts to the correlations that pay",
              {"auto", "diagonal", "dense"});
    command.add_flag("--plain", nuts.plain, "Plain NUTS, on the model as it is written");
    command.add_flag("--discrete", nuts.drawSummedOut, "Also draw the enumerated sites");
    addRepeated(command, "--chain-init", "START", sample_.chainInits,
                "The start of the next chain; give one for each");
    command.add_option("--adapt-from", sample_.adaptFrom, "Reuse what an earlier fit has tuned")
        ->type_name("FIT");
    for (CLI::Option *option :
         {addCount<int64_t>(command, "--thin", nuts.thin, "The iterations for each draw", 1),
          addRepeated(command, "--keep", "SITE", sample_.keep, "Keep the draws of only such sites"),
          command.add_flag("--stream", sample_.stream, "Only write the draws, in constant memory")
              ->excludes("--report", "--site", "--rows"),
          command
              .add_option("--resume", sample_.resume, "Extend the run in this folder to --draws")
              ->type_name("FIT")})
      option->group("Long runs");
  }

  void addOptimize() {
    CLI::App &command = addRunCommand("optimize", "Find the posterior mode, and print it as JSON",
                                      "model.mlir --data data.json --observe y");
    addInit(command);
    addCount(command, "--max-iterations", mode_.maxIterations, "The limit of the search", 1);
    command.add_flag("--jacobian", mode_.jacobian, "Find the mode in unconstrained coordinates");
    CLI::Option *laplace = command.add_flag(
        "--laplace", mode_.laplace, "Draw from the normal approximation there, and summarise that");
    for (const char *flag : {"--draws", "--report", "--rows", "--site"})
      command.get_option(flag)->needs(laplace);
  }

  void addPathfinder() {
    CLI::App &command = addRunCommand("pathfinder", "Make quick approximate draws with Pathfinder",
                                      "model.mlir --data data.json --observe y --output fit");
    addCount<int>(command, "--paths", pathfinder_.paths, "The number of paths", 1, 10'000);
    addThreads(command, run_.threads);
    addInit(command);
    addCount<int64_t>(command, "--max-iterations", pathfinder_.maxIterations,
                      "The limit of each path", 1);
    command.add_flag("--plain", pathfinder_.plain, "Work on the model as it is written");
  }

  void addVariational() {
    CLI::App &command =
        addRunCommand("variational", "Fit a guide to the posterior, and draw from it",
                      "model.mlir --data data.json --observe y --output fit");
    addInit(command);
    addChoice(command, "--guide", variational_.guide, "The family of the guide",
              {"normal", "multivariate-normal", "low-rank", "delta"});
    addCount(command, "--rank", variational_.rank, "Of low-rank; 0 for the root of the dimension",
             0);
    addCount(command, "--steps", variational_.steps,
             "Exactly this many; by default, until converged", 1)
        ->default_str("");
    addNumber(command, "--learning-rate", variational_.learningRate,
              "Use plain Adam, from this rate", std::nextafter(0.0, 1.0),
              std::numeric_limits<double>::max(), "a positive number")
        ->default_str("");
    addCount(command, "--particles", variational_.particles, "The draws in each step", 1);
  }

  void addPredict() {
    CLI::App &command = addRunCommand("predict", "Draw from the posterior or the prior predictive",
                                      "model.mlir --data new.json --from fit --output predictions");
    CLI::Option *from = addRepeated(command, "--from", "DIR", predictive_.posterior.paths,
                                    "The posterior draws; without them, the prior is used")
                            ->excludes("--draws");
    addPartial(command, predictive_.posterior)->needs(from);
    addRepeated(command, "--resample", "SITE", predictive_.resample,
                "Draw a latent site from its prior, although the fit has it")
        ->needs(from);
    command
        .add_flag("--same-rows", predictive_.sameRows, "The rows are the fit's, with other numbers")
        ->needs(from);
    command.add_flag("--log-likelihood", predictive_.logLikelihood,
                     "Add y_log_lik for each observed site or factor y");
    addThreads(command, run_.threads);
  }

  void addLoo() {
    CLI::App &command =
        addModelCommand("loo", "Score a fit by leave-one-out cross-validation",
                        "model.mlir --data data.json --observe y --from fit --json");
    addRepeated(command, "--from", "DIR", predictive_.posterior.paths, "The posterior draws")
        ->required();
    addPartial(command, predictive_.posterior);
    command.add_flag("--json", score_.json, "Print JSON, which `ppl-run compare` reads");
    addNumber(command, "--reff", score_.reff, "The effective share of the draws; 0 to measure it",
              0, std::numeric_limits<double>::max(), "a number of 0 or more");
    addRepeated(command, "--site", "SITE", score_.sites, "Score only such sites");
    addThreads(command, score_.threads);

    addCommand("compare", "Rank fits by their leave-one-out scores", "pooled.json grouped.json")
        .add_option("SCORES", compared_, "Files of what `ppl-run loo --json` has printed")
        ->type_name("FILE")
        ->required();
  }

  void addSummary() {
    CLI::App &command =
        addCommand("summary", "Summarise draws that were saved", "fit --report fit.html");
    command.add_option("DRAWS", saved_.paths, "A folder of Stan CSV files, or the files")
        ->type_name("PATH")
        ->required();
    addPartial(command, saved_);
    addShowFlags(command);
  }

  void addInspection() {
    CLI::App &command = addModelCommand("density", "Print the log density and its gradient as JSON",
                                        "model.mlir --data data.json --observe y --at point.json");
    command.add_option("--at", density_.at, "A JSON object of values by site name")
        ->type_name("FILE");
    command.add_flag("--unconstrained", density_.unconstrained,
                     "Take the point as unconstrained, and include the Jacobian");
    addModelCommand("describe", "List the sites, the plates and the data read",
                    "model.mlir --data data.json --observe y");
    addModelCommand("graph", "Print the sites and their dependencies for Graphviz",
                    "model.mlir --observe y | dot -Tsvg -o model.svg");
  }

  void addExport() {
    CLI::App &command =
        addModelCommand("export", "Write a shared library for BridgeStan's clients",
                        "model.mlir --data data.json --observe y --output model.so");
    command.add_option("--output", library_.path, "The library, which replaces any earlier one")
        ->type_name("FILE.so")
        ->required();
    command.add_option("--cpu", library_.code.cpu, "The oldest processor to run on, or native")
        ->type_name("NAME")
        ->capture_default_str();
    command.add_flag_callback(
        "--no-generated", [this] { library_.code.generated = false; },
        "Leave out the replicates and pointwise log likelihoods");
  }

  Host &host_;
  InputOptions input_;
  OutputOptions output_;
  RunOptions run_;
  SampleOptions sample_;
  ModeOptions mode_;
  ppl::PathfinderOptions pathfinder_;
  VariationalOptions variational_;
  PredictiveOptions predictive_;
  ScoreOptions score_;
  std::vector<std::string> compared_;
  SavedDraws saved_;
  DensityOptions density_;
  LibraryOptions library_;
};

} // namespace

int ppl::run::runOn(Host &host, int argc, char **argv) {
  // A limit on the size of files is then an error of the write, as a full disk is.
  std::signal(SIGXFSZ, SIG_IGN);
  CommandLine commandLine(host);
  try {
    commandLine.app.parse(argc, argv);
    commandLine.run();
    if (!std::cout.flush())
      return fail(Failure, "cannot write to standard output");
    return Interrupt::received() ? Signalled + Interrupt::received() : Success;
  } catch (const CLI::Success &request) {
    return commandLine.app.exit(request);
  } catch (const CLI::ParseError &error) {
    return fail(BadUsage, error.what());
  } catch (const UsageError &error) {
    return fail(BadUsage, error.what());
  } catch (const std::exception &error) {
    return fail(Failure, error.what());
  }
}
