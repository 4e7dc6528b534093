#include "JIT/Executable.h"

#include "Codegen/NumberTable.h"
#include "Dialect/Loop/IR/Ops.h"
#include "JIT/Lifting.h"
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

Binder lowerToSizeless(Session &session, const PipelineOptions &options, Stage from) {
  session.run(options, from, Stage::Loops);
  Binder binder{.atBind = liftDataProgram(session.model(/*atBind=*/true))};
  session.model(/*atBind=*/true)->erase();
  binder.plan = readPlan(*session.module().getOps<loop::KernelOp>().begin());
  session.run(options, Stage::Loops, Stage::Sizeless);
  for (auto function : session.module().getOps<mlir::func::FuncOp>())
    if (mlir::Attribute numbers = function->removeAttr(codegen::numbersAttribute))
      binder.plan.numbers = llvm::cast<mlir::DenseI64ArrayAttr>(numbers).asArrayRef().vec();
  return binder;
}

Executable::Executable(Session &session, const PipelineOptions &options, Stage from)
    : binder_(lowerToSizeless(session, options, from)) {
  Stopwatch watch;
  found_ = findOrCompile(session, options);
  codeSeconds_ = watch.lap();
}

} // namespace ppl::detail
