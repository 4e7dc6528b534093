#include "JIT/Pipeline.h"

#include "Codegen/Passes.h"
#include "Dialect/Loop/IR/Ops.h"
#include "Dialect/Loop/Transforms/Passes.h"
#include "Dialect/PPL/IR/Dialect.h"
#include "Dialect/PPL/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

#include <mutex>

namespace ppl::detail {

namespace {

void addSpecialize(mlir::OpPassManager &passes, const PipelineOptions &options) {
  passes.addPass(options.data
                     ? ir::createSpecialize(*options.data, options.lengths)
                     : ir::createSpecialize({llvm::to_vector(options.dataFiles), options.lengths}));
}

bool looksAtData(const PipelineOptions &options) {
  return options.fuse && options.lengths == ir::OpenLengths::None &&
         (options.data || !options.dataFiles.empty());
}

void addFoldData(mlir::OpPassManager &passes, const PipelineOptions &options) {
  if (looksAtData(options))
    passes.addPass(options.data ? ir::createFoldData(*options.data)
                                : ir::createFoldData({llvm::to_vector(options.dataFiles)}));
}

void addStage(mlir::OpPassManager &passes, const PipelineOptions &options, Stage stage) {
  const bool isOpen = options.lengths != ir::OpenLengths::None;
  switch (stage) {
  case Stage::Model:
    break;
  case Stage::Unconstrained:
    addSpecialize(passes, options);
    passes.addPass(
        ir::createUnconstrain({options.bijections, options.freeParams, options.jacobian}));
    // A bijection may put a size into what a scan carries.
    if (isOpen)
      addSpecialize(passes, options);
    break;
  case Stage::Rolled:
    passes.addPass(ir::createRoll());
    break;
  case Stage::Function:
    passes.addPass(ir::createEnumerate({options.query}));
    // The number of a site's states may come from the data.
    addSpecialize(passes, options);
    passes.addPass(ir::createExpandDensities());
    if (isOpen)
      passes.addPass(options.data ? ir::createDeclareLengths(*options.data)
                                  : ir::createDeclareLengths({llvm::to_vector(options.dataFiles)}));
    passes.addPass(ir::createFlattenScans());
    passes.addPass(ir::createSumFactors());
    break;
  case Stage::Loops:
    if (options.isFunction)
      passes.addPass(ir::createRoll({.statements = false}));
    passes.addPass(ir::createSimplify({.counts = options.reduceData}));
    addFoldData(passes, options);
    if (looksAtData(options))
      passes.addPass(options.data ? ir::createReduceData(*options.data, options.reduceData)
                                  : ir::createReduceData(
                                        {llvm::to_vector(options.dataFiles), options.reduceData}));
    // The careful derivative of a recurrence with outputs has to carry masks.
    if (options.fuse && options.plain)
      passes.addPass(ir::createShareSteps());
    if (!options.wrt || !options.wrt->empty())
      passes.addPass(ir::createDifferentiate(
          {llvm::to_vector(options.wrt.value_or(std::vector<std::string>())), options.hessian,
           options.plain}));
    if (options.fuse)
      passes.addPass(ir::createShareSteps());
    passes.addPass(ir::createGuard({.report = options.isFunction}));
    passes.addPass(ir::createSimplify(
        {.reciprocals = options.reciprocals, .sweeps = true, .counts = options.reduceData}));
    addFoldData(passes, options);
    passes.addPass(ir::createSplitData());
    passes.addPass(loop::createFuseLoops({.fuse = options.fuse, .width = options.target.width}));
    if (options.fuse) {
      passes.addPass(loop::createChunkLoops({.threads = options.threads}));
      passes.addPass(loop::createMultiplyLogs());
    }
    passes.addPass(loop::createChooseLanes({.width = options.target.width}));
    passes.addPass(loop::createPackData());
    passes.addPass(loop::createPlanMemory());
    break;
  case Stage::Sizeless:
    passes.addPass(codegen::createLowerLoops());
    break;
  case Stage::Vectors:
    passes.addPass(codegen::createInlineMath({.avx512 = options.target.avx512}));
    passes.addNestedPass<mlir::func::FuncOp>(mlir::createCSEPass());
    break;
  case Stage::LLVM:
    passes.addPass(codegen::createConvertToLLVM());
    break;
  }
}

struct CompileFlags : mlir::PassPipelineOptions<CompileFlags> {
  ListOption<std::string> data{*this, "data", llvm::cl::desc("JSON files that fix the sizes")};
  Option<bool> fuse{*this, "fuse", llvm::cl::desc("Merge operations into shared loops"),
                    llvm::cl::init(true)};
  Option<bool> hessian{*this, "hessian", llvm::cl::desc("Give products with the Hessian"),
                       llvm::cl::init(false)};
  Option<ir::OpenLengths> open{*this, "open", llvm::cl::desc("The sizes to leave open"),
                               llvm::cl::init(ir::OpenLengths::None), ir::openLengthsValues()};
  Option<bool> plain{*this, "plain", llvm::cl::desc("Off, give the careful gradient"),
                     llvm::cl::init(true)};
  Option<bool> reduceData{*this, "reduce-data", llvm::cl::desc("Let rewrites shrink the data"),
                          llvm::cl::init(true)};
  Option<Stage> until{
      *this, "until", llvm::cl::desc("The last stage"), llvm::cl::init(Stage::LLVM),
      llvm::cl::values(clEnumValN(Stage::Unconstrained, "unconstrained", "Sites, on inputs"),
                       clEnumValN(Stage::Rolled, "rolled", "The same, in loops"),
                       clEnumValN(Stage::Function, "function", "The log density, without sites"),
                       clEnumValN(Stage::Loops, "loops", "Fused loops"),
                       clEnumValN(Stage::Vectors, "vectors", "The scf and vector dialects"),
                       clEnumValN(Stage::LLVM, "llvm", "The LLVM dialect"))};
  Option<int> width{*this, "width", llvm::cl::desc("Doubles in a vector; by default, the host's"),
                    llvm::cl::init(0)};
};

void buildCompilePipeline(mlir::OpPassManager &passes, const CompileFlags &flags) {
  PipelineOptions options{.dataFiles = {flags.data.begin(), flags.data.end()},
                          .lengths = flags.open,
                          .hessian = flags.hessian,
                          .plain = flags.plain,
                          .fuse = flags.fuse,
                          .reduceData = flags.reduceData,
                          .target = codegen::Target::host()};
  // The pass that takes the width reports a bad one, since nothing may be thrown from here.
  if (flags.width != 0) {
    options.target.width = flags.width;
    options.target.avx512 &= flags.width >= 8;
  }
  buildPipeline(passes, options, Stage::Model, flags.until);
}

} // namespace

void buildPipeline(mlir::OpPassManager &passes, const PipelineOptions &options, Stage from,
                   Stage to) {
  for (int stage = static_cast<int>(from) + 1; stage <= static_cast<int>(to); ++stage)
    addStage(passes, options, static_cast<Stage>(stage));
}

void registerDialects(mlir::DialectRegistry &registry) {
  registry.insert<ir::PPLDialect, loop::LoopDialect, mlir::arith::ArithDialect,
                  mlir::cf::ControlFlowDialect, mlir::func::FuncDialect, mlir::LLVM::LLVMDialect,
                  mlir::math::MathDialect, mlir::memref::MemRefDialect, mlir::scf::SCFDialect,
                  mlir::vector::VectorDialect>();
}

void registerPasses() {
  static std::once_flag once;
  std::call_once(once, [] {
    ir::registerPasses();
    loop::registerPasses();
    codegen::registerPasses();
    mlir::registerCanonicalizerPass();
    mlir::registerCSEPass();
    mlir::PassPipelineRegistration<CompileFlags>(
        "ppl-compile", "Run the passes that compile() runs, up to a stage", buildCompilePipeline);
  });
}

} // namespace ppl::detail
