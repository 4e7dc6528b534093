#pragma once

#include "ppl/JIT/Model.h"

#include <filesystem>

namespace ppl {

namespace detail {
struct ProgramAccess;
struct SavedProgram;
} // namespace detail

struct PrintOptions {
  /// Prints the source location of each op.
  bool locations = false;
};

/// A module in the ppl dialect, which holds one model. It is immutable and cheap to copy. Text or a
/// pipeline that does not parse or verify is an ErrorKind::BadProgram that names the line.
class Program {
public:
  /// `source` names the text in errors.
  static Program parse(std::string_view text, const std::string &source = "<text>");
  /// "-" is standard input.
  static Program load(const std::filesystem::path &path);

  /// The program after a pipeline of passes, written as ppl-opt's flags,
  /// `--ppl-condition="sites=y" --ppl-scale=by=0.5`, or as its --pass-pipeline,
  /// `ppl-condition{sites=y},ppl-scale{by=0.5}`.
  [[nodiscard]] Program run(std::string_view pipeline) const;

  /// The program whose log density is the ELBO of one draw from a guide: that of this one at the
  /// guide's latents, less the guide's own. See the option `guide` of --ppl-replay.
  [[nodiscard]] Program replay(const Program &guide) const;

  /// Runs the program as a model, under this thread's handlers. So a program can be traced, wrapped
  /// and called wherever a C++ model can.
  void operator()(const Data &data = {}) const;

  /// Text that parse() reads back, in this release and in later ones.
  std::string str(PrintOptions options = {}) const;

private:
  friend struct detail::ProgramAccess;
  Program() = default;

  std::shared_ptr<const detail::SavedProgram> saved_;
};

/// Prints Program::str().
std::ostream &operator<<(std::ostream &stream, const Program &program);

struct LowerOptions {
  /// See CompileOptions.
  bool strict = true;
};

/// Traces a model and lowers the trace. The entries of `data` that it reads become the program's
/// inputs, with their sizes open. The rules of compile() apply.
Program lower(const Model &model, const Data &data = {}, LowerOptions options = {});
/// Short for lower(model, data, options).str().
std::string toMlir(const Model &model, const Data &data = {}, LowerOptions options = {});

} // namespace ppl
