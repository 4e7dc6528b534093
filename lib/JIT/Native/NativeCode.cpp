#include "JIT/Native/NativeCode.h"

#include "Codegen/Chunks.h"
#include "Codegen/Passes.h"
#include "JIT/Native/SplitVectors.h"
#include "JIT/Native/WidenMasks.h"
#include "JIT/Session.h"
#include "Tensor/Remarks.h"

#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/ExecutionUtils.h"
#include "llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h"
#include "llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h"
#include "llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Pass.h"
#include "llvm/PassInfo.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Host.h"

#include <mutex>

namespace orc = llvm::orc;

namespace ppl::detail {

namespace {

/// The loops arrive fused, vectorised and unrolled, so LLVM has only to tidy them.
constexpr llvm::StringLiteral optimisations =
    "function(lower-expect,early-cse,adce,sroa,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-rotate,loop-mssa(licm),early-cse<memssa>,adce)";

/// In instructions. LLVM's optimising code generator takes time that grows with the square of a
/// function's length, so a longer one is compiled plainly. Such code is mostly outside loops.
constexpr unsigned longestOptimised = 20000;
constexpr llvm::StringLiteral plainOptimisations = "function(lower-expect,early-cse,adce,sroa)";
/// In longer code, the passes that gain a few percent would take a third of the time.
constexpr unsigned longestPolished = 3000;
/// Even plain instruction selection is superlinear in the length of a block.
constexpr unsigned longestPlainBlock = 256;

void check(llvm::Error error) {
  if (error)
    throw Error(ErrorKind::Unsupported,
                "LLVM cannot compile the model: " + llvm::toString(std::move(error)));
}

template <class T>
T take(llvm::Expected<T> result) {
  check(result.takeError());
  return std::move(*result);
}

orc::JITTargetMachineBuilder describeMachine(const codegen::Target &target) {
  static std::once_flag once;
  std::call_once(once, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
  });
  orc::JITTargetMachineBuilder machine{llvm::Triple(llvm::sys::getProcessTriple())};
  machine.setCPU(target.cpu).addFeatures(target.features);
  machine.setCodeModel(llvm::CodeModel::Small).setRelocationModel(llvm::Reloc::PIC_);
  return machine;
}

/// MLIR asks for a slot as a count of doubles, but SROA moves only single arrays into registers.
///
/// The start of each lifetime is marked only to keep LLVM 22's SROA from its "tree-structured
/// merge". That joins the parts of a slot where the highest is stored, even if a lower one is
/// stored later.
void declareSlotsAsArrays(llvm::Function &function) {
  for (llvm::Instruction &instruction : function.getEntryBlock())
    if (auto *slot = llvm::dyn_cast<llvm::AllocaInst>(&instruction)) {
      auto *count = llvm::cast<llvm::ConstantInt>(slot->getArraySize());
      slot->setAllocatedType(llvm::ArrayType::get(slot->getAllocatedType(), count->getZExtValue()));
      slot->setOperand(0, llvm::ConstantInt::get(count->getType(), 1));
      llvm::IRBuilder<>(slot->getNextNode()).CreateLifetimeStart(slot);
    }
}

std::unique_ptr<llvm::Module> translate(Session &session, llvm::LLVMContext &context,
                                        const codegen::Target &target,
                                        const std::string &entryName) {
  mlir::registerBuiltinDialectTranslation(*session.context());
  mlir::registerLLVMDialectTranslation(*session.context());
  std::unique_ptr<llvm::Module> module = mlir::translateModuleToLLVMIR(session.module(), context);
  session.check(mlir::success(module != nullptr));
  for (llvm::Function &function : *module) {
    function.setDoesNotThrow();
    if (function.isDeclaration())
      continue;
    declareSlotsAsArrays(function);
    if (!function.hasLocalLinkage())
      function.setName(entryName);
    if (!target.tuning.empty())
      function.addFnAttr("tune-cpu", target.tuning);
    // Some processors' tuning would otherwise split 512-bit vectors in two.
    std::string bits = std::to_string(std::max<int64_t>(128, target.width * 64));
    function.addFnAttr("prefer-vector-width", bits);
    function.addFnAttr("min-legal-vector-width", bits);
  }
  return module;
}

void optimise(llvm::Module &module, llvm::TargetMachine &machine, llvm::StringRef pipeline) {
  module.setDataLayout(machine.createDataLayout());
  module.setTargetTriple(machine.getTargetTriple());
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  llvm::ModulePassManager passes;
  check(builder.parsePassPipeline(passes, pipeline));
  passes.run(module, modules);
}

void splitLongBlocks(llvm::Function &function) {
  std::vector<llvm::Instruction *> cuts;
  for (llvm::BasicBlock &block : function) {
    unsigned length = 0;
    for (llvm::Instruction &instruction :
         llvm::make_early_inc_range(llvm::make_range(block.getFirstNonPHIIt(), block.end())))
      // Only in the entry block is a stack slot made once.
      if (llvm::isa<llvm::AllocaInst>(instruction))
        instruction.moveBefore(block.begin());
      else if (++length % longestPlainBlock == 0)
        cuts.push_back(&instruction);
  }
  // From the end, since a split moves all that follows it.
  for (llvm::Instruction *cut : llvm::reverse(cuts))
    cut->getParent()->splitBasicBlock(cut);
}

/// The passes of LLVM's code generator, without some that are named as on its command line.
class CodeGenerator : public llvm::legacy::PassManager {
public:
  void skip(std::initializer_list<llvm::StringRef> names) { skipped_.append(names); }

