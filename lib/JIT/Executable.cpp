#include "JIT/Executable.h"

#include "Codegen/NumberTable.h"
#include "Dialect/Loop/IR/Ops.h"
#include "Dialect/PPL/IR/Interpreter.h"
#include "JIT/Session.h"
#include "JIT/Stopwatch.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace ppl::detail {

static MemoryPlan readPlan(loop::KernelOp kernel) {
  MemoryPlan plan{.preparedSize = static_cast<int64_t>(*kernel.getPreparedSize()),
                  .scratchSize = static_cast<int64_t>(*kernel.getScratchSize())};
  for (loop::DataOp data : kernel.getOps<loop::DataOp>())
    plan.arrays.push_back({data.getKey().str(), static_cast<int64_t>(*data.getOffset()),
                           static_cast<int64_t>(data.getStart()), data.getExtents().vec(),
                           data.getStrides().vec()});
  return plan;
}

Executable::Executable(Session &session, const PipelineOptions &options, Stage from) {
  session.run(options, from, Stage::Loops);
  ir::interpret(session.model(/*atBind=*/true), atBind_);
  session.model(/*atBind=*/true)->erase();
  plan_ = readPlan(*session.module().getOps<loop::KernelOp>().begin());
  session.run(options, Stage::Loops, Stage::Sizeless);
  for (auto function : session.module().getOps<mlir::func::FuncOp>())
    if (mlir::Attribute numbers = function->removeAttr(codegen::numbersAttribute))
      plan_.numbers = llvm::cast<mlir::DenseI64ArrayAttr>(numbers).asArrayRef().vec();
  Stopwatch watch;
  found_ = findOrCompile(session, options);
  codeSeconds_ = watch.lap();
}

} // namespace ppl::detail
