#pragma once

#include "Codegen/Target.h"
#include "Dialect/PPL/Transforms/Lengths/OpenLengths.h"
#include "ppl/Data/Data.h"

namespace mlir {
class DialectRegistry;
class OpPassManager;
class Pass;
} // namespace mlir

namespace ppl::detail {

/// The forms that a module passes through, in order.
enum class Stage : uint8_t {
  /// Sites, with open sizes.
  Model,
  /// Sites with the sizes that are to be static, each latent one a function of an input.
  Unconstrained,
  /// The same, with steps that were written out rolled into loops.
  Rolled,
  /// An objective and outputs, with no sites.
  Function,
  /// A model that runs at bind, and a kernel of loops with its memory planned.
  Loops,
  /// The kernel as a function of scf loops over vectors, which takes its long sizes from a table.
  Sizeless,
  /// The same, with the special functions expanded.
  Vectors,
  LLVM,
};

struct PipelineOptions {
  /// What fixes the sizes: data in memory, or else JSON files.
  std::optional<Data> data;
  std::vector<std::string> dataFiles;
  /// With open lengths, no rewrite looks at the numbers in the data.
  ir::OpenLengths lengths = ir::OpenLengths::None;

  bool bijections = true;
  bool freeParams = false;
  bool jacobian = true;
  /// See --ppl-enumerate.
  std::string query;

  /// The inputs to differentiate by, or nothing for all of them.
  std::optional<std::vector<std::string>> wrt;
  /// Gives the Hessian times a direction in place of the gradient. See --ppl-differentiate.
  bool hessian = false;
  /// Gives a gradient that may be NaN where the careful one is not. See GradientKernel.
  bool plain = false;
  /// For a function that was recorded without sites: its arithmetic is rolled into loops, and a
  /// last output counts the invalid indices.
  bool isFunction = false;
  /// Off, every quotient is rounded as it is eagerly.
  bool reciprocals = true;

  /// See CompileOptions.
  bool fuse = true;
  bool reduceData = true;
  int threads = 1;
  codegen::Target target;
  /// See CompileOptions.
  std::optional<std::filesystem::path> cacheFolder;
};

/// Adds the passes that take a module from one stage to a later one. Every tool compiles with
/// these.
void buildPipeline(mlir::OpPassManager &passes, const PipelineOptions &options, Stage from,
                   Stage to);

/// The dialects that a file may hold at any stage.
void registerDialects(mlir::DialectRegistry &registry);
/// Makes pplc's passes, and --ppl-compile, known by name. It may be called any number of times.
void registerPasses();

} // namespace ppl::detail