  void add(llvm::Pass *pass) override {
    std::unique_ptr<llvm::Pass> owned(pass);
    const llvm::PassInfo *info = llvm::Pass::lookupPassInfo(pass->getPassID());
    if (!info || !llvm::is_contained(skipped_, info->getPassArgument()))
      PassManager::add(owned.release());
  }

private:
  llvm::SmallVector<llvm::StringRef> skipped_;
};

std::string emitObject(llvm::Module &module, llvm::TargetMachine &machine, bool hasSeries = false) {
  llvm::SmallString<0> object;
  llvm::raw_svector_ostream stream(object);
  CodeGenerator passes;
  // The chains of a vector's registers arrive interleaved, so that they hide each other's latency.
  // To save a few spills, the scheduler would put one after another. Only the steps of a series
  // hold so many values that they gain from it.
  if (!hasSeries)
    passes.skip({"machine-scheduler"});
  if (module.getInstructionCount() > longestPolished)
    passes.skip({"loop-reduce", "canon-freeze", "post-RA-sched", "postmisched"});
  if (machine.addPassesToEmitFile(passes, stream, nullptr, llvm::CodeGenFileType::ObjectFile))
    throw Error(ErrorKind::Unsupported, "LLVM cannot write machine code for this processor");
  passes.run(module);
  return object.str().str();
}

} // namespace

std::string compileObject(Session &session, const codegen::Target &target,
                          const std::string &entryName) {
  session.requireRoom();
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  std::unique_ptr<llvm::Module> module = translate(session, context, target, entryName);
  orc::JITTargetMachineBuilder description = describeMachine(target);
  // The descriptors of buffers fold away, and should not count.
  if (module->getInstructionCount() > longestOptimised)
    optimise(*module, *take(description.createTargetMachine()), plainOptimisations);
  bool isLong = module->getInstructionCount() > longestOptimised;
  if (isLong) {
    description.setCodeGenOptLevel(llvm::CodeGenOptLevel::None);
    remark({}, "the code is too long to optimise, at more than " +
                   std::to_string(longestOptimised) +
                   " instructions, and runs several times slower; use a plate or a scan for what "
                   "repeats");
  }
  std::unique_ptr<llvm::TargetMachine> machine = take(description.createTargetMachine());
  if (!isLong)
    optimise(*module, *machine, optimisations);
  for (llvm::Function &function : *module) {
    splitVectors(function, target.width);
    if (!target.avx512)
      widenMasks(function);
  }
  if (isLong)
    splitLongBlocks(*module->getFunction(entryName));
  // The code generator would turn a fault of the passes above into wrong numbers.
  std::string fault;
  if (llvm::raw_string_ostream stream(fault); llvm::verifyModule(*module, &stream))
    throw Error(ErrorKind::Unsupported, "LLVM made invalid code of this model: " + fault);
  return emitObject(*module, *machine, session.module()->hasAttr(codegen::seriesAttribute));
}

