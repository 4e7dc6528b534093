#include "JIT/Session.h"

#include "Dialect/PPL/IR/Conversions.h"
#include "Dialect/PPL/IR/Externals.h"
#include "Dialect/PPL/IR/Ops.h"
#include "JIT/Programs/Nesting.h"
#include "Tensor/Limits.h"
#include "Tensor/Remarks.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/StringSaver.h"

namespace ppl::detail {

struct SavedProgram {
  std::string bytecode;
  /// The memory that reading it may take.
  size_t room;
  ir::Externals::Table externals;
};

struct ProgramAccess {
  static const SavedProgram &saved(const Program &program) { return *program.saved_; }
  static Program wrap(SavedProgram saved) {
    Program program;
    program.saved_ = std::make_shared<const SavedProgram>(std::move(saved));
    return program;
  }
};

/// More than MLIR or LLVM takes for one step of work on an op and all that is in it.
static size_t roomFor(mlir::Operation *root) {
  constexpr size_t bytesForOp = 2048, copiesOfConstant = 4;
  size_t bytes = 0;
  root->walk([&](mlir::Operation *op) {
    bytes += bytesForOp;
    if (auto constant = llvm::dyn_cast<mlir::arith::ConstantOp>(op))
      if (auto elements = llvm::dyn_cast<mlir::DenseElementsAttr>(constant.getValue()))
        bytes += copiesOfConstant * elements.getRawData().size();
  });
  return bytes;
}

static void runPasses(Session &session, mlir::PassManager &passes) {
  struct RequireRoom : mlir::PassInstrumentation {
    void runBeforePass(mlir::Pass *pass, mlir::Operation *op) override {
      if (mlir::failed(ir::reportErrors(op, [&] { requireMemory(roomFor(op)); })))
        signalPassFailure(pass);
    }
  };
  passes.addInstrumentation(std::make_unique<RequireRoom>());
  // A handler of remarks may throw, which it must not do through MLIR.
  const Remarks remarks;
  session.check(passes.run(session.module()));
  remarks.passOn();
}

/// `--a="x=1" --b` as `a{x=1},b`. The pass manager's own syntax stays as it is.
static std::string toPassList(llvm::StringRef pipeline) {
  pipeline = pipeline.trim();
  if (pipeline.starts_with("builtin.module(") && pipeline.ends_with(")"))
    return pipeline.split('(').second.drop_back().str();
  if (!pipeline.starts_with("-"))
    return pipeline.str();
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver saver(allocator);
  llvm::SmallVector<const char *> flags;
  llvm::cl::TokenizeGNUCommandLine(pipeline, saver, flags);
  std::vector<std::string> passes;
  for (llvm::StringRef flag : flags) {
    auto [name, options] = flag.ltrim('-').split('=');
    passes.push_back(name == "pass-pipeline" ? toPassList(options)
                                             : (name + "{" + options + "}").str());
  }
  return llvm::join(passes, ",");
}

Session::Session() : context_(mlir::MLIRContext::Threading::DISABLED) {
  requireMemory(0);
  mlir::DialectRegistry registry;
  registerDialects(registry);
  context_.appendDialectRegistry(registry);
  context_.loadDialect<ir::PPLDialect>();
  context_.printOpOnDiagnostic(false);
  context_.getDiagEngine().registerHandler([this](mlir::Diagnostic &diagnostic) {
    if (diagnostic.getSeverity() == mlir::DiagnosticSeverity::Error && !firstError_)
      firstError_ = context_.getLoadedDialect<ir::PPLDialect>()->lastError.value_or(Error(
          ErrorKind::BadProgram, diagnostic.str(), ir::fromLocation(diagnostic.getLocation())));
  });
  module_ = mlir::ModuleOp::create(mlir::UnknownLoc::get(&context_));
}

Session::Session(const Program &program) : Session() { module_ = read(program); }

void Session::requireRoom() { requireMemory(roomFor(module())); }

void Session::check(mlir::LogicalResult result) {
  if (mlir::succeeded(result))
    return;
  if (const std::exception_ptr thrown = ir::Externals::of(&context_).thrown)
    std::rethrow_exception(thrown);
  throw firstError_.value_or(Error(ErrorKind::BadProgram, "a pass has failed"));
}

mlir::Operation *Session::model(bool atBind) {
  auto models = llvm::filter_to_vector(module().getOps<ir::ModelOp>(), [&](ir::ModelOp model) {
    return model.getAtBind() == atBind;
  });
  if (models.size() != 1)
    throw Error(ErrorKind::BadProgram,
                "a program needs one ppl.model, but this has " + std::to_string(models.size()));
  return models.front();
}

mlir::Operation *Session::onlyModel() {
  mlir::Operation *only = model();
  for (mlir::Operation &op : *module().getBody())
    if (&op != only)
      throw Error(ErrorKind::BadProgram,
                  "a program must hold nothing but its model, but this also has a " +
                      op.getName().getStringRef().str(),
                  ir::fromLocation(op.getLoc()));
  return only;
}

mlir::OwningOpRef<mlir::ModuleOp> Session::read(std::string_view text, const std::string &source) {
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy(text, source), {});
  auto module = mlir::parseSourceFile<mlir::ModuleOp>(sources, &context_);
  check(mlir::success(static_cast<bool>(module)));
  return module;
}

mlir::OwningOpRef<mlir::ModuleOp> Session::read(const Program &program) {
  const SavedProgram &saved = ProgramAccess::saved(program);
  requireMemory(saved.room);
  ir::Externals::of(&context_).table.insert(saved.externals.begin(), saved.externals.end());
  return read(saved.bytecode, "<program>");
}

void Session::parse(std::string_view text, const std::string &source) {
  constexpr size_t bytesForToken = 128, copiesOfText = 4;
  requireMemory(bytesForToken * checkNesting(text, source) + copiesOfText * text.size());
  module_ = read(text, source);
}

void Session::verify() { check(mlir::verify(module())); }

void Session::run(const PipelineOptions &options, Stage from, Stage to) {
  auto passes = mlir::PassManager::on<mlir::ModuleOp>(&context_);
  // Each pass on tensors verifies its input in reading it, and the tests verify what they write.
  passes.enableVerifier(false);
  buildPipeline(passes, options, from, to);
  runPasses(*this, passes);
}

void Session::run(std::unique_ptr<mlir::Pass> pass) {
  auto passes = mlir::PassManager::on<mlir::ModuleOp>(&context_);
  passes.enableVerifier(false);
  passes.addPass(std::move(pass));
  runPasses(*this, passes);
}

void Session::run(std::string_view pipeline) {
  registerPasses();
  checkNesting(pipeline, "<pipeline>");
  auto passes = mlir::PassManager::on<mlir::ModuleOp>(&context_);
  std::string problem;
  llvm::raw_string_ostream stream(problem);
  if (mlir::failed(mlir::parsePassPipeline(toPassList(pipeline), passes, stream)))
    throw Error(ErrorKind::BadProgram,
                "the pipeline does not parse: " + llvm::StringRef(problem).trim().str());
  runPasses(*this, passes);
}

Program Session::save() {
  const size_t room = roomFor(module());
  requireMemory(room);
  std::string bytecode;
  llvm::raw_string_ostream stream(bytecode);
  check(mlir::writeBytecodeToFile(module(), stream));
  return ProgramAccess::wrap({std::move(bytecode), room, ir::Externals::of(&context_).table});
}

} // namespace ppl::detail
