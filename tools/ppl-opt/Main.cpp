// mlir-opt, with pplc's dialects and passes, and the exit statuses of ppl-run.

#include "Data/OutputFile.h"
#include "JIT/Pipeline.h"
#include "JIT/Programs/Nesting.h"
#include "LlvmFlags.h"

#include "mlir/IR/BuiltinDialect.h"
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

int run(llvm::StringRef inputPath, llvm::StringRef outputPath, mlir::DialectRegistry &registry) {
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
    return result;
  });
  if (mlir::failed(mlir::MlirOptMain(output->os(), std::move(input), registry, config)))
    return failure;
  output->keep();
  return 0;
}

} // namespace

int main(int argc, char **argv) {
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
  return run(input, output, registry);
}