std::string compileImage(const std::string &image, size_t kernels, const codegen::Target &target) {
  llvm::LLVMContext context;
  llvm::Module module("image", context);
  std::unique_ptr<llvm::TargetMachine> machine =
      take(describeMachine(target).createTargetMachine());
  module.setDataLayout(machine->createDataLayout());
  module.setTargetTriple(machine->getTargetTriple());
  auto define = [&](llvm::StringRef name, llvm::Constant *value) {
    llvm::GlobalVariable *global = module.getOrInsertGlobal(name, value->getType());
    global->setInitializer(value);
    global->setConstant(true);
  };
  std::vector<llvm::Constant *> entries;
  for (size_t i = 0; i < kernels; ++i)
    entries.push_back(llvm::Function::Create(
        llvm::FunctionType::get(llvm::Type::getVoidTy(context), /*isVarArg=*/false),
        llvm::Function::ExternalLinkage, exportedEntry(i), module));
  define("ppl_code",
         llvm::ConstantArray::get(llvm::ArrayType::get(llvm::PointerType::get(context, 0), kernels),
                                  entries));
  define("ppl_image", llvm::ConstantDataArray::getString(context, image));
  return emitObject(module, *machine);
}

/// No more of ORC than links a file, so that loading sets up no code generator.
struct NativeCode::Linker {
  // ORC would print the cause of a failure, and leave it out of the error that it returns.
  Linker() {
    session.setErrorReporter([this](llvm::Error error) { cause = toString(std::move(error)); });
  }
  // The session must end while the layer, which owns the code's memory, is alive.
  ~Linker() { llvm::consumeError(session.endSession()); }

  std::string cause;
  orc::ExecutionSession session{take(orc::SelfExecutorProcessControl::Create(
      nullptr, std::make_unique<orc::InPlaceTaskDispatcher>()))};
  orc::ObjectLinkingLayer layer{session};
};

NativeCode::NativeCode(const std::string &object) : linker_(std::make_unique<Linker>()) {
  orc::ExecutionSession &session = linker_->session;
  orc::JITDylib &library = session.createBareJITDylib("model");
  orc::SymbolMap symbols;
  auto define = [&](const char *name, auto *address) {
    symbols[session.intern(name)] = {orc::ExecutorAddr::fromPtr(address),
                                     llvm::JITSymbolFlags::Exported |
                                         llvm::JITSymbolFlags::Callable};
  };
  for (const Callee &callee : callees())
    define(callee.name, callee.address);
  // Here there are threads to be had.
  define("ppl_run_chunks", codegen::runChunks);
  check(library.define(orc::absoluteSymbols(std::move(symbols))));
  // LLVM may call the C library.
  library.addGenerator(take(orc::DynamicLibrarySearchGenerator::GetForCurrentProcess(0)));
  check(linker_->layer.add(library, llvm::MemoryBuffer::getMemBufferCopy(object)));
  auto entry = session.lookup({&library}, ownEntry);
  if (!entry && !linker_->cause.empty())
    check(llvm::joinErrors(llvm::createStringError(linker_->cause), entry.takeError()));
  eval_ = take(std::move(entry)).getAddress().toPtr<EvalFunction>();
}

NativeCode::~NativeCode() = default;

} // namespace ppl::detail
