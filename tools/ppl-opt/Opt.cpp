// mlir-opt, with pplc's dialects and passes, and the exit statuses of ppl-run.

#include "Data/OutputFile.h"
#include "Dialect/PPL/IR/Conversions.h"
#include "JIT/Pipeline.h"
#include "JIT/Programs/Nesting.h"
#include "LlvmFlags.h"
#include "Tensor/Remarks.h"
#include "Tools.h"

#include "mlir/IR/BuiltinDialect.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/ToolOutputFile.h"

namespace cl = llvm::cl;

namespace {

constexpr int badModel = 1;
constexpr int badUsage = 2;

/// Without the byte order mark that some editors write.
std::unique_ptr<llvm::MemoryBuffer> readModel(llvm::StringRef path, std::string &problem) {
  std::unique_ptr<llvm::MemoryBuffer> file = mlir::openInputFile(path, &problem);
  if (llvm::StringRef text = file ? file->getBuffer() : ""; text.consume_front("\xEF\xBB\xBF"))
    return llvm::MemoryBuffer::getMemBufferCopy(text, file->getBufferIdentifier());
  return file;
}

/// The files that the options of passes name, as in --ppl-compile="data=a.json,b.json".
std::vector<std::filesystem::path> filesOfPasses(llvm::ArrayRef<char *> arguments) {
  const llvm::Regex option(R"((data|guide)=(\{[^}]*\}|"[^"]*"|'[^']*'|[^ })]*))");
  std::vector<std::filesystem::path> files;
  for (llvm::StringRef rest : arguments)
    for (llvm::SmallVector<llvm::StringRef> match; option.match(rest, &match);) {
      for (llvm::StringRef file : llvm::split(match[2], ','))
        files.emplace_back(file.trim(" {}\"'").str());
      rest = rest.drop_front(match[0].end() - rest.begin());
    }
  return files;
}

/// Emits the remarks of each pass on the module as MLIR's diagnostics.
class RemarkEmitter final : public mlir::PassInstrumentation {
  void runBeforePass(mlir::Pass *, mlir::Operation *op) override {
    if (!op->getParentOp())
      remarks_.emplace();
  }
  void runAfterPass(mlir::Pass *, mlir::Operation *op) override {
    if (op->getParentOp())
      return;
    for (const ppl::Remark &remark : remarks_->all())
      mlir::emitRemark(ppl::ir::toLocation(op->getContext(), remark.location), remark.text);
    remarks_.reset();
  }
  void runAfterPassFailed(mlir::Pass *pass, mlir::Operation *op) override {
    runAfterPass(pass, op);
  }

  std::optional<ppl::detail::Remarks> remarks_;
};

int run(llvm::StringRef inputPath, llvm::StringRef outputPath, bool showsRemarks,
        mlir::DialectRegistry &registry) {
  const auto flags = mlir::MlirOptMainConfig::createFromCLOptions();
  bool readsNothing = flags.shouldShowDialects() || flags.shouldListPasses();
  std::string problem;
  auto input = readsNothing ? llvm::MemoryBuffer::getMemBuffer("") : readModel(inputPath, problem);
  auto output = input ? mlir::openOutputFile(outputPath, &problem) : nullptr;
  if (!output) {
    llvm::errs() << "ppl-opt: error: " << problem << "\n";
    return badModel;
  }

  try {
    ppl::detail::checkNesting(input->getBuffer(), input->getBufferIdentifier());
  } catch (const ppl::Error &error) {
    llvm::errs() << "ppl-opt: error: " << error.what() << "\n";
    return badModel;
  }

  int failure = badModel;
  mlir::MlirOptMainConfig config = flags;
  config.setPassPipelineSetupFn([&](mlir::PassManager &passes) {
    mlir::LogicalResult result = flags.setupPassPipeline(passes);
    if (mlir::failed(result))
      failure = badUsage;
    if (showsRemarks)
      passes.addInstrumentation(std::make_unique<RemarkEmitter>());
    return result;
  });
  if (mlir::failed(mlir::MlirOptMain(output->os(), std::move(input), registry, config)))
    return failure;
  output->keep();
  return 0;
}

} // namespace

int ppl::optMain(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  ppl::prepareLlvmFlags("ppl-opt");
  const cl::extrahelp examples(R"(
EXAMPLES:
  ppl-opt model.mlir --ppl-condition="sites=y" -o observed.mlir
  ppl-opt model.mlir --ppl-config-enumerate --ppl-enumerate
  ppl-opt observed.mlir --ppl-compile="data=data.json until=loops"

The exit status is 1 for a bad model or bad data, and 2 for bad usage.
)");

  mlir::DialectRegistry registry;
  ppl::detail::registerDialects(registry);
  // An error shows the line that the user wrote, which says more than the op in generic form.
  registry.addExtension(+[](mlir::MLIRContext *context, mlir::BuiltinDialect *) {
    context->printOpOnDiagnostic(false);
  });
  ppl::detail::registerPasses();

  cl::opt<std::string> input(cl::Positional, cl::desc("<model.mlir>"), cl::init("-"));
  cl::opt<std::string> output("o", cl::desc("The file to write"), cl::value_desc("path"),
                              cl::init("-"));
  cl::opt<bool> remarks("show-remarks", cl::desc("Say where a pass falls back to a slower form"));
  std::string overview =
      mlir::registerCLIOptions("Rewrites and compiles probabilistic models\n", registry);
  if (!cl::ParseCommandLineOptions(argc, argv, overview, &llvm::errs()))
    return badUsage;
  try {
    std::vector<std::filesystem::path> inputs = filesOfPasses({argv, argv + argc});
    inputs.emplace_back(input.getValue());
    const std::filesystem::path written = output.getValue();
    ppl::detail::requireNotInputs({&written, 1}, inputs);
  } catch (const ppl::Error &error) {
    llvm::errs() << "ppl-opt: error: " << error.what() << "\n";
    return badUsage;
  }
  return run(input, output, remarks, registry);
}
