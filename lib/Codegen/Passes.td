include "mlir/Pass/PassBase.td"

def LowerLoops : Pass<"ppl-lower-loops", "::mlir::ModuleOp"> {
  let summary = "Turn each kernel into a function of scf loops over vectors";
  let description = [{
    A loop with lanes becomes one over whole vectors, and masked iterations for what is left. The
    function's arguments are the prepared data, the scratch space, the inputs, the outputs and a
    table of numbers. The table holds what may follow the length of the data: extents of 64 or more,
    the offsets and strides that depend on them, and all but trivial literals. Its contents are the
    function's attribute `numbers`, so the rest of the function serves other lengths too. The
    body of a loop with threads becomes a function of its own, which the runtime calls for each chunk.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::func::FuncDialect",
                           "::mlir::LLVM::LLVMDialect", "::mlir::math::MathDialect",
                           "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"];
}

def InlineMath : Pass<"ppl-inline-math", "::mlir::ModuleOp"> {
  let summary = "Expand exp, log and the other special functions into arithmetic";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::func::FuncDialect",
                           "::mlir::LLVM::LLVMDialect", "::mlir::math::MathDialect",
                           "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"];
  let options = [Option<"avx512", "avx512", "bool", "false", "Use AVX-512 instructions">];
}

def ConvertToLLVM : Pass<"ppl-convert-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Convert the functions to the LLVM dialect, and drop the models that run at bind";
  let dependentDialects = ["::mlir::cf::ControlFlowDialect", "::mlir::LLVM::LLVMDialect"];
}
