#pragma once

// The arguments that every subcommand takes, and what they name.

#include "Outline.h"
#include "ppl/JIT/CompiledModel.h"

#include <stdexcept>

namespace ppl::run {

class Host;

/// A fault of the command line rather than of the model or the data.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Prints a line to standard error.
void warn(const std::string &message);

/// A file's name in messages.
std::string displayName(const std::string &path);
/// Reads a file as Data::load() does. Here and for a model, "-" is standard input, which can be
/// read only once.
Data loadData(const std::string &path);

struct InputOptions {
  /// Whether an observation may be missing with no flag, as in a prediction.
  bool allowsGaps = false;
  /// Each is FILE or KEY=FILE.npy. Where a key is given twice, the later file wins.
  std::vector<std::string> data;
  /// That of the fit which the data is for, if there is one.
  FitRecord fit;
  std::string model;
  /// Each is SITE or SITE=KEY.
  std::vector<std::string> observe;
  /// Each is KEY=VALUE, and wins over the files.
  std::vector<std::string> set;
  bool skipMissing = false;
  bool strict = true;
  /// How to read tables, as the flags of the same names spell it.
  struct {
    std::vector<std::string> decimalMark, headerRow, labels, labelsFrom, levels, matrix, missing,
        separator;
  } table;
};

/// A flag that takes one value, and may be repeated.
struct InputFlag {
  const char *name;
  const char *type;
  std::vector<std::string> *values;
  const char *help;
};
/// The flags that fill `options`, all but the model. Each subcommand that takes a model adds them.
std::vector<InputFlag> inputFlags(InputOptions &options);

struct Inputs {
  /// Warns of data that is likely not to do what the user meant.
  static Inputs load(const InputOptions &options, Host &host);

  /// The outline with every size fixed, if any data was given.
  Outline sizedOutline() const { return hasData ? Outline::of(program, &data) : outline; }
  CompiledModel compile(CompileOptions options = {}) const;

  /// With the sites of `observe` conditioned.
  Program program;
  Data data;
  bool hasData = false;
  /// With the sizes as open as the program leaves them.
  Outline outline;
  /// See CompileOptions.
  bool strict = true;
  Host *host = nullptr;
};

} // namespace ppl::run
