#pragma once

// The subcommands. Each returns what goes to standard output, or gives its draws to an Output.

#include "Host.h"
#include "Output.h"
#include "ppl/Algorithms/Svi.h"
#include "ppl/Inference/Pathfinder.h"
#include "ppl/JIT/Export.h"

#include <set>

namespace ppl::run {

struct DensityOptions {
  /// A JSON file of values by site name. It may be empty if the model has no coordinates.
  std::string at;
  /// The point and the gradient are unconstrained, and the density includes the Jacobian.
  bool unconstrained = false;
};

/// The log density and its gradient, as JSON.
std::string density(const Inputs &inputs, const DensityOptions &options);
/// Tables of the sites, the plates and the data.
std::string describe(const Inputs &inputs);
/// The sites and their dependencies, in Graphviz's language.
std::string graph(const Inputs &inputs);

struct LibraryOptions {
  ExportOptions code;
  std::string path;
};
/// Writes a shared library.
void exportModel(const Inputs &inputs, const LibraryOptions &options);

/// Those that the subcommands below share.
struct RunOptions {
  /// For each chain.
  int64_t draws = 1000;
  /// See parseInit().
  std::vector<std::string> init;
  uint64_t seed = 0;
  int threads = 0;
};

struct SampleOptions {
  /// Flags set those of its fields that are neither here nor in RunOptions.
  NutsOptions nuts;
  /// The draws of an earlier fit, or empty.
  std::string adaptFrom;
  /// For each chain, what it adds to RunOptions::init.
  std::vector<std::string> chainInits;
  /// The flags on the command line, such as "--seed".
  std::set<std::string> given;
  std::vector<std::string> keep;
  std::string metric = "auto";
  /// The folder of the run to extend, or empty.
  std::string resume;
  bool stream = false;
};
void sample(const Inputs &inputs, const RunOptions &run, const SampleOptions &options,
            Output &output);

struct ModeOptions {
  bool jacobian = false;
  /// Draws from the Laplace approximation, which needs the Jacobian.
  bool laplace = false;
  int64_t maxIterations = 10000;
};
void optimize(const Inputs &inputs, const RunOptions &run, const ModeOptions &options,
              Output &output);

/// Flags set those of the options that are not in RunOptions.
void pathfinder(const Inputs &inputs, const RunOptions &run, PathfinderOptions options,
                Output &output);

struct VariationalOptions {
  std::string guide = "normal";
  double learningRate = notSet;
  int64_t particles = 1;
  /// 0 for the guide's own choice.
  int64_t rank = 0;
  int64_t steps = untilConverged;
};
void variational(const Inputs &inputs, const RunOptions &run, const VariationalOptions &options,
                 Output &output);

/// Draws that were saved.
struct SavedDraws {
  Draws load() const;

  bool partial = false;
  /// Folders or files.
  std::vector<std::string> paths;
};

struct PredictiveOptions {
  /// Off, each process writes the predictions of its own rows.
  bool joins = true;
  bool logLikelihood = false;
  /// With no paths, the draws are from the prior.
  SavedDraws posterior;
  std::vector<std::string> resample;
  bool sameRows = false;
};
/// `posterior` has been loaded from the options' paths, and is null if there are none.
void predict(const Inputs &inputs, const Draws *posterior, const RunOptions &run,
             const PredictiveOptions &options, Output &output);

struct ScoreOptions {
  bool json = false;
  /// 0 for that of the draws.
  double reff = 0;
  std::vector<std::string> sites;
  int threads = 0;
};
/// Leave-one-out cross-validation, as a table or as JSON.
std::string loo(const Inputs &inputs, const Draws &posterior, const ScoreOptions &options);
/// Ranks the fits of which these files hold that JSON.
std::string compare(const std::vector<std::string> &paths);

void summary(const SavedDraws &saved, const Output &output);

} // namespace ppl::run
